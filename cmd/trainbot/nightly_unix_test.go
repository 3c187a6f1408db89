//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

func TestTheNightlyScriptPassesOnItsURLAndCanAcceptAWorseRun(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	// Every comparison fails, as after a change for the worse.
	dir := folderWith(t, "trainbot", fmt.Sprintf("#!/bin/sh\n[ \"$1\" = compare ] && exit 1\nexec %q \"$@\"", self))
	url := serve(t, fiveTrains, 200, anyPort).ws
	night := func(command string) int {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), beTrainbot+"=1", "PATH="+dir+":"+os.Getenv("PATH"), "URL="+url,
			"NIGHTLY="+filepath.Join(fixture.Root(), "examples", "ci", "nightly.sh"),
			"TRAINBOT_BOTS=2", "TRAINBOT_TICKS=40", "TRAINBOT_THRESHOLD=errors:count<100")
		out, _ := cmd.CombinedOutput()
		t.Log(string(out))
		return cmd.ProcessState.ExitCode()
	}
	baseline := func() string { return contentOf(t, filepath.Join(dir, "baseline", "summary.json")) }

	assert.Equal(t, 2, night(`"$NIGHTLY" ""`))
	assert.Equal(t, 2, night(`TRAINBOT_URL= "$NIGHTLY"`))
	require.Zero(t, night(`BUILD=first TRAINBOT_URL=$URL "$NIGHTLY"`))
	assert.Contains(t, baseline(), url)
	assert.Equal(t, 1, night(`BUILD=worse "$NIGHTLY" "$URL"`))
	assert.Contains(t, baseline(), `"build": "first"`)
	assert.Zero(t, night(`BUILD=accepted NEW_BASELINE=true "$NIGHTLY" "$URL"`))
	assert.Contains(t, baseline(), `"build": "accepted"`)
}
