package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These are the parts of the scenario language that a hunt's files rely on.

func playText(t *testing.T, text string) outcome {
	path := t.TempDir() + "/scenario.yaml"
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return summarised(t, "play %s", path)
}

func TestAStepIsHeldBackUntilItsTick(t *testing.T) {
	playText(t, `
start_tick: 30
bots:
  player:
    - {at: 7, move: [1, 2, 3]}
    - expect: tick >= 7 && tick < 10 && server_tick - tick == 30
    - {at: 2, snapshot: true}
    - expect: tick < 12
`).requirePass(t)
}

func TestAnAllowedRefusalIsAWarning(t *testing.T) {
	const steps = `
bots:
  player:
    - wait: 2s
    - attach: {train: 0, type: Wagon, end: tail}
    - ride: {train: 0, car: 99}
`
	assert.Equal(t, 1, playText(t, steps).code)
	assert.Len(t, playText(t, "allow_refusals: true"+steps).requirePass(t).Warnings, 2)
	assert.Equal(t, 1, playText(t, "allow_refusals: true\nbots: {player: [ride: {train: 99}]}").code,
		"no refusal explains the missing train")
}
