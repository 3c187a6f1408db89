package client

import (
	"cmp"
	"errors"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

const (
	// Resyncs that follow each other wait longer and longer, counted in ticks.
	firstResyncDelay = 10
	maxResyncDelay   = 400
	// A replica that lasts this many ticks resets that delay.
	resyncResetTicks = 100
	// maxSnapshotTries bounds how often two snapshots may come with different watermarks.
	maxSnapshotTries = 10
)

// resyncs is what a bot remembers of its desyncs from one connection to the next.
type resyncs struct {
	since time.Time // zero unless a resync is under way
	delay uint32
}

func (r *resyncs) begin() {
	if r.since.IsZero() {
		r.since = time.Now()
	}
}

func (b *Bot) resynced(snapshot reconcile.Snapshot) {
	if since := b.resync.since; !since.IsZero() {
		b.resync.since = time.Time{}
		b.count(&b.earlier.Resyncs)
		b.emit(Resynced{snapshot.Trains.ServerTick, time.Since(since)})
	}
}

// recovery is how far a session has come with its halted replica.
type recovery struct {
	started       bool
	notBefore     uint32 // in ticks of the session
	tries         int
	rails, trains *Call
	snapshot      reconcile.Snapshot
}

// recover runs after each message while the replica is halted: it waits out the backoff, fetches a snapshot, lets
// the replica explain itself against it, and starts afresh.
func (s *session) recover() ending {
	b, r := s.bot, &s.recovery
	if !r.started {
		s.beginRecovery()
	}
	ends := s.endsAtDesync()
	native := s.encoding == protocol.CBOR
	wanted := b.replica.Unexplained() || (native && !ends)
	switch {
	case !ends && s.ticks < r.notBefore:
		return goOn
	case wanted && !r.snapshot.Complete():
		if err := s.fetchSnapshot(native); err != nil {
			b.View(func(r *reconcile.Replica) { r.Abandon("no snapshot could be fetched: " + err.Error()) })
			if s.endsAtDesync() {
				return endBot
			}
			return endLost
		}
		if !r.snapshot.Complete() {
			return goOn
		}
		if b.replica.Unexplained() {
			s.compare(r.snapshot, false)
		}
	}
	switch {
	case b.replica.Unexplained():
		return goOn
	case s.endsAtDesync():
		return endBot
	case !native:
		return endLost
	}
	return s.restart()
}

func (s *session) beginRecovery() {
	b := s.bot
	b.state.Store(int32(StateResyncing))
	b.resync.begin()
	if b.replica.Stats().Ticks >= resyncResetTicks {
		b.resync.delay = 0
	}
	s.recovery = recovery{started: true, notBefore: s.ticks + b.resync.delay}
	b.resync.delay = min(max(2*b.resync.delay, firstResyncDelay), maxResyncDelay)
}

func (s *session) endsAtDesync() bool {
	b := s.bot
	return b.options.StopOnDesync || b.finishWanted.Load() || b.pastLastTick()
}

func (b *Bot) pastLastTick() bool { return b.lastTick != 0 && b.replica.NewestTick() >= b.lastTick }

func (s *session) compare(snapshot reconcile.Snapshot, audit bool) {
	for _, o := range s.observers {
		if o.Compared != nil {
			o.Compared(snapshot, audit)
		}
	}
	s.bot.View(func(r *reconcile.Replica) {
		if audit {
			r.Audit(snapshot)
		} else {
			r.Explain(snapshot)
		}
	})
}

// fetchSnapshot fills in the recovery's snapshot, at once or over several calls.
func (s *session) fetchSnapshot(native bool) (err error) {
	r := &s.recovery
	if !native {
		r.snapshot, err = s.askWitness()
		return err
	}
	if r.rails != nil {
		if !r.rails.Finished() || !r.trains.Finished() {
			return nil
		}
		var snapshot reconcile.Snapshot
		rails, railsErr := r.rails.Result()
		trains, trainsErr := r.trains.Result()
		if err := cmp.Or(railsErr, trainsErr); err != nil {
			return err
		}
		if snapshot.Take(rails) && snapshot.Take(trains) && snapshot.Aligned() {
			r.snapshot = snapshot
			return nil
		}
	}
	r.tries++
	if r.tries > maxSnapshotTries {
		return errors.New("the two snapshots never had the same watermark")
	}
	r.rails = s.link.send(new(protocol.GetRailSnapshot), nil)
	r.trains = s.link.send(new(protocol.GetTrainSnapshots), nil)
	return nil
}

// restart loads the fetched snapshot on the same connection, with the events that came meanwhile.
func (s *session) restart() ending {
	b, snapshot := s.bot, s.recovery.snapshot
	pending := b.replica.Pending()
	s.recovery = recovery{}
	b.err = s.load(snapshot)
	if b.err != nil {
		return endBot
	}
	b.state.Store(int32(StateJoined))
	b.resynced(snapshot)
	window, reached := cmp.Or(b.options.GapWindow, reconcile.DefaultGapWindow), snapshot.Trains.ServerTick
	for _, event := range pending {
		// One event with an absurd tick would otherwise be a gap in every replica to come.
		tick, _ := event.Order()
		if tick > ticksAfter(reached, window) {
			break
		}
		reached = max(reached, tick)
		s.feed(event)
	}
	if b.replica.Done() && !b.replica.Halted() {
		return endBot
	}
	return goOn
}
