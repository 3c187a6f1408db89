package engine_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/protocol/wire"
)

// impair sends the bots of a spec through the real code of --net, to sockets in memory on the game's wire.
func (s *mockServer) impair(t *testing.T, spec *engine.Spec) {
	plan, err := dial.New(dial.Config{URL: spec.Target.URL, Links: s.plan.links})
	require.NoError(t, err)
	before := network.Dial
	network.Dial = s.socket
	t.Cleanup(func() { network.Dial = before })
	spec.Connect(plan)
	spec.ConnectProbe = nil // a probe is never impaired, so it keeps to the pipes
	spec.Behaviours = append(spec.Behaviours, func(bot int, options *client.Options) func() {
		overLink := options.Dial
		options.Dial = func(ctx context.Context, address wire.Address) (_ wire.Conn, err error) {
			c := &linkedConn{bot: bot, name: options.Name}
			c.Conn, err = overLink(context.WithValue(ctx, linkedKey{}, c), address)
			return c, err
		}
		return nil
	})
}

type linkedKey struct{}

// linkedConn is the bot's end of a link. It tells the server what has really arrived.
type linkedConn struct {
	wire.Conn
	bot  int
	name string
	far  *mockConn
}

func (c *linkedConn) ReadFrame() ([]byte, error) {
	frame, err := c.Conn.ReadFrame()
	c.far.server.mu.Lock()
	defer c.far.server.mu.Unlock()
	if (err == nil || err == io.EOF) && len(c.far.inFlight) > 0 { //nolint:errorlint // the wire does not wrap it
		if onRead := c.far.inFlight[0]; onRead != nil {
			onRead()
		}
		c.far.inFlight = c.far.inFlight[1:]
	}
	return frame, err
}

type mockSocket struct {
	net.Conn
	far *mockConn
}

func (s mockSocket) CloseWrite() error { return s.far.Close() }

func (s *mockServer) socket(_ *net.Dialer, ctx context.Context, _, _ string) (net.Conn, error) {
	linked := ctx.Value(linkedKey{}).(*linkedConn)
	conn, err := s.dialer(linked.bot, linked.name)(ctx, wire.Address{})
	if err != nil {
		return nil, err
	}
	c := conn.(*mockConn)
	s.mu.Lock()
	linked.far, c.impaired = c, true
	s.mu.Unlock()
	near, far := net.Pipe()
	go func() {
		defer func() { _ = far.Close() }()
		for frame, err := c.ReadFrame(); err == nil; frame, err = c.ReadFrame() {
			_, _ = far.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
		}
	}()
	go func() {
		defer func() { _ = c.Close() }()
		for length := uint32(0); binary.Read(far, binary.BigEndian, &length) == nil; {
			frame := make([]byte, length)
			if _, err := io.ReadFull(far, frame); err == nil {
				_ = c.WriteFrame(frame)
			}
		}
	}()
	return mockSocket{near, c}, nil
}
