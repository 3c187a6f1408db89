package client_test

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol/wire"
)

func TestAGroupCapsConcurrentDials(t *testing.T) {
	var dialling, most atomic.Int32
	entered, release := make(chan struct{}), make(chan struct{})
	options := client.Options{
		Group: client.NewGroup(client.GroupOptions{MaxDials: 3}),
		Sleep: func(ctx context.Context, _ time.Duration) { <-ctx.Done() },
		Dial: func(context.Context, wire.Address) (wire.Conn, error) {
			defer dialling.Add(-1)
			if n := dialling.Add(1); n > most.Load() {
				most.Store(n)
			}
			entered <- struct{}{}
			<-release
			return nil, net.ErrClosed
		},
	}
	for i := range 20 {
		options.Name = fmt.Sprint(i)
		bot, err := client.Start("ws://127.0.0.1:1", options)
		require.NoError(t, err)
		t.Cleanup(bot.Close)
	}
	for i := range 22 {
		if i < 20 {
			<-entered
		}
		if i >= 2 {
			release <- struct{}{}
		}
	}
	assert.LessOrEqual(t, most.Load(), int32(3))
}
