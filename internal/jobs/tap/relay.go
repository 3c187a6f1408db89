package tap

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/base/loopback"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/core/session"
)

const (
	// connectTimeout bounds a dial, and the head of a request.
	connectTimeout = 10 * time.Second
	chunkBytes     = 64 << 10
)

// serveGame passes the clients of the game's wire on, until the listener is closed.
func (t *Tap) serveGame(ctx context.Context) {
	for {
		client, err := t.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			clock.Sleep(ctx, pace) // most likely out of descriptors, which passes when a client leaves
			continue
		}
		go func() {
			defer func() { _ = client.Close() }()
			if server, err := t.dial(ctx); err == nil {
				defer func() { _ = server.Close() }()
				t.relay(ctx, nil, end{client, nil}, end{server, nil})
			}
		}()
	}
}

// serveNative does the same on the native wire.
func (t *Tap) serveNative(ctx context.Context) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := t.upgrade(ctx, w, r); err != nil {
			http.Error(w, "trainbot tap: the server did not answer", http.StatusBadGateway)
		}
	})
	server := &http.Server{
		Handler:           loopback.Guard(t.listener.Addr(), handler),
		ReadHeaderTimeout: connectTimeout, IdleTimeout: connectTimeout, ErrorLog: log.New(io.Discard, "", 0),
	}
	_ = server.Serve(t.listener) // it ends with the listener
	_ = server.Close()
}

func (t *Tap) dial(ctx context.Context) (net.Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	server, err := t.config.Dialer.DialStream(dialing, t.address)
	if err != nil && ctx.Err() == nil {
		t.offer(func() {
			t.inDoubt = true
			t.fail("the server could not be reached: " + secret.Hide(err.Error()))
		})
	}
	return server, err
}

// upgrade passes a request on, and then either the answer or, if that switches protocols, all bytes in both directions.
func (t *Tap) upgrade(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	server, err := t.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	defer context.AfterFunc(r.Context(), func() { _ = server.Close() })()
	request := t.aim(r)
	head, _ := httputil.DumpRequest(request, false) // only a body can fail
	if err := request.Write(server); err != nil {
		return err
	}
	var early bytes.Buffer
	start := io.TeeReader(io.LimitReader(server, http.DefaultMaxHeaderBytes), &early)
	answer, err := http.ReadResponse(bufio.NewReader(start), request)
	if err != nil {
		t.offer(func() { t.fail("the server did not answer a client's request in HTTP") })
		return err
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	if answer.StatusCode != http.StatusSwitchingProtocols {
		why := fmt.Sprint("the server refused an upgrade with HTTP ", answer.StatusCode)
		if r.Header["Upgrade"] != nil {
			t.offer(func() { t.fail(why) })
		}
		if answer, err = http.ReadResponse(bufio.NewReader(io.MultiReader(&early, server)), request); err == nil {
			answer.Close = true      // so that the client's next request comes through here too
			_ = answer.Write(client) // it fails if either end has gone
		}
		return nil
	}
	sent, _ := buffered.Peek(buffered.Reader.Buffered()) // they are there
	t.relay(ctx, head, end{client, sent}, end{server, early.Bytes()})
	return nil
}

// aim gives a client's request the server's address, and declines compression.
func (t *Tap) aim(r *http.Request) *http.Request {
	request, target := r.Clone(r.Context()), t.address.URL()
	request.RequestURI, request.Host = "", target.Host
	if request.URL.Path == "/" {
		request.URL.Path, request.URL.RawPath = target.Path, target.RawPath
	}
	request.Header.Del("Sec-WebSocket-Extensions")
	// Any web page can open a WebSocket to loopback, so only this machine's own are lent the user's credentials.
	if origin, err := url.Parse(cmp.Or(r.Header.Get("Origin"), "//localhost")); err == nil {
		if loopback.IsHost(origin.Hostname()) {
			t.addCredentials(request, target)
		}
	}
	request.Header.Set("User-Agent", request.UserAgent()) // an empty one keeps Go's own out
	return request
}

// addCredentials adds what the user gave the tap, where the client has nothing of that name.
func (t *Tap) addCredentials(request *http.Request, target url.URL) {
	own := request.URL.Query()
	for pair := range strings.SplitSeq(target.RawQuery, "&") {
		if name, _, _ := strings.Cut(pair, "="); name != "" && !own.Has(name) {
			request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+pair, "&")
		}
	}
	for name, values := range t.config.Dialer.Header {
		if request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	request.Host = cmp.Or(t.config.Dialer.Header.Get("Host"), request.Host)
	if password, _ := target.User.Password(); target.User != nil && request.Header["Authorization"] == nil {
		request.SetBasicAuth(target.User.Username(), password)
	}
}

// end is a socket, and what has been read from it but not passed on.
type end struct {
	net.Conn
	early []byte
}

// relay copies bytes until both ends have closed. It reads nothing into them, and never waits for the checks.
func (t *Tap) relay(ctx context.Context, head []byte, client, server end) {
	if !t.relays.TryRLock() {
		return // the tap is ending
	}
	defer t.relays.RUnlock()
	c := t.newConnection()
	defer context.AfterFunc(ctx, func() {
		c.deaf.Store(true)
		_, _ = client.Close(), server.Close()
	})()
	c.overhear(session.Client, head)
	var upstream sync.WaitGroup
	upstream.Go(func() { c.pass(session.Client, client, server.Conn) })
	c.pass(session.Server, server, client.Conn)
	upstream.Wait()
	t.jobs <- c.closed // for when neither side was the first
}

// pass copies one direction.
func (c *connection) pass(side session.Side, from end, to net.Conn) {
	source, buffer := io.MultiReader(bytes.NewReader(from.early), from.Conn), make([]byte, chunkBytes)
	var err error
	for err == nil {
		var n int
		n, err = source.Read(buffer)
		if n > 0 && !c.forward(side, buffer[:n], to) {
			return // the other direction reads from that socket, and so sees why
		}
	}
	if !c.deaf.Swap(true) {
		c.endedBy, c.endedAt = side, time.Now()
		defer func() { c.tap.jobs <- c.closed }()
	}
	if half, can := to.(interface{ CloseWrite() error }); can && errors.Is(err, io.EOF) {
		_ = half.CloseWrite() // the other direction sees a failure
	} else {
		_ = to.Close()
	}
}

func (c *connection) forward(side session.Side, data []byte, to net.Conn) bool {
	c.overhear(side, data) // first, or the answer to these bytes could be checked before them
	c.writing[side].Store(true)
	defer c.writing[side].Store(false)
	_, err := to.Write(data)
	return err == nil
}

// overhear queues a copy for the checks, unless they have fallen too far behind.
func (c *connection) overhear(side session.Side, data []byte) {
	if c.deaf.Load() {
		return
	}
	t, at, kept := c.tap, time.Now(), bytes.Clone(data)
	size := int64(len(kept))
	check := func() {
		t.queued.Add(-size)
		c.read(side, at, kept)
	}
	if t.queued.Add(size) > t.maxQueued || !t.offer(check) {
		t.queued.Add(-size)
		c.behind.Store(true)
		c.deaf.Store(true)
	}
}
