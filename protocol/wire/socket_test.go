package wire

import (
	"bytes"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gobwas/ws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"
	"pgregory.net/rapid"
)

// chunks is a socket that delivers its stream in reads of the given sizes, over and over.
type chunks struct {
	net.Conn
	stream []byte
	sizes  []int
	reads  int
}

func (c *chunks) LocalAddr() net.Addr { return nil }

func (c *chunks) Read(p []byte) (int, error) {
	n := copy(p[:min(len(p), c.sizes[c.reads%len(c.sizes)])], c.stream)
	c.reads++
	c.stream = c.stream[n:]
	if len(c.stream) == 0 {
		return n, io.EOF
	}
	return n, nil
}

func TestFramesSurviveAnySplitOfTheStream(t *testing.T) {
	size := rapid.OneOf(rapid.IntRange(1, 300), rapid.IntRange(1, 9000),
		rapid.IntRange(maxReadAhead-20, maxReadAhead+20))
	pattern := []byte(digits(2 * maxReadAhead))
	for _, w := range wires {
		rapid.Check(t, func(t *rapid.T) {
			sizes := rapid.SliceOfN(size, 1, 20).Draw(t, "frames")
			socket := &chunks{sizes: append(rapid.SliceOf(size).Draw(t, "reads"), 500)}
			for i, size := range sizes {
				socket.stream = append(socket.stream, w.frame(pattern[i:i+size])...)
			}
			conn, inner := w.open(socket, testLimit)
			for i, size := range sizes {
				frame, err := conn.ReadFrame()
				require.NoError(t, err)
				require.True(t, bytes.Equal(pattern[i:i+size], frame))
				if rapid.Bool().Draw(t, "release") {
					inner.ReleaseFrame()
				}
			}
			_, err := conn.ReadFrame()
			require.Equal(t, io.EOF, err)
		})
	}
}

// addReadAheadBuffers makes sure of some, whatever other tests still hold. Under -race a pool drops one in four.
func addReadAheadBuffers(t *testing.T) {
	readAheadCount.Add(-1000)
	t.Cleanup(func() { readAheadCount.Add(1000) })
}

func TestABurstOfSmallFramesTakesOneReadAfterTheOneThatWaits(t *testing.T) {
	addReadAheadBuffers(t)
	const ticks, perTick = 50, 200 // 770 KB a second at 20 ticks
	for _, w := range wires {
		tick := bytes.Repeat(w.frame(make([]byte, 190)), perTick)
		socket := &chunks{stream: bytes.Repeat(tick, ticks), sizes: []int{len(tick)}}
		conn, _ := w.open(socket, testLimit)
		for range ticks * perTick {
			_, err := conn.ReadFrame()
			require.NoError(t, err)
		}
		assert.LessOrEqual(t, socket.reads, 2*ticks)
	}
}

func TestManyConnectionsWithABacklogHoldFewLargeBuffers(t *testing.T) {
	const frames, size = 4, 9000
	pattern := []byte(digits(size + frames))
	for name, w := range wires {
		var backlog []byte
		for i := range frames {
			backlog = append(backlog, w.frame(pattern[i:i+size])...)
		}
		var conns []Conn
		large := 0
		for range maxReadAheadBuffers + 10 {
			client, server := socketPair(t)
			_, err := server.Write(backlog)
			require.NoError(t, err)
			conn, inner := w.open(client, testLimit)
			expectFrame(t, conn, string(pattern[:size]))
			conn.ReleaseFrame()
			if inner.in.held != nil && cap(inner.in.held.data) > 2*smallestBuffer {
				large++
			}
			conns = append(conns, conn)
		}
		assert.LessOrEqual(t, large, int(maxReadAheadBuffers), name)
		for _, conn := range conns {
			for i := 1; i < frames; i++ {
				expectFrame(t, conn, string(pattern[i:i+size]))
			}
		}
	}
}

func TestReadingAllocatesNothingAndAnIdleConnectionHoldsNoBuffer(t *testing.T) {
	for name, w := range wires {
		client, server := socketPair(t)
		conn, inner := w.open(client, testLimit)
		frame := w.frame(make([]byte, 300))
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			_, _ = server.Write(frame)
			_, _ = conn.ReadFrame()
		}), name)
		if inner.in.socket.raw != nil {
			// A deadline that has passed already ends the read before it tries.
			for tries := 0; inner.in.held != nil; tries++ {
				require.NoError(t, client.SetReadDeadline(time.Now().Add(time.Millisecond)))
				_, err := inner.in.readWhenReady()
				require.ErrorIs(t, err, os.ErrDeadlineExceeded)
				require.Less(t, tries, 100, "the buffer is held while waiting")
			}
		}
	}
}

