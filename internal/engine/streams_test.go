package engine_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

func TestABotAgreesWithTheGamesClientOnEachStream(t *testing.T) {
	truths := streams.Truths(t)
	require.Len(t, truths, 23)
	for name := range truths {
		t.Run(name, func(t *testing.T) {
			stream := streams.Load(t, name)
			synctest.Test(t, func(t *testing.T) { followStream(t, stream) })
		})
	}
}

func followStream(t *testing.T, stream *streams.Stream) {
	ticks, server := stream.LastTick-stream.JoinTick-20, stream.Serve(t, 1, protocol.TicksPerSecond)
	got := recorded.Run(t, engine.Spec{
		Target: engine.Target{URL: streams.URL}, Shape: engine.Ramp(0, 1, 0),
		Bot: client.Options{TrainData: stream.Data, Ticks: ticks, Dial: server.Dial},
	})
	neverDocks := strings.Contains(fmt.Sprint(got.Warnings), "can never dock")
	assert.Equal(t, slices.Contains([]string{"junctions", "cars", "chaos"}, path.Base(t.Name())), neverDocks)
	if stream.Rule == "" {
		assert.Empty(t, got.Incidents)
		assert.InDelta(t, ticks/4, got.Verified, 2)
		return
	}
	require.NotEmpty(t, got.Incidents)
	assert.Equal(t, reconcile.KindMismatch, got.Incidents[0].Kind)
	assert.Equal(t, stream.FirstBadHash, got.Incidents[0].FirstBadTick)
}

func TestALateBotJoinsAStreamOnLoopback(t *testing.T) {
	stream := streams.Load(t, "overhang")
	url := stream.Serve(t, 1, 1000).Listen()
	for range 2 {
		got := recorded.Run(t, engine.Spec{
			Target: engine.Target{URL: url}, Shape: engine.Ramp(0, 1, 0),
			Bot: client.Options{TrainData: stream.Data, Ticks: 40},
		})
		assert.Empty(t, got.Incidents)
		assert.Positive(t, got.Verified)
	}
}
