package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/reconcile"
)

func replayLines(t *testing.T, flags, separator string, lines []string) outcome {
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, separator)), 0o600))
	return summarised(t, "replay %s "+flags, path)
}

func TestReplayPassesTheReferenceTraces(t *testing.T) {
	for _, name := range fixture.TraceNames(t) {
		assert.NotZero(t,
			summarised(t, "replay %s", fixture.Path("traces/"+name+".jsonl.gz")).requirePass(t).Verified)
	}
	lines := fixture.Lines(t, "traces/dead-ends-reversal.jsonl.gz")
	lines[0] = "\ufeff" + lines[0]
	assert.EqualValues(t, 350, replayLines(t, "", "\r\n\r\n", lines).requirePass(t).Verified)
}

func TestReplayVerdicts(t *testing.T) {
	edited := func(line int, pattern, with string) []string {
		lines := fixture.Lines(t, "traces/loop-auto-docking-zero-length.jsonl.gz")
		require.Regexp(t, pattern, lines[line])
		lines[line] = regexp.MustCompile(pattern).ReplaceAllString(lines[line], with)
		return lines
	}
	changed := replayLines(t, "", "\n", edited(3, `-878`, "-879"))
	assert.Equal(t, 3, changed.code)
	assert.Contains(t, changed.stderr, "mismatch at tick 48296")
	assert.Contains(t, changed.Incidents[0].DiffNote, "no diff")
	replayLines(t, "--verify order", "\n", edited(3, `-878`, "-879")).requirePass(t)

	assert.Equal(t, reconcile.KindGap, replayLines(t, "", "\n", edited(848, `.+`, "")).Incidents[0].Kind,
		"the file ends inside the window")

	wrong := edited(2, `"UnitsHash":\d+`, `"UnitsHash":1`)
	assert.Equal(t, 3, replayLines(t, "", "\n", wrong).code, "the rails show the scheme, so the other hash is wrong")
	wrong[1] = edited(1, `"GraphHash":\d+`, `"GraphHash":1`)[1]
	unknown := replayLines(t, "", "\n", wrong)
	assert.Equal(t, 4, unknown.code)
	assert.Contains(t, unknown.Reason, "does not fit its own pair of hashes")
	assert.Contains(t, unknown.stderr, "hash is unknown")

	assert.Contains(t, replayLines(t, "", "\n", edited(0, "4dccc148", "4dccc149")).Reason, "car type 4dccc148-")
	assert.Contains(t, replayLines(t, "", "\n", edited(0, `"friction"`, `"referenceWeight":1,"friction"`)).stderr,
		"referenceWeight")
	variant := filepath.Join(t.TempDir(), "train.json")
	require.NoError(t, os.WriteFile(variant,
		[]byte(`{"trainCars": [], "motionParameters": {"weightInfluenceExponent": 0.5}}`), 0o600))
	refused := trainbot(t, "load --train-data %s", variant)
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, "--verify order")

	nothing := replayLines(t, "", "\n", edited(0, "^", "")[:4])
	assert.Equal(t, 4, nothing.code)
	assert.Contains(t, nothing.Reason, "nothing was checked")
}

func TestReplayPrintsTheWorldAtATick(t *testing.T) {
	path := fixture.Path("recordings/v1/whole-run.tbrec")
	for _, tick := range []string{"0", "30", "150"} {
		var world playback.World
		require.NoError(t,
			json.Unmarshal([]byte(trainbot(t, "replay %s --world-at %s", path, tick).requirePass(t).stdout), &world))
		assert.Len(t, world.Trains[0].Bogies, len(world.Trains[0].Cars))
	}
	assert.Contains(t, trainbot(t, "replay %s --world-at 9999", path).stderr, "covers ticks 0 to")
	assert.Contains(t, trainbot(t, "replay %s --world-at 290", fixture.Path("recordings/v1/speed.tbrec")).stdout,
		`"route"`)
}

func TestReplayLooksPastKnownBugs(t *testing.T) {
	speed, err := faults.Parse("speed@20")
	require.NoError(t, err)
	lever, err := faults.Parse("mascon@120")
	require.NoError(t, err)
	spec := recorded.Spec(t, 2, 200, speed, lever)
	recorded.Run(t, spec)
	t.Chdir(spec.OutDir)

	assert.Contains(t, trainbot(t, "replay whole.tbrec").stdout, "--known silent_change/speed")
	assert.Equal(t, 3, trainbot(t, "replay whole.tbrec --known silent_change/speed").code, "the second bug is found")
	trainbot(t, "replay whole.tbrec --known silent_change/speed --known diff").requirePass(t)

	misspelt := trainbot(t, "replay whole.tbrec --known game/auto-run-gave-upp")
	assert.Equal(t, 2, misspelt.code)
	assert.Contains(t, misspelt.stderr, `did you mean "game/auto-run-gave-up"`)
}

func TestAReplaysReportRepeatsItsFlagsAndLinksEveryPage(t *testing.T) {
	lines, out := fixture.Lines(t, "traces/loop-auto-docking-zero-length.jsonl.gz"), t.TempDir()
	replayLines(t, "--out "+out, "\n", lines).requirePass(t)
	page, err := os.ReadFile(filepath.Join(out, "report.html"))
	require.NoError(t, err)
	assert.Contains(t, string(page), `href="./trace.html"`)

	lines[848] = ""
	gap := replayLines(t, "--verify order --out "+out, "\n", lines)
	assert.Regexp(t, `reproduce it: trainbot replay \S+trace.jsonl --verify order\n`, gap.stderr)
}
