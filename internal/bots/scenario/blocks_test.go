package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBuildingStepsTellTheirRefusalsApart(t *testing.T) {
	outcome := play(t, nil, steps(
		"- {place_block: {type: Pier, at: [0, 0, 50]}, refused: locked}",
		"- {research: Railways, refused: no reason given}",
		"- give: {cost_of: railways}",
		"- research: Railways",
		"- {place_block: {type: Pier, at: [0, 0, 50]}, refused: items short}",
		"- give: {item: Concrete, count: 5}",
		"- {place_block: {type: Pier, at: [0, 0, 0]}, refused: not placed}",
		"- {place_block: {type: Pier, at: [0, 0, 50], facing: East}, as: lone}",
		"- expect: lone.entry == 12 and lone.exit == 12 and lone.back_exit == 13",
		"- {pier: {from: lone.exit, at: [40, 0, 50]}, refused: no reason given}",
		"- unlock: [Station, Loco]",
		"- give: {cost_of: Station}",
		"- {place_block: {type: TrainStation, at: [0, 0, 90]}, as: halt}",
		"- expect: any(rails.edges, .from == halt.back_entry and .to == halt.back_exit and .length == 20)",
		"- {remove_block: [0, 0, 0], refused: train on it}",
		"- remove_block: [0, 0, 90]",
		"- expect: len(rails.nodes) == 14",
	))
	assert.Empty(t, outcome.Failures)
	assert.True(t, outcome.Passed)
}

func TestATrainWhoseStationIsRemovedComesOffAutoRun(t *testing.T) {
	outcome := play(t, nil, steps(
		"- auto_run: {train: 0}",
		"- wait: 1s",
		"- remove_block: [1000, 0, 0]",
		"- wait: 30s",
		"- {auto_run: {train: 0}, refused: stayed off}",
		"- {timetable: {train: 0, stops: [8]}, refused: not a station}",
	))
	assert.Empty(t, outcome.Failures)
	assert.True(t, outcome.Passed)
}

func TestAMisspeltNameInTheMasterDataGetsASuggestion(t *testing.T) {
	outcome := play(t, nil, steps("- give: {item: Stele}"))
	require.Len(t, outcome.Failures, 1)
	assert.Equal(t, `the master data has no item called "Stele"; did you mean "Steel"?`, outcome.Failures[0].Message)
}
