package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/jobs/check"
)

const comingAndGoing = `
bots:
  a: [ride: {train: 0}, wait: 20 ticks, disconnect, wait: 9 ticks, rejoin, wait: 300 ticks]
  b: [ride: {train: 0}, wait: 20 ticks, disconnect, rejoin]
`

func TestACommandsServerIsSteppedOnEitherWireAndEndsTheSameWay(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, "plan.yaml", comingAndGoing)
	plan, data := filepath.Join(dir, "plan.yaml"), filepath.Join(dir, "train.json")
	command := serveCommand(t, "--write-train-data "+text.ShellWord(data))
	native := summarised(t, "play %s --server-cmd %s", plan, command)
	onTCP := serveCommand(t, "--listen tcp://127.0.0.1:0") + " | { read -r ws; cat; }"
	game := summarised(t, "play %s --server-cmd %s --train-data %s", plan, onTCP, data)

	require.True(t, native.Stepped && game.Stepped)
	assert.Contains(t, game.URL, "tcp://")
	assert.True(t, native.Scenarios[0].Passed && game.Scenarios[0].Passed)
	assert.Len(t, native.Scenarios[0].EndHash, 16)
	assert.Empty(t, result.TwoResults(native.Scenarios[0], game.Scenarios[0]))
}

func TestACommandsServerKeepsItsOwnTimeIfItMustOrIsAskedTo(t *testing.T) {
	t.Parallel()
	plan := filepath.Join(folderWith(t, "plan.yaml", withoutWorld), "plan.yaml")
	for command, flags := range map[string]string{
		"play " + plan:                  "--stepped=false",
		"play --realtime " + plan:       "",
		"load --bots 2 --ticks 8":       "",
		"soak --bots 2 --ticks 8 --yes": "",
	} {
		o := summarised(t, command+" --server-cmd %s", serveCommand(t, "--tps 100 "+flags))
		assert.False(t, o.Stepped, command)
		assert.Equal(t, result.TargetCommand, o.Target, command)
		assert.NotZero(t, o.Verified, command)
	}
}

func TestAHuntWarnsOfAServerThatGivesTwoResultsForOnePlan(t *testing.T) {
	t.Parallel()
	o := trainbot(t, "hunt --duration 1ms --server-cmd %s --out %s", serveCommand(t, "--seed $$"), t.TempDir())
	assert.Contains(t, o.stderr+o.stdout, "two results for one plan")
}

func TestAServerThatIgnoresTheFirstStepIsStartedAfreshInRealTime(t *testing.T) {
	t.Parallel()
	plan := filepath.Join(folderWith(t, "plan.yaml", withoutWorld), "plan.yaml")
	silent := serveCommand(t, "--stepped=false --listen tcp://127.0.0.1:0") + " | { read -r ws; cat; }"
	o := summarised(t, "play %s --verify order --server-cmd %s", plan, silent)
	assert.False(t, o.Stepped)
	assert.True(t, o.Scenarios[0].Passed)
}

func TestTheStepRulePassesOnlyAServerThatRepeatsItself(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]result.Outcome{
		"": result.RulePassed, "--seed $$": result.RuleFailed, "--stepped=false": result.RuleSkipped,
	} {
		spec := engine.Spec{Target: engine.Target{Command: engine.Command{Text: serveCommand(t, flags)}}}
		got := check.Step(t.Context(), spec, nil)
		assert.Equal(t, want, got.Result, got.Text)
	}
}
