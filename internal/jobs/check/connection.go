package check

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/core/stray"
	"example.com/trainbot/internal/engine/botset"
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
	sent    time.Duration
	// tick is the newest that the connection had seen by then.
	tick  uint32
	reply *message
}

// connection keeps all that one client receives. Its fields belong to mu until the visit is over.
type connection struct {
	client Client
	clock  *botset.Clock
	// conn is nil if the dial failed.
	conn    wire.Conn
	dialErr error
	reading sync.WaitGroup
	writing sync.Mutex
	// paused holds a value for as long as the client is not to read.
	paused chan struct{}

	mu       sync.Mutex
	changed  chan struct{}
	messages []*message
	calls    []*call
	// first has the first event of each known tag, whether or not it decoded.
	first     map[string]*message
	keptBytes map[string]int
	strays    stray.Tally
	// unasked is the first reply with an id that no request had.
	unasked        *message
	bytes, bundles int
	newest         uint32
	lastBundleAt   time.Duration
	ended          error
	endedAt        time.Duration
}

// serverTime stands still while trainbot gets no CPU.
func serverTime(clock *botset.Clock) time.Duration { return clock.Now() - clock.Paused() }

// open dials and sends the handshake.
func open(ctx context.Context, config *Config, who Client, clock *botset.Clock) *connection {
	c := &connection{client: who, clock: clock, paused: make(chan struct{}, 1), changed: make(chan struct{}), first: map[string]*message{}, keptBytes: map[string]int{}}
	dialling, cancel := context.WithTimeout(ctx, client.DefaultRequestTimeout)
	defer cancel()
	if c.conn, c.dialErr = config.Dial(dialling, who); c.dialErr != nil {
		if c.conn, c.ended = nil, c.dialErr; ctx.Err() != nil {
			c.ended = errWeLeft
		}
		return c
	}
	c.send(&protocol.Handshake{Identity: client.Identity(who.Name)})
	c.reading.Go(func() { c.readAll(config.Skips) })
	return c
}

func (c *connection) readAll(skips []protocol.SkipRule) {
	var waited time.Duration
	for {
		c.paused <- struct{}{}
		<-c.paused
		began := serverTime(c.clock)
		frame, err := c.conn.ReadFrame()
		if err != nil {
			c.end(err)
			_ = c.conn.Close()
			return
		}
		m := &message{size: len(frame), at: serverTime(c.clock)}
		waited += m.at - began
		m.Envelope, m.err = c.conn.Encoding().Decode(frame, skips)
		m.waited, m.tag = waited, m.Tag()
		if bad, ok := errors.AsType[*protocol.DecodeError](m.err); ok {
			m.Envelope, m.tag = protocol.Envelope{}, bad.Tag
		}
		if _, unread := m.Event.(*protocol.Unread); !unread && !c.keep(m, frame) {
			c.close()
		}
	}
}

// keep reports whether there is room for more.
func (c *connection) keep(m *message, frame []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.notify()
	m.index, c.messages, c.bytes = len(c.messages), append(c.messages, m), c.bytes+m.size
	c.strays.Add(m.Envelope)
	switch _, unknown := m.Event.(*protocol.Unknown); {
	case unknown:
	case m.err != nil || m.Event != nil:
		c.noteEvent(m, frame)
	case m.ID >= 1 && int(m.ID) <= len(c.calls):
		if asked := c.calls[m.ID-1]; asked.reply == nil {
			asked.reply = m
		}
	case c.unasked == nil:
		c.unasked = m
	}
	return c.bytes < maxRecordBytes && len(c.messages) < maxRecordMessages
}

func (c *connection) noteEvent(m *message, frame []byte) {
	if c.first[m.tag] == nil {
		c.first[m.tag] = m
	}
	if m.err == nil && c.client.Number == watcherClient && c.keptBytes[m.tag] < keptBytesPerTag {
		m.frame, c.keptBytes[m.tag] = bytes.Clone(frame), c.keptBytes[m.tag]+m.size
	}
	if m.tag == tagBundle {
		c.bundles, c.lastBundleAt = c.bundles+1, m.at
	}
	if bundle, ok := m.Event.(*protocol.TickDiffBundle); ok {
		c.newest = max(c.newest, bundle.ServerTick)
	}
}

