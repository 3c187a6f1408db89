package behaviour_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// noTimetables answers each request for a timetable with nil.
type noTimetables struct {
	wire.Conn
	replies chan []byte
}

func (c noTimetables) WriteFrame(frame []byte) error {
	request, id, _ := protocol.MessagePack.DecodeRequest(frame)
	if _, asked := request.(*protocol.GetTimetable); asked {
		reply, _ := msgp.AppendIntf(nil, []any{request.Tag(), id, nil})
		c.replies <- reply
	}
	return c.Conn.WriteFrame(frame)
}

func (c noTimetables) ReadFrame() ([]byte, error) {
	if len(c.replies) > 0 {
		return <-c.replies, nil
	}
	return c.Conn.ReadFrame()
}

func TestRoutesWithoutATimetableAreListedAsNotChecked(t *testing.T) {
	stream := streams.Load(t, "overhang")
	synctest.Test(t, func(t *testing.T) {
		server := stream.Serve(t, 1, protocol.TicksPerSecond)
		dial := func(ctx context.Context, address wire.Address) (wire.Conn, error) {
			conn, err := server.Dial(ctx, address)
			return noTimetables{conn, make(chan []byte, 64)}, err
		}
		got := recorded.Run(t, engine.Spec{
			Target: engine.Target{URL: streams.URL}, Shape: engine.Ramp(0, 1, 0),
			Bot:        client.Options{TrainData: stream.Data, Ticks: 200, Dial: dial},
			Behaviours: []behaviour.Behaviour{behaviour.WatchRoutes},
		})
		require.Len(t, got.Unchecked, 1)
		assert.Contains(t, got.Unchecked[0], "routes were not followed")
	})
}
