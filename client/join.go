package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/core/stray"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	handshakeID = 1
	// maxJoinBytes bounds what a server may send before the bot has joined.
	maxJoinBytes = 4 * protocol.MaxMessageBytes
)

// greeting is what a server sends in answer to a handshake, in any order.
type greeting struct {
	player    *protocol.Player
	snapshot  reconcile.Snapshot
	trainData *protocol.TrainData
	early     []protocol.Message
	// strays and otherReply, the id of a reply to no request, are for the error if the join does not finish.
	strays     stray.Tally
	otherReply int32
	// bytes counts what came, and sent the handshake. queued is the wait for a turn to dial.
	bytes, sent int
	queued      time.Duration
	// endTurn lets the next bot dial.
	endTurn func()
}

var errLeftInQueue = fmt.Errorf("%w: the run ended while the bot waited in a queue of its own", ErrDropped)

// join dials and shakes hands, within a limit of the server's time. A server that breaks the protocol gives an
// *Incident as the error.
func (b *Bot) join(ctx context.Context, limit time.Duration, name string, own *clock.Bot) (*session, error) {
	s := &session{bot: b, observers: b.options.observers, started: time.Now(), clock: own}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer own.AfterFunc(limit, func() { cancel(ErrTimeout) }).Stop()
	defer context.AfterFunc(b.finishing, func() {
		clock.Sleep(ctx, lastTry)
		if own.Held() {
			cancel(errLeftInQueue)
		}
	})()
	watched, connected := watchConnect(ctx)
	conn, err := s.dial(watched, name)
	if err == nil {
		s.attach(conn)
		interrupt := context.AfterFunc(ctx, func() { s.link.close(context.Cause(ctx)) })
		err = hideSecrets(s.shakeHands(name))
		if !interrupt() {
			err = ctx.Err()
		}
		if err != nil {
			s.link.close(err)
		}
	}
	if err == nil {
		return s, nil
	}
	return nil, s.explain(cmp.Or(context.Cause(ctx), err), connected.Load())
}

func (s *session) shakeHands(name string) error {
	request, g := &protocol.Handshake{Identity: Identity(name)}, &s.greeting
	frame := s.encoding.EncodeCall(request.Tag(), handshakeID, request)
	own := name == s.bot.options.Name
	g.sent = len(frame)
	if own {
		s.link.showRequest(request.Tag(), handshakeID, frame)
	}
	if err := s.conn.WriteFrame(frame); err != nil {
		return err
	}
	for g.player == nil || !g.snapshot.Complete() {
		envelope, size, err := s.read()
		g.endTurn()
		if err == nil {
			if own {
				s.link.showReceived(secret.Hide(envelope.Tag()), envelope, size, s.arrival)
			}
			err = g.take(envelope, size)
			if err != nil && envelope.Event == nil {
				s.observers.refused(envelope.Frame(), s.encoding, err)
			}
		}
		if errors.Is(err, wire.ErrBadFrame) {
			return unjoinedIncident(err)
		} else if err != nil {
			return err
		}
	}
	if !own {
		return nil
	}
	var err error
	if s.data, err = s.bot.trainData(g); err != nil {
		if g.trainData != nil {
			s.observers.refused(s.encoding.EncodeEvent(g.trainData), s.encoding, badFrame{err})
		}
		return unjoinedIncident(err)
	}
	return nil
}

func unjoinedIncident(err error) *reconcile.Incident {
	detail := "while joining: " + err.Error()
	incident := &reconcile.Incident{Kind: reconcile.KindProtocol, Detail: detail, Diff: []reconcile.Difference{}}
	incident.Refused, _ = errors.AsType[*protocol.DecodeError](err)
	return incident
}

func (g *greeting) take(envelope protocol.Envelope, size int) error {
	g.bytes += size
	if g.bytes > maxJoinBytes || len(g.early) >= buffer.DefaultLimit {
		return fmt.Errorf("%w: more than the limit of %d bytes or %d events before the snapshots",
			wire.ErrBadFrame, maxJoinBytes, buffer.DefaultLimit)
	}
	g.strays.Add(envelope)
	switch event := envelope.Event.(type) {
	case nil:
		if envelope.ID == handshakeID {
			return g.takeReply(envelope)
		}
		g.otherReply = envelope.ID
	case *protocol.Unread:
	case *protocol.TrainData:
		g.trainData = event
	default:
		if !g.snapshot.Take(event) {
			g.early = append(g.early, event)
		}
	}
	return nil
}

