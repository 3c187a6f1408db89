package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/core/stray"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

const (
	// A connection is closed once it holds this much.
	maxRecordBytes, maxRecordMessages = 4 * protocol.MaxMessageBytes, 1 << 18
	// keptBytesPerTag bounds the frames that are kept as they came, beyond the first of each tag.
	keptBytesPerTag = 256 << 10
	leaveWait       = 300 * time.Millisecond
)

var (
	tagBundle    = new(protocol.TickDiffBundle).Tag()
	tagRails     = new(protocol.RailFullSnapshot).Tag()
	tagTrains    = new(protocol.TrainFullSnapshot).Tag()
	tagTrainData = new(protocol.TrainData).Tag()
	tagError     = new(protocol.ErrorReply).Tag()

	errWeLeft = errors.New("trainbot ended the connection")
)

// message is a frame from the server.
type message struct {
	protocol.Envelope
	// tag is also set for most frames that did not decode, and err says why they did not.
	tag string
	err error
	// frame is nil unless it was kept.
	frame       []byte
	index, size int
	// at is when it came. waited is how long the connection had by then spent waiting for the server, in all, which
	// leaves out trainbot's own work and pauses.
	at, waited time.Duration
}

// call is a request that has been sent. reply is nil until one has come.
type call struct {
	request protocol.Request
	id      int32
	frame   []byte
	sent    time.Duration
	// tick and messages are how far the connection had read by then.
	tick     uint32
	messages int
	reply    *message
}

func (c *call) answered() bool { return c.reply != nil }

// read reports whether a reply has come, and decodes.
func (c *call) read(into protocol.Message) bool {
	return c.answered() && c.reply.DecodeReply(into) == nil
}

// connection keeps all that one client receives.
type connection struct {
	*monitor
	visit  *visit
	client Client
	// conn is nil if the dial failed, and ended is then why.
	conn      wire.Conn
	handshake *call
	paused    bool
	ended     error
	endedAt   time.Duration

	// bundles are those of the messages that have that tag, and newest is their highest tick.
	messages, bundles []*message
	newest            uint32
	calls             []*call
	written, bytes    int
	// first has the first event of each known tag, whether or not it decoded.
	first map[string]*message
	// snapshot has those halves of the join's that have come and decoded.
	snapshot  reconcile.Snapshot
	keptBytes map[string]int
	strays    stray.Tally
	// unasked is the first reply with an id that no request had.
	unasked *message
}

// open dials and sends the handshake.
func (v *visit) open(ctx context.Context, who Client) *connection {
	c := &connection{monitor: v.monitor, visit: v, client: who}
	c.first, c.keptBytes = map[string]*message{}, map[string]int{}
	dialling, cancel := context.WithTimeout(ctx, client.DefaultRequestTimeout)
	defer cancel()
	v.unlocked(func() { c.conn, c.ended = v.Dial(dialling, who) })
	c.handshake = c.send(&protocol.Handshake{Identity: client.Identity(who.Name)})
	if c.ended == nil {
		v.transfers.Go(c.readAll)
		v.transfers.Go(func() { c.locked(c.writeAll) })
		return c
	}
	c.conn = nil
	if ctx.Err() != nil {
		c.ended = fmt.Errorf("%w, and %w", c.ended, errWeLeft)
	}
	return c
}

// readAll runs outside the monitor, so that it times the frames truly.
func (c *connection) readAll() {
	var waited time.Duration
	for {
		began := c.now()
		frame, err := c.conn.ReadFrame()
		if err != nil {
			c.locked(func() { c.close(err) })
			return
		}
		m := &message{size: len(frame), at: c.now()}
		waited += m.at - began
		m.Envelope, m.err = c.visit.Encoding.Decode(frame, c.visit.Skips)
		m.waited, m.tag = waited, m.Tag()
		if bad, ok := errors.AsType[*protocol.DecodeError](m.err); ok {
			m.Envelope, m.tag = protocol.Envelope{}, bad.Tag
		}
		if _, unread := m.Event.(*protocol.Unread); !unread {
			c.locked(func() {
				c.keep(m, frame)
				c.await(context.Background(), func() bool { return !c.paused })
			})
		}
	}
}

func (c *connection) keep(m *message, frame []byte) {
	m.index = len(c.messages)
	c.messages = append(c.messages, m)
	c.bytes += m.size
	c.strays.Add(m.Envelope)
	switch _, unknown := m.Event.(*protocol.Unknown); {
	case unknown:
	case m.err != nil || m.Event != nil:
		c.noteEvent(m, frame)
	default:
		c.noteReply(m)
	}
	if c.bytes >= maxRecordBytes || len(c.messages) >= maxRecordMessages {
		c.close(errWeLeft)
	}
}

func (c *connection) noteEvent(m *message, frame []byte) {
	if c.first[m.tag] == nil {
		c.first[m.tag] = m
		c.snapshot.Take(m.Event)
	}
	if m.err == nil && c.client.Number == watcherClient && c.keptBytes[m.tag] < keptBytesPerTag {
		m.frame = bytes.Clone(frame)
		c.keptBytes[m.tag] += m.size
	}
	if m.tag == tagBundle {
		c.bundles = append(c.bundles, m)
	}
	if bundle, ok := m.Event.(*protocol.TickDiffBundle); ok {
		c.newest = max(c.newest, bundle.ServerTick)
	}
}

