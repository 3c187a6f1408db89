package main

import (
	"bytes"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// noTimetables is a server's end of a connection that ignores requests for timetables, and counts them.
type noTimetables struct {
	wire.Conn
	ignored *atomic.Int32
}

func (c noTimetables) ReadFrame() ([]byte, error) {
	for {
		frame, err := c.Conn.ReadFrame()
		if err != nil || !bytes.Contains(frame, []byte(new(protocol.GetTimetable).Tag())) {
			return frame, err
		}
		c.ignored.Add(1)
	}
}

func TestASoakOfAWatchOnlyServerPassesWithOneWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fiveTrains, 200, anyPort)
		address, err := wire.ParseAddress(anyPort)
		require.NoError(t, err)
		var ignored atomic.Int32
		listener, err := wire.Listen(address, func(conn wire.Conn) { s.Accept(noTimetables{conn, &ignored}) })
		require.NoError(t, err)
		defer func() { _ = listener.Close() }()

		o := summarised(t, "soak %s --bots 1 --churn 0 --ticks 300 --request-timeout 200ms",
			listener.Address().String()).requirePass(t)
		assert.EqualValues(t, 3, ignored.Load())
		assert.Equal(t, 1, strings.Count(strings.Join(o.Warnings, "\n"), "va:getTrainTimetable is no longer sent"),
			o.Warnings)
	})
}