func (c *connection) notify() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// end notes the first reason for which the connection ended.
func (c *connection) end(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended == nil {
		c.ended, c.endedAt = why, serverTime(c.clock)
		c.notify()
	}
}

// send writes a request. A write that fails is not reported, since the reader then learns why the connection ended.
func (c *connection) send(request protocol.Request) *call {
	return c.sendAs(request, request)
}

// sendAs writes a request with any body.
func (c *connection) sendAs(request protocol.Request, body protocol.Message) *call {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	asked := &call{request: request, id: int32(len(c.calls) + 1), sent: serverTime(c.clock), tick: c.newest}
	c.calls = append(c.calls, asked)
	c.mu.Unlock()
	_ = c.conn.WriteFrame(c.conn.Encoding().EncodeCall(request.Tag(), asked.id, body))
	return asked
}

// await waits until done, which runs under the lock, is true. It gives up when the context or the connection ends.
func (c *connection) await(ctx context.Context, done func() bool) bool {
	for {
		c.mu.Lock()
		isDone, over, changed := done(), c.ended != nil, c.changed
		c.mu.Unlock()
		if isDone || over {
			return isDone
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// awaitUntil is await with a deadline in the server's time.
func (c *connection) awaitUntil(ctx context.Context, deadline time.Duration, done func() bool) bool {
	for {
		limited, cancel := context.WithTimeout(ctx, deadline-serverTime(c.clock))
		isDone, timedOut := c.await(limited, done), limited.Err() != nil
		if cancel(); isDone || !timedOut || ctx.Err() != nil || serverTime(c.clock) >= deadline {
			return isDone
		}
	}
}

// awaitReply waits for as long as a bot would.
func (c *connection) awaitReply(ctx context.Context, asked *call) bool {
	return c.awaitUntil(ctx, asked.sent+client.DefaultRequestTimeout, func() bool { return asked.reply != nil })
}

// locked returns what read, which runs under the connection's lock, gives.
func locked[T any](c *connection, read func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read()
}

func (c *connection) close() {
	if c.end(errWeLeft); c.conn != nil {
		_ = c.conn.Close()
	}
}

// leave closes the connection in good order.
func (c *connection) leave() {
	c.end(errWeLeft)
	if c.conn != nil {
		c.conn.Leave(leaveWait)
	}
	c.close()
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
	return asked.reply == nil && c.endedAt-asked.sent > blockedAfter
}

func (c *connection) handshake() *call { return c.calls[0] }

// rejection is why the handshake was turned down, or nil.
func (c *connection) rejection() error {
	if c.conn == nil || c.handshake().reply == nil {
		return nil
	}
	var reply protocol.HandshakeReply
	err := c.handshake().reply.DecodeReply(&reply)
	if _, refused := errors.AsType[*protocol.ErrorReply](err); refused {
		return err
	} else if err != nil {
		return nil //nolint:nilerr // a reply that does not decode may be an acceptance
	}
	return protocol.Refusal(&reply)
}

func (c *connection) hasBothSnapshots() bool {
	return c.first[tagRails] != nil && c.first[tagTrains] != nil
}

// snapshot returns the halves of the join's snapshot that have come and decoded.
func (c *connection) snapshot() (s reconcile.Snapshot) {
	for _, tag := range []string{tagRails, tagTrains} {
		if m := c.first[tag]; m != nil {
			s.Take(m.Event)
		}
	}
	return s
}

// stream returns the events up to the first frame that does not decode, which is where a bot would hang up.
func (c *connection) stream() (events []protocol.Message) {
	for _, m := range c.messages {
		if m.err != nil {
			break
		} else if m.Event != nil {
			events = append(events, m.Event)
		}
	}
	return events
}

// ordered returns the events of the stream that have an id.
func (c *connection) ordered() (events []protocol.Ordered) {
	for _, message := range c.stream() {
		if event, ok := message.(protocol.Ordered); ok {
			events = append(events, event)
		}
	}
	return events
}
