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
	if index == 0 {
		watch := &routeWatch{warn: func(text string) { Warn(options, text) }}
		options.Observe(client.Observer{Tick: watch.check})
	}
	return nil
}

type routeWatch struct {
	warn   func(string)
	trains []watchedTrain
}

type watchedTrain struct {
	id     protocol.GUID
	failed int
	// untold counts the checks in a row for which the server has given no timetable.
	untold int
}

// noteTimetable lets a few checks pass, since the train may have gone on the server before it goes in the replica.
func (t *watchedTrain) noteTimetable(bot *client.Bot, route client.Route) {
	t.untold++
	if !route.Owner.State.Has(lane.Failed) || !route.Timetable.TrainID.IsZero() {
		t.untold = 0
	}
	if t.untold == failedChecks {
		const text = "routes were not followed, because va:getTrainTimetable gives no timetable for trains that exist"
		bot.Warn(client.Warning{Text: text, Unchecked: true})
	}
}

func (w *routeWatch) check(tick client.Tick) {
	if tick.Number%routeCheckTicks != 0 || tick.Replica.World() == nil {
		return
	}
	world := tick.Replica.World()
	w.trains = slices.DeleteFunc(w.trains, func(t watchedTrain) bool {
		gone := world.Train(t.id) == nil
		if gone {
			tick.Bot.ForgetRoute(t.id)
		}
		return gone
	})
	for i := range min(world.NumTrains(), maxWatchedRoutes) {
		id := world.TrainAt(i).ID
		if len(w.trains) < maxWatchedRoutes &&
			!slices.ContainsFunc(w.trains, func(t watchedTrain) bool { return t.id == id }) {
			w.trains = append(w.trains, watchedTrain{id: id})
		}
	}
	for i := range w.trains {
		t := &w.trains[i]
		route := tick.Bot.Route(t.id)
		t.noteTimetable(tick.Bot, route)
		t.failed++
		if !route.Timetable.AutoRun || !route.Owner.State.Has(lane.Failed) {
			t.failed = 0
		}
		if t.failed == failedChecks {
			w.warn(fmt.Sprintf("train %s is on auto-run, but has no route to its next stop", t.id))
		} else if route.Owner.State.Has(lane.Stuck) && !route.Owner.State.Has(lane.Failed) {
			w.warn(fmt.Sprintf("train %s is stuck: on auto-run and not docked, it has not moved for %d ticks", t.id,
				client.StuckTicks))
		}
	}
}
