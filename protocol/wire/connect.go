package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/coder/websocket"

	"example.com/trainbot/protocol"
)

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

func (d Dialer) dialWebSocket(ctx context.Context, address Address) (Conn, error) {
	var socket atomic.Pointer[net.Conn]
	transport := &http.Transport{
		TLSClientConfig: d.TLS,
		DialContext: func(_ context.Context, network, hostPort string) (net.Conn, error) {
			conn, err := d.dialSocket(ctx, network, hostPort)
			if err == nil {
				socket.Store(&conn)
			}
			return conn, err
		},
	}
	defer transport.CloseIdleConnections()
	// A redirect would take the headers, and the load, to a host that the user did not name.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	conn, _, err := upgrade(ctx, address.url.String(), d.MaxFrameBytes, websocket.DialOptions{
		HTTPClient:   &http.Client{Transport: transport, CheckRedirect: noRedirects},
		HTTPHeader:   d.Header,
		Subprotocols: []string{Subprotocol},
	})
	if err != nil {
		if opened := socket.Load(); opened != nil {
			_ = (*opened).Close()
		}
		// A url.Error quotes the whole URL, tokens and all.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, err
	}
	return conn, nil
}
