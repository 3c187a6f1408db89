package replay_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

func TestAServedRecordingGivesEachClientTheSameDesync(t *testing.T) {
	spec := recorded.Spec(t, 2, 400, faults.Fault{Name: "speed", Tick: 350})
	live := recorded.Run(t, spec).Incidents[0]
	for _, path := range []string{spec.RecordTo, live.Recording} { // from the join, and from a checkpoint
		synctest.Test(t, func(t *testing.T) {
			server, err := replay.NewServer(playback.Input{Path: path}, protocol.TicksPerSecond, func(string) {})
			require.NoError(t, err)
			defer server.Close()
			for url, encoding := range map[string]protocol.Encoding{
				"ws://127.0.0.1:1": protocol.CBOR, "tcp://127.0.0.1:1": protocol.MessagePack,
			} {
				dial := func(context.Context, wire.Address) (wire.Conn, error) {
					near, far := fixture.Pipe(encoding, 64, 64)
					server.Accept(far)
					return near, nil
				}
				bot, err := client.Connect(t.Context(), url, client.Options{Dial: dial, TrainData: server.Data})
				require.NoError(t, err)
				for event := range bot.Events() {
					if desync, ok := event.(client.Incident); ok {
						assert.Equal(t, live.FirstBadTick, desync.FirstBadTick)
						assert.True(t, encoding != protocol.CBOR || len(desync.Diff) > 0)
						break
					}
				}
				bot.Close()
			}
		})
	}
}
