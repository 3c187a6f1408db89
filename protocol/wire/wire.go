// Package wire carries frames over the two transports, for both ends of a connection: WebSocket with CBOR
// (ws:// and wss://), and the game's length-prefixed MessagePack over TCP (tcp://).
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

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

// Dialer opens client connections. The zero value is ready for use.
type Dialer struct {
	// LocalIP is the source address. Nil lets the system choose.
	LocalIP net.IP
	// TLS configures wss://. Nil trusts the system's roots.
	TLS *tls.Config
	// Header goes with the WebSocket upgrade request, and appears in no error.
	Header http.Header
	// MaxFrameBytes bounds a frame from the server. Zero means protocol.MaxMessageBytes.
	MaxFrameBytes int
}

// Dial connects to a server. The context bounds only the dialling.
func (d Dialer) Dial(ctx context.Context, address Address) (Conn, error) {
	if d.MaxFrameBytes == 0 {
		d.MaxFrameBytes = protocol.MaxMessageBytes
	}
	if address.Encoding() == protocol.CBOR {
		return d.dialWebSocket(ctx, address)
	}
	socket, err := d.dialSocket(ctx, "tcp", address.url.Host)
	if err != nil {
		return nil, err
	}
	return newTCPConn(socket, socket.LocalAddr(), d.MaxFrameBytes), nil
}

func (d Dialer) dialSocket(ctx context.Context, network, hostPort string) (net.Conn, error) {
	var dialer net.Dialer
	if d.LocalIP != nil {
		dialer.LocalAddr = &net.TCPAddr{IP: d.LocalIP}
	}
	return dialer.DialContext(ctx, network, hostPort)
}
