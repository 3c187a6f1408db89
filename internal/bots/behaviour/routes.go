package behaviour

import (
	"fmt"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim/lane"
)

const (
	// Each route costs the server a few requests for every stop, so only so many are followed.
	maxWatchedRoutes = 32
	routeCheckTicks  = 20
	// A route may fail for a moment while a train is being turned or the track relaid.
	failedChecks = 5
)

// WatchRoutes makes the first bot follow the routes of the first few trains, and warn when an auto-running one is
// stuck or has no way to its stop.
func WatchRoutes(index int, options *client.Options) func() {
	if index != 0 {
		return nil
	}
	var trains []*watchedTrain
	options.Observe(client.Observer{Tick: func(tick client.Tick) {
		if tick.Number%routeCheckTicks == 0 && tick.Replica.World() != nil {
			trains = watched(trains, tick)
			for _, t := range trains {
				t.check(options, tick.Bot.Route(t.id))
			}
		}
	}})
	return nil
}

// watchedTrain counts the checks in a row at which a train had no route, and the server gave no timetable for it.
type watchedTrain struct {
	id             protocol.GUID
	failed, untold int
}

// watched replaces the trains that have gone.
func watched(trains []*watchedTrain, tick client.Tick) []*watchedTrain {
	world := tick.Replica.World()
	trains = slices.DeleteFunc(trains, func(t *watchedTrain) bool {
		gone := world.Train(t.id) == nil
		if gone {
			tick.Bot.ForgetRoute(t.id)
		}
		return gone
	})
	for i := 0; i < world.NumTrains() && len(trains) < maxWatchedRoutes; i++ {
		id := world.TrainAt(i).ID
		if !slices.ContainsFunc(trains, func(t *watchedTrain) bool { return t.id == id }) {
			trains = append(trains, &watchedTrain{id: id})
		}
	}
	return trains
}

func (t *watchedTrain) check(options *client.Options, route client.Route) {
	failed := route.Owner.State.Has(lane.Failed)
	t.failed, t.untold = t.failed+1, t.untold+1
	if !failed || !route.Timetable.AutoRun {
		t.failed = 0
	}
	if !failed || !route.Timetable.TrainID.IsZero() {
		t.untold = 0
	}
	switch {
	case t.untold == failedChecks: // not at once, since the train may go on the server before it does in the replica
		WarnUnchecked(options,
			"routes were not followed, because va:getTrainTimetable gives no timetable for trains that exist")
	case t.failed == failedChecks:
		Warn(options, fmt.Sprintf("train %s is on auto-run, but has no route to its next stop", t.id))
	case !failed && route.Owner.State.Has(lane.Stuck):
		Warn(options, fmt.Sprintf("train %s is stuck: on auto-run and not docked, it has not moved for %d ticks", t.id,
			client.StuckTicks))
	}
}
