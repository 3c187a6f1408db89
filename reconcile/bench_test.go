package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/reconcile"
)

// BenchmarkFiftyTrains times one replica's apply, step and hash, with its recorder on.
func BenchmarkFiftyTrains(b *testing.B) {
	trace := fixture.LoadTrace(b, "fifty-trains")
	options := reconcile.Options{Data: trace.Data, Shared: new(reconcile.Shared)}
	for b.Loop() {
		b.StopTimer()
		replica, err := reconcile.Load(reconcile.Snapshot{Rails: trace.Rails, Trains: trace.Trains}, options)
		require.NoError(b, err)
		b.StartTimer()
		for _, event := range trace.Events {
			replica.Receive(event)
		}
		require.False(b, replica.Halted())
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(trace.Events)*len(trace.Trains.Snapshots)),
		"ns/train/tick")
}
