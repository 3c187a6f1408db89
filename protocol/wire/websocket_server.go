package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"example.com/trainbot/protocol"
)

// webSocketServer is the server's end of the native wire, on coder/websocket.
type webSocketServer struct {
	ws      *websocket.Conn
	socket  net.Conn
	limit   int
	message message
}

func acceptWebSocket(w http.ResponseWriter, r *http.Request, limit int) (Conn, error) {
	hijacked := &hijacker{ResponseWriter: w}
	ws, err := websocket.Accept(hijacked, r, &websocket.AcceptOptions{Subprotocols: []string{Subprotocol}})
	if err != nil {
		return nil, err
	}
	// ReadFrame keeps the limit, so that going past it can be told from a lost connection.
	ws.SetReadLimit(-1)
	conn := &webSocketServer{ws: ws, socket: hijacked.socket, limit: limit}
	conn.message.turn = newTurn(largeMessages)
	return conn, nil
}

func (c *webSocketServer) Encoding() protocol.Encoding { return protocol.CBOR }
func (c *webSocketServer) ClientAddr() string          { return c.socket.RemoteAddr().String() }
func (c *webSocketServer) ReleaseFrame()               { c.message.release() }

func (c *webSocketServer) OnQueueWait(notify func(waiting bool)) { c.message.onWait = notify }

func (c *webSocketServer) ReadFrame() ([]byte, error) {
	c.message.release()
	kind, reader, err := c.ws.Reader(context.Background())
	if err != nil {
		return nil, libraryError(err, io.EOF)
	}
	if kind != websocket.MessageBinary {
		return nil, &FrameError{Reason: textMessage}
	}
	err = c.message.readUpTo(reader, c.limit+1, c.limit+1)
	switch data := c.message.bytes(); {
	case len(data) > c.limit:
		return nil, &FrameError{Reason: tooLarge(c.limit)}
	case err == io.EOF: //nolint:errorlint // readers return io.EOF itself
		return data, nil
	}
	return nil, libraryError(err, io.ErrUnexpectedEOF)
}

// libraryError sorts coder/websocket's read errors. It gives violations of RFC 6455 no type, so they are what is
// left when the socket is not the cause.
func libraryError(err, atEnd error) error {
	if closed, ok := errors.AsType[websocket.CloseError](err); ok {
		return &CloseError{Code: int(closed.Code), Reason: closed.Reason}
	}
	if errors.Is(err, errSocketEnded) {
		return atEnd
	}
	if _, lost := errors.AsType[net.Error](err); lost {
		return err
	}
	return &FrameError{Reason: err.Error()}
}

func (c *webSocketServer) WriteFrame(frame []byte) error {
	return c.ws.Write(context.Background(), websocket.MessageBinary, frame)
}

func (c *webSocketServer) Leave(wait time.Duration) bool {
	defer time.AfterFunc(wait, func() { _ = c.Close() }).Stop()
	_ = c.ws.Close(websocket.StatusNormalClosure, "")
	_ = c.Close()
	return true
}

// Close shuts the socket first: a closing handshake can wait seconds for a peer that never reads.
func (c *webSocketServer) Close() error {
	c.message.leaveQueue()
	err := c.socket.Close()
	_ = c.ws.CloseNow()
	return err
}

// errSocketEnded stands in for the socket's io.EOF, which coder/websocket would take for the end of a message, and
// so pass a cut-off message as a whole one.
var errSocketEnded = errors.New("the socket has ended")

type socketWithoutEOF struct{ net.Conn }

func (s socketWithoutEOF) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if errors.Is(err, io.EOF) {
		err = errSocketEnded
	}
	return n, err
}

// Close only ends the library's reads and writes. The socket is left to the Conn's owner, so that a client sees it
// close only when the server has dealt with its leaving.
func (s socketWithoutEOF) Close() error { return s.SetDeadline(time.Unix(1, 0)) }

// hijacker keeps the socket that coder/websocket takes over.
type hijacker struct {
	http.ResponseWriter
	socket net.Conn
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	socket, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	h.socket = socket
	return socketWithoutEOF{socket}, buffered, err
}
