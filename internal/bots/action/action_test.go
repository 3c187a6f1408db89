package action_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/protocol"
	"example.com/trainbot/scenarios/testserver"
)

func read(t *testing.T, text string) (action.Plan, error) {
	t.Helper()
	s, err := scenario.Parse("plan", text)
	require.NoError(t, err, text)
	return s.Plan()
}

func TestEveryVerbIsReadAsItWasWritten(t *testing.T) {
	train, cell := action.TrainAt(2), protocol.BlockPosition{X: 1, Y: -2, Z: 3}
	stops := []action.Stop{
		action.StopAt(4),
		{Node: 5, Wait: 1, Departure: protocol.DepartAfterWait},
		{Node: 6, Wait: protocol.TicksPerSecond, Departure: protocol.DepartWhenFull},
		{Node: 7, Wait: protocol.TicksPerSecond, Departure: protocol.DepartWhenEmpty},
	}
	plan, verbs := action.Plan{Watchers: 2, Wait: 30}, map[action.Verb]bool{}
	for i, a := range []action.Action{
		{Verb: action.Ride, Train: train, Car: 1},
		{Verb: action.Dismount},
		{Verb: action.Drive, Direction: client.Backward},
		{Verb: action.Branch, Branch: client.PreviousBranch},
		{Verb: action.Branch, Branch: client.NextBranch},
		{Verb: action.SetTimetable, Train: train, Stops: stops},
		{Verb: action.SetTimetable},
		{Verb: action.GetTimetable},
		{Verb: action.AutoRun, Train: action.TrainWithID(protocol.GUID{1, 2})},
		{Verb: action.AutoRun, Enabled: true},
		{Verb: action.Place, Type: "Fast, red: #1", From: 2, To: 4, Offset: 1.0 / 1024},
		{Verb: action.Attach, Train: train, Type: "Null", AtHead: true},
		{Verb: action.Remove, Train: train, Car: 3},
		{Verb: action.ConnectRails, From: 1, To: 9, Tool: protocol.GUID{3}.String()},
		{Verb: action.DisconnectRails, From: 1, To: 9},
		{Verb: action.PlaceBlock, Type: "駅", At: cell, Facing: protocol.West},
		{Verb: action.RemoveBlock, At: cell},
		{Verb: action.Pier, From: 3, At: cell, Facing: 5, Type: "Pier", Tool: "rail"},
		{Verb: action.Give, Item: "Steel", Count: 3},
		{Verb: action.Give, CostOf: "Station", Count: 1},
		{Verb: action.Research, Type: "Railways"},
		{Verb: action.Unlock, Types: []string{"Loco", "Big pier"}},
		{Verb: action.Move, Position: protocol.Vec3{X: 0.1, Y: -3e22, Z: 7}},
		{Verb: action.Command, Text: "say \"hi\"\n- rejoin"},
		{Verb: action.Snapshot},
		{Verb: action.Disconnect},
		{Verb: action.Rejoin},
	} {
		plan.Steps = append(plan.Steps, action.Step{Bot: i % 2, Tick: 3 * i, Action: a})
		verbs[a.Verb] = true
	}
	require.Len(t, verbs, len(action.Forms))
	back, err := read(t, plan.YAML())
	require.NoError(t, err)
	assert.Equal(t, plan, back)
}

func TestAPlanMayOnlyWait(t *testing.T) {
	plan := action.Plan{Watchers: 2, Wait: 9}
	back, err := read(t, plan.YAML())
	require.NoError(t, err)
	assert.Equal(t, plan, back)
}

func TestWaitsTimeThePlansSteps(t *testing.T) {
	plan, err := read(t, "bots: {a: [wait: 1s, dismount, wait: 0s, wait: 5 ticks]}")
	require.NoError(t, err)
	dismount := action.Step{Tick: 20, Action: action.Action{Verb: action.Dismount}}
	assert.Equal(t, action.Plan{Steps: []action.Step{dismount}, Wait: 5}, plan)
}

func TestAPlanRefusesWhatItWouldLose(t *testing.T) {
	for _, step := range []string{
		"expect: tick > 1", "ride: any", "remove: {train: len(trains) - 1}", "{dismount: true, refused: true}",
	} {
		_, err := read(t, "bots:\n  a:\n    - "+step)
		assert.ErrorContains(t, err, "plan:3:", step)
	}
}

func TestAServersTextStaysTextInAScenario(t *testing.T) {
	text := "description: " + action.Quote("\"\nbots: 1 # ${secret} \x1b[2J \xff\u2028") + "\nbots: {a: []}"
	s, err := scenario.Parse("repro", text)
	require.NoError(t, err)
	assert.Equal(t, 1, s.Bots())
	assert.NotContains(t, text, "\x1b")
}

func TestAnOutcomeSaysHowFarAnActionGot(t *testing.T) {
	first := action.TrainAt(0)
	cases := []struct {
		action.Action
		outcome action.Outcome
		err     string
	}{
		{action.Action{Verb: action.Drive}, action.Impossible, "not riding"},
		{action.Action{Verb: action.Dismount}, action.Refused, "not riding"},
		{action.Action{Verb: action.GetTimetable}, action.Impossible, "names no train"},
		{action.Action{Verb: action.Ride, Train: action.TrainAt(1)}, action.Impossible, "no train 1"},
		{action.Action{Verb: action.Ride, Train: first, Car: 99}, action.Impossible, "no car 99"},
		{action.Action{Verb: action.DisconnectRails, To: 1 << 20}, action.Impossible, "no node 1048576"},
		{action.Action{Verb: action.Rejoin}, action.Impossible, "not disconnected"},
		{action.Action{Verb: action.Ride, Train: first}, action.Taken, ""},
		{action.Action{Verb: action.SetTimetable}, action.Taken, ""},
		{action.Action{Verb: action.AutoRun, Enabled: true}, action.Refused, "stayed off"},
		{action.Action{Verb: action.Remove}, action.Taken, ""},
	}
	done := 0
	player := action.NewPlayer(func(p *action.Player) {
		for _, c := range cases {
			result, err := p.Do(c.Action)
			assert.Equal(t, c.outcome, result.Outcome, c.String())
			if c.err != "" {
				assert.ErrorContains(t, err, c.err, c.String())
			}
			done++
		}
	})
	server := testserver.New(t, testserver.Options{World: "line", Trains: 1, Parked: true})
	bot := server.Bot(client.Options{OnTick: player.OnTick, OnEvent: player.OnEvent})
	server.Step(40)
	bot.Close()
	assert.Equal(t, len(cases), done)
	player.Stop()
}

func TestRefusalsHaveNames(t *testing.T) {
	for err, want := range map[error]action.Refusal{
		protocol.ErrNoSeat:     "no seat",
		protocol.RideError(77): "code 77",
		protocol.ErrRefused:    action.ErrNoReason,
		action.ErrNotPlaced:    "not placed",
	} {
		got, refused := action.AsRefusal(err)
		assert.True(t, refused, err)
		assert.Equal(t, want, got)
	}
	_, refused := action.AsRefusal(client.ErrTimeout)
	assert.False(t, refused)
}
