package wire

import (
	"bytes"
	"crypto/rand"
	"net"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// eachParkable runs a test with a function that opens a client's Conn of each wire, and the server's socket.
func eachParkable(t *testing.T, test func(open func() (Conn, net.Conn), frame func([]byte) []byte)) {
	for _, w := range wires {
		test(func() (Conn, net.Conn) {
			client, server := socketPair(t)
			conn, inner := w.open(client, testLimit)
			inner.allowParking()
			return conn, server
		}, w.frame)
	}
}

// sent writes bytes to a parked connection, and returns once the shared reader has noted them.
func sent(t require.TestingT, conn Conn, server net.Conn, bytes []byte) {
	s := conn.(interface{ movable() *movableSocket }).movable()
	state := func() (noted int, parked bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.noted), s.reader != nil
	}
	before, _ := state()
	_, err := server.Write(bytes)
	require.NoError(t, err)
	for noted, parked := state(); parked && noted == before; noted, parked = state() {
		runtime.Gosched()
	}
}

func (c *socketConn) movable() *movableSocket { return c.in.stream.(*movableSocket) }

func park(conn Conn) { conn.(Parker).Park(func(time.Time) {}) }

func TestAParkedConnectionGivesTheSameFramesAndTheSameEnd(t *testing.T) {
	size := rapid.OneOf(rapid.IntRange(1, 300), rapid.IntRange(maxReadAhead-20, maxReadAhead+20))
	pattern, batched := []byte(digits(2*maxReadAhead)), 0
	eachParkable(t, func(open func() (Conn, net.Conn), frame func([]byte) []byte) {
		rapid.Check(t, func(t *rapid.T) {
			var stream []byte
			for i, size := range rapid.SliceOfN(size, 1, 4).Draw(t, "frames") {
				stream = append(stream, frame(pattern[i:i+size])...)
			}
			stream = append(stream, rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "junk")...)
			pieces := slices.Collect(slices.Chunk(stream, rapid.IntRange(20, 9000).Draw(t, "piece")))
			noted := min(len(pieces), rapid.IntRange(0, 12).Draw(t, "noted"))
			read := func(parks bool) (frames [][]byte, end string) {
				conn, server := open()
				defer func() { _, _ = conn.Close(), server.Close() }()
				rest := pieces
				if parks {
					park(conn)
					for _, piece := range pieces[:noted] {
						first, itsServer := open() // the first to get some bytes does not stay parked
						park(first)
						sent(t, first, itsServer, piece)
						sent(t, conn, server, piece)
						_, _ = first.Close(), itsServer.Close()
					}
					rest = pieces[noted:]
				}
				go func() {
					_, _ = server.Write(slices.Concat(rest...))
					_ = server.(*net.TCPConn).CloseWrite()
				}()
				for {
					frame, err := conn.ReadFrame()
					if err != nil {
						return frames, err.Error()
					}
					if _, more := conn.(Parker).Arrival(); more {
						batched++
					}
					frames = append(frames, bytes.Clone(frame))
				}
			}
			want, wantEnd := read(false)
			got, gotEnd := read(true)
			require.True(t, slices.EqualFunc(want, got, bytes.Equal))
			require.Equal(t, wantEnd, gotEnd)
		})
	})
	assert.Greater(t, batched, 10)
}

func TestABatchComesByItselfAndKeepsItsTimes(t *testing.T) {
	eachParkable(t, func(open func() (Conn, net.Conn), frame func([]byte) []byte) {
		first, itsServer := open()
		conn, server := open()
		var through []time.Time
		conn.(Parker).Park(func(at time.Time) { through = append(through, at) })
		park(first)
		before := time.Now()
		sent(t, first, itsServer, frame([]byte("tick")))
		sent(t, conn, server, frame([]byte("tick")))
		sent(t, conn, server, frame([]byte("tick")))
		after := time.Now()
		for _, wantMore := range []bool{true, false} {
			got, err := conn.ReadFrame()
			require.NoError(t, err)
			at, more := conn.(Parker).Arrival()
			assert.Equal(t, "tick", string(got))
			assert.Equal(t, wantMore, more)
			assert.WithinRange(t, at, before, after)
		}
		require.Len(t, through, 1)
		assert.True(t, through[0].Before(before))
		_, _ = first.Close(), conn.Close()
		_, err := conn.ReadFrame()
		assert.ErrorIs(t, err, net.ErrClosed)
		assert.Zero(t, through[len(through)-1])
	})
}

func TestWhatEndsParking(t *testing.T) {
	eachParkable(t, func(open func() (Conn, net.Conn), frame func([]byte) []byte) {
		for name, end := range map[string]func(Conn, net.Conn){
			"a write":     func(conn Conn, _ net.Conn) { assert.NoError(t, conn.WriteFrame([]byte("request"))) },
			"a close":     func(conn Conn, _ net.Conn) { assert.NoError(t, conn.Close()) },
			"other bytes": func(conn Conn, server net.Conn) { sent(t, conn, server, frame([]byte(rand.Text()))) },
			"UnparkAll":   func(Conn, net.Conn) { UnparkAll() },
		} {
			conn, server := open()
			s := conn.(interface{ movable() *movableSocket }).movable()
			park(conn)
			require.NotNil(t, s.reader, name)
			end(conn, server)
			assert.Nil(t, s.reader, name)
			_ = conn.Close()
		}
		conn, server := open()
		park(conn)
		_, _ = server.(*net.TCPConn).SetLinger(0), server.Close()
		_, err := conn.ReadFrame()
		assert.ErrorIs(t, err, syscall.ECONNRESET)
		assert.NoError(t, conn.Close())
		assert.ErrorIs(t, conn.WriteFrame([]byte("late")), net.ErrClosed)
	})
}
