package wire

import (
	"context"
	"fmt"
	"io"
	"net"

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
