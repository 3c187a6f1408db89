package wire_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func address(t *testing.T, text string) wire.Address {
	a, err := wire.ParseAddress(text)
	require.NoError(t, err)
	return a
}

func listen(t *testing.T, scheme string) (wire.Address, <-chan wire.Conn) {
	accepted := make(chan wire.Conn, 1)
	listener, err := wire.Listen(address(t, scheme+"://127.0.0.1:0"), func(c wire.Conn) { accepted <- c })
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Address(), accepted
}

func pair(t *testing.T, scheme string, dialer wire.Dialer) (client, server wire.Conn) {
	at, accepted := listen(t, scheme)
	client, err := dialer.Dial(t.Context(), at)
	require.NoError(t, err)
	server = <-accepted
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func TestLargeFramesPassBothWaysUpToTheLimit(t *testing.T) {
	for _, scheme := range []string{"ws", "tcp"} {
		client, server := pair(t, scheme, wire.Dialer{MaxFrameBytes: 300_000})
		assert.Equal(t, client.ClientAddr(), server.ClientAddr())
		pass := func(from, to wire.Conn, size int) ([]byte, error) {
			go func() { _ = from.WriteFrame(bytes.Repeat([]byte{byte(size)}, size)) }()
			return to.ReadFrame()
		}
		for _, size := range []int{1, 4092, 4096, 4097, 40_000, 300_000} {
			for _, ends := range [][2]wire.Conn{{client, server}, {server, client}} {
				frame, err := pass(ends[0], ends[1], size)
				require.NoError(t, err)
				require.True(t, bytes.Equal(bytes.Repeat([]byte{byte(size)}, size), frame))
			}
		}
		_, err := pass(server, client, 300_001)
		assert.ErrorIs(t, err, wire.ErrBadFrame)
		client, server = pair(t, scheme, wire.Dialer{})
		_, err = pass(client, server, protocol.MaxRequestBytes+1)
		assert.ErrorContains(t, err, "larger than the limit")
	}
}

func TestACutOffFrameIsALostConnectionAndABadLengthIsNot(t *testing.T) {
	for sent, bad := range map[string]bool{
		"\x00\x00\x00\x09abc": false, "\x00\x00\xff\xffabc": false, "\x00\x00": false, "\x00\x00\x00\x00": true,
		"\xff\xff\xff\xff": true,
	} {
		at, accepted := listen(t, "tcp")
		socket, err := net.Dial("tcp", strings.TrimPrefix(at.String(), "tcp://"))
		require.NoError(t, err)
		_, _ = socket.Write([]byte(sent))
		require.NoError(t, socket.Close())
		server := <-accepted
		_, err = server.ReadFrame()
		require.Error(t, err)
		assert.Equal(t, bad, strings.Contains(err.Error(), wire.ErrBadFrame.Error()), "%q", sent)
		_ = server.Close()
	}
}

func TestTLSHeadersAndTextFrames(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "secret" || r.Header.Get("Sec-WebSocket-Protocol") != wire.Subprotocol {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		} else if ws, err := websocket.Accept(w, r, nil); err == nil {
			_ = ws.Write(r.Context(), websocket.MessageText, []byte("hello"))
			_ = ws.CloseNow()
		}
	}))
	defer server.Close()
	at := address(t, server.URL+"/?token=secret")
	_, err := wire.Dialer{}.Dial(t.Context(), at)
	require.ErrorContains(t, err, "certificate")
	assert.NotContains(t, err.Error(), "secret")

	dialer := wire.Dialer{TLS: server.Client().Transport.(*http.Transport).TLSClientConfig}
	_, err = dialer.Dial(t.Context(), at)
	require.ErrorContains(t, err, "302")

	dialer.Header = http.Header{"Authorization": {"secret"}}
	conn, err := dialer.Dial(t.Context(), at)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	_, err = conn.ReadFrame()
	assert.ErrorIs(t, err, wire.ErrBadFrame)
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"tcp://game": "tcp://game:11564", "http://game:80/x": "ws://game:80/x",
		"HTTPS://u:p@game/?token=1": "wss://game/", "tcp://[::1]": "tcp://[::1]:11564",
	} {
		assert.Equal(t, want, address(t, text).String())
	}
	for _, text := range []string{"game:8080", "game", "udp://game:1", "ws://", "ws://u:secret@game:port"} {
		_, err := wire.ParseAddress(text)
		require.ErrorContains(t, err, "ws://HOST:PORT", text)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestTheDecoderSharesOnlyIdenticalFrames(t *testing.T) {
	decoder := wire.NewDecoder(nil)
	conn, _ := fixture.Pipe(protocol.CBOR, 0, 0)
	bundle := &protocol.TickDiffBundle{ServerTick: 5, Diffs: make([]protocol.Diff, 50)}
	decode := func() *protocol.TickDiffBundle {
		envelope, _, err := decoder.Decode(conn, protocol.CBOR.EncodeEvent(bundle))
		require.NoError(t, err)
		return envelope.Event.(*protocol.TickDiffBundle)
	}
	first := decode()
	assert.Same(t, first, decode())
	bundle.Diffs[49].ManualBranchSelectionIndexDiff = 1 // the last byte, far past what picks the slot
	assert.Equal(t, bundle, decode())
	assert.Zero(t, first.Diffs[49].ManualBranchSelectionIndexDiff)
}

func Example() {
	at, _ := wire.ParseAddress("tcp://127.0.0.1:0")
	listener, _ := wire.Listen(at, func(conn wire.Conn) {
		_ = conn.WriteFrame(conn.Encoding().EncodeEvent(&protocol.Notification{MessageID: "welcome"}))
		_ = conn.Close()
	})
	defer func() { _ = listener.Close() }()

	conn, _ := wire.Dialer{}.Dial(context.Background(), listener.Address())
	defer func() { _ = conn.Close() }()
	frame, _ := conn.ReadFrame()
	envelope, _ := conn.Encoding().Decode(frame, nil)
	fmt.Println(envelope.Event.Tag())
	// Output: va:event:notification
}
