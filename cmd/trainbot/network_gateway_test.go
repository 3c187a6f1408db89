package main

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"example.com/trainbot/protocol/wire"
)

// gateway stands in front of a reference server, as a load balancer with a login would. Any hook may be nil.
type gateway struct {
	// refuse may answer an upgrade itself, and then returns true.
	refuse func(http.ResponseWriter, *http.Request) bool
	// forward may replace the nth frame from the server, counted from 0.
	forward func(bot *websocket.Conn, upgrade *http.Request, n int, frame []byte) []byte
	// ended is told why a bot's connection ended.
	ended func(error)
}

// start returns the gateway's URL, and a function that waits until its connections have ended.
func (g gateway) start(t *testing.T) (url string, wait func()) {
	behind := serve(t, fiveTrains, 20, anyPort)
	var relays sync.WaitGroup
	front := newWebServer(t, func(w http.ResponseWriter, r *http.Request) {
		relays.Add(1)
		defer relays.Done()
		if g.refuse == nil || !g.refuse(w, r) {
			g.relay(t.Context(), w, r, behind.ws)
		}
	})
	front.Start()
	wait = func() { front.Close(); relays.Wait() }
	t.Cleanup(wait)
	return strings.Replace(front.URL, "http", "ws", 1), wait
}

func (g gateway) relay(ctx context.Context, w http.ResponseWriter, r *http.Request, url string) {
	protocols := []string{wire.Subprotocol}
	bot, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: protocols})
	if err != nil {
		return
	}
	defer func() { _ = bot.CloseNow() }()
	options := &websocket.DialOptions{Subprotocols: protocols, HTTPClient: &http.Client{Transport: webTransport()}}
	server, _, err := websocket.Dial(ctx, url, options) //nolint:bodyclose // the library closes it
	if err != nil {
		return
	}
	server.SetReadLimit(-1)
	var down sync.WaitGroup
	down.Go(func() {
		for n := 0; ; n++ {
			kind, frame, err := server.Read(ctx)
			if err == nil && g.forward != nil {
				frame = g.forward(bot, r, n, frame)
			}
			if err != nil || bot.Write(ctx, kind, frame) != nil {
				return
			}
		}
	})
	// A dial that the end of the run cut short never became a bot's connection.
	spoke := false
	for err == nil {
		var frame []byte
		if _, frame, err = bot.Read(ctx); err == nil {
			spoke = true
			err = server.Write(ctx, websocket.MessageBinary, frame)
		}
	}
	_ = server.CloseNow()
	down.Wait()
	if g.ended != nil && spoke {
		g.ended(err)
	}
}

// collected is what a gateway's goroutines have seen.
type collected[T any] struct {
	mu    sync.Mutex
	items []T
}

// add returns how many there now are.
func (c *collected[T]) add(item T) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = append(c.items, item)
	return len(c.items)
}

func (c *collected[T]) all() []T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]T{}, c.items...)
}
