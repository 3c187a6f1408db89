package wire

import (
	"bytes"
	"io"
	"net"
	"slices"
	"syscall"
	"testing"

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

func TestAParkedConnectionGivesTheSameFramesAndTheSameEnd(t *testing.T) {
	size := rapid.OneOf(rapid.IntRange(1, 300), rapid.IntRange(maxReadAhead-20, maxReadAhead+20))
	pattern, parkedFrames := []byte(digits(2*maxReadAhead)), 0
	eachParkable(t, func(open func() (Conn, net.Conn), frame func([]byte) []byte) {
		rapid.Check(t, func(t *rapid.T) {
			var stream []byte
			for i, size := range rapid.SliceOfN(size, 1, 8).Draw(t, "frames") {
				stream = append(stream, frame(pattern[i:i+size])...)
			}
			stream = append(stream, rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "junk")...)
			piece, stay := rapid.IntRange(100, 9000).Draw(t, "piece"), rapid.IntRange(1, 9).Draw(t, "stay")
			read := func(parks bool) (frames [][]byte, end string) {
				conn, server := open()
				defer func() { _, _ = conn.Close(), server.Close() }()
				go func() {
					for part := range slices.Chunk(stream, piece) {
						_, _ = server.Write(part)
					}
					_ = server.(*net.TCPConn).CloseWrite()
				}()
				for {
					if parks {
						conn.(Parker).Park(func(frame []byte) bool {
							frames, parkedFrames = append(frames, bytes.Clone(frame)), parkedFrames+1
							return len(frames)%stay != 0
						})
					}
					frame, err := conn.ReadFrame()
					if err != nil {
						return frames, err.Error()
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
	least := 100
	if testing.Short() {
		least /= 5 // as rapid divides its checks
	}
	assert.Greater(t, parkedFrames, least)
}

func TestWhatEndsParking(t *testing.T) {
	eachParkable(t, func(open func() (Conn, net.Conn), frame func([]byte) []byte) {
		// parkUntil runs end on the shared reader, from where it must not wait for that reader.
		parkUntil := func(conn Conn, server net.Conn, end func()) {
			_, err := server.Write(frame([]byte("tick")))
			require.NoError(t, err)
			conn.(Parker).Park(func([]byte) bool {
				end()
				return true
			})
		}
		conn, server := open()
		parkUntil(conn, server, func() { assert.NoError(t, conn.WriteFrame([]byte("request"))) })
		_, err := io.ReadAtLeast(server, make([]byte, 64), len("request"))
		require.NoError(t, err)
		parkUntil(conn, server, func() { assert.NoError(t, conn.Close()) })
		_, err = conn.ReadFrame()
		assert.ErrorIs(t, err, net.ErrClosed)
		assert.ErrorIs(t, conn.WriteFrame([]byte("late")), net.ErrClosed)

		conn, server = open()
		parkUntil(conn, server, func() { _, _ = server.(*net.TCPConn).SetLinger(0), server.Close() })
		_, err = conn.ReadFrame()
		assert.ErrorIs(t, err, syscall.ECONNRESET)
		assert.NoError(t, conn.Close())
	})
}
