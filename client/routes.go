package client

import (
	"slices"
	"sync"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim/lane"
)

// Route is a train's way to its next timetable stop.
//
// The way ends at the station's exit node on the stop's side. See protocol.Stop.Exit.
type Route struct {
	// Owner has the route's state, and the index in Path of the lane that the train's nose is on.
	//
	// A route is Pending while its timetable is being fetched, then Updated for one tick, and Failed too if there
	// is no way to a stop. It is Obsolete once a rail edit or a new stop has outdated it, and is then fetched again.
	// It is Stuck while an auto-running train that is not docked stands still for StuckTicks.
	Owner lane.PathOwner
	// Timetable is the one that the route was made from. Do not change its stops.
	Timetable protocol.Timetable
	// Path runs from the lane that the nose was on to the stop. Its entities are those of the bot's replica, and
	// Lanes has the same lanes by node id. Do not change either.
	Path  []lane.PathElement
	Lanes []reconcile.Lane
	// Remaining is the distance from the nose to the stop, in units.
	Remaining int64
}

// StuckTicks is how long an auto-running train may make no progress before its route is Stuck.
const StuckTicks = 200

// Route returns a train's route as of the last closed tick. The first call starts to follow it, and returns an
// Obsolete route; the request goes out when the next tick closes.
func (b *Bot) Route(train protocol.GUID) Route {
	b.routes.mu.Lock()
	defer b.routes.mu.Unlock()
	b.followsRoutes.Store(true)
	return b.routes.follow(train).Route
}

// ForgetRoute stops following a train's route.
func (b *Bot) ForgetRoute(train protocol.GUID) {
	b.routes.mu.Lock()
	defer b.routes.mu.Unlock()
	delete(b.routes.byTrain, train)
	b.routes.all = slices.DeleteFunc(b.routes.all, func(r *route) bool { return r.train == train })
}

// routes are those that the user has asked for.
type routes struct {
	mu      sync.Mutex
	all     []*route
	byTrain map[protocol.GUID]*route
}

func (rs *routes) follow(train protocol.GUID) *route {
	r := rs.byTrain[train]
	if r == nil {
		if rs.byTrain == nil {
			rs.byTrain = map[protocol.GUID]*route{}
		}
		r = &route{train: train, Route: Route{Owner: lane.NewPathOwner(lane.Obsolete)}}
		rs.byTrain[train], rs.all = r, append(rs.all, r)
	}
	return r
}

func (rs *routes) each(do func(*route)) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.all {
		do(r)
	}
}

func (rs *routes) restore(saved []reconcile.RouteState) {
	for _, state := range saved {
		rs.follow(state.Train).Owner = state.Owner
	}
}

func (rs *routes) states() (states []reconcile.RouteState) {
	rs.each(func(r *route) { states = append(states, reconcile.RouteState{Train: r.train, Owner: r.Owner}) })
	return states
}

// outdateAll is for a new replica, which has other lanes and has missed events.
func (rs *routes) outdateAll() {
	rs.each(func(r *route) {
		r.Owner.Abandon()
		r.call, r.place = nil, place{}
		r.outdate()
	})
}

func (rs *routes) update(b *Bot, replica *reconcile.Replica) {
	if replica.World() == nil {
		return
	}
	// Until the server has shown that it knows the request, all routes together try it only a few times.
	support, asking := b.support().of(new(protocol.GetTimetable).Tag()), 0
	rs.each(func(r *route) {
		if r.call != nil {
			asking++
		}
	})
	rs.each(func(r *route) {
		if r.update(b, replica, support.answered || support.failures+asking < maxTries) {
			asking++
		}
	})
}

func (rs *routes) observe(event protocol.Ordered) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	switch e := event.(type) {
	case *protocol.TickDiffBundle:
		for i := range e.Diffs {
			if diff := &e.Diffs[i]; diff.IsNowDockingSpeedZero || diff.IsReversedThisTick {
				rs.byTrain[diff.TrainID].noteDiff(diff)
			}
		}
	case *protocol.TrainSnapshot:
		// A changed timetable is announced by nothing but this.
		if r := rs.byTrain[e.Subject()]; r != nil {
			r.Owner.Retarget()
		}
	case *protocol.Skipped:
	default:
		for _, r := range rs.all {
			r.railsEdited = true
		}
	}
}
