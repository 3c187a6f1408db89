package stepper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"time"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

const (
	// stepID is an id that no bot gets to.
	stepID = math.MaxInt32
	// maxStepBytes bounds what a connection may bring before the reply to a step. Keeping a frame costs frameCost more.
	maxStepBytes = 4 * protocol.MaxMessageBytes
	frameCost    = 64
	leaveWait    = time.Second
	// leaveBarriers follow a leave, since an event loop may tell its server of a close only a turn or two later.
	leaveBarriers = 3
	// bundleWait is how long a connection is waited on for a step's last bundle, before a barrier shows it missing.
	bundleWait = 20 * time.Millisecond
)

// ErrHangs is the failure of a server that does not answer a step in time.
var ErrHangs = errors.New("the server hangs in a step")

// server is the stepper's side of the sockets. It belongs to the stepping goroutine.
type server struct {
	dial     Dial
	address  wire.Address
	patience time.Duration
	// spare carries the steps while no bot has a connection.
	spare *conn
	// tick is the one that the server has last named, and asked the one that the steps so far lead to.
	tick, asked  uint32
	barriersOwed int
	failure      error
}

// Failure returns why the server cannot be stepped any further, or nil. A lost connection is none: a bot reports that.
func (s *server) Failure() error { return s.failure }

// probe gives up when the context ends, since a server that does not know the request may stay silent.
func (s *server) probe(ctx context.Context) error {
	socket, err := s.dial(ctx, s.address)
	if err != nil {
		return err
	}
	s.spare = &conn{Conn: socket}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	s.spare.ask(nil, 0)
	err = s.spare.await(&s.tick, nil)
	s.asked = s.tick
	return errors.Join(err, ctx.Err())
}

func (s *server) dropSpare() {
	if s.spare != nil {
		_ = s.spare.Conn.Close()
		s.spare = nil
	}
}

// carrier returns a connection to step the server over, or nil if none can be had.
func (s *server) carrier(ctx context.Context, conns []*conn) *conn {
	if at := slices.IndexFunc(conns, func(c *conn) bool { return !c.broken }); at >= 0 {
		s.dropSpare()
		return conns[at]
	}
	if s.failure == nil && (s.spare == nil || s.spare.broken) {
		ctx, cancel := context.WithTimeout(ctx, s.patience)
		defer cancel()
		if socket, err := s.dial(ctx, s.address); err == nil {
			s.spare = &conn{Conn: socket}
		}
	}
	return s.spare
}

// run asks for some ticks, and returns how many the server ran.
func (s *server) run(ctx context.Context, conns []*conn, ticks int) int {
	before, carrier := s.tick, s.carrier(ctx, conns)
	if carrier == nil {
		return 0
	}
	s.asked += uint32(ticks)
	carrier.last = nil
	s.step(carrier, nil, ticks)
	s.follow(slices.DeleteFunc(slices.Clone(conns), func(c *conn) bool { return c == carrier }), carrier.last)
	if s.tick < before || s.tick > s.asked {
		s.fail(errors.New("the server answers tb:step, but its tick does not follow the steps; is its clock stopped?"))
		return 0
	}
	return int(s.tick - before)
}

// step sends frames and a step on one connection, and reads up to the reply.
func (s *server) step(c *conn, frames [][]byte, ticks int) {
	for ; s.barriersOwed > 0 && !c.broken; s.barriersOwed-- {
		s.exchange(c, func() { c.ask(nil, 0) }, nil)
	}
	s.exchange(c, func() { c.ask(frames, ticks) }, nil)
}

// follow reads a step's messages on the connections that did not carry it. Barriers would be most of a server's work,
// so if the step has ended with a bundle, those that got the one before are just read up to it.
func (s *server) follow(conns []*conn, last []byte) {
	var others []*conn
	for _, c := range conns {
		if c.inStep && protocol.IsBundle(last) {
			s.readUpTo(c, last)
		} else {
			others = append(others, c)
		}
	}
	s.catchUp(others)
	for _, c := range conns {
		c.inStep = last != nil && bytes.Equal(c.last, last)
	}
}

