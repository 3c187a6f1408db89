package tap

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

func framed(frame []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
}

func listen(t testing.TB, scheme string) (*wire.Listener, <-chan wire.Conn) {
	address, err := wire.ParseAddress(scheme + "://127.0.0.1:0")
	require.NoError(t, err)
	conns := make(chan wire.Conn, 1)
	listener, err := wire.Listen(address, func(conn wire.Conn) { conns <- conn })
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, conns
}

func connect(t testing.TB, url string, conns <-chan wire.Conn) (client, server wire.Conn) {
	address, err := wire.ParseAddress(url)
	require.NoError(t, err)
	client, err = wire.Dialer{}.Dial(t.Context(), address)
	require.NoError(t, err)
	server = <-conns
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func passes(t testing.TB, from, to wire.Conn, frame []byte) {
	require.NoError(t, from.WriteFrame(frame))
	got, err := to.ReadFrame()
	require.NoError(t, err)
	require.Equal(t, frame, got)
}

func TestWhatCannotBeDecodedStillGoesThrough(t *testing.T) {
	for _, scheme := range []string{"ws", "tcp"} {
		listener, conns := listen(t, scheme)
		tap := start(t, listener.Address().String(), nil)
		client, server := connect(t, tap.URL(), conns)
		passes(t, client, server, []byte("nonsense"))
		passes(t, server, client, []byte("nonsense"))
		tap.await(t, "incident protocol")
		passes(t, server, client, []byte("and more"))
		assert.Equal(t, reconcile.KindProtocol, tap.end().Incidents[0].Kind)
	}
}

func TestTheGameGoesOnWhileTheChecksAreStuck(t *testing.T) {
	stream := streams.Load(t, "cut")
	listener, conns := listen(t, "tcp")
	tap := start(t, listener.Address().String(), func(tap *Tap) {
		tap.config.Bot.TrainData, tap.maxQueued = stream.Data, 1<<20
	})
	client, server := connect(t, tap.URL(), conns)
	for _, frame := range slices.Concat(stream.Join, stream.Events[:20]) {
		passes(t, server, client, frame)
	}
	tap.do(func() {})
	tap.mu.Lock()
	for range 40 {
		passes(t, server, client, bytes.Repeat([]byte("x"), 32<<10))
	}
	tap.mu.Unlock()
	tap.await(t, "fell behind")
	r := tap.end()
	assert.Empty(t, r.Incidents)
	assert.Equal(t, verdict.Inconclusive, verdict.Decide(&r).Verdict)
}

// gate answers with a cookie, lets in whoever has a key, and sends them away with a code of its own.
func gate(t *testing.T, requests chan<- *http.Request) *httptest.Server {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		w.Header().Set("Set-Cookie", "lane=blue")
		if r.URL.Query().Get("key") == "" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
			Subprotocols: []string{"mine"}, CompressionMode: websocket.CompressionContextTakeover,
		})
		if assert.NoError(t, err) {
			_ = conn.Close(4007, "go home")
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestAnUpgradeIsPassedOnWithoutItsCompression(t *testing.T) {
	requests := make(chan *http.Request, 10)
	server := gate(t, requests)
	tap := start(t, server.URL+"/game?key=the-taps&room=the-taps", func(tap *Tap) {
		tap.config.Dialer.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig
	})
	conn, answer, err := websocket.Dial(t.Context(), tap.URL()+"?room=a%20b", &websocket.DialOptions{
		HTTPHeader: http.Header{"Cookie": {"sid=12345"}}, Subprotocols: []string{"mine"},
		CompressionMode: websocket.CompressionContextTakeover,
	})
	require.NoError(t, err)
	request := <-requests
	assert.Equal(t, "/game?room=a%20b&key=the-taps", request.RequestURI)
	assert.Equal(t, "sid=12345", request.Header.Get("Cookie"))
	assert.Equal(t, "lane=blue", answer.Header.Get("Set-Cookie"))
	assert.Equal(t, "mine", conn.Subprotocol())
	assert.Empty(t, answer.Header.Get("Sec-WebSocket-Extensions"))
	_, _, err = conn.Read(t.Context())
	assert.ErrorIs(t, err, websocket.CloseError{Code: 4007, Reason: "go home"})

	page := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://elsewhere.example"}}}
	_, answer, _ = websocket.Dial(t.Context(), tap.URL(), page)
	assert.Equal(t, "/game", (<-requests).RequestURI, "a web page is not lent the tap's key")
	assert.Equal(t, http.StatusUnauthorized, answer.StatusCode)
	body, _ := io.ReadAll(answer.Body)
	assert.Equal(t, "who are you?\n", string(body))

	_, answer, _ = websocket.Dial(t.Context(), tap.URL(), &websocket.DialOptions{Host: "elsewhere.example"})
	assert.Equal(t, http.StatusForbidden, answer.StatusCode)
	assert.Empty(t, requests)
}

func plainRelay(b *testing.B, url string) string {
	scheme, server, _ := strings.Cut(url, "://")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = near.Close() }()
		if far, err := net.Dial("tcp", server); err == nil {
			go func() { _, _ = io.Copy(near, far) }()
			_, _ = io.Copy(far, near)
			_ = far.Close()
		}
	}()
	return scheme + "://" + listener.Addr().String()
}

// BenchmarkLatency sends a player's 770 KB a second through a plain relay and through the tap, in turns. Each
// iteration is a tick of a recorded stream, and 38.5 KB of block states. Use -benchtime 200x.
func BenchmarkLatency(b *testing.B) {
	stream := streams.Load(b, "loop")
	for _, scheme := range []string{"ws", "tcp"} {
		b.Run(scheme, func(b *testing.B) {
			listener, conns := listen(b, scheme)
			url, encoding := listener.Address().String(), listener.Address().Encoding()
			tap := start(b, url, func(tap *Tap) { tap.config.Bot.TrainData = stream.Data })
			var clients, servers [2]wire.Conn
			var took [2][]time.Duration
			clients[0], servers[0] = connect(b, plainRelay(b, url), conns)
			clients[1], servers[1] = connect(b, tap.URL(), conns)
			send := func(frame []byte) {
				for path := range clients {
					sent := time.Now()
					require.NoError(b, servers[path].WriteFrame(frame))
					_, err := clients[path].ReadFrame()
					took[path] = append(took[path], time.Since(sent))
					require.NoError(b, err)
				}
			}
			// What follows the tag of block states is never read.
			states := append(encoding.EncodeEvent(&protocol.Unread{Name: protocol.BlockStatesTag}),
				make([]byte, 38500)...)
			frames, ticks := slices.Concat(stream.Join, stream.Events), time.Tick(time.Second/protocol.TicksPerSecond)
			for b.Loop() {
				<-ticks
				for isBundle := false; !isBundle; frames = frames[1:] {
					if event := streams.Decode(b, frames[0]); event != nil {
						_, isBundle = event.(*protocol.TickDiffBundle)
						send(encoding.EncodeEvent(event))
					}
				}
				send(states)
			}
			r := tap.end()
			require.Equal(b, verdict.Pass, verdict.Decide(&r).Verdict)
			for path, name := range []string{"relay", "tap"} {
				slices.Sort(took[path])
				b.ReportMetric(float64(took[path][len(took[path])/2].Microseconds()), name+"-median-µs")
				b.ReportMetric(float64(took[path][len(took[path])*9/10].Microseconds()), name+"-p90-µs")
			}
		})
	}
}