func TestADecodedFrameLeavesNoLargeBufferWithItsConnection(t *testing.T) {
	for name, w := range wires {
		bad := make([]byte, 30_000)
		stream := slices.Concat(w.frame(bad), w.frame([]byte("next")))
		conn, inner := w.open(&chunks{stream: stream, sizes: []int{maxReadAhead}}, testLimit)
		frame, err := conn.ReadFrame()
		require.NoError(t, err)
		_, refused, err := NewDecoder(nil).Decode(conn, frame)
		require.Error(t, err)
		assert.Equal(t, smallestBuffer, cap(inner.in.held.data), name)
		frame[0]++ // as the buffer's next user would
		assert.True(t, bytes.Equal(bad, refused), name)
		expectFrame(t, conn, "next")
	}
}

func TestAResetKeepsTheSocketsError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a reset has another error number here")
	}
	for _, w := range wires {
		client, server := socketPair(t)
		conn, _ := w.open(client, testLimit)
		require.NoError(t, server.(*net.TCPConn).SetLinger(0))
		require.NoError(t, server.Close())
		_, err := conn.ReadFrame()
		assert.ErrorIs(t, err, syscall.ECONNRESET)
		assert.ErrorContains(t, err, "read tcp 127.0.0.1")
	}
}

func readInBackground(conn Conn) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := conn.ReadFrame()
		result <- err
	}()
	return result
}

func TestLeaveWaitsUntilTheServerHasClosed(t *testing.T) {
	for name, w := range wires {
		client, server := socketPair(t)
		conn, _ := w.open(client, testLimit)
		read, left := readInBackground(conn), make(chan struct{})
		go func() { conn.Leave(time.Hour); close(left) }()
		if name == "ws" {
			peer{Conn: server}.expect(t, ws.OpClose, "\x03\xe8")
		} else {
			_, err := server.Read(make([]byte, 1))
			require.Equal(t, io.EOF, err)
		}
		// More than the sockets hold, so the write ends only if the client is still reading.
		_, err := server.Write(make([]byte, 16<<20))
		require.NoError(t, err)
		require.NoError(t, server.Close())
		<-left
		assert.ErrorIs(t, <-read, net.ErrClosed)
	}
}

type halfClosing struct{ net.Conn }

func (halfClosing) CloseWrite() error { return nil }

func TestLeaveIsBoundedWhenTheServerNeitherReadsNorCloses(t *testing.T) {
	for _, w := range wires {
		synctest.Test(t, func(t *testing.T) {
			client, _ := net.Pipe()
			conn, _ := w.open(halfClosing{client}, testLimit)
			start := time.Now()
			conn.Leave(time.Second)
			assert.Equal(t, time.Second, time.Since(start))
		})
	}
}

func TestAServerThatPingsAndNeverReadsDoesNotStopTheClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		conn := newWebSocketClient(client, nil, testLimit)
		go func() {
			_, _ = server.Write(append(bytes.Repeat(peer{}.frame(0x89, "?"), 1000), peer{}.frame(0x82, "tick")...))
		}()
		expectFrame(t, conn, "tick")
		synctest.Wait()
		assert.LessOrEqual(t, len(conn.out.pongs), maxQueuedPongs)
		_ = conn.Close()
	})
}

func TestATurnForALargeMessagePassesOn(t *testing.T) {
	for how, tc := range map[string]struct {
		stalled bool
		act     func(holder, waiter Conn)
		wait    time.Duration
		err     error
	}{
		"at the next read": {act: func(holder, _ Conn) { readInBackground(holder) }},
		"at a close":       {act: func(holder, _ Conn) { _ = holder.Close() }},
		"after a stall":    {stalled: true, act: func(_, _ Conn) {}, wait: maxTurnTime},
		"or is given up":   {act: func(_, waiter Conn) { _ = waiter.Close() }, err: net.ErrClosed},
	} {
		for _, w := range wires {
			synctest.Test(t, func(t *testing.T) {
				queue, large := semaphore.NewWeighted(testLimit), w.frame(make([]byte, testLimit))
				waits := make(chan bool, 4)
				start := func(sent []byte) (Conn, <-chan error) {
					client, server := net.Pipe()
					conn, inner := w.open(client, testLimit)
					inner.message.queue = queue
					conn.OnQueueWait(func(waiting bool) { waits <- waiting })
					t.Cleanup(func() { _ = conn.Close() })
					go func() { _, _ = server.Write(sent) }()
					defer synctest.Wait()
					return conn, readInBackground(conn)
				}
				first := large
				if tc.stalled {
					first = large[:100]
				}
				holder, _ := start(first)
				assert.Empty(t, waits, how)
				waiter, read := start(large)
				assert.True(t, <-waits, how)
				assert.Empty(t, waits, how)
				began := time.Now()
				tc.act(holder, waiter)
				assert.Equal(t, tc.err, <-read, how)
				assert.Equal(t, tc.wait, time.Since(began), how)
				assert.False(t, <-waits, how)
			})
		}
	}
}
