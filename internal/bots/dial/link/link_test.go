package link_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/dial/link"
)

// impaired returns the two ends of a connection that has no buffer, so that a write ends when the link has taken it.
func impaired(t *testing.T, l *link.Link) (bot, server net.Conn) {
	near, server := net.Pipe()
	bot, err := l.Wrap(t.Context(), near)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = bot.Close(), server.Close() })
	return bot, server
}

// delays sends numbered bytes at intervals, and returns how long each took.
func delays(t *testing.T, from, to net.Conn, count int, interval time.Duration) (took []time.Duration) {
	start := time.Now()
	go func() {
		for i := range count {
			time.Sleep(time.Until(start.Add(time.Duration(i) * interval)))
			_, _ = from.Write([]byte{byte(i)})
		}
	}()
	for i := range count {
		var one [1]byte
		_, err := io.ReadFull(to, one[:])
		require.NoError(t, err)
		require.Equal(t, byte(i), one[0])
		took = append(took, time.Since(start)-time.Duration(i)*interval)
	}
	return took
}

func TestLatencyAndJitterDelayEachWayInOrderAndFromTheSeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := func(seed uint64) []time.Duration {
			bot, server := impaired(t, link.New(parse(t, "latency=150ms,jitter=40ms")[0], link.Options{Seed: seed}))
			return append(delays(t, server, bot, 200, 50*time.Millisecond),
				delays(t, bot, server, 200, 50*time.Millisecond)...)
		}
		took := run(1)
		for way := range slices.Chunk(took, 200) {
			assert.InDelta(t, 112*time.Millisecond, slices.Min(way), float64(2*time.Millisecond))
			assert.InDelta(t, 188*time.Millisecond, slices.Max(way), float64(2*time.Millisecond))
		}
		assert.Equal(t, took, run(1))
		assert.NotEqual(t, took, run(2))
	})
}

func TestARateLeavesTheRestWithTheSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot, server := impaired(t, link.New(parse(t, "rate=64KiB,latency=1s")[0], link.Options{}))
		data := bytes.Repeat([]byte("0123456789"), 64<<10)
		for _, way := range [][2]net.Conn{{server, bot}, {bot, server}} {
			start, wrote := time.Now(), make(chan time.Duration, 1)
			go func() {
				_, _ = way[0].Write(data)
				wrote <- time.Since(start)
			}()
			got := make([]byte, len(data))
			_, err := io.ReadFull(way[1], got)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(data, got))
			assert.InDelta(t, 11, time.Since(start).Seconds(), 0.1)
			if took := <-wrote; way[0] == server {
				assert.InDelta(t, 10, took.Seconds(), 0.1)
			} else {
				assert.Zero(t, took, "a bot's own write must not count as its lateness")
			}
		}
	})
}

func TestAFreezeComesOnceInEachPeriodAndIsReportedAsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var since time.Time
		var holds []time.Duration
		depth := 0
		l := link.New(parse(t, "freeze=5s/1m")[0], link.Options{Seed: 1, OnHold: func(held bool) {
			mu.Lock()
			defer mu.Unlock()
			if depth == 0 {
				since = time.Now()
			}
			if held {
				depth++
				return
			}
			depth--
			if depth == 0 {
				holds = append(holds, time.Since(since))
			}
		}})
		bot, server := impaired(t, l)
		took := delays(t, server, bot, 3600, 50*time.Millisecond)
		synctest.Wait()
		assert.InDelta(t, 5, slices.Max(took).Seconds(), 0.05)
		assert.Len(t, slices.DeleteFunc(took, func(d time.Duration) bool { return d == 0 }), 3*100)
		require.Len(t, holds, 3)
		assert.InDelta(t, 5, slices.Min(holds).Seconds(), 0.05)
	})
}

func TestCutsKeepTheirPeriodOverConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := link.New(parse(t, "cut=2m")[0], link.Options{Seed: 1}), time.Now()
		var cuts []time.Duration
		for range 3 {
			bot, server := impaired(t, l)
			_, err := bot.Read(make([]byte, 1))
			require.ErrorIs(t, err, client.ErrDropped)
			_, err = server.Read(make([]byte, 1))
			require.ErrorIs(t, err, io.EOF)
			cuts = append(cuts, time.Since(start))
			time.Sleep(time.Second)
		}
		assert.Less(t, cuts[0], 2*time.Minute)
		assert.Equal(t, []time.Duration{cuts[0] + 2*time.Minute, cuts[0] + 4*time.Minute}, cuts[1:])
	})
}

func TestLiftingEndsEveryImpairmentAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lifted := make(chan struct{})
		bot, server := impaired(t,
			link.New(parse(t, "rate=16B,latency=1s,freeze=1h/2h,cut=24h")[0], link.Options{Lifted: lifted}))
		go func() {
			_, _ = server.Write(make([]byte, 100_000))
			_ = server.Close()
		}()
		start := time.Now()
		time.AfterFunc(time.Minute, func() { close(lifted) })
		got, err := io.ReadAll(bot)
		require.NoError(t, err)
		assert.Len(t, got, 100_000)
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

func TestASlowLinkFillsTheServersSocket(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the sizes of the buffers are Linux's")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	l, dialer := link.New(parse(t, "slow-reader")[0], link.Options{}), new(net.Dialer)
	l.Prepare(dialer)
	socket, err := dialer.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	bot, err := l.Wrap(t.Context(), socket)
	require.NoError(t, err)
	defer func() { _ = bot.Close() }()
	server, err := listener.Accept()
	require.NoError(t, err)
	defer func() { _ = server.Close() }()

	_ = server.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
	taken, err := server.Write(make([]byte, 1<<20))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	t.Log("the kernel took", taken)
	assert.Less(t, taken, 256<<10)

	_, _ = bot.Write([]byte("last words"))
	require.NoError(t, bot.(interface{ CloseWrite() error }).CloseWrite())
	heard, err := io.ReadAll(server)
	require.NoError(t, err)
	assert.Equal(t, "last words", string(heard))
}
