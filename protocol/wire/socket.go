package wire

import (
	"io"
	"net"
	"time"

	"example.com/trainbot/internal/base/secret"
)

// socketConn is what the wires that read their frames straight from a socket have in common.
type socketConn struct {
	in      reader
	message message
	client  net.Addr
	limit   int
	// ended is the error that ended reading. What follows a refused frame cannot be trusted to start another.
	ended error
}

func (c *socketConn) init(stream net.Conn, early io.Reader, client net.Addr, limit int) {
	c.in.init(stream, early)
	c.message.turn, c.client, c.limit = newTurn(largeMessages), client, limit
}

func (c *socketConn) ClientAddr() string                    { return c.client.String() }
func (c *socketConn) OnQueueWait(notify func(waiting bool)) { c.message.onWait = notify }

// ReleaseFrame lets a large message keep its turn until the next read, since that also bounds how many are
// being decoded.
func (c *socketConn) ReleaseFrame() {
	c.in.shrink()
	if !c.message.hasTurn() {
		c.message.release()
	}
}

// Close goes below any TLS, whose closing alert can wait seconds for a peer that never reads.
func (c *socketConn) Close() error {
	c.message.leaveQueue()
	return socketUnder(c.in.stream).Close()
}

// body returns the length bytes after a header that is still unread.
func (c *socketConn) body(headerBytes, length int) ([]byte, error) {
	c.in.take(headerBytes)
	if length <= maxReadAhead {
		if err := c.in.need(length); err != nil {
			return nil, cutOff(err)
		}
		return c.in.take(length), nil
	}
	if length > largestBuffer {
		if err := c.message.awaitTurn(length); err != nil {
			return nil, err
		}
	}
	c.message.held = borrow(min(length, largestBuffer))
	if err := c.message.readUpTo(&c.in, length, length); err != nil {
		return nil, cutOff(err)
	}
	return c.message.bytes(), nil
}

// refuse is the error for the frame that is next to be read, which claims to be length bytes long after its header.
func (c *socketConn) refuse(reason string, headerBytes int, length int64) *FrameError {
	return &FrameError{Reason: reason, Head: c.quote(headerBytes + int(min(length, 2*maxHeadBytes)))}
}

// quote copies the next size bytes as far as they have arrived, hides secrets, and only then cuts them short.
func (c *socketConn) quote(size int) []byte {
	head := secret.Hide(string(c.in.unread[:min(size, len(c.in.unread))]))
	return []byte(head[:min(len(head), maxHeadBytes)])
}

// closeAfter closes the connection unless stop is called in time. That ends every blocked read and write, even on
// a wrapped socket that knows no deadlines.
func (c *socketConn) closeAfter(wait time.Duration) (stop func() bool) {
	return time.AfterFunc(wait, func() { _ = c.Close() }).Stop
}

// leave has announce tell the peer, and discards what arrives until the peer closes its side or wait is over.
func (c *socketConn) leave(wait time.Duration, announce func() error) {
	defer c.closeAfter(wait)()
	c.in.leaving.Store(true)
	c.message.leaveQueue()
	if announce() == nil {
		_, _ = io.Copy(io.Discard, c.in.stream)
	}
	_ = c.Close()
}
