package viewer

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/refserver/world"
)

// Long trains pack into a small recording, and make states that are far larger than usual.
func TestAPageOfLargeStatesHoldsFewerTicks(t *testing.T) {
	const ticks = 150
	spec := recorded.Spec(t, 0, ticks)
	spec.Target.Server.World.Layout = &world.Layout{
		Points: []world.Point{{}, {X: 3000}}, Tracks: []world.Track{{From: 0, To: 2}},
		Trains: slices.Repeat([]world.TrainPlan{{To: 2, Cars: slices.Repeat([]string{"Wagon"}, 64)}}, 2),
	}
	recorded.Run(t, spec)
	timeline, err := playback.Input{Path: spec.RecordTo}.Open(playback.Options{})
	require.NoError(t, err)
	defer func() { _ = timeline.Close() }()

	e, err := pickFrames(timeline, nil, 1000)
	require.NoError(t, err)
	assert.Less(t, len(e.Frames), ticks)
	assert.Greater(t, len(e.Frames), ticks/4)
	var last playback.Moment
	require.NoError(t, json.Unmarshal(e.Frames[len(e.Frames)-1], &last))
	assert.Equal(t, timeline.Ranges[0].Last, last.Tick, "the excerpt still ends where the recording does")
}
