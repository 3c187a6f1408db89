//go:build !race

// The race detector makes sync.Pool drop items at random, so a count under it would measure the detector.

package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/fixture"
	"example.com/trainbot/reconcile"
)

func TestASteadyTickAllocatesNothing(t *testing.T) {
	const runs, warmUp = 20, 210 // by then the recorder has made both of its checkpoints
	trace := fixture.LoadTrace(t, "fifty-trains")
	replicas := make([]*watched, runs+1) // AllocsPerRun does not count its first call
	for i := range replicas {
		replicas[i] = start(t, trace, reconcile.Options{}).feed(trace.Events[:warmUp]...)
	}
	// AllocsPerRun rounds down, so a run is all the remaining ticks: one allocation among them fails the test.
	next := 0
	assert.Zero(t, testing.AllocsPerRun(runs, func() {
		replicas[next].feed(trace.Events[warmUp:]...)
		next++
	}))
	assert.EqualValues(t, len(trace.Events), replicas[runs].Stats().Ticks)
}
