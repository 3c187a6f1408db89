package dial_test

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
)

func TestBotsTakeEveryAddressOfANameAndPassOverADeadOne(t *testing.T) {
	t.Setenv("NO_PROXY", "*")
	s, err := refserver.New(refserver.Config{World: world.Config{Trains: 1}})
	require.NoError(t, err)
	defer func() { _ = s.Close() }()
	first, err := s.Listen("ws://127.0.0.1:0")
	require.NoError(t, err)
	parsed, err := url.Parse(first)
	require.NoError(t, err)
	port := ":" + parsed.Port()
	if _, err := s.Listen("ws://127.0.0.2" + port); err != nil {
		t.Skip("this system has one loopback address:", err)
	}
	dead, err := net.Listen("tcp", "127.0.0.3"+port)
	require.NoError(t, err)
	require.NoError(t, dead.Close())
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx, 20) })
	defer func() { stop(); running.Wait() }()

	lookup := func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.3"), netip.MustParseAddr("127.0.0.1"),
			netip.MustParseAddr("127.0.0.2")}, nil
	}
	header := http.Header{"Host": {"localhost"}} // the server answers no other name
	plan, err := dial.New(dial.Config{URL: "ws://game.test" + port, Header: header, Lookup: lookup})
	require.NoError(t, err)
	run, bots := plan.NewRun(), []*client.Bot{}
	for i, name := range []string{"a", "b", "c", "d", "e", "f"} {
		options := client.Options{Name: name}
		run.Attach(i, &options)
		bot, err := client.Connect(ctx, plan.URL(), options)
		require.NoError(t, err)
		bots = append(bots, bot)
	}
	for _, bot := range bots {
		bot.Close()
	}
	var result result.Result
	run.Observe(&result)
	assert.Equal(t, []connections.Address{
		{Address: "127.0.0.1" + port, Bots: 3, Connections: 3}, {Address: "127.0.0.2" + port, Bots: 3, Connections: 3},
		{Address: "127.0.0.3" + port, Unreachable: 2},
	}, result.Network.Addresses)
}
