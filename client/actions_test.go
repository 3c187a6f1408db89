package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/scenarios/testserver"
	"example.com/trainbot/sim"
)

func look[T any](bot *client.Bot, read func(*sim.World) T) (seen T) {
	bot.View(func(r *reconcile.Replica) { seen = read(r.World()) })
	return seen
}

func firstTrain(bot *client.Bot) protocol.Simulation {
	return look(bot, func(w *sim.World) protocol.Simulation { return w.TrainAt(0).Snapshot().Simulation })
}

func node(bot *client.Bot, id int32) *sim.Node {
	return look(bot, func(w *sim.World) *sim.Node { return w.Rails().Node(id) })
}

func ends(bot *client.Bot, from, to int32) protocol.RailEnds {
	return protocol.Ends(node(bot, from), node(bot, to))
}

func onBothWires(t *testing.T, options testserver.Options, test func(*testing.T, *testserver.Server)) {
	for _, options.Wire = range []string{"ws", "tcp"} {
		t.Run(options.Wire, func(t *testing.T) { test(t, testserver.New(t, options)) })
	}
}

var parkedLine = testserver.Options{World: "line", Trains: 1, Parked: true}

func TestRidingAndDriving(t *testing.T) {
	onBothWires(t, parkedLine, func(t *testing.T, s *testserver.Server) {
		ctx, bot := t.Context(), s.Bot(client.Options{})
		car := firstTrain(bot).Cars[0].ID
		assert.ErrorIs(t, bot.Dismount(ctx), protocol.ErrNotRiding)
		assert.ErrorIs(t, bot.Drive(client.Forward), protocol.ErrNotRiding)
		_, err := bot.Ride(ctx, car+1)
		assert.ErrorIs(t, err, protocol.ErrCarNotFound)
		for want, rider := range []*client.Bot{bot, s.Bot(client.Options{})} {
			seat, err := rider.Ride(ctx, car)
			require.NoError(t, err)
			assert.EqualValues(t, want, seat)
		}
		_, err = bot.Ride(ctx, car)
		assert.ErrorIs(t, err, protocol.ErrAlreadyRiding)
		_, err = s.Bot(client.Options{}).Ride(ctx, car)
		assert.ErrorIs(t, err, protocol.ErrNoSeat)

		require.NoError(t, bot.Drive(client.Forward))
		require.NoError(t, bot.ChooseBranch(client.PreviousBranch))
		for range 3 * protocol.InputLifetime {
			s.Step(1)
			require.Positive(t, firstTrain(bot).MasconLevel, "the input is repeated before it expires")
		}
		assert.EqualValues(t, 1, firstTrain(bot).ManualBranchSelectionIndex, "and the branch choice is not")

		require.NoError(t, bot.Drive(client.Neutral))
		bot.Send(&protocol.RidingInput{Forward: true})
		s.Step(protocol.InputLifetime)
		assert.Positive(t, firstTrain(bot).MasconLevel)
		s.Step(1)
		assert.Zero(t, firstTrain(bot).MasconLevel, "an input that nobody repeats expires")

		require.NoError(t, bot.RemoveCar(car))
		s.Step(1)
		assert.Nil(t, bot.Player().Riding)
	})
}

func TestTimetables(t *testing.T) {
	onBothWires(t, parkedLine, func(t *testing.T, s *testserver.Server) {
		ctx, bot := t.Context(), s.Bot(client.Options{})
		train, east := firstTrain(bot).TrainID, protocol.StopAt(node(bot, 10).Dest, 5)
		noSide, noWait := east, east
		noSide.Side, noWait.WaitTicks = 0, -1
		for want, stop := range map[error]protocol.Stop{
			protocol.ErrScheduleNoBlock:    {Station: protocol.BlockPosition{Y: 99}},
			protocol.ErrScheduleNotStation: protocol.StopAt(node(bot, 2).Dest, 0),
			protocol.ErrScheduleBadSide:    noSide,
			protocol.ErrScheduleBadRequest: noWait,
		} {
			assert.ErrorIs(t, bot.SetTimetable(ctx, train, []protocol.Stop{east, stop}), want)
		}
		_, err := bot.Timetable(ctx, protocol.GUID{1})
		assert.ErrorIs(t, err, protocol.ErrScheduleNoTrain)

		require.NoError(t, bot.SetTimetable(ctx, train, nil))
		on, err := bot.SetAutoRun(ctx, train, true)
		require.NoError(t, err)
		assert.False(t, on, "with no stop it stays off")

		require.NoError(t, bot.SetTimetable(ctx, train, []protocol.Stop{east}))
		require.NoError(t, bot.Command("trainAutoRun on"))
		timetable, err := bot.Timetable(ctx, train)
		require.NoError(t, err)
		assert.Equal(t, protocol.Timetable{TrainID: train, AutoRun: true, Stops: []protocol.Stop{east}}, timetable)
	})
}

