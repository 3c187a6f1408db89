package client

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

// witness fetches join snapshots over a second connection. All bots of a group take turns under one identity, and
// share what it brings.
type witness struct {
	name string
	turn chan struct{}
	// waiting counts those who want a turn.
	waiting atomic.Int32

	snapshot reconcile.Snapshot
	err      error
	ended    time.Time
}

func (w *witness) takeTurn(ctx context.Context) bool {
	w.waiting.Add(1)
	defer w.waiting.Add(-1)
	select {
	case w.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *witness) endTurn() { <-w.turn }

// askWitness returns a snapshot that is no older than the replica. The bot's own connection stays open but unread
// meanwhile, so the replica cannot run past the snapshot.
func (s *session) askWitness() (reconcile.Snapshot, error) {
	b, w, asked := s.bot, &s.bot.options.Group.witness, time.Now()
	s.clock.Hold(true)
	defer s.clock.Hold(false)
	if !w.takeTurn(b.ctx) {
		return reconcile.Snapshot{}, b.ctx.Err()
	}
	defer w.endTurn()
	sharedFailure := w.err != nil && w.ended.Add(retryAfter(w.err)).After(asked) && !errors.Is(w.err, context.Canceled)
	stillGood := w.err == nil && w.ended.After(s.started) && w.snapshot.Watermark() >= b.replica.Applied()
	if !sharedFailure && (!stillGood || b.replica.OfAnotherWorld(w.snapshot)) {
		w.snapshot, w.err = b.fetchAsWitness(w.name)
		w.ended = time.Now()
	}
	return w.snapshot, w.err
}

func (b *Bot) fetchAsWitness(name string) (reconcile.Snapshot, error) {
	s, err := b.joinAsWitness(name)
	if err != nil {
		return reconcile.Snapshot{}, err
	}
	s.leave(false)
	return s.greeting.snapshot, nil
}

func (b *Bot) joinAsWitness(name string) (*session, error) {
	own := &clock.Bot{Run: b.options.Clock.Run} // the bot's clock stands still meanwhile
	deadline := own.ServerTime() + b.options.RequestTimeout
	for retry := newRetries(b.options.Seed, name); ; {
		s, err := b.join(b.ctx, deadline-own.ServerTime(), name, own)
		switch {
		case err != nil && b.ctx.Err() != nil:
			return nil, context.Canceled
		case !errors.Is(err, protocol.ErrIdentityInUse):
			return s, err
		}
		// The server has yet to notice that the last witness connection closed.
		b.options.Sleep(b.ctx, min(retry.next(), deadline-own.ServerTime()))
	}
}

// planAudit is for a new replica. It does not put off an audit, or frequent rejoins would leave none.
func (b *Bot) planAudit(snapshotTick uint32) {
	if latest := ticksAfter(snapshotTick, b.options.AuditEvery); b.replica == nil || b.nextAudit > latest {
		b.nextAudit = latest
	}
	b.nextAudit = max(b.nextAudit, snapshotTick)
}

func (s *session) audit() {
	b := s.bot
	snapshot, err := s.askWitness()
	if b.ctx.Err() != nil {
		return
	}
	b.count(&b.earlier.AuditsDue)
	tick := b.replica.Applied().Tick()
	if err != nil {
		// A failure can hold the bot up for a whole time-out, so the next try comes much later.
		const failurePause = 60 * protocol.TicksPerSecond
		b.nextAudit = ticksAfter(tick, max(b.options.AuditEvery, failurePause))
		b.emit(Warning{Unchecked: true, Text: "an audit got no snapshot: " + err.Error()})
		return
	}
	if b.replica.OfAnotherWorld(snapshot) {
		b.count(&b.earlier.AuditsElsewhere)
		b.nextAudit = ticksAfter(tick, b.options.AuditEvery)
		return
	}
	b.nextAudit = ticksAfter(max(tick, snapshot.Trains.ServerTick), b.options.AuditEvery)
	s.compare(snapshot, true)
}

// passOverAudit counts an audit that the bot has been kept from for too long.
func (s *session) passOverAudit() {
	b := s.bot
	late := b.replica.Applied().Tick() >= ticksAfter(b.nextAudit, reconcile.DefaultGapWindow)
	if s.audits && late && !b.finishWanted.Load() {
		b.count(&b.earlier.AuditsDue)
		b.nextAudit = ticksAfter(b.nextAudit, b.options.AuditEvery)
	}
}

// excuseOpenAudit takes back one that the bot's last tick or its own drop has cut off.
func (s *session) excuseOpenAudit() {
	if b := s.bot; b.replica.Auditing() && (b.replica.Done() || errors.Is(s.lost, ErrDropped)) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.earlier.AuditsDue--
	}
}

// FetchSnapshot joins as the witness of options.Group, and leaves with the snapshot. It is for trainbot's own runs, and
// may change between releases.
func FetchSnapshot(ctx context.Context, address wire.Address, options Options) (reconcile.Snapshot, error) {
	b := &Bot{address: address, options: options.withDefaults(), ctx: ctx, finishing: ctx}
	w := &b.options.Group.witness
	if !w.takeTurn(ctx) {
		return reconcile.Snapshot{}, ctx.Err()
	}
	defer w.endTurn()
	return b.fetchAsWitness(w.name)
}