// readUpTo stops at the bundle even if that comes after the barrier has gone out, so that time decides nothing.
func (s *server) readUpTo(c *conn, bundle []byte) {
	asked := make(chan struct{})
	missing := time.AfterFunc(bundleWait, func() {
		c.ask(nil, 0)
		close(asked)
	})
	c.last = nil
	s.exchange(c, func() {}, bundle)
	if !missing.Stop() {
		<-asked
		if bytes.Equal(c.last, bundle) {
			c.unwantedReplies++
		}
	}
}

// catchUp reads what is queued on some connections. Those barriers change nothing, so they go out together.
func (s *server) catchUp(conns []*conn) {
	for _, c := range conns {
		if s.barriersOwed > 0 {
			s.step(c, nil, 0)
		}
	}
	for _, c := range conns {
		c.ask(nil, 0)
	}
	for _, c := range conns {
		s.exchange(c, func() {}, nil)
	}
}

// exchange runs send and then await, within the server's time for a step.
func (s *server) exchange(c *conn, send func(), last []byte) {
	if c.broken || s.failure != nil {
		return
	}
	overdue := time.AfterFunc(s.patience, func() { _ = c.Conn.Close() })
	send()
	err := c.await(&s.tick, last)
	_, undecodable := errors.AsType[*protocol.DecodeError](err)
	refusal, refused := errors.AsType[*protocol.ErrorReply](err)
	switch {
	case !overdue.Stop():
		s.fail(fmt.Errorf("%w: no reply to tb:step within %s", ErrHangs, s.patience))
	case refused:
		s.fail(fmt.Errorf("the server failed in a step: %s", secret.Hide(refusal.Text)))
	case undecodable:
		s.fail(fmt.Errorf("the server's reply to a step is wrong: %w", secret.HideIn(err)))
	case err == nil:
		return
	}
	c.end(cmp.Or(s.failure, err))
}

func (s *server) fail(err error) { s.failure = cmp.Or(s.failure, err) }

// leave closes a connection, and waits until the server has closed its side.
func (s *server) leave(c *conn) {
	if !c.broken && s.failure == nil {
		c.Conn.Leave(leaveWait)
		s.barriersOwed = leaveBarriers
	}
	c.end(net.ErrClosed)
}

// ask leaves a failure to the read that follows, which tells more of why.
func (c *conn) ask(frames [][]byte, ticks int) {
	step := &protocol.Step{Ticks: uint32(ticks)}
	for _, frame := range append(frames, c.Encoding().EncodeCall(step.Tag(), stepID, step)) {
		_ = c.Conn.WriteFrame(frame)
	}
}

// await keeps what comes for the bot, up to the frame last or else the reply to a step, from which it takes the tick.
func (c *conn) await(tick *uint32, last []byte) error {
	for size := 0; size <= maxStepBytes; {
		frame, err := c.Conn.ReadFrame()
		if err != nil {
			return err
		}
		size += len(frame) + frameCost
		envelope, isReply := c.Encoding().ReplyTo(stepID, frame)
		switch {
		case isReply && c.unwantedReplies > 0:
			c.unwantedReplies--
		case isReply:
			reply := protocol.StepReply{Tick: *tick}
			err := envelope.DecodeReply(&reply)
			*tick = reply.Tick
			return err
		default:
			c.last = bytes.Clone(frame)
			c.keep(arrival{frame: c.last})
			if last != nil && bytes.Equal(frame, last) {
				return nil
			}
		}
	}
	return &wire.FrameError{Reason: fmt.Sprintf("more than the limit of %d bytes came in one step", maxStepBytes)}
}

func (c *conn) keep(next arrival) {
	if c.player != nil {
		c.player.stepper.mu.Lock()
		defer c.player.stepper.mu.Unlock()
		c.incoming = append(c.incoming, next)
	}
}

// end gives up the socket. The bot hears why once it has read the rest.
func (c *conn) end(why error) {
	c.broken = true
	_ = c.Conn.Close()
	c.keep(arrival{err: why})
}
