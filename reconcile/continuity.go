package reconcile

import (
	"fmt"

	"example.com/trainbot/protocol"
)

// OfAnotherWorld reports whether a snapshot has no node and no train in common with the replica's world, as when a
// load balancer has led to another server. Their differences then say nothing of either.
func (r *Replica) OfAnotherWorld(s Snapshot) bool {
	world := r.World()
	if world == nil || len(s.Rails.Snapshot.Nodes) == 0 {
		return false
	}
	for i := range s.Trains.Snapshots {
		if world.Train(s.Trains.Snapshots[i].Simulation.TrainID) != nil {
			return false
		}
	}
	own := map[protocol.GUID]bool{}
	for node := range world.Rails().Nodes() {
		own[node.GUID] = true
	}
	for i := range s.Rails.Snapshot.Nodes {
		if own[s.Rails.Snapshot.Nodes[i].GUID] {
			return false
		}
	}
	return len(own) > 0
}

// strays is what has come that does not continue the stream.
type strays struct {
	unasked Snapshot
	// bundles counts those in a row whose ticks were past, and rose from first to last.
	bundles, first, last uint32
	err                  error
}

// Discontinuity says how the server has begun another stream on this one's connection, or is nil. No client can
// follow that, since the applied id never goes back.
func (r *Replica) Discontinuity() error {
	if r.strays == nil {
		return nil
	}
	return r.strays.err
}

// StaleTick returns the tick of the latest bundle, if the replica had passed that tick already.
func (r *Replica) StaleTick() (tick uint32, stale bool) {
	if r.strays == nil {
		return 0, false
	}
	return r.strays.last, r.strays.bundles > 0
}

func (r *Replica) strayed() *strays {
	if r.strays == nil {
		r.strays = new(strays)
	}
	return r.strays
}

// CaughtUp tells the replica that it has received all that came before its snapshot on the connection.
func (r *Replica) CaughtUp() { r.caughtUp = true }

// noteBundle lets pass the odd repeat, and the bundles from before the snapshot with which a stream may start.
func (r *Replica) noteBundle(tick uint32) {
	at := r.Applied().Tick()
	if tick > at {
		if r.strays != nil {
			r.strays.bundles = 0
		}
		return
	}
	s := r.strayed()
	if s.bundles == 0 || tick <= s.last {
		s.bundles, s.first = 0, tick
	}
	s.bundles, s.last = s.bundles+1, tick
	mayBeBacklog := r.stats.Ticks == 0 && (!r.caughtUp || at-tick <= UnverifiedTicks)
	if s.err == nil && s.bundles > max(r.options.GapWindow, DefaultGapWindow) && !mayBeBacklog {
		const text = "the server's ticks went back from %d to %d on an open connection, " +
			"as when it restarts or its counter wraps"
		s.err = fmt.Errorf(text, at, s.first)
	}
}

// noteUnasked lets pass the present state of the same world, which some builds of the game send again.
func (r *Replica) noteUnasked(half protocol.Message) {
	s := r.strayed()
	if !s.unasked.Take(half) || !s.unasked.Complete() {
		return
	}
	sent := s.unasked
	s.unasked = Snapshot{}
	tick, at := sent.Trains.ServerTick, r.at.NewestBundle
	if r.OfAnotherWorld(sent) || max(tick, at)-min(tick, at) > r.options.GapWindow {
		const text = "the server sent a new world, at tick %d, on a connection that had come to tick %d; " +
			"it has to close its connections when it changes worlds"
		s.err = fmt.Errorf(text, tick, at)
	}
}
