package scenarios_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/scenarios"
)

// playText plays a scenario that has to pass, and returns its warnings. Tabs indent by two.
func playText(t *testing.T, text string) string {
	files := fstest.MapFS{"s": {Data: []byte(strings.ReplaceAll(text, "\t", "  "))}}
	var summary struct{ Warnings []string }
	require.NoError(t, json.Unmarshal(scenarios.Test(t, "s", scenarios.Options{Files: files}).Summary, &summary))
	return strings.Join(summary.Warnings, "\n")
}

const twoStations = `
world: {preset: empty, rules: game}
bots:
	a:
		- unlock: Station
		- {place_block: {type: Station, at: [0, 0, 0], supply: true}, as: south}
		- {place_block: {type: Station, at: [0, 0, 62], supply: true}, as: north}`

func TestByTheGamesRulesTrackCostsItemsThatComeInStacks(t *testing.T) {
	warnings := playText(t, twoStations+`
		- {connect_rails: {from: south.exit, to: north.entry, tool: Track}, refused: items short}
		- command: give 1 2 120
		- give: {item: Concrete, count: 50}
		- {connect_rails: {from: south.exit, to: north.entry}, refused: items short}
		- give: {item: Steel, count: 119}
		- {connect_rails: {from: south.exit, to: north.entry}, refused: items short}
		- give: {item: Steel, count: 1}
		- connect_rails: {from: south.exit, to: north.entry}
		- disconnect_rails: {from: south.exit, to: north.entry}
		- connect_rails: {from: south.exit, to: north.entry}
		- {place_block: {type: Pier, at: [0, 0, 180], supply: true}, as: far}
		- {connect_rails: {from: north.exit, to: far.entry, supply: true}, refused: too long}
		- give: {item: Plans, count: 3000}
		- {disconnect_rails: {from: south.exit, to: north.entry}, refused: inventory full}`)
	assert.Contains(t, warnings, "3000 of Plans do not fit in the game's inventory, which holds 2250")
}

func TestByTheLenientRulesAGiftHasNoLimit(t *testing.T) {
	playText(t, `
world: {preset: empty}
bots:
	a:
		- unlock: Station
		- give: {item: Plans, count: 1000000}
		- give: {cost_of: Station}
		- place_block: {type: Station, at: [0, 0, 0]}`)
}

func TestAPlacedCarNeedsFuelAndOneOfAnotherLengthNeverDocks(t *testing.T) {
	warnings := playText(t, twoStations+`
		- connect_rails: {from: south.exit, to: north.entry, supply: true}
		- place: {type: Shunter, from: south.exit, to: north.entry}
		- timetable: {train: 0, stops: [north.exit, south.back_exit]}
		- auto_run: {train: 0, enabled: true}
		- {always: "trains[0].speed == 0", for: 2s}
		- command: addFuelToAllTrainCarsCommand
		- {eventually: "trains[0].node == north.exit and trains[0].distance_to_next == 0", within: 30s}
		- {always: "trains[0].node == north.exit", for: 10s}
		- remove_block: [0, 0, 0]
		- {get_timetable: {train: 0}, as: plan}
		- expect: plan.stops == 1 and plan.auto_run
		- timetable: {train: 0, stops: []}
		- {get_timetable: {train: 0}, as: plan}
		- expect: plan.current == -1 and not plan.auto_run`)
	assert.Contains(t, warnings, "can never dock at [0, 0, 62]")
	assert.Contains(t, warnings, "the station is 12 m long and its first car 7 m")
}

func TestADockedTrainStaysSoWhenACarIsAttachedAndNoCarIsPlacedAcrossAJoint(t *testing.T) {
	assert.Empty(t, playText(t, `
world:
	rules: game
	layout:
		points: {a: {at: [0, 0], station: true}, b: {at: [50, 0], station: true}, c: [50, 0], d: [99, 0]}
		tracks: [[a, b, c, d]]
		trains: [{from: a, to: b, offset: 30, stops: [{node: b, wait: 5s}, a.back]}]
bots:
	a:
		- {eventually: "trains[0].distance_to_next == 0", within: 10s}
		- wait: 3s
		- attach: {train: 0, type: Wagon}
		- {eventually: "trains[0].speed > 0", within: 3s}
		- {place: {type: Loco, from: a, to: b, offset: 45}, refused: bad position}`))
}

func TestAScenarioSaysWhereItFirstReliesOnItsOwnWorld(t *testing.T) {
	const world = "world: {layout: {points: {a: [0, 0], b: [50, 0]}, tracks: [[a, b]]}}\n"
	for step, part := range map[string]string{
		"ride: {train: 0}":                       "train 0",
		"disconnect_rails: {from: a, to: b}":     "node a",
		"place: {type: Loco, from: 0, to: 2}":    "node 0",
		"expect: 'trains[-1].speed > 0'":         "trains[-1]",
		"expect: 'any(trains, .node==points.b)'": "points.b",
		"expect: 'trains[bot.train].speed > 0'":  "",
		"ride: any":                              "",
	} {
		s, err := scenario.Parse("s", world+"bots: {x: ["+step+"]}")
		require.NoError(t, err)
		assert.Contains(t, s.TravelWarning(), part, step)
		assert.Equal(t, part == "", s.TravelWarning() == "", step)

		s, err = scenario.Parse("s", "world: {rules: game}\nbots: {x: [ride: {train: 0}]}")
		require.NoError(t, err)
		assert.Empty(t, s.TravelWarning(), "it has no world to rely on")
	}
}
