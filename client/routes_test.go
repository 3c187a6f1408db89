package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/scenarios/testserver"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
)

// states steps the server, and returns the route's state after each tick.
func states(s *testserver.Server, bot *client.Bot, ticks int) (seen []lane.PathFlags) {
	for range ticks {
		s.Step(1)
		seen = append(seen, bot.Route(firstTrain(bot).TrainID).Owner.State)
	}
	return seen
}

func TestARouteFollowsItsTrainToTheStopAndOn(t *testing.T) {
	s := testserver.New(t, testserver.Options{World: "line", Trains: 1})
	bot := s.Bot(client.Options{})
	train := firstTrain(bot).TrainID
	assert.Equal(t, lane.Obsolete, bot.Route(train).Owner.State)
	assert.Equal(t, []lane.PathFlags{lane.Pending, lane.Updated, lane.None}, states(s, bot, 3))

	route := bot.Route(train)
	require.Len(t, route.Path, 5)
	assert.InDelta(t, 1000-71, float64(route.Remaining)/sim.UnitsPerMetre, 0.1)
	for route.Remaining > 0 {
		s.Step(1)
		next := bot.Route(train)
		require.Equal(t, lane.None, next.Owner.State)
		require.LessOrEqual(t, next.Remaining, route.Remaining)
		require.Contains(t, []int32{0, 1}, next.Owner.ElementIndex-route.Owner.ElementIndex)
		route = next
	}
	assert.EqualValues(t, 5, route.Owner.ElementIndex)
	assert.Contains(t, states(s, bot, 60), lane.Obsolete, "the next stop outdates it")
	assert.EqualValues(t, 1, bot.Route(train).Timetable.Current)
	assert.Equal(t, reconcile.Lane{From: 3, To: 1}, bot.Route(train).Lanes[4])
}

func TestRailEditsOutdateOnlyTheRoutesThatTheyChange(t *testing.T) {
	s := testserver.New(t, parkedLine)
	ctx, bot := t.Context(), s.Bot(client.Options{})
	states(s, bot, 4)
	require.NoError(t, bot.ConnectRails(ctx, ends(bot, 10, 0), protocol.GUID{1}))
	assert.Equal(t, []lane.PathFlags{lane.None, lane.None}, states(s, bot, 2))
	require.NoError(t, bot.DisconnectRails(ctx, ends(bot, 6, 8)))
	assert.Equal(t, []lane.PathFlags{lane.Obsolete, lane.Pending, lane.Updated | lane.Failed, lane.Failed},
		states(s, bot, 4))
	require.NoError(t, bot.ConnectRails(ctx, ends(bot, 6, 8), protocol.GUID{1}))
	assert.Equal(t, []lane.PathFlags{lane.Obsolete, lane.Pending, lane.Updated}, states(s, bot, 3))
}

func TestATrainWithNoEngineIsStuckUntilItMoves(t *testing.T) {
	s := testserver.New(t, parkedLine)
	ctx, bot := t.Context(), s.Bot(client.Options{})
	train := firstTrain(bot)
	assert.NotContains(t, states(s, bot, 2*client.StuckTicks), lane.Stuck, "it is not on auto-run")
	require.NoError(t, bot.RemoveCar(train.Cars[0].ID))
	on, err := bot.SetAutoRun(ctx, train.TrainID, true)
	require.True(t, on, err)
	assert.NotContains(t, states(s, bot, client.StuckTicks-1), lane.Stuck)
	assert.Equal(t, lane.Stuck, states(s, bot, 10)[9])

	require.NoError(t, bot.AttachCar(ctx, look(bot, func(w *sim.World) *protocol.AttachCar {
		request, err := client.AttachmentTo(w, w.TrainAt(0), false, s.TrainData().CarTypes()[0])
		require.NoError(t, err)
		return request
	})))
	assert.Equal(t, lane.None, states(s, bot, 10)[9])
}

func TestAPendingRouteIsRequestedAgainAfterALoadOrAReconnect(t *testing.T) {
	s := testserver.New(t, parkedLine)
	bot := s.Bot(client.Options{})
	train := firstTrain(bot).TrainID
	bot.Route(train)
	require.Equal(t, []lane.PathFlags{lane.Pending}, states(s, bot, 1))
	checkpoint, err := bot.Checkpoint()
	require.NoError(t, err)
	require.Equal(t, lane.Pending, checkpoint.Routes()[0].Owner.State)
	saved, err := checkpoint.MarshalBinary()
	require.NoError(t, err)
	var loaded reconcile.Checkpoint
	require.NoError(t, loaded.UnmarshalBinary(saved))
	require.Equal(t, []reconcile.RouteState{{Train: train, Owner: lane.NewPathOwner(lane.Obsolete)}}, loaded.Routes())

	bot.Drop()
	assert.Subset(t, states(s, bot, 12), []lane.PathFlags{lane.Obsolete, lane.Updated})

	heir := s.Bot(client.Options{Resume: &loaded})
	assert.Equal(t, []lane.PathFlags{lane.Pending, lane.Updated}, states(s, heir, 2),
		"nobody has asked this bot for the route")
}
