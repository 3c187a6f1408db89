package client

import (
	"errors"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
)

// place is where a train's nose is.
type place struct {
	head     protocol.GUID
	distance int32
}

const retryTicks = 2 * protocol.TicksPerSecond

// route follows one train, once a tick.
type route struct {
	Route
	train protocol.GUID
	call  *Call
	// pause is the ticks left until a request that has failed is made again.
	pause int
	// nodes[i] ends Path[i], and toStop[i] is the distance from there to the stop.
	nodes  []*sim.Node
	toStop []int64

	place                        place
	idleTicks                    int
	docking, docked, railsEdited bool
}

func (r *route) noteDiff(diff *protocol.Diff) {
	if r == nil {
		return
	}
	r.docking = r.docking || diff.IsNowDockingSpeedZero
	if diff.IsReversedThisTick {
		r.outdate()
	}
}

// outdate is for a path that no longer holds.
func (r *route) outdate() {
	r.Owner.Retarget()
	r.clearPath()
}

func (r *route) clearPath() {
	r.Owner.ElementIndex, r.Path, r.Lanes, r.Remaining, r.nodes, r.toStop = 0, nil, nil, 0, nil, nil
}

// update reports whether it has asked for the timetable.
func (r *route) update(b *Bot, replica *reconcile.Replica, mayAsk bool) (asked bool) {
	train := replica.World().Train(r.train)
	if train != nil && !train.Position.Exists() {
		train = nil
	}
	r.Owner.State &^= lane.Updated
	// Asking before this tick's changes are noted leaves Obsolete on show for one tick.
	switch {
	case r.call != nil && r.call.Finished():
		r.resolve(replica, train)
	case r.pause > 0:
		r.pause--
	case mayAsk && r.Owner.Request():
		asked = true
		r.call = b.Send(&protocol.GetTimetable{TrainID: r.train})
	}
	if train != nil {
		r.advance(train)
		r.checkRails(replica.World().Rails(), train)
		r.watchProgress(train)
	}
	return asked
}

func (r *route) resolve(replica *reconcile.Replica, train *sim.Train) {
	call := r.call
	r.call = nil
	if _, refused := errors.AsType[protocol.ScheduleError](call.err); call.err != nil && !refused {
		r.Owner.Abandon()
		r.pause = retryTicks
		return
	}
	r.Timetable = protocol.Timetable{}
	var nodes []*sim.Node
	if call.err == nil && train != nil {
		r.Timetable = *call.reply.(*protocol.TimetableReply).Timetable
		nodes = r.search(replica.World().Rails(), train)
	}
	r.clearPath()
	if r.Owner.Resolve(nodes != nil) && nodes != nil {
		r.setPath(replica, train, nodes)
	}
}

// search finds the way to the current stop.
func (r *route) search(rails *sim.Graph, train *sim.Train) []*sim.Node {
	if r.Timetable.Current < 0 || int(r.Timetable.Current) >= len(r.Timetable.Stops) {
		return nil
	}
	stop := rails.FindStop(r.Timetable.Stops[r.Timetable.Current])
	if stop == nil {
		return nil
	}
	path, _ := rails.Path(train.Position.Nodes[0], stop) // a search that fails has found no way
	return path
}

func (r *route) setPath(replica *reconcile.Replica, train *sim.Train, nodes []*sim.Node) {
	rails := replica.World().Rails()
	r.nodes, r.toStop, r.railsEdited = nodes, make([]int64, len(nodes)), false
	for i := len(nodes) - 2; i >= 0; i-- {
		r.toStop[i] = r.toStop[i+1] + int64(rails.Distance(nodes[i], nodes[i+1]))
	}
	from := train.Position.Nodes[min(1, len(train.Position.Nodes)-1)]
	var entered float32
	if length := rails.Distance(from, nodes[0]); length > 0 {
		entered = 1 - float32(train.Position.DistanceToNext)/float32(length)
	}
	for _, to := range nodes {
		l := reconcile.Lane{From: from.ID, To: to.ID}
		r.Lanes = append(r.Lanes, l)
		r.Path = append(r.Path, lane.PathElement{Target: replica.Entity(l), TargetDelta: lane.Float2{X: entered, Y: 1}})
		from, entered = to, 0
	}
}

func (r *route) index() int { return min(int(r.Owner.ElementIndex), len(r.nodes)-1) }

func (r *route) advance(train *sim.Train) {
	if r.nodes == nil {
		return
	}
	head := train.Position.Nodes[0]
	ahead := slices.IndexFunc(r.nodes[r.index():], func(n *sim.Node) bool { return n.GUID == head.GUID })
	if ahead < 0 {
		r.outdate()
		return
	}
	at := r.index() + ahead
	r.Owner.ElementIndex, r.Remaining = int32(at), r.toStop[at]+int64(train.Position.DistanceToNext)
	if r.Remaining == 0 {
		r.Owner.ElementIndex = int32(len(r.nodes))
	}
}

// checkRails outdates the route if an edit has cut it, shortened it, or opened a way where there was none.
func (r *route) checkRails(rails *sim.Graph, train *sim.Train) {
	if !r.railsEdited || r.Owner.State.Has(lane.Obsolete|lane.Pending) {
		return
	}
	r.railsEdited = false
	var before []*sim.Node
	var length int64
	if r.nodes != nil {
		before, length = r.nodes[r.index():], r.toStop[r.index()]
	}
	same := func(a, b *sim.Node) bool { return a.ID == b.ID && a.GUID == b.GUID }
	if now := r.search(rails, train); !slices.EqualFunc(now, before, same) || rails.Length(now) != length {
		r.outdate()
	}
}

func (r *route) watchProgress(train *sim.Train) {
	now := place{train.Position.Nodes[0].GUID, train.Position.DistanceToNext}
	if moved := !r.place.head.IsZero() && r.place != now; moved {
		if r.docked {
			r.outdate() // it has left for its next stop
		}
		r.docked, r.idleTicks = false, 0
		r.Owner.State &^= lane.Stuck
	}
	r.place = now
	r.docked = r.docked || r.docking || (r.nodes != nil && r.Remaining == 0 && train.Speed == 0)
	r.docking = false
	if r.docked || !r.Timetable.AutoRun {
		r.idleTicks = 0
		return
	}
	r.idleTicks++
	switch {
	case r.idleTicks == StuckTicks/2:
		// The game can turn auto-run off without a word, so ask again before raising an alarm.
		r.Owner.Retarget()
	case r.idleTicks >= StuckTicks && !r.Owner.State.Has(lane.Pending):
		r.Owner.State |= lane.Stuck
	}
}
