package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/scenarios/testserver"
	"example.com/trainbot/sim"
)

func TestBuildingInAnEmptyWorld(t *testing.T) {
	// The ranks that the rules of the game give to the reference server's master data.
	const (
		concrete, steel, plans = 1, 2, 3
		pier, station          = 1, 3
	)
	research, tool := world.Master().All(moddata.Research), protocol.GUID{7}
	onBothWires(t, testserver.Options{World: "empty"}, func(t *testing.T, s *testserver.Server) {
		ctx, bot := t.Context(), s.Bot(client.Options{})
		at := protocol.BlockPosition{X: 5, Y: 2, Z: 9}
		placement := protocol.Placement{Position: at, Direction: protocol.East, Block: station}
		assert.ErrorIs(t, bot.PlaceBlock(ctx, placement), client.ErrNotPlaced)
		assert.Equal(t, protocol.DeniedBlockLocked, await[client.Notified](t, bot).MessageID)

		assert.ErrorIs(t, bot.CompleteResearch(ctx, research[0].GUID), protocol.ErrRefused, "its items are missing")
		require.NoError(t, bot.Give(plans, 4))
		require.NoError(t, bot.Give(steel, 11))
		assert.ErrorIs(t, bot.CompleteResearch(ctx, research[1].GUID), protocol.ErrRefused,
			"its prerequisite is missing")
		require.NoError(t, bot.CompleteResearch(ctx, research[0].GUID))
		require.NoError(t, bot.CompleteResearch(ctx, research[1].GUID))
		assert.ErrorIs(t, bot.PlaceBlock(ctx, placement), client.ErrNotPlaced)
		assert.Equal(t, protocol.DeniedBlockCost, await[client.Notified](t, bot).MessageID)

		require.NoError(t, bot.Give(concrete, 45))
		require.NoError(t, bot.PlaceBlock(ctx, placement))
		assert.ErrorIs(t, bot.PlaceBlock(ctx, placement), client.ErrNotPlaced)
		s.Step(1)
		stop := protocol.Stop{Station: at, Side: protocol.SideFront, Departure: protocol.DepartAfterWait,
			WaitTicks: 1000}
		exit := look(bot, func(w *sim.World) *sim.Node { return w.Rails().Find(stop.Exit()) })
		assert.Equal(t, protocol.Vec3{X: 25, Y: 2, Z: 9}, exit.OriginPoint)

		end := protocol.Placement{Position: protocol.BlockPosition{X: 90, Z: 9}, Direction: protocol.West, Block: pier}
		_, err := bot.ConnectWithPier(ctx, exit, end, protocol.GUID{})
		assert.ErrorIs(t, err, protocol.ErrRefused)
		back, err := bot.ConnectWithPier(ctx, exit, end, tool)
		require.NoError(t, err, "the refusal has cost nothing")
		s.Step(1)
		assert.Equal(t, protocol.Dest{BlockPosition: end.Position}, node(bot, back).Dest)

		// The train comes from the pier, so of the two nodes on the back side the exit is the farther.
		train, err := bot.PlaceCar(ctx, look(bot, func(w *sim.World) *protocol.PlaceCar {
			request, err := client.PlacementOn(w, back^1, exit.ID^1, 0, s.TrainData().CarTypes()[0])
			require.NoError(t, err)
			return request
		}))
		require.NoError(t, err)
		stop.Side = protocol.SideBack
		assert.ErrorIs(t, bot.SetTimetable(ctx, train, []protocol.Stop{protocol.StopAt(node(bot, back).Dest, 0)}),
			protocol.ErrScheduleNotStation)
		require.NoError(t, bot.SetTimetable(ctx, train, []protocol.Stop{stop}))
		_, err = bot.SetAutoRun(ctx, train, true)
		require.NoError(t, err)
		bot.Route(train)
		s.Step(400)
		route := bot.Route(train)
		require.NotEmpty(t, route.Lanes)
		assert.Equal(t, protocol.Dest{BlockPosition: at}, node(bot, route.Lanes[len(route.Lanes)-1].To).Dest,
			"the route ends at the far end")
		assert.Zero(t, route.Remaining, "and the train stands there")

		assert.ErrorIs(t, bot.RemoveBlock(ctx, at), protocol.ErrBlockTrainOnIt)
		car := firstTrain(bot).Cars[0].ID
		require.NoError(t, bot.RemoveCar(car))
		require.NoError(t, bot.RemoveCar(car))
		require.NoError(t, bot.RemoveBlock(ctx, at))
		assert.ErrorIs(t, await[client.Refused](t, bot).Err, protocol.ErrRemoveNoCar)
		assert.ErrorIs(t, bot.RemoveBlock(ctx, at), protocol.ErrBlockOther)
		s.Step(8)
		assert.Nil(t, node(bot, exit.ID))
		assert.Zero(t, bot.Stats().Incidents)
	})
}
