package reconcile_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

func TestReplicasShareAGraphOnlyIfItsContentIsTheSame(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	options := reconcile.Options{Data: trace.Data, Shared: new(reconcile.Shared)}
	// Each snapshot is a fresh copy, and claims the same hash whatever its edit.
	join := func(edit int32) *sim.Graph {
		rails := *trace.Rails
		rails.Snapshot.Connections = slices.Clone(rails.Snapshot.Connections)
		rails.Snapshot.Connections[0].Distance += edit
		return load(t, reconcile.Snapshot{Rails: &rails, Trains: trace.Trains}, options).World().Rails()
	}
	before, after := join(0), join(1)
	assert.NotSame(t, before, after)
	assert.Same(t, before, join(0))
	assert.Same(t, after, join(1))

	for edit := range int32(20) {
		join(2 + edit)
	}
	assert.NotSame(t, before, join(0), "old graphs are forgotten")
}
