package swarm

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/behave/random"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim/lane"
)

// Churn makes every nth bot, but never the first, leave and rejoin. It stays for meanTicks on average.
func Churn(meanTicks, nth int) Behaviour {
	return func(index int, options *client.Options) func() {
		if index == 0 || index%nth != nth-1 {
			return nil
		}
		random := rand.New(rand.NewPCG(options.Seed, 1<<32|uint64(index)))
		stay := func() int { return 1 + meanTicks/2 + random.IntN(meanTicks+1) }
		left := stay()
		OnTick(options, func(tick client.Tick) {
			if left--; left == 0 {
				left = stay()
				tick.Bot.Leave()
				tick.Bot.Rejoin()
			}
		})
		return nil
	}
}

// Actions makes every bot play at random.
func Actions(railTool protocol.GUID) Behaviour {
	return func(index int, options *client.Options) func() {
		OnTick(options, random.New(options.Seed, index, railTool).Tick)
		return nil
	}
}

// Audit makes the first bot compare its replica with a fresh snapshot every so many ticks.
func Audit(everyTicks uint32) Behaviour {
	return func(index int, options *client.Options) func() {
		if index == 0 {
			options.AuditEvery = everyTicks
		}
		return nil
	}
}

const (
	// Each route costs the server a few requests for every stop, so only so many are followed.
	maxWatchedRoutes = 32
	routeCheckTicks  = 20
	// A route may fail for a moment while a train is being turned or the track relaid.
	failedChecks = 5
)

// WatchRoutes makes the first bot follow the routes of the first few trains, and warn when an auto-running one is
// stuck or has no way to its stop.
func WatchRoutes(warn func(string)) Behaviour {
	return func(index int, options *client.Options) func() {
		if index == 0 {
			OnTick(options, (&routeWatch{warn: warn}).check)
		}
		return nil
	}
}

type routeWatch struct {
	warn   func(string)
	trains []watchedTrain
}

type watchedTrain struct {
	id     protocol.GUID
	failed int
}

func (w *routeWatch) check(tick client.Tick) {
	world := tick.Replica.World()
	if world == nil || tick.Number%routeCheckTicks != 0 {
		return
	}
	w.trains = slices.DeleteFunc(w.trains, func(t watchedTrain) bool {
		gone := world.Train(t.id) == nil
		if gone {
			tick.Bot.ForgetRoute(t.id)
		}
		return gone
	})
	for i := range min(world.NumTrains(), maxWatchedRoutes) {
		id := world.TrainAt(i).ID
		if len(w.trains) < maxWatchedRoutes && !slices.ContainsFunc(w.trains, func(t watchedTrain) bool { return t.id == id }) {
			w.trains = append(w.trains, watchedTrain{id: id})
		}
	}
	for i := range w.trains {
		t := &w.trains[i]
		route := tick.Bot.Route(t.id)
		if t.failed++; !route.Timetable.AutoRun || !route.Owner.State.Has(lane.Failed) {
			t.failed = 0
		}
		if t.failed == failedChecks {
			w.warn(fmt.Sprintf("train %s is on auto-run, but has no route to its next stop", t.id))
		} else if route.Owner.State.Has(lane.Stuck) && !route.Owner.State.Has(lane.Failed) {
			w.warn(fmt.Sprintf("train %s is stuck: on auto-run and not docked, it has not moved for %d ticks", t.id, client.StuckTicks))
		}
	}
}

// OnTick adds a tick hook after any that the options have.
func OnTick(options *client.Options, hook func(client.Tick)) {
	options.OnTick = both(options.OnTick, hook)
}

// OnEvent adds an event hook after any that the options have.
func OnEvent(options *client.Options, hook func(client.Event)) {
	options.OnEvent = both(options.OnEvent, hook)
}

func both[T any](first, second func(T)) func(T) {
	if first == nil {
		return second
	}
	return func(v T) { first(v); second(v) }
}
