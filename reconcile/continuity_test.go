package reconcile_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// elsewhere gives every node and train of a snapshot a new guid.
func elsewhere(s reconcile.Snapshot) reconcile.Snapshot {
	for i := range s.Rails.Snapshot.Nodes {
		s.Rails.Snapshot.Nodes[i].GUID[7] ^= 0x55
	}
	for i := range s.Trains.Snapshots {
		s.Trains.Snapshots[i].Simulation.TrainID[7] ^= 0x55
	}
	s.Trains.UnitsHash = sim.HashTrains(sim.Additive, s.Trains.Snapshots)
	s.Rails.Snapshot.GraphHash = sim.NewGraph(&s.Rails.Snapshot).Hash(sim.Additive)
	return s
}

func TestASnapshotOfAnotherWorldIsNotCompared(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	other := elsewhere(start(t, trace, reconcile.Options{}).feed(trace.Events[:30]...).snapshot())
	r := start(t, trace, reconcile.Options{}).feed(trace.Events[:20]...)
	r.Audit(other)
	assert.Empty(t, r.feed(trace.Events[20:50]...).incidents)

	train := trace.Trains.Snapshots[0].Simulation.TrainID
	events, _ := tampered(trace, 10, protocol.Diff{TrainID: train, ApproachingNodeID: -1, MasconLevelDiff: 1})
	r = start(t, trace, reconcile.Options{}).feed(events[:20]...)
	r.Explain(other)
	require.Len(t, r.incidents, 1)
	assert.Contains(t, r.incidents[0].DiffNote, "another world")
}

func TestAnotherStreamOnOneConnectionIsADiscontinuity(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	after := func(events ...protocol.Message) error {
		return start(t, trace, reconcile.Options{}).feed(trace.Events[:60]...).feed(events...).Discontinuity()
	}
	now := start(t, trace, reconcile.Options{}).feed(trace.Events[:60]...).snapshot()
	assert.NoError(t, after(now.Rails, now.Trains), "the present state, sent again")
	assert.NoError(t, after(trace.Events[50:70]...), "some repeats")
	assert.ErrorContains(t, after(trace.Events[:30]...), "went back")
	assert.ErrorContains(t, after(trace.Rails, trace.Trains), "a new world")
	other := elsewhere(now)
	assert.ErrorContains(t, after(other.Trains, other.Rails), "a new world")
}

func TestTicksMayGoBackBeforeTheFirstIsApplied(t *testing.T) {
	after := func(first uint32, caughtUp bool) error {
		trains := &protocol.TrainFullSnapshot{ServerTick: 5000, WatermarkTickSequenceID: 1}
		r := load(t, reconcile.Snapshot{Rails: new(protocol.RailFullSnapshot), Trains: trains}, reconcile.Options{})
		if caughtUp {
			r.CaughtUp()
		}
		for tick := first; tick < first+30; tick++ {
			r.feed(&protocol.TickDiffBundle{ServerTick: tick, HashTickSequenceID: 2, DiffTickSequenceID: 1})
		}
		return r.Discontinuity()
	}
	assert.NoError(t, after(4000, false), "what came during a long join")
	assert.NoError(t, after(4950, true), "a backlog that the snapshot overtook")
	assert.ErrorContains(t, after(4000, true), "from 5000 to 4000")
}

func TestAnEventFarAheadMakesNoIDLate(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	r := start(t, trace, reconcile.Options{}).feed(trace.Events[:60]...)
	ahead := func(ticks uint32) bool {
		return r.feed(&protocol.RailNodeRemoved{ServerTick: r.NewestTick() + ticks, TickSequenceID: 2}).AwaitsLateID()
	}
	assert.False(t, ahead(1_000_000))
	assert.True(t, ahead(1))
}

func TestTicksThatWrapAreADiscontinuity(t *testing.T) {
	const first = math.MaxUint32 - 5
	last := &protocol.TrainFullSnapshot{ServerTick: first, WatermarkTickSequenceID: 1}
	r := load(t, reconcile.Snapshot{Rails: new(protocol.RailFullSnapshot), Trains: last}, reconcile.Options{})
	for tick := uint32(first + 1); tick != 30; tick++ {
		r.feed(&protocol.TickDiffBundle{ServerTick: tick, HashTickSequenceID: 2, DiffTickSequenceID: 1})
	}
	assert.ErrorContains(t, r.Discontinuity(), "from 4294967295 to 0")
	assert.Empty(t, r.incidents)
}
