package client

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol/wire"
)

func TestAGroupCapsConcurrentDials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		options := Options{Group: NewGroup(GroupOptions{})}
		options.Dial = func(ctx context.Context, _ wire.Address) (wire.Conn, error) {
			dials.Add(1)
			<-ctx.Done()
			return nil, ctx.Err()
		}
		begun := make(chan Dialing, 2*maxDials)
		options.Observe(Observer{Dialing: func(dialing Dialing) { begun <- dialing }})
		for range maxDials + 10 {
			bot, err := Start("ws://127.0.0.1:1", options)
			require.NoError(t, err)
			defer bot.Close()
		}
		synctest.Wait()
		assert.EqualValues(t, maxDials, dials.Load())

		(<-begun).EndTurn()
		synctest.Wait()
		assert.EqualValues(t, maxDials+1, dials.Load(), "a slow dial lets the next one start")
	})
}
