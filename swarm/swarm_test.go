package swarm_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/scenarios"
	"example.com/trainbot/swarm"
)

// fast lets a test go by ticks, however busy the machine is.
var fast = []string{"--tps=400", "--stall-after=5m", "--join-timeout=5m", "--request-timeout=5m"}

func TestFlagsReachTheServerAndTheLinks(t *testing.T) {
	result, err := swarm.Run(t.Context(), swarm.Config{
		Trains: 3, Bots: 1, Bot: client.Options{Ticks: 200},
		Flags: append(fast, "--fault=silent-rail@20", "--net=latency=1ms"),
	})
	require.NoError(t, err)
	assert.Equal(t, "desync", result.Verdict)
	assert.Contains(t, string(result.Summary), "latency")
}

func TestASwarmPlaysAScenario(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // what was planned is enough
	result, err := swarm.Run(ctx, swarm.Config{
		Bots: 1, Scenario: "driving.yaml", ScenarioFiles: scenarios.Bundled(), Vars: map[string]string{"target": "2"},
		Bot: client.Options{Seed: 77},
	})
	require.NoError(t, err)
	var summary struct {
		Seed      uint64
		Scenarios []struct{ File string }
	}
	require.NoError(t, json.Unmarshal(result.Summary, &summary))
	assert.EqualValues(t, 77, summary.Seed)
	require.Len(t, summary.Scenarios, 1)
	assert.Equal(t, "driving.yaml", summary.Scenarios[0].File)
}

func TestABadConfigNamesTheCause(t *testing.T) {
	for want, config := range map[string]swarm.Config{
		"bots must be at least 1":  {},
		"churn must be at least 0": {Bots: 1, Churn: -1},
		"embedded server":          {Bots: 1, URL: "ws://127.0.0.1:1", Trains: 10},
		"needs the world":          {Bots: 1, Actions: true, Bot: client.Options{OrderOnly: true}},
		"goes with --scenario":     {Bots: 1, Vars: map[string]string{"a": "1"}},
		"nowhere.yaml":             {Bots: 1, Scenario: "nowhere.yaml"},
		"no metric is called":      {Bots: 1, Thresholds: []string{"lag:max<1s"}},
		"unknown flag: --record":   {Bots: 1, Flags: []string{"--record=x"}},
		"write each as --NAME=VAL": {Bots: 1, Flags: []string{"net=3g"}},
	} {
		result, err := swarm.Run(t.Context(), config)
		assert.Nil(t, result)
		assert.ErrorContains(t, err, want)
	}
}
