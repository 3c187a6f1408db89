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
	started   bool
	notBefore uint32 // in ticks of the session
	tries     int
	asked     snapshotCalls
	snapshot  reconcile.Snapshot
}

// recover runs after each message while the replica is halted: it lets the replica explain itself against a snapshot
// at once, while few errors have piled up, waits out the backoff, and starts afresh.
func (s *session) recover() ending {
	b, r := s.bot, &s.recovery
	if !r.started {
		s.beginRecovery()
	}
	ends := s.endsAtDesync()
	native := s.encoding == protocol.CBOR
	wanted := b.replica.Unexplained() || (native && !ends)
	backsOff := !ends && s.ticks < r.notBefore
	switch {
	case backsOff && !b.replica.Unexplained():
		r.snapshot, r.tries = reconcile.Snapshot{}, 0 // it will be too old to start from
		return goOn
	case wanted && !r.snapshot.Complete():
		if err := s.fetchSnapshot(native); err != nil {
			return s.giveUpRecovery(err)
		}
		if !r.snapshot.Complete() {
			return goOn
		}
		if b.replica.Unexplained() {
			s.compare(r.snapshot, false)
		}
	}
	switch {
	case b.replica.Unexplained(), backsOff:
		return goOn
	case s.endsAtDesync():
		return endBot
	case !native:
		return endLost
	}
	return s.restart()
}

func (s *session) giveUpRecovery(err error) ending {
	s.bot.View(func(r *reconcile.Replica) { r.Abandon("no snapshot could be fetched: " + err.Error()) })
	if s.endsAtDesync() {
		return endBot
	}
	return endLost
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
	if r.tries > 0 {
		if !r.asked.finished() {
			return nil
		}
		snapshot, err := r.asked.result()
		if err != nil {
			return err
		}
		if snapshot.Complete() && snapshot.Aligned() {
			r.snapshot = snapshot
			return nil
		}
	}
	r.tries++
	if r.tries > maxSnapshotTries {
		return errors.New("the two snapshots never had the same watermark")
	}
	r.asked = s.link.askForSnapshot()
	return nil
}

// snapshotCalls are the requests for the two halves of a snapshot.
type snapshotCalls struct{ rails, trains *Call }

func (l *link) askForSnapshot() snapshotCalls {
	return snapshotCalls{l.send(new(protocol.GetRailSnapshot), nil), l.send(new(protocol.GetTrainSnapshots), nil)}
}

func (c snapshotCalls) finished() bool { return c.rails.Finished() && c.trains.Finished() }

func (c snapshotCalls) result() (snapshot reconcile.Snapshot, err error) {
	rails, railsErr := c.rails.Result()
	trains, trainsErr := c.trains.Result()
	snapshot.Take(rails)
	snapshot.Take(trains)
	return snapshot, cmp.Or(railsErr, trainsErr)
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

// lateness is by how many ticks a server's ids have been late, over all of a bot's connections.
type lateness struct {
	// open is that of the id that is missing now, and longestHealed the most for one that came in the end.
	open, longestHealed uint32
}

func (l *lateness) update(r *reconcile.Replica) {
	if r.Waiting() {
		l.open = r.NewestTick() - min(r.NewestTick(), r.Applied().Tick())
		return
	}
	if !r.Halted() {
		l.longestHealed = max(l.longestHealed, l.open)
	}
	l.open = 0
}

// connectionEnded keeps a missing id from being forgotten with its connection. It is a gap, unless the bot cut the
// connection itself, or this server's ids have been about that late before and still came.
func (b *Bot) connectionEnded(r *reconcile.Replica, cause error) {
	late := b.lateness.open
	b.lateness.open = 0
	if late == 0 || !r.Waiting() {
		return
	}
	if late > 2*b.lateness.longestHealed && !errors.Is(cause, ErrDropped) && b.ctx.Err() == nil {
		r.End()
	} else {
		const text = "a connection ended while an id was late but within the gap window, " +
			"so it is not known whether that id would have come"
		b.emit(Warning{Unchecked: true, Text: text})
	}
}
