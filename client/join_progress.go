package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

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
