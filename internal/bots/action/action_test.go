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

func TestAPlanMayOnlyWait(t *testing.T) {
	assert.Equal(t, "bots:\n  waiter:\n    - wait: 9 ticks\n  watcher: []\n", action.Plan{Watchers: 2, Wait: 9}.YAML())
}

func TestALogGivesItsStepsInOrderAndKeepsOnlySoMany(t *testing.T) {
	var log action.Log
	log.Begin(100)
	leave := action.Action{Verb: action.Disconnect}
	log.Add(1, 107, leave)
	log.Add(0, 103, leave)
	for range action.MostLogged {
		log.Add(0, 200, leave)
	}
	steps := []action.Step{{Tick: 3, Action: leave}, {Bot: 1, Tick: 7, Action: leave}}
	assert.Equal(t, action.Plan{Steps: steps, Wait: 3}, log.Plan(110))
	assert.Len(t, log.Plan(200).Steps, action.MostLogged)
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
