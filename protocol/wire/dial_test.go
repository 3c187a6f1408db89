package wire_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol/wire"
)

func serveHTTP(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestHostAndSubprotocolHeadersAreSent(t *testing.T) {
	seen := make(chan *http.Request, 1)
	at := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- r
		options := &websocket.AcceptOptions{Subprotocols: []string{"ticket.abc"}}
		if ws, err := websocket.Accept(w, r, options); err == nil {
			_ = ws.CloseNow()
		}
	})
	header := http.Header{
		"host": {"lobby.test"}, "Sec-WebSocket-Protocol": {"ticket.abc, trainbot.v1", "b"}, "Connection": {"upgrade"},
		"Cookie": {"a=1", "b=2"},
	}
	conn, err := wire.Dialer{Header: header}.Dial(t.Context(), address(t, "ws://"+at))
	require.NoError(t, err)
	_ = conn.Close()
	request := <-seen
	assert.Equal(t, "lobby.test", request.Host)
	assert.Equal(t, "trainbot.v1,ticket.abc,b", request.Header.Get("Sec-WebSocket-Protocol"))
	assert.Equal(t, []string{"a=1", "b=2"}, request.Header["Cookie"])
}

func TestAHeaderThatWouldBeDroppedIsRefused(t *testing.T) {
	for name, values := range map[string][]string{
		"Connection": {"hunter2"}, "Upgrade": {"hunter2"}, "Sec-WebSocket-Key": {"hunter2"},
		"Sec-WebSocket-Version": {"8"},
		"Content-Length":        {"0"}, "Transfer-Encoding": {"chunked"}, "Trailer": {"X"},
		"User-Agent": {"a", "hunter2"},
		"Host":       {"hunter2/x"}, "host": {"a", "hunter2"}, "Sec-WebSocket-Protocol": {"hunter2,"},
		"X-Token": {"hunter2\n"},
	} {
		err := wire.Dialer{Header: http.Header{name: values}}.Validate(address(t, "ws://localhost"))
		require.ErrorContains(t, err, "the header "+name+" cannot be sent")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestARefusalSaysWhatTheServerSaid(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		body   string
		want   wire.RefusedError
	}{
		{http.Header{"Retry-After": {"2"}}, "slow\n  down\x1b[2J",
			wire.RefusedError{Status: 429, Body: `slow down\x1b[2J`, RetryAfter: 2 * time.Second}},
		{
			http.Header{"Date": {"Mon, 01 Jan 2001 00:00:00 GMT"}, "Retry-After": {"Mon, 01 Jan 2001 00:01:30 GMT"}},
			"",
			wire.RefusedError{Status: 503, RetryAfter: 90 * time.Second},
		},
		{http.Header{"Retry-After": {"Mon, 01 Jan 2001 00:01:30 GMT"}}, "", wire.RefusedError{Status: 503}},
		{http.Header{"Retry-After": {"-1"}}, "", wire.RefusedError{Status: 503}},
		{http.Header{"Retry-After": {"99999999999999999999"}}, "",
			wire.RefusedError{Status: 503, RetryAfter: (1<<31 - 1) * time.Second}},
		{http.Header{"Location": {"https://login.test/start?state=abc#x"}}, "",
			wire.RefusedError{Status: 302, Location: "https://login.test/start"}},
		{nil, strings.Repeat("x", 1<<20), wire.RefusedError{Status: 200, Body: strings.Repeat("x", 199) + "…"}},
	} {
		at := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
			for name, values := range c.header {
				w.Header()[name] = values
			}
			w.WriteHeader(c.want.Status)
			_, _ = io.WriteString(w, c.body)
		})
		_, err := wire.Dialer{}.Dial(t.Context(), address(t, "ws://"+at))
		assert.Equal(t, &c.want, err)
		assert.ErrorContains(t, err, fmt.Sprint("HTTP ", c.want.Status))
	}
}

func TestSecretsThatTheServerRepeatsAreHidden(t *testing.T) {
	echo := func(r *http.Request) string { return r.RequestURI + " " + r.Header.Get("Authorization") }
	refuses := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/login"+r.RequestURI)
		http.Error(w, echo(r), http.StatusFound)
	})
	closes := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			_ = ws.Close(4001, echo(r))
		}
	})
	dialer := wire.Dialer{Header: http.Header{"Authorization": {"Bearer hunter2"}}, Secrets: []string{"in the path"}}
	const target, hidden = "/in%20the%20path?ticket=a%2Bb%2Fc", "/[hidden]?ticket=[hidden] Bearer [hidden]"
	_, err := dialer.Dial(t.Context(), address(t, "ws://"+refuses+target))
	assert.Equal(t, &wire.RefusedError{Status: 302, Location: "/login/[hidden]", Body: hidden}, err)

	conn, err := dialer.Dial(t.Context(), address(t, "ws://"+closes+target))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	_, err = conn.ReadFrame()
	assert.Equal(t, &wire.CloseError{Code: 4001, Reason: hidden}, err)

	_, err = wire.ParseAddress("ws://ann:hunter2/x@localhost")
	assert.NotContains(t, err.Error(), "hunter2")
}

func setProxy(t *testing.T, variable, value string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	t.Setenv(variable, value)
}

