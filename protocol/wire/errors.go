package wire

import (
	"errors"
	"fmt"
)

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
