package client

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/protocol/wire"
)

// timedClose notes when it is closed.
type timedClose struct {
	wire.Conn
	at chan time.Time
}

func (c timedClose) Close() error { c.at <- time.Now(); return nil }

func TestTheWatchdogCountsEarlierSilenceButNotOwnTime(t *testing.T) {
	const limit = 5 * time.Second
	for _, c := range []struct{ silent, held, want time.Duration }{
		{0, 0, limit},
		{3 * time.Second, 0, 2 * time.Second},
		{time.Minute, 0, freshStart},
		{0, time.Minute, time.Minute + limit},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, conn := time.Now(), timedClose{at: make(chan time.Time, 1)}
			own := &clock.Bot{Run: clock.Start()}
			var w watchdog
			w.start(limit, c.silent, &link{conn: conn, clock: own})
			own.Hold(true)
			time.Sleep(c.held)
			own.Hold(false)
			assert.Equal(t, c.want+secondLook, (<-conn.at).Sub(began), c)
			assert.Zero(t, w.stop(), "a reported stall is not handed on")
		})
	}
}

func TestAnOutageGivesTheLatestFailureThatHadItsTime(t *testing.T) {
	refused, other := &net.OpError{Op: "dial", Err: errors.New("refused")}, errors.New("a later failure")
	hangs := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for name, c := range map[string]struct {
		limit time.Duration
		later func(context.Context) error
		want  error
	}{
		"a time-out with its time": {5 * time.Second, hangs, ErrTimeout},
		"a time-out cut short":     {time.Second, hangs, refused},
		"another error":            {time.Second, func(context.Context) error { return other }, other},
	} {
		synctest.Test(t, func(t *testing.T) {
			dials := 0
			dial := func(ctx context.Context, _ wire.Address) (wire.Conn, error) {
				dials++
				if dials == 1 {
					return nil, refused
				}
				return nil, c.later(ctx)
			}
			bot, err := Start("ws://127.0.0.1:1", Options{JoinTimeout: c.limit, Dial: dial})
			require.NoError(t, err)
			defer bot.Close()
			time.Sleep(c.limit + time.Second)
			assert.Contains(t, bot.LastIncident().Detail, c.want.Error(), name)
		})
	}
	assert.True(t, saysMore(unfinishedJoin{}, refused))
	assert.False(t, saysMore(unfinishedJoin{}, &net.OpError{Op: "read"}))
}
