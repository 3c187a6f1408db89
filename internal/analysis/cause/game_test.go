package cause_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/reconcile"
)

func snapshotOf(t *testing.T, frames [][]byte) (snapshot reconcile.Snapshot) {
	for _, frame := range frames[:2] {
		snapshot.Take(streams.Decode(t, frame))
	}
	require.True(t, snapshot.Complete())
	return snapshot
}

// desyncOf follows a stream to its desync, and compares it with the snapshot of some ticks after the first bad hash.
func desyncOf(t *testing.T, stream *streams.Stream, ticksLater uint32) (incident *reconcile.Incident) {
	options := reconcile.Options{Data: stream.Data, OnIncident: func(i *reconcile.Incident) { incident = i }}
	replica, err := reconcile.Load(snapshotOf(t, stream.Join), options)
	require.NoError(t, err)
	later := snapshotOf(t, stream.LaterJoins[stream.FirstBadHash+ticksLater])
	for i := 0; incident == nil; i++ {
		replica.Receive(streams.Decode(t, stream.Events[i]))
		replica.Explain(later)
	}
	return incident
}

func TestTheGamesDesyncsGetTheirRuleTickAndTrain(t *testing.T) {
	for name, truth := range streams.Truths(t) {
		if truth.Rule == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			stream := streams.Load(t, name)
			for _, ticksLater := range []uint32{0, 1, 5, 40} {
				c := cause.Find(desyncOf(t, stream, ticksLater), stream.Data)
				require.Equal(t, truth.Rule, c.Rule, "%d ticks later: %s", ticksLater, c)
				if name == "dry" {
					// The train stands on its node and gets no diff, so these ticks leave the same trace.
					assert.Equal(t, &[2]uint32{truth.Tick - 1, truth.Tick + 1}, c.Ticks)
				} else {
					assert.Equal(t, &truth.Tick, c.Tick)
				}
				assert.Empty(t, c.Also)
				if trains := slices.Collect(maps.Keys(truth.Trains)); len(trains) == 1 && assert.NotNil(t, c.Train) {
					assert.Equal(t, trains[0], c.Train.String())
				}
			}
		})
	}
}
