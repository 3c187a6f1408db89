//go:build unix

package wire

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A plain TCP socket waits without a buffer, so it needs no small read first.
func TestABurstOnAPlainSocketTakesOneRead(t *testing.T) {
	addReadAheadBuffers(t)
	const ticks, perTick = 50, 100 // a tick fits in a new socket's window, so it arrives in one piece
	for name, w := range wires {
		client, server := socketPair(t)
		conn, inner := w.open(client, testLimit)
		reads, try := 0, inner.in.socket.try
		inner.in.socket.try = func(fd uintptr) bool {
			done := try(fd)
			if done {
				reads++
			}
			return done
		}
		tick := bytes.Repeat(w.frame(make([]byte, 190)), perTick)
		for range ticks {
			_, err := server.Write(tick)
			require.NoError(t, err)
			for range perTick {
				_, err := conn.ReadFrame()
				require.NoError(t, err)
			}
		}
		assert.Equal(t, ticks, reads, name)
	}
}