func (g *greeting) takeReply(envelope protocol.Envelope) error {
	var reply protocol.HandshakeReply
	if err := decodeReply(envelope, &reply); err != nil {
		return err
	}
	g.player = reply.Accepted
	if g.player == nil {
		g.player = &protocol.Player{Seat: -1}
	}
	return nil
}

func (b *Bot) trainData(g *greeting) (*sim.TrainData, error) {
	sent := g.trainData
	switch {
	case b.options.OrderOnly:
		return nil, nil //nolint:nilnil // no data is what makes a replica check order only
	case b.options.TrainData != nil:
		return b.options.TrainData, nil
	case sent == nil:
		return nil, fmt.Errorf("the server sent no tb:event:trainData before its snapshots%s; pass --train-data",
			g.strays.Clause())
	}
	data, fresh, err := b.options.Group.trainData(sent.Text)
	if err == nil {
		err = data.Unmodelled()
	}
	if err != nil {
		return nil, fmt.Errorf("the server's train data: %w", err)
	}
	if fresh {
		for _, warning := range data.Warnings() {
			b.emit(Warning{Text: "the server's " + warning})
		}
	}
	return data, nil
}

// unfinishedJoin is a join that had its connection, and ran out of time or lost it.
type unfinishedJoin struct {
	cause   error
	waiting string
}

func (e unfinishedJoin) Error() string { return fmt.Sprintf("%v: %s", e.cause, e.waiting) }
func (e unfinishedJoin) Unwrap() error { return e.cause }

// waiting says what the join still lacks, and what came in its place.
func (g *greeting) waiting() string {
	var lacks []string
	if g.player == nil {
		lacks = append(lacks, "the reply to "+new(protocol.Handshake).Tag())
	}
	if g.snapshot.Rails == nil {
		lacks = append(lacks, "the rail snapshot ("+new(protocol.RailFullSnapshot).Tag()+")")
	}
	if g.snapshot.Trains == nil {
		lacks = append(lacks, "the train snapshot ("+new(protocol.TrainFullSnapshot).Tag()+")")
	}
	text := "the join was still waiting for " + strings.Join(lacks, " and ")
	switch {
	case len(lacks) == 0:
		return "the join's last message had only just come"
	case g.bytes == 0:
		return "it took the connection and then sent nothing, so " + text
	}
	if g.player == nil && g.otherReply != 0 {
		text += fmt.Sprintf("; a reply came with id %d, where the handshake had id %d", g.otherReply, handshakeID)
	}
	return text + g.strays.Clause()
}

// saysMore reports whether a join that timed out early still tells more than the failure before it: it got a
// connection, where that one got none.
func saysMore(timeout, before error) bool {
	_, connected := errors.AsType[unfinishedJoin](timeout)
	failure, ofSocket := errors.AsType[*net.OpError](before)
	return connected && ofSocket && failure.Op == "dial"
}

// watchConnect returns a context for a dial, and a flag that is set once the dial has its socket.
func watchConnect(ctx context.Context) (context.Context, *atomic.Bool) {
	connected := new(atomic.Bool)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectDone: func(network, _ string, err error) {
		if err == nil && strings.HasPrefix(network, "tcp") {
			connected.Store(true)
		}
	}}), connected
}

// explain adds to the error of a join how far the join had come, unless the error says enough by itself.
func (s *session) explain(err error, connected bool) error {
	timedOut := errors.Is(err, ErrTimeout)
	_, closed := errors.AsType[*wire.CloseError](err)
	switch {
	case s.conn != nil && (timedOut || closed || errors.Is(err, io.EOF)):
		return unfinishedJoin{err, s.greeting.waiting()}
	case timedOut && connected:
		const waiting = "it took the connection, and the join was still waiting for the answer to the upgrade"
		return unfinishedJoin{err, waiting}
	case timedOut:
		return fmt.Errorf("%w: the join was still waiting for a connection", err)
	}
	return err
}
