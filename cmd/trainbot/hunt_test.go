package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/dev/fixture"
)

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func onlyFinding(t *testing.T, o outcome) result.Finding {
	t.Helper()
	require.NotNil(t, o.Hunt, o.stderr)
	require.Len(t, o.Findings, 1, o.stderr)
	return o.Findings[0]
}

func TestAHuntsScenarioFailsUntilTheBugIsFixed(t *testing.T) {
	for _, number := range fixture.Size([]int{9}, []int{9}, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}) {
		bug := fmt.Sprintf("bug-%d", number)
		t.Run(bug, func(t *testing.T) {
			dir := t.TempDir()
			hunted := summarised(t, "hunt --fault %s --seed 2 --max-findings 1 --duration 5m --out %s", bug, dir)
			f := onlyFinding(t, hunted)
			assert.Equal(t, 3, hunted.code)
			assert.LessOrEqual(t, f.Steps, 6)
			assert.True(t, f.Shrunk)
			assert.InDelta(t, 1, f.Reproduced, 0)
			assert.ElementsMatch(t, []string{"repro-1.yaml", "repro-1.tbrec", "repro-1.html", "summary.json",
				"summary.md", "junit.xml", "report.html"}, namesIn(t, dir))
			assert.Contains(t, contentOf(t, f.Scenario), "trainbot play repro-1.yaml --fault "+bug+"\n")

			assert.Equal(t, 3, summarised(t, "play %s --fault %s", f.Scenario, bug).code)
			assert.Equal(t, 3, summarised(t, "replay %s", f.Recording).code)
			summarised(t, "play %s", f.Scenario).requirePass(t)
		})
	}
}

func TestAHuntGoesOnToOtherCauses(t *testing.T) {
	o := summarised(t, "hunt --fault bug-9 --fault bug-8 --seed 2 --max-findings 2 --duration 5m")
	require.Len(t, o.Findings, 2)
	var codes []int
	for _, f := range o.Findings {
		codes = append(codes, summarised(t, "play %s --fault bug-8", f.Scenario).code)
	}
	assert.ElementsMatch(t, []int{0, 3}, codes, "fixing one bug mends one scenario")
}

func TestASoaksDesyncIsOfferedAsAScenarioToShrink(t *testing.T) {
	dir := t.TempDir()
	soaked := simulated(t, "soak --fault silent-rail@150 --trains 2 --ticks 200 --tps 400 --out %s", dir)
	offered := filepath.Join(dir, "repro-1.yaml")
	assert.Contains(t, soaked.stderr, "trainbot hunt --from "+offered+" --trains 2 --fault silent-rail@150\n")
	f := onlyFinding(t, summarised(t, "hunt --from %s --fault silent-rail@150 --trains 2", offered))
	assert.Equal(t, 1, f.Steps)
	assert.Greater(t, f.StepsAtFirst, 5)
}

// stopAt interrupts a command once it has logged some text.
type stopAt struct {
	text string
	stop func()
}

func (s stopAt) Write(p []byte) (int, error) {
	if strings.Contains(string(p), s.text) {
		s.stop()
	}
	return len(p), nil
}

func huntUntil(t *testing.T, logged, flags string) outcome {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	return runUntil(ctx, stopAt{logged, interrupt}, words("hunt --out %s "+flags, t.TempDir()))
}

func TestAnInterruptedHuntKeepsTheBestSoFar(t *testing.T) {
	o := huntUntil(t, "found after", "--fault bug-9 --seed 1 --json -").parsed(t)
	f := onlyFinding(t, o)
	assert.False(t, f.Shrunk)
	assert.Equal(t, 3, o.code)
	assert.Equal(t, 3, summarised(t, "play %s --fault bug-9", f.Scenario).code)
}

func TestAHuntThatFindsNothingSaysWhatItTried(t *testing.T) {
	dir := t.TempDir()
	o := huntUntil(t, "episodes", "--out "+dir).requirePass(t)
	assert.NotContains(t, o.stdout, "while a bot joins")
	assert.Contains(t, contentOf(t, dir+"/report.html"), "| while a bot joins\n")
	assert.Regexp(t, `(?m)^ *ride +[.r ]*#`, contentOf(t, dir+"/report.html"))
	assert.Regexp(t, `explored +\d+ episodes; reached [1-9]\d* of \d+ actions in a situation`, o.stdout)
}

// serveCommand is a shell command that runs the reference server in a process of its own.
func serveCommand(t *testing.T, flags string) string {
	if runtime.GOOS == "windows" {
		t.Skip("the command is written for a POSIX shell")
	}
	self := text.ShellWord(os.Args[0])
	return fmt.Sprintf("%s=1 %s serve --listen %s --trains 2 %s", beTrainbot, self, anyPort, flags)
}

// crashingAt is a server that ends with status 7 when a fault acts.
func crashingAt(t *testing.T, fault string) string {
	return fmt.Sprintf(`exec 3>&1; (%s 2>&1 >&3 &) | { grep -m 1 '^{' >&2; exit 7; }`,
		serveCommand(t, "--tps 40 --fault "+fault))
}

func TestAHuntReportsACrashWithTheServersOutput(t *testing.T) {
	t.Parallel()
	command := crashingAt(t, "pause@60:1ms")
	o := summarised(t, "hunt --server-cmd %s --max-findings 1 --jobs 5", command)
	f := onlyFinding(t, o)
	assert.Equal(t, cause.Unknown, f.Cause.Kind)
	assert.Contains(t, f.Cause.Text, "the server crashed (exit status 7)")
	assert.Contains(t, contentOf(t, f.ServerOutput), `"fault":"pause"`)
	assert.NotContains(t, contentOf(t, f.Scenario), beTrainbot, "a command may hold a secret")

	dir := t.TempDir()
	assert.Equal(t, o.code, summarised(t, "play %s --server-cmd %s --out %s", f.Scenario, command, dir).code)
	assert.Contains(t, namesIn(t, dir), "repro-1-server-1.log")
	summarised(t, "play %s --server-cmd %s", f.Scenario, serveCommand(t, "")).requirePass(t)
}

func TestAHuntRefusesWhatCannotWork(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a-file", nil, 0o600))
	for flags, want := range map[string]string{
		"--server ws://127.0.0.1:1":     "--server goes with --server-cmd",
		"--server-cmd=":                 "--server-cmd is empty",
		"--server-cmd ./no-such-server": "ended before it listened",
		"--jobs 257":                    "--jobs must be from 1 to 256",
		"--max-findings -1":             "cannot be negative",
		"--verify order":                "cannot go with --verify order",
		"--out a-file/below":            "a-file",
	} {
		o := trainbot(t, "hunt "+flags)
		assert.Equal(t, 2, o.code, flags)
		assert.Contains(t, o.stderr, want, flags)
	}
}