func TestBuilding(t *testing.T) {
	onBothWires(t, testserver.Options{World: "line", Parked: true}, func(t *testing.T, s *testserver.Server) {
		ctx, bot, loco := t.Context(), s.Bot(client.Options{CarEvents: true}), s.TrainData().CarTypes()[0]
		placement := look(bot, func(w *sim.World) *protocol.PlaceCar {
			request, err := client.PlacementOn(w, 0, 2, 195*sim.UnitsPerMetre, loco)
			require.NoError(t, err)
			return request
		})
		for want, spoil := range map[error]func(*protocol.PlaceCar){
			protocol.ErrPlaceBadRequest: func(p *protocol.PlaceCar) { p.Position.RailNodes = nil },
			protocol.ErrPlaceNoRail: func(p *protocol.PlaceCar) {
				p.Position.RailNodes = []protocol.Dest{node(bot, 6).Dest, node(bot, 0).Dest}
			},
			protocol.ErrPlaceUnknownCarType: func(p *protocol.PlaceCar) { p.CarType[0]++ },
			protocol.ErrPlaceBadPosition:    func(p *protocol.PlaceCar) { p.Position.TrainLength++ },
		} {
			spoilt := *placement
			spoil(&spoilt)
			_, err := bot.PlaceCar(ctx, &spoilt)
			assert.ErrorIs(t, err, want)
		}
		train, err := bot.PlaceCar(ctx, placement)
		require.NoError(t, err)
		assert.Equal(t, train, await[client.CarAdded](t, bot).Train)

		for _, atHead := range []bool{true, false} {
			attachment := look(bot, func(w *sim.World) *protocol.AttachCar {
				request, err := client.AttachmentTo(w, w.Train(train), atHead, loco)
				require.NoError(t, err)
				return request
			})
			require.NoError(t, bot.AttachCar(ctx, attachment))
			assert.ErrorIs(t, bot.AttachCar(ctx, attachment), protocol.ErrAttachBadPosition,
				"that place no longer touches the train")
		}
		require.NoError(t, bot.RemoveCar(firstTrain(bot).Cars[1].ID))
		assert.Equal(t, train, await[client.CarRemoved](t, bot).Train)

		tool := protocol.GUID{7}
		assert.ErrorIs(t, bot.DisconnectRails(ctx, ends(bot, 3, 1)), protocol.ErrRailTrainOnIt)
		assert.Equal(t, "denied.railEdit.TrainOnIt", await[client.Notified](t, bot).MessageID)
		assert.ErrorIs(t, bot.ConnectRails(ctx, ends(bot, 4, 8), protocol.GUID{}), protocol.ErrRailLocked)
		assert.ErrorIs(t, bot.ConnectRails(ctx, protocol.RailEnds{}, tool), protocol.ErrRailBadNode)
		require.NoError(t, bot.ConnectRails(ctx, ends(bot, 4, 8), tool))
		require.NoError(t, bot.DisconnectRails(ctx, ends(bot, 4, 6)))
		require.NoError(t, bot.ConnectDests(node(bot, 6).Dest, node(bot, 10).Dest, tool))
		require.NoError(t, bot.Move(protocol.Vec3{X: 5}))
		s.Step(8)
		assert.Equal(t, []int{2, 1, 2}, look(bot, func(w *sim.World) []int {
			return []int{w.NumTrains(), len(w.Rails().Edges(4)), len(w.Rails().Edges(6))}
		}))
		assert.EqualValues(t, 2, bot.Stats().Verified)

		bot.Leave()
		s.Step(2)
		require.Equal(t, client.StateAway, bot.State())
		bot.Rejoin()
		s.Step(1)
		assert.Equal(t, protocol.Player{ID: 1, Position: protocol.Vec3{X: 5}, Seat: -1}, bot.Player(),
			"a name is always the same player")
	})
}

func TestAFullEventQueueCountsWhatItDrops(t *testing.T) {
	s := testserver.New(t, testserver.Options{Trains: 5})
	bot := s.Bot(client.Options{EventQueue: 1, CarEvents: true})
	s.Step(8)
	assert.GreaterOrEqual(t, bot.Stats().DroppedEvents, uint64(10))
	assert.EqualValues(t, 8, bot.Stats().Ticks)
}

func TestOnlyAnInputThatMovesTheLeverIsTimed(t *testing.T) {
	s, samples := testserver.New(t, parkedLine), 0
	var options client.Options
	options.Observe(client.Observer{InputApplied: func(time.Duration) { samples++ }})
	timed := s.Bot(options)
	other := s.Bot(client.Options{})
	for _, bot := range []*client.Bot{timed, other} {
		_, err := bot.Ride(t.Context(), firstTrain(bot).Cars[0].ID)
		require.NoError(t, err)
	}
	for i, step := range []struct {
		bot       *client.Bot
		direction client.Direction
		samples   int
	}{
		{timed, client.Forward, 1}, {other, client.Forward, 1},
		{timed, client.Neutral, 1}, {other, client.Neutral, 1},
		{timed, client.Backward, 2},
	} {
		require.NoError(t, step.bot.Drive(step.direction))
		s.Step(10)
		assert.Equal(t, step.samples, samples, "step %d", i)
	}
}
