package client

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/protocol"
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

func TestDialsOfTheGamesWireStayWithinItsBacklog(t *testing.T) {
	const bots = 30
	for unpaced, want := range map[bool][3]int{false: {8, 9, 17}, true: {bots, bots, bots}} {
		synctest.Test(t, func(t *testing.T) {
			backlog := make(chan wire.Conn, bots)
			options := Options{Group: NewGroup(GroupOptions{Unpaced: unpaced}), OrderOnly: true}
			options.Dial = func(context.Context, wire.Address) (wire.Conn, error) {
				near, far := fixture.Pipe(protocol.MessagePack, 1, 1)
				backlog <- far
				return near, nil
			}
			for range bots {
				bot, err := Start("tcp://127.0.0.1:1", options)
				require.NoError(t, err)
				defer bot.Close()
			}
			synctest.Wait()
			assert.Len(t, backlog, want[0])

			require.NoError(t, (<-backlog).WriteFrame(streams.Load(t, "overhang").Join[0]))
			synctest.Wait()
			assert.Len(t, backlog, want[1]-1, "the server's first frame ends a turn")

			time.Sleep(longestTurn)
			synctest.Wait()
			assert.Len(t, backlog, want[2]-1, "a silent server does not keep the rest waiting for ever")
		})
	}
}
