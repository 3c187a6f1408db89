//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report"
)

func savedSummary(t *testing.T, dir string) (summary report.Summary) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &summary))
	return summary
}

func notCheckedIn(o outcome) (all []string) {
	for _, shortfall := range o.NotChecked {
		all = append(all, shortfall.What)
	}
	return all
}

func TestEveryCommandSaysThatAFaultNeverActed(t *testing.T) {
	for _, command := range []string{"play driving", "load --bots 2 --ticks 20 --tps 200",
		"soak --bots 2 --ticks 20 --tps 200"} {
		o := simulated(t, command+" --fault speed@5000").requirePass(t)
		assert.Contains(t, notCheckedIn(o), "faults_unfired", command)
		assert.Contains(t, o.stderr, "speed@5000", command)
		for _, scenario := range o.Scenarios {
			assert.False(t, scenario.Passed)
		}
	}
}

func TestAScenarioWhoseChecksWereNeverReachedIsNotPassed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "impossible.yaml")
	require.NoError(t, os.WriteFile(file,
		[]byte("bots:\n  a:\n    - eventually: len(trains) == 999\n      within: 30s\n    - expect: false\n"), 0o600))
	o := simulated(t, "load --scenario %s --bots 3 --ticks 20 --tps 200", file)
	assert.Equal(t, verdict.Inconclusive, o.Verdict)
	assert.Contains(t, notCheckedIn(o), "steps_not_reached")
	assert.False(t, o.Scenarios[0].Passed)
	assert.Equal(t, 2, o.Scenarios[0].NotReached[0].Steps)
}

func TestAHangUpKeepsTheDesyncInTheReports(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := spawnTrainbot(t, "soak --bots 2 --tps 200 --fault speed@40 --out %s", dir)
	p.await("incident:")
	require.NoError(t, p.Process.Signal(syscall.SIGHUP))
	assert.Equal(t, 3, p.exitCode(), p.seen.String())
	summary := savedSummary(t, dir)
	assert.Equal(t, verdict.Desync, summary.Verdict)
	assert.False(t, summary.Running)
}

func TestReportsAreWrittenThoughStdoutAndStderrAreClosed(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	read, write, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, read.Close())
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), self,
		words("soak --bots 2 --tps 200 --ticks 80 --fault speed@40 --out %s", dir)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), beTrainbot+"=1"), write, write
	_ = cmd.Run()
	require.NoError(t, write.Close())
	assert.Equal(t, 3, cmd.ProcessState.ExitCode())
	assert.Equal(t, verdict.Desync, savedSummary(t, dir).Verdict)
}

func TestAFolderNeverShowsAnOldOrAnEarlyPass(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	passFirst := func() { trainbot(t, "play driving --out %s", dir).requirePass(t) }
	assertNoPass := func(when string) {
		if _, err := os.Stat(filepath.Join(dir, "summary.json")); err == nil {
			assert.NotEqual(t, verdict.Pass, savedSummary(t, dir).Verdict, when)
		}
		if junit, err := os.ReadFile(filepath.Join(dir, "junit.xml")); err == nil {
			assert.Regexp(t, "<failure|<error", string(junit), when)
		}
	}

	passFirst()
	p := spawnTrainbot(t, "soak --bots 2 --tps 200 --fault speed@40 --out %s", dir)
	p.await("incident:")
	require.NoError(t, p.Process.Kill())
	p.exitCode()
	assertNoPass("after a kill")

	passFirst()
	assert.Equal(t, verdict.ExitUsage, trainbot(t, "load --bots 0 --out %s", dir).code)
	assertNoPass("after a run that could not start")

	passFirst()
	self, err := os.Executable()
	require.NoError(t, err)
	p = spawn(t, "sh", append([]string{"-c", `ulimit -f 1; exec "$0" "$@"`, self},
		words("soak --bots 2 --tps 200 --ticks 80 --fault speed@40 --out %s", dir)...)...)
	assert.Equal(t, 3, p.exitCode())
	assert.Contains(t, p.seen.String(), "file too large")
	assertNoPass("on a full disk")
}

func TestAServerThatStartsOnlyOnceLeavesWhatWasFound(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command, flags string
		want           verdict.Verdict
	}{
		{"play FILE FILE", "--fault gravity", verdict.Desync},
		{"play FILE FILE", "", verdict.Inconclusive},
		{"hunt --jobs 1", "--fault gravity", verdict.Desync},
	} {
		dir := folderWith(t, "a.yaml", "bots: {a: [wait: 1s]}")
		once := "mkdir " + text.ShellWord(filepath.Join(dir, "lock")) + " || exit 1; " + serveCommand(t, c.flags)
		line := strings.ReplaceAll(c.command, "FILE", filepath.Join(dir, "a.yaml"))
		o := summarised(t, line+" --server-cmd %s", once)
		assert.Equal(t, c.want, o.Verdict, o.stderr)
		assert.Contains(t, notCheckedIn(o), "goals_missed")
	}
}
