package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// Call is a request that has been sent.
type Call struct {
	request protocol.Request
	due     time.Time
	// serverDue is due in the server's time.
	serverDue time.Duration
	timer     *clock.Timer
	after     func(*Call)
	// optional is set if silence is no failure. Such a call is the link's own, and nobody waits for it.
	optional bool

	done  chan struct{}
	reply protocol.Message
	// replied is set if a reply came, whatever it said.
	replied bool
	train   protocol.GUID
	err     error
}

// Finished reports whether the call has its result. A request with no reply finishes once it is written.
func (c *Call) Finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Result waits for the call to finish, which Options.RequestTimeout bounds. A refusal is an error of one of the
// reason types in package protocol.
func (c *Call) Result() (protocol.Message, error) {
	<-c.done
	return c.reply, c.err
}

// Train waits for the call to finish, and returns the train of the last snapshot before its reply. That is how the
// game tells which train a PlaceCar has made.
func (c *Call) Train() protocol.GUID {
	<-c.done
	return c.train
}

func (c *Call) wait(ctx context.Context) error {
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func failedCall(err error) *Call {
	c := &Call{done: make(chan struct{}), err: err}
	close(c.done)
	return c
}

// epoch turns a time into a monotonic number that an atomic can hold.
var epoch = time.Now()

// ErrNotRead is why a bot hung up on a server that took nothing in.
var ErrNotRead = errors.New("the server does not read")

// link is the writing side of a connection, and the requests that await a reply on it.
type link struct {
	conn    wire.Conn
	options *Options
	clock   *clock.Bot
	// due is when requests made now were due, if that is earlier than now. See epoch.
	due atomic.Int64
	// lastTrain belongs to the bot's goroutine.
	lastTrain protocol.GUID

	writing sync.Mutex

	mu      sync.Mutex
	lastID  int32
	pending map[int32]*Call
	cause   error
}

// dueNow is when a request that is made now should have gone out. Timing from there keeps a busy bot from hiding
// its own delay.
func (l *link) dueNow() time.Time {
	if due := l.due.Load(); due != 0 {
		return epoch.Add(time.Duration(due))
	}
	return time.Now()
}

// send writes a request. If it has a reply, after runs when the call ends, before any waiter sees the result.
func (l *link) send(request protocol.Request, after func(*Call)) *Call {
	call := &Call{request: request, reply: request.NewReply(), due: l.dueNow(), after: after, done: make(chan struct{})}
	awaited := call
	if call.reply != nil && !protocol.AlwaysAnswered(request) {
		// The caller does not wait, but a reply that does come is still read.
		awaited = &Call{
			request: request, reply: call.reply, due: call.due, after: after, optional: true, done: make(chan struct{}),
		}
		call.reply = nil
	}
	id, open := l.register(awaited)
	if !open {
		return failedCall(ErrNotJoined)
	}
	err := l.write(request.Tag(), id, l.conn.Encoding().EncodeCall(request.Tag(), id, request), call.due)
	if err != nil {
		l.end(l.take(id), err)
	}
	if call.reply == nil {
		call.err = err
		close(call.done)
	}
	return call
}

func (l *link) register(call *Call) (int32, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cause != nil {
		return 0, false
	}
	l.lastID = l.lastID%math.MaxInt32 + 1
	id := l.lastID
	if call.reply != nil {
		if l.pending == nil {
			l.pending = map[int32]*Call{}
		}
		l.pending[id] = call
		call.serverDue = l.clock.ServerTime() - time.Since(call.due)
		call.timer = l.clock.AfterFunc(l.options.RequestTimeout, func() { l.end(l.take(id), ErrTimeout) })
	}
	return id, true
}

func (l *link) write(tag string, id int32, frame []byte, due time.Time) error {
	if len(frame) > protocol.MaxRequestBytes {
		return fmt.Errorf("the request is larger than the limit of %d bytes", protocol.MaxRequestBytes)
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	defer l.clock.AfterFunc(l.options.RequestTimeout, func() { l.close(ErrNotRead) }).Stop()
	l.showRequest(tag, id, frame) // first, since the reply may be read before WriteFrame returns
	if err := l.conn.WriteFrame(frame); err != nil {
		l.close(err)
		return ErrNotJoined
	}
	l.options.observers.sent(len(frame), time.Since(due))
	return nil
}

func (l *link) awaitsReply() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, call := range l.pending {
		if !call.optional {
			return true
		}
	}
	return false
}

func (l *link) take(id int32) *Call {
	l.mu.Lock()
	defer l.mu.Unlock()
	call := l.pending[id]
	delete(l.pending, id)
	return call
}

// end is for a call that got no reply.
func (l *link) end(call *Call, err error) {
	switch {
	case call == nil:
	case call.optional:
		call.timer.Stop()
	default:
		l.finish(call, err)
	}
}

func (l *link) finish(call *Call, err error) {
	call.timer.Stop()
	call.err = err
	if call.after != nil {
		call.after(call)
	}
	took := max(0, l.clock.ServerTime()-call.serverDue)
	for _, o := range l.options.observers {
		if o.Replied != nil {
			o.Replied(call.request.Tag(), took, err)
		}
	}
	close(call.done)
}

// answer ends the call that a reply belongs to, and returns it. It returns nil if nobody waits for the reply any more.
func (l *link) answer(envelope protocol.Envelope, arrival time.Time) *Call {
	call := l.take(envelope.ID)
	if call == nil {
		l.showReceived(secret.Hide(envelope.Tag()), envelope, len(envelope.Frame()), arrival)
		return nil
	}
	l.showReceived(call.request.Tag(), envelope, len(envelope.Frame()), arrival)
	call.train, call.replied = l.lastTrain, true
	err := hideSecrets(decodeReply(envelope, call.reply))
	if bad, ok := errors.AsType[badFrame](err); ok {
		if cause, ok := errors.AsType[*protocol.DecodeError](bad.error); ok {
			cause.Tag = call.request.Tag() // a game's reply need not have one
		}
		err = fmt.Errorf("%w: %w", ErrBadReply, bad.error)
	}
	l.finish(call, err)
	return call
}

// hideSecrets takes secrets out of a refusal, since a server may quote the token that it refuses.
func hideSecrets(err error) error {
	if refusal, ok := errors.AsType[*protocol.ErrorReply](err); ok {
		refusal.Text = secret.Hide(refusal.Text)
	}
	return err
}

func decodeReply(envelope protocol.Envelope, into protocol.Message) error {
	err := envelope.DecodeReply(into)
	if _, refused := errors.AsType[*protocol.ErrorReply](err); refused {
		return err
	} else if err != nil {
		return badFrame{err}
	}
	return protocol.Refusal(into)
}

// close ends the connection and every call on it.
func (l *link) close(cause error) {
	if l.endCalls(cause) {
		_ = l.conn.Close()
	}
}

// endCalls ends every call, and lets no other be made. Its first caller gets true, and has to close the connection.
func (l *link) endCalls(cause error) bool {
	l.mu.Lock()
	pending, first := l.pending, l.cause == nil
	l.pending = nil
	if first {
		l.cause = cause
	}
	l.mu.Unlock()
	for _, call := range pending {
		l.end(call, ErrNotJoined)
	}
	return first
}

// closedBy returns the first cause that close was given.
func (l *link) closedBy() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cause
}
