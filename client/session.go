package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/core/stray"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// ending is why a session is over.
type ending int

const (
	goOn ending = iota
	endLost
	endLeft
	endBot
)

// session is one connection, from its handshake to its end. Only the bot's goroutine uses it.
type session struct {
	bot       *Bot
	clock     *clock.Bot
	conn      wire.Conn
	observers observers
	parking   parking
	// arrival is when the message in hand came, and so when a request made on account of it was due.
	arrival  time.Time
	ticks    uint32
	encoding protocol.Encoding
	audits   bool
	watchdog watchdog

	link     *link
	started  time.Time
	greeting greeting
	data     *sim.TrainData
	recovery recovery
	strays   stray.Tally
	// lost is why the connection ended, if not by the bot's choice.
	lost error
}

func (s *session) attach(conn wire.Conn) {
	o := &s.bot.options
	s.conn, s.encoding, s.audits = conn, conn.Encoding(), o.AuditEvery != 0 && !o.OrderOnly
	conn.OnQueueWait(s.clock.Hold)
	s.link = &link{conn: conn, options: o, clock: s.clock, lastID: handshakeID}
}

// badFrame gives an error from decoding the same class as one from framing.
type badFrame struct{ error }

func (badFrame) Is(target error) bool { return target == wire.ErrBadFrame }
func (e badFrame) Unwrap() error      { return e.error }

func (s *session) read() (protocol.Envelope, int, error) {
	frame, err := s.conn.ReadFrame()
	if err != nil {
		s.observers.refused(nil, s.encoding, err)
		return protocol.Envelope{}, 0, err
	}
	envelope, err := s.decode(frame)
	return envelope, len(frame), err
}

// decode leaves nothing of the frame valid but its length.
func (s *session) decode(frame []byte) (protocol.Envelope, error) {
	s.arrival = s.parking.arrival()
	envelope, refused, err := s.bot.options.Group.decoder.Decode(s.conn, frame)
	if err != nil {
		err = badFrame{secret.HideIn(err)}
		s.observers.refused(refused, s.encoding, err)
	}
	return stray.WithoutSecrets(envelope), err
}

// begin turns the greeting into a replica. An error ends the bot.
func (s *session) begin(reconnect bool) error {
	b, g := s.bot, s.greeting
	s.greeting = greeting{}
	s.observers.received(nil, g.bytes, s.arrival)
	s.observers.sent(g.sent, g.queued)
	if err := s.load(g.snapshot); err != nil {
		s.link.close(err)
		return err
	}
	b.driver.joined(*g.player, b.replica.World())
	b.link.Store(s.link)
	b.state.Store(int32(StateJoined))
	if reconnect {
		b.count(&b.earlier.Reconnects)
	}
	b.emit(Joined{*g.player, g.snapshot.Trains.ServerTick, time.Since(s.started)})
	b.resynced(g.snapshot)
	for _, event := range g.early {
		s.handleEvent(event)
	}
	b.View((*reconcile.Replica).CaughtUp)
	return nil
}

func (b *Bot) count(counter *uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*counter++
}

