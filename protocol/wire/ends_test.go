package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"github.com/gobwas/ws"
	"github.com/stretchr/testify/require"
)

const testLimit = 200_000

// peer is the other end of a Conn, where a test reads and writes raw bytes.
type peer struct {
	net.Conn
	isClient bool
}

// frame is a WebSocket frame with this first byte, masked as this peer must.
func (p peer) frame(first byte, payload string) []byte {
	f := ws.NewFrame(ws.OpCode(first&15), first&0x80 != 0, []byte(payload))
	f.Header.Rsv = first >> 4 & 7
	if p.isClient {
		f = ws.MaskFrameWith(f, [4]byte{1, 2, 3, 4})
	}
	return ws.MustCompileFrame(f)
}

func (p peer) expect(t *testing.T, op ws.OpCode, payload string) {
	t.Helper()
	header, err := ws.ReadHeader(p)
	require.NoError(t, err)
	require.Equal(t, op, header.OpCode)
	require.Equal(t, !p.isClient, header.Masked)
	got := make([]byte, header.Length)
	_, err = io.ReadFull(p, got)
	require.NoError(t, err)
	ws.Cipher(got, header.Mask, 0)
	require.Equal(t, payload, string(got[:min(len(got), len(payload))]))
}

func (p peer) closeWrite() { _ = p.Conn.(interface{ CloseWrite() error }).CloseWrite() }

// send writes on another goroutine, since the socket may not hold it all, and then ends the stream.
func (p peer) send(frames ...[]byte) {
	go func() {
		_, _ = p.Write(bytes.Join(frames, nil))
		p.closeWrite()
	}()
}

// smallReads is a wrapped socket that splits every header.
type smallReads struct {
	net.Conn
	read int
}

func (s *smallReads) Read(p []byte) (int, error) {
	s.read++
	if s.read < 2000 {
		p = p[:1]
	}
	return s.Conn.Read(p)
}

// webSocketEnds are all the ways in which WebSocket frames are read.
var webSocketEnds = map[string]func(*testing.T) (Conn, peer){
	"client":         func(t *testing.T) (Conn, peer) { return clientEnd(t, httptest.NewServer, nil, nil) },
	"client on TLS":  func(t *testing.T) (Conn, peer) { return clientEnd(t, httptest.NewTLSServer, nil, nil) },
	"wrapped client": func(t *testing.T) (Conn, peer) { return clientEnd(t, httptest.NewServer, wrapSmallReads, nil) },
	"server":         serverEnd,
}

func wrapSmallReads(socket net.Conn) net.Conn { return &smallReads{Conn: socket} }

func closing(t testing.TB, conn Conn, p peer) (Conn, peer) {
	t.Cleanup(func() { _, _ = conn.Close(), p.Close() })
	return conn, p
}

// clientEnd dials a server that sends early in one write with its response.
func clientEnd(
	t testing.TB, start func(http.Handler) *httptest.Server, wrap func(net.Conn) net.Conn, early []byte,
) (Conn, peer) {
	accepted := make(chan net.Conn, 1)
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, _, _ := http.NewResponseController(w).Hijack()
		var request, response bytes.Buffer
		_ = r.Write(&request)
		_, _ = ws.Upgrade(bufio.NewReadWriter(bufio.NewReader(&request), bufio.NewWriterSize(&response, 1)))
		accepted <- socket
		_, _ = socket.Write(append(response.Bytes(), early...))
	}))
	defer server.Close()
	client := server.Client()
	if wrap != nil {
		transport := client.Transport.(*http.Transport)
		transport.DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
			socket, err := net.Dial(network, address)
			return wrap(socket), err
		}
	}
	options := websocket.DialOptions{HTTPClient: client}
	conn, _, err := upgrade(t.Context(), server.URL, testLimit, options) //nolint:bodyclose // it has none
	require.NoError(t, err)
	return closing(t, conn, peer{Conn: <-accepted})
}

func serverEnd(t *testing.T) (Conn, peer) {
	accepted := make(chan Conn, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := acceptWebSocket(w, r, testLimit)
		accepted <- conn
	}))
	defer server.Close()
	socket, _, _, err := ws.Dial(t.Context(), "ws://"+server.Listener.Addr().String())
	require.NoError(t, err)
	return closing(t, <-accepted, peer{Conn: socket, isClient: true})
}

func socketPair(t testing.TB) (client, server net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	client, err = net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

// wires read a client's frames from any socket, and frame a payload as a server would.
var wires = map[string]struct {
	open  func(socket net.Conn, limit int) (Conn, *socketConn)
	frame func(payload []byte) []byte
}{
	"ws": {
		func(socket net.Conn, limit int) (Conn, *socketConn) {
			c := newWebSocketClient(socket, nil, limit)
			return c, &c.socketConn
		},
		func(payload []byte) []byte { return ws.MustCompileFrame(ws.NewBinaryFrame(payload)) },
	},
	"tcp": {
		func(socket net.Conn, limit int) (Conn, *socketConn) {
			c := newTCPConn(socket, socket.LocalAddr(), limit)
			return c, &c.socketConn
		},
		func(payload []byte) []byte {
			return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
		},
	},
}