func (c *connection) noteReply(m *message) {
	if m.ID < 1 || int(m.ID) > len(c.calls) {
		c.unasked = cmp.Or(c.unasked, m)
	} else if asked := c.calls[m.ID-1]; !asked.answered() {
		asked.reply = m
	}
}

// send queues a request, so it never waits for a server that has stopped reading.
func (c *connection) send(request protocol.Request) *call { return c.sendAs(request, request) }

// sendAs is send with any body.
func (c *connection) sendAs(request protocol.Request, body protocol.Message) *call {
	id := int32(len(c.calls) + 1)
	asked := &call{request: request, id: id, sent: c.now(), tick: c.newest, messages: len(c.messages)}
	asked.frame = c.visit.Encoding.EncodeCall(request.Tag(), id, body)
	c.calls = append(c.calls, asked)
	c.changed.Broadcast()
	return asked
}

func (c *connection) writeAll() {
	for c.await(context.Background(), func() bool { return c.written < len(c.calls) }) {
		frame := c.calls[c.written].frame
		c.unlocked(func() { _ = c.conn.WriteFrame(frame) }) // the reader learns why a connection ended
		c.written++
	}
}

// await is wait that also gives up when the connection ends.
func (c *connection) await(ctx context.Context, done func() bool) bool {
	c.wait(ctx, func() bool { return done() || c.ended != nil })
	return done()
}

// awaitUntil is await with a deadline in the server's time.
func (c *connection) awaitUntil(ctx context.Context, deadline time.Duration, done func() bool) bool {
	c.await(ctx, func() bool { return done() || c.now() >= deadline })
	return done()
}

// awaitReply waits for as long as a bot would.
func (c *connection) awaitReply(ctx context.Context, asked *call) bool {
	return c.awaitUntil(ctx, asked.sent+client.DefaultRequestTimeout, asked.answered)
}

// end notes the first reason for which the connection ended.
func (c *connection) end(why error) {
	if c.ended == nil {
		c.ended, c.endedAt = why, c.now()
	}
}

func (c *connection) close(why error) {
	c.end(why)
	if c.conn != nil {
		c.unlocked(func() { _ = c.conn.Close() })
	}
}

// leave closes the connection in good order.
func (c *connection) leave() {
	c.awaitUntil(context.Background(), c.now()+leaveWait, func() bool { return c.written == len(c.calls) })
	c.end(errWeLeft)
	if c.conn != nil {
		c.unlocked(func() { c.conn.Leave(leaveWait) })
	}
	c.close(errWeLeft)
}

// lost reports whether it was the server that ended the connection.
func (c *connection) lost() bool {
	return c.ended != nil && !errors.Is(c.ended, errWeLeft) && !errors.Is(c.ended, wire.ErrBadFrame)
}

// failedToBring reports whether a request did not bring a message, which may be nil, although the server had its full
// time or has hung up.
func (c *connection) failedToBring(asked *call, m *message) bool {
	if m != nil {
		return m.at-asked.sent > client.DefaultRequestTimeout
	}
	return c.lost() || c.endedAt-asked.sent >= client.DefaultRequestTimeout
}

// longOpen reports whether the visit ended while a request had waited for seconds, though not for its full time.
func (c *connection) longOpen(asked *call) bool {
	return !asked.answered() && c.endedAt-asked.sent > blockedAfter
}

func (c *connection) hasAnswered(tag string) bool {
	return slices.ContainsFunc(c.calls, func(one *call) bool { return one.answered() && one.request.Tag() == tag })
}

// rejection is why the handshake was turned down, or nil. A reply that does not decode may be an acceptance.
func (c *connection) rejection() error {
	if !c.handshake.answered() {
		return nil
	}
	var reply protocol.HandshakeReply
	err := c.handshake.reply.DecodeReply(&reply)
	if err == nil {
		return protocol.Refusal(&reply)
	} else if refusal, refused := errors.AsType[*protocol.ErrorReply](err); refused {
		return refusal
	}
	return nil
}

// accepted is the player that the handshake's reply describes, or nil.
func (c *connection) accepted() *protocol.Player {
	var welcome protocol.HandshakeReply
	if !c.handshake.read(&welcome) {
		return nil
	}
	return welcome.Accepted
}

func (c *connection) hasBothSnapshots() bool {
	return c.first[tagRails] != nil && c.first[tagTrains] != nil
}

// stream returns the messages up to the first that does not decode, which is where a bot would hang up.
func (c *connection) stream() []*message {
	if at := slices.IndexFunc(c.messages, func(m *message) bool { return m.err != nil }); at >= 0 {
		return c.messages[:at]
	}
	return c.messages
}

func (c *connection) events() []protocol.Message  { return eventsIn[protocol.Message](c.stream()) }
func (c *connection) ordered() []protocol.Ordered { return eventsIn[protocol.Ordered](c.stream()) }

// eventsIn returns the events of one type.
func eventsIn[E protocol.Message](messages []*message) (found []E) {
	for _, m := range messages {
		if typed, ok := m.Event.(E); ok {
			found = append(found, typed)
		}
	}
	return found
}
