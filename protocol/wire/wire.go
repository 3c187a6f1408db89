// Package wire carries frames over the two transports, for both ends of a connection: WebSocket with CBOR
// (ws:// and wss://), and the game's length-prefixed MessagePack over TCP (tcp://).
package wire

import (
	"errors"
	"fmt"
	"time"

	"example.com/trainbot/protocol"
)

// Subprotocol names version 1 of the native wire.
const Subprotocol = "trainbot.v1"

// Conn is one connection on either wire. One goroutine may read while another writes. Neither call takes a
// context, which would cost allocations on every frame; Close interrupts both.
type Conn interface {
	// ReadFrame returns the next frame, which stays valid until the next call. Its error is a *FrameError for a
	// frame that was refused, a *CloseError for a close frame, and otherwise the socket's own: io.EOF if it ended
	// between two frames, and io.ErrUnexpectedEOF if it ended inside one.
	ReadFrame() ([]byte, error)
	// WriteFrame sends one frame. It does not keep or change it.
	WriteFrame(frame []byte) error
	// Close drops the connection at once, without waiting for the peer.
	Close() error
	// Encoding is the form of this wire's frames.
	Encoding() protocol.Encoding
	// ClientAddr is the address of the client's end.
	ClientAddr() string
	// Leave tells the peer that this end is going, waits until the peer has closed its side, and closes the
	// connection. It sends a close frame on a WebSocket and half-closes on tcp://, and discards what still arrives.
	// It takes no longer than wait, and Close cuts it short. Any goroutine may call it; a ReadFrame that is
	// waiting fails with net.ErrClosed, at the latest when Leave returns. A Conn that can only Close does that, and
	// returns false.
	Leave(wait time.Duration) (orderly bool)
	// ReleaseFrame says that the last frame is no longer needed, so that its buffer can be freed before the next read.
	ReleaseFrame()
	// OnQueueWait sets a function that ReadFrame calls with true when it starts to wait in the queue that bounds the
	// process's memory for large messages, and with false when it stops. That time is this end's own, not the peer's.
	// It must not be called during a ReadFrame.
	OnQueueWait(notify func(waiting bool))
}

// ErrBadFrame marks a read error that is the peer's fault: an oversized, empty or text frame, or one that RFC 6455
// forbids. ReadFrame returns it as a *FrameError. Any other read error means that the connection was closed or lost.
var ErrBadFrame = errors.New("bad frame")

const (
	maxHeadBytes = 256
	textMessage  = "a text message, where the wire has only binary ones"
)

func tooLarge(limit int) string {
	return fmt.Sprintf("a message is larger than the limit of %d bytes", limit)
}

// FrameError is a frame that was refused. It matches ErrBadFrame.
type FrameError struct {
	// Reason says what is wrong with the frame.
	Reason string
	// Head is the frame as it came, from its header or length prefix on, as far as it had arrived and up to 256
	// bytes, with the dialler's secrets hidden. It is nil at the server's end of a WebSocket.
	Head []byte
}

func (e *FrameError) Error() string { return ErrBadFrame.Error() + ": " + e.Reason }

// Unwrap returns ErrBadFrame.
func (e *FrameError) Unwrap() error { return ErrBadFrame }

// CloseError is a WebSocket close frame from the peer.
type CloseError struct {
	// Code is the status code of RFC 6455, section 7.4. It is 1005 if the frame had none.
	Code int
	// Reason is the peer's own text, with the dialler's secrets hidden. It may be empty.
	Reason string
}

func (e *CloseError) Error() string {
	if e.Reason == "" {
		return fmt.Sprintf("closed with code %d", e.Code)
	}
	return fmt.Sprintf("closed with code %d: %q", e.Code, e.Reason)
}

// ParkDelay is the longest that a parked connection keeps a frame from ReadFrame.
const ParkDelay = time.Second

// Parker is a Conn that can be read in batches, which costs far less. Its methods belong to the reading goroutine.
type Parker interface {
	// Park hands a plain TCP socket from a Dialer to a reader that many connections share, and does nothing with any
	// other. That reader only compares what comes with what other sockets got, and notes the time. The connection
	// stays parked until it gets bytes that no other has had, is written to or closed, or UnparkAll is called.
	//
	// Before ReadFrame waits for a batch, it gives readThrough the time up to which it has returned everything. It
	// gives the zero time once it reads the socket itself again.
	Park(readThrough func(time.Time))
	// Arrival returns when the last frame came, and whether its batch has more.
	Arrival() (at time.Time, more bool)
}
