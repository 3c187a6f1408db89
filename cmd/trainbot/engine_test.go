package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/scenarios"
)

// withoutTimings keeps the keys of a summary, and drops the values that depend on the clock or on the command line.
func withoutTimings(t *testing.T, text string, alsoDropped ...string) map[string]any {
	var summary map[string]any
	require.NoError(t, json.Unmarshal([]byte(text), &summary))
	for _, key := range append(alsoDropped, "command", "url", "started", "seconds", "metrics", "trainbot") {
		if _, found := summary[key]; found {
			summary[key] = nil
		}
	}
	for _, key := range []string{"settings", "variation"} {
		delete(summary, key)
	}
	for _, list := range []string{"scenarios", "incidents"} {
		items, _ := summary[list].([]any)
		for _, item := range items {
			maps.DeleteFunc(item.(map[string]any), func(key string, _ any) bool {
				return slices.Contains(append(alsoDropped, "seconds", "time", "recording", "bot", "file"), key)
			})
		}
	}
	return summary
}

func TestAScenarioGivesOneSummaryHoweverItIsRun(t *testing.T) {
	played := summarised(t, "play expected-desync").requirePass(t)
	require.NotEmpty(t, played.Faults)
	inGo, err := scenarios.Run(t.Context(), "expected-desync.yaml", scenarios.Options{Files: scenarios.Bundled()})
	require.NoError(t, err)
	assert.Equal(t, withoutTimings(t, played.stdout), withoutTimings(t, string(inGo.Summary)))

	// load goes by the wall clock, so the tick at which a resync's snapshot comes is a timing too.
	loaded := simulated(t, "load --scenario expected-desync --bots 2 --tps 200 --ticks %s",
		fmt.Sprint(played.Scenarios[0].EndTick+100))
	byTheClock := []string{"coverage", "ticks", "moving_ticks", "hashes", "replicas", "end_tick", "end_hash",
		"diff_tick", "diff", "bogies", "cause"}
	want := withoutTimings(t, played.stdout, byTheClock...)
	assert.True(t, played.Stepped)
	delete(want, "stepped")
	assert.Equal(t, want, withoutTimings(t, loaded.stdout, byTheClock...))
}
