// Package wire carries frames over the two transports, for both ends of a connection: WebSocket with CBOR
// (ws:// and wss://), and the game's length-prefixed MessagePack over TCP (tcp://).
package wire

import (
	"errors"

	"example.com/trainbot/protocol"
)

// ErrBadFrame marks a read error that is the peer's fault: an oversized, empty or text frame. Any other read
// error means that the connection was lost.
var ErrBadFrame = errors.New("bad frame")

// Conn is one connection on either wire. One goroutine may read while another writes. Neither call takes a
// context, which would cost allocations on every frame; Close interrupts both.
type Conn interface {
	// ReadFrame returns the next frame, which stays valid until the next call.
	ReadFrame() ([]byte, error)
	// WriteFrame sends one frame. It does not keep or change it.
	WriteFrame(frame []byte) error
	// Close drops the connection at once, without waiting for the peer.
	Close() error
	// Encoding is the form of this wire's frames.
	Encoding() protocol.Encoding
	// ClientAddr is the address of the client's end.
	ClientAddr() string
}
