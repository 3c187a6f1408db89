package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/coder/websocket"

	"example.com/trainbot/protocol"
)

// Subprotocol names version 1 of the native wire.
const Subprotocol = "trainbot.v1"

type webSocketConn struct {
	ws     *websocket.Conn
	socket net.Conn
	client net.Addr
	limit  int
	frame  frameBuffer
}

func newWebSocketConn(ws *websocket.Conn, socket net.Conn, client net.Addr, limit int) *webSocketConn {
	// ReadFrame keeps the limit, so that going past it can be told from a lost connection.
	ws.SetReadLimit(-1)
	return &webSocketConn{ws: ws, socket: socket, client: client, limit: limit, frame: frameBuffer{closed: make(chan struct{})}}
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
	ws, _, err := websocket.Dial(ctx, address.url.String(), &websocket.DialOptions{
		HTTPClient:   &http.Client{Transport: transport, CheckRedirect: noRedirects},
		HTTPHeader:   d.Header,
		Subprotocols: []string{Subprotocol},
	})
	opened := socket.Load()
	if err != nil {
		if opened != nil {
			_ = (*opened).Close()
		}
		// A url.Error quotes the whole URL, tokens and all.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, err
	}
	return newWebSocketConn(ws, *opened, (*opened).LocalAddr(), d.MaxFrameBytes), nil
}

func (c *webSocketConn) Encoding() protocol.Encoding { return protocol.CBOR }
func (c *webSocketConn) ClientAddr() string          { return c.client.String() }

func (c *webSocketConn) ReadFrame() ([]byte, error) {
	c.frame.release()
	kind, reader, err := c.ws.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	if kind != websocket.MessageBinary {
		return nil, fmt.Errorf("%w: a text message, where the wire has only binary ones", ErrBadFrame)
	}
	data, err := c.frame.readUpTo(reader, c.limit+1)
	switch {
	case len(data) > c.limit:
		return nil, errTooLarge(c.limit)
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is a connection lost in mid-message
		return data, nil
	}
	return nil, err
}

func (c *webSocketConn) WriteFrame(frame []byte) error {
	return c.ws.Write(context.Background(), websocket.MessageBinary, frame)
}

// Close shuts the socket first: a closing handshake, or a TLS alert, can wait seconds for a peer that never reads.
func (c *webSocketConn) Close() error {
	c.frame.close()
	err := c.socket.Close()
	_ = c.ws.CloseNow()
	return err
}
