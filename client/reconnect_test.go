package client

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

func TestRetriesNeverStopAndAreJitteredFromTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetries(1, "bot")
		for range 100 {
			time.Sleep(time.Hour)
			delay := r.next()
			assert.True(t, delay > 0 && delay <= maxRetry, delay)
		}
		r.schedule.Reset()
		assert.LessOrEqual(t, r.next(), firstRetry)
	})

	firsts := map[time.Duration]bool{}
	for bot := range 100 {
		firsts[newRetries(1, string(rune('a'+bot))).next()] = true
	}
	assert.Len(t, firsts, 100)
	assert.True(t, firsts[newRetries(1, "a").next()], "the seed decides")
}

// dialTimes gives the moments at which a bot dials a server that always fails, in virtual time. The bot is asked to
// finish after the length of the run.
func dialTimes(t *testing.T, failure error, run time.Duration) (times []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		dial := func(context.Context, wire.Address) (wire.Conn, error) {
			times = append(times, time.Since(began))
			return nil, failure
		}
		bot, err := Start("ws://127.0.0.1:1", Options{Seed: 1, Dial: dial})
		require.NoError(t, err)
		time.Sleep(run)
		bot.Finish()
		<-bot.Done()
	})
	return times
}

func TestBackoffHoldsThroughAnOutageAndAtTheEndOfARun(t *testing.T) {
	for _, run := range []time.Duration{DefaultJoinTimeout / 2, time.Minute} {
		times, retry := dialTimes(t, io.EOF, run), newRetries(1, DefaultName)
		require.Greater(t, len(times), 4)
		for i := 1; i < len(times); i++ {
			assert.GreaterOrEqual(t, times[i]-times[i-1], retry.next(), "before dial %d of %v", i, times)
		}
	}
}

func TestRetryAfterHoldsThroughAnOutageAndAtTheEndOfARun(t *testing.T) {
	refusal := &wire.RefusedError{Status: 503, RetryAfter: 25 * time.Second}
	assert.Len(t, dialTimes(t, refusal, time.Second), 1)
	times := dialTimes(t, refusal, time.Minute)
	require.Len(t, times, 3)
	for i := 1; i < len(times); i++ {
		assert.InDelta(t, refusal.RetryAfter+firstRetry/2, times[i]-times[i-1], float64(firstRetry/2))
	}
}

func TestARefusalAsItsOwnDoubleIsTheBotsDoingOnlyJustAfterADrop(t *testing.T) {
	for _, first := range []error{ErrDropped, io.EOF} {
		synctest.Test(t, func(t *testing.T) {
			began, next, refusals := time.Now(), first, 0
			bot, err := Start("ws://127.0.0.1:1", Options{
				Seed: 1,
				Dial: func(context.Context, wire.Address) (wire.Conn, error) { return nil, next },
				OnEvent: func(event Event) {
					if failed, ok := event.(JoinFailed); ok {
						next = protocol.ErrIdentityInUse
						if errors.Is(failed.Err, next) {
							refusals++
							own := errors.Is(first, ErrDropped) && time.Since(began) < leaveWait
							assert.Equal(t, own, errors.Is(failed.Err, ErrDropped), "%v after %v", failed.Err,
								time.Since(began))
						}
					}
				},
			})
			require.NoError(t, err)
			time.Sleep(5 * time.Second)
			bot.Finish()
			<-bot.Done()
			assert.Greater(t, refusals, 3)
		})
	}
}