// relay joins a proxy's client to the one server that the test has, whichever name was asked for.
func relay(client net.Conn, server string) {
	defer func() { _ = client.Close() }()
	if upstream, err := net.Dial("tcp", server); err == nil {
		go func() { _, _ = io.Copy(upstream, client); _ = upstream.Close() }()
		_, _ = io.Copy(client, upstream)
	}
}

func socksProxy(t *testing.T, server string, asked chan<- string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		read := func(n byte) []byte {
			data := make([]byte, n)
			_, _ = io.ReadFull(client, data)
			return data
		}
		read(read(2)[1])
		_, _ = client.Write([]byte{5, 0})
		name, port := read(read(5)[4]), read(2)
		asked <- fmt.Sprintf("%s:%d", name, int(port[0])<<8|int(port[1]))
		_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		relay(client, server)
	}()
	return listener.Addr().String()
}

func TestTheProxyVariablesAreFollowed(t *testing.T) {
	for _, c := range []struct{ variable, proxy, scheme, asked string }{
		{"HTTP_PROXY", "http://ann:p%40ss@", "ws",
			"game.test:80 Basic " + base64.StdEncoding.EncodeToString([]byte("ann:p@ss"))},
		{"http_proxy", "", "ws", "game.test:80 "},
		{"HTTP_PROXY", "https://", "ws", "game.test:80 "},
		{"ALL_PROXY", "http://", "tcp", "game.test:11564 "},
		{"all_proxy", "socks5://", "tcp", "game.test:11564"},
		{"ALL_PROXY", "socks5h://", "ws", "game.test:80"},
	} {
		t.Run(c.variable+"="+c.proxy, func(t *testing.T) {
			at, accepted := listen(t, c.scheme)
			server, asked := strings.TrimPrefix(at.String(), c.scheme+"://"), make(chan string, 1)
			tunnels := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				asked <- r.RequestURI + " " + r.Header.Get("Proxy-Authorization")
				if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
					_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
					relay(client, server)
				}
			}))
			defer tunnels.Close()
			dialer, proxy := wire.Dialer{}, tunnels.Listener.Addr().String()
			switch {
			case strings.HasPrefix(c.proxy, "socks"):
				proxy = socksProxy(t, server, asked)
			case c.proxy == "https://":
				tunnels.StartTLS()
				dialer.TLS = tunnels.Client().Transport.(*http.Transport).TLSClientConfig
			default:
				tunnels.Start()
			}
			setProxy(t, c.variable, c.proxy+proxy)
			if c.scheme == "ws" {
				dialer.Header = http.Header{"Host": {"localhost"}} // the listener answers no other name
			}
			conn, err := dialer.Dial(t.Context(), address(t, c.scheme+"://game.test"))
			require.NoError(t, err)
			peer := <-accepted
			defer func() { _, _ = conn.Close(), peer.Close() }()
			assert.Equal(t, c.asked, <-asked)
			require.NoError(t, peer.WriteFrame([]byte("through")))
			frame, err := conn.ReadFrame()
			require.NoError(t, err)
			assert.Equal(t, "through", string(frame))
		})
	}
}

func TestWhichProxyApplies(t *testing.T) {
	for _, c := range []struct{ variable, noProxy, url, dialled string }{
		{"HTTPS_PROXY", "", "wss://game.test", "proxy.test:3128"},
		{"HTTPS_PROXY", "", "ws://game.test", "game.test:80"},
		{"HTTP_PROXY", "", "tcp://game.test", "game.test:11564"},
		{"HTTP_PROXY", "", "ws://localhost:1", "localhost:1"},
		{"HTTPS_PROXY", "a.test, .test", "wss://game.test", "game.test:443"},
		{"ALL_PROXY", "game.test:443", "wss://game.test", "game.test:443"},
		{"ALL_PROXY", "*", "tcp://game.test", "game.test:11564"},
	} {
		setProxy(t, c.variable, "proxy.test:3128")
		t.Setenv("no_proxy", c.noProxy)
		var dialled string
		_, err := wire.Dialer{Connect: func(_ context.Context, _ *net.Dialer, hostPort string) (net.Conn, error) {
			dialled = hostPort
			return nil, io.EOF
		}}.Dial(t.Context(), address(t, c.url))
		require.ErrorIs(t, err, io.EOF)
		assert.Equal(t, c.dialled, dialled, "%v", c)
	}
	for _, malformed := range []string{"ftp://proxy.test", "http://ann:hunter2/x@proxy.test", "http://"} {
		setProxy(t, "HTTP_PROXY", malformed)
		err := wire.Dialer{}.Validate(address(t, "ws://game.test"))
		require.ErrorContains(t, err, "HTTP_PROXY is not")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAProxysRefusalIsNotTheServers(t *testing.T) {
	proxy := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "not "+r.Header.Get("Proxy-Authorization"), http.StatusProxyAuthRequired)
	})
	setProxy(t, "HTTP_PROXY", (&url.URL{Scheme: "http", User: url.UserPassword("ann", "hunter2"),
		Host: proxy}).String())
	_, err := wire.Dialer{}.Dial(t.Context(), address(t, "ws://game.test"))
	assert.EqualError(t, err,
		"the proxy refused the tunnel with HTTP 407 Proxy Authentication Required: not Basic [hidden]")
}