// load replaces the bot's replica.
func (s *session) load(snapshot reconcile.Snapshot) error {
	b, tick := s.bot, snapshot.Trains.ServerTick
	b.planLastTick(tick)
	b.planAudit(tick)
	b.routes.outdateAll()
	options := reconcile.Options{
		Data: s.data, Shared: &b.options.Group.shared, LastTick: b.lastTick,
		GapWindow: b.options.GapWindow, BufferLimit: b.options.BufferLimit,
		OnTick: s.tickClosed, OnApplied: b.applied, OnIncident: b.report, Routes: b.routes.states,
	}
	if b.options.CarEvents {
		options.OnCar = b.carChanged
	}
	for _, o := range s.observers {
		if o.Loaded != nil {
			o.Loaded(snapshot, s.data)
		}
	}
	replica, err := reconcile.Load(snapshot, options)
	if incident, ok := errors.AsType[*reconcile.Incident](err); ok {
		b.report(incident)
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.replica != nil {
		b.earlier.Stats = b.earlier.Add(b.replica.Stats())
	} else {
		b.options.Group.countReplicas(1)
	}
	replica.AnnounceCars(b.replica)
	b.replica = replica
	return nil
}

func (b *Bot) planLastTick(snapshotTick uint32) {
	switch {
	case b.options.Ticks == 0:
	case b.replica == nil:
		b.lastTick = ticksAfter(b.options.Group.runStart(snapshotTick), b.options.Ticks)
	case snapshotTick < b.replica.Applied().Tick():
		// The server has gone back, so only what was left of the run remains.
		b.lastTick = ticksAfter(snapshotTick, b.lastTick-min(b.lastTick, b.replica.Applied().Tick()))
	}
}

// follow reads and applies until the session is over.
func (s *session) follow() ending {
	b := s.bot
	s.watchdog.start(b.options.StallAfter, b.silent, s.link)
	defer func() { b.silent = s.watchdog.stop() }()
	defer context.AfterFunc(b.ctx, s.interrupt)()
	s.allowParking()
	end := s.review(false)
	for end == goOn {
		s.parkIfDue()
		end = s.next()
	}
	if b.replica.Done() {
		wire.UnparkAll() // the others have got their last tick too
	}
	s.excuseOpenAudit()
	b.link.Store(nil)
	open := s.link.endCalls(ErrNotJoined)
	b.emit(Disconnected{s.lost})
	s.clock.ReadThrough(time.Time{}) // not sooner, or the wait for the last batch would count as the server's
	if open {
		s.leave(end != endBot)
	}
	return end
}

// next waits for a frame and deals with it.
func (s *session) next() ending {
	// The bot waits here, under few and small frames, so that the runtime can shrink its stack to 4 KiB.
	frame, err := s.conn.ReadFrame()
	if err != nil {
		s.observers.refused(nil, s.encoding, err)
		return s.broken(err)
	}
	advanced, err := s.step(frame)
	if err != nil {
		return s.broken(err)
	}
	return s.review(s.parking.endsOnNewTick(advanced))
}

// step applies a frame, and reports whether it brought a new tick.
func (s *session) step(frame []byte) (advanced bool, err error) {
	b := s.bot
	newest := b.replica.NewestTick()
	if err := s.handleFrame(frame); err != nil {
		return false, err
	}
	advanced = b.replica.NewestTick() != newest
	if advanced {
		s.ticks++
		s.watchdog.feed(s.clock.ServerTimeAt(s.arrival))
	}
	if advanced || b.lateness.open != 0 {
		b.lateness.update(b.replica)
	}
	return advanced, nil
}

func (s *session) handleFrame(frame []byte) error {
	envelope, err := s.decode(frame)
	if err != nil {
		return err
	}
	s.observers.received(envelope.Event, len(frame), s.arrival)
	s.noteStray(envelope)
	if envelope.Event == nil {
		s.handleReply(envelope)
		return nil
	}
	s.handleEvent(envelope.Event)
	if err := s.bot.replica.Discontinuity(); err != nil {
		return badFrame{err}
	}
	return nil
}

// noteStray keeps count of what the bot has passed over since the last bundle, and warns of a likely mistake.
func (s *session) noteStray(envelope protocol.Envelope) {
	if _, isBundle := envelope.Event.(*protocol.TickDiffBundle); isBundle {
		s.strays.Restart()
	} else if kind := s.strays.Add(envelope); kind != nil && kind.Mistake() {
		s.bot.support().noteUndecodable(kind.Tag, "the server sent "+kind.String()+"; such messages are skipped")
		s.warnOfSupport()
	}
}

func (s *session) handleEvent(event protocol.Message) {
	if !s.handleSideEvent(event) {
		s.feed(event)
	}
}

func (s *session) feed(event protocol.Message) {
	b := s.bot
	for _, o := range s.observers {
		if o.Fed != nil {
			o.Fed(event)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replica.Receive(event)
}

func (s *session) tickClosed(tick reconcile.Tick) {
	b := s.bot
	s.link.due.Store(int64(s.arrival.Sub(epoch)))
	if b.drives.Load() {
		b.driver.repeat(b)
	}
	if b.followsRoutes.Load() {
		b.routes.update(b, b.replica)
	}
	closed := Tick{tick, b, b.replica}
	if b.options.OnTick != nil {
		b.options.OnTick(closed)
	}
	for _, o := range s.observers {
		if o.Tick != nil {
			o.Tick(closed)
		}
	}
	s.link.due.Store(0)
}

// review decides what follows a message. The bot leaves only on a new bundle, which shows the server to be alive.
func (s *session) review(advanced bool) ending {
	b := s.bot
	if b.replica.Halted() {
		return s.recover()
	}
	switch {
	case b.replica.Done():
		return endBot
	case !advanced:
	case b.finishWanted.Load() && !b.replica.AwaitsLateID() && !b.replica.Auditing():
		return endBot
	case b.replica.Waiting() || b.replica.Auditing():
		s.passOverAudit()
	case b.leaving.Load() && !s.link.awaitsReply():
		return endLeft
	case s.audits && b.replica.Applied().Tick() >= b.nextAudit:
		s.audit()
	}
	return goOn
}

// broken accounts for a connection that has failed.
func (s *session) broken(err error) ending {
	b := s.bot
	s.link.close(err)
	cause := s.link.closedBy()
	s.lost = cause
	b.View(func(r *reconcile.Replica) {
		switch {
		case errors.Is(cause, ErrStalled):
			r.End()
			if !b.pastLastTick() {
				detail := fmt.Sprintf("no bundle for %s%s", b.options.StallAfter, s.strays.Clause())
				if tick, stale := r.StaleTick(); stale {
					const text = "no new tick for %s: after tick %d, the server's ticks stood still or went back, to %d"
					detail = fmt.Sprintf(text, b.options.StallAfter, r.Applied().Tick(), tick)
				}
				defer b.report(r.Report(reconcile.KindStall, detail))
			}
		case errors.Is(cause, wire.ErrBadFrame):
			incident := r.Report(reconcile.KindProtocol, cause.Error())
			incident.Refused, _ = errors.AsType[*protocol.DecodeError](cause)
			defer b.report(incident)
		}
		b.connectionEnded(r, cause)
		r.Abandon("the connection ended before a snapshot came")
	})
	if b.ctx.Err() != nil {
		s.lost = nil
		return endBot
	}
	if b.replica.Halted() {
		b.resync.begin()
		if s.endsAtDesync() {
			return endBot
		}
	}
	if errors.Is(cause, ErrStalled) && b.finishWanted.Load() {
		return endBot
	}
	return endLost
}
