package reconcile_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// tampered returns the trace's events with one more diff in the nth.
func tampered(trace fixture.Trace, n int, diff protocol.Diff) ([]protocol.Message, uint32) {
	events, bundle := slices.Clone(trace.Events), *trace.Events[n].(*protocol.TickDiffBundle)
	bundle.Diffs = append(slices.Clone(bundle.Diffs), diff)
	events[n] = &bundle
	return events, bundle.ServerTick
}

func TestAMismatchIsExplainedAtTheSnapshotsWatermark(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	train := trace.Trains.Snapshots[7].Simulation.TrainID
	events, tick := tampered(trace, 300,
		protocol.Diff{TrainID: train, ApproachingNodeID: -1, ManualBranchSelectionIndexDiff: 5})
	reference := start(t, trace, reconcile.Options{}).feed(trace.Events[:330]...).snapshot()

	r := start(t, trace, reconcile.Options{}).feed(events[:310]...)
	require.True(t, r.Unexplained())
	r.Explain(reference)
	require.Empty(t, r.incidents, "it has yet to reach the watermark")
	r.feed(events[310:340]...)
	require.Len(t, r.incidents, 1)
	incident := r.incidents[0]
	assert.Equal(t, (tick+3)/4*4, incident.FirstBadTick)
	assert.Equal(t, incident.FirstBadTick-4, incident.LastGoodTick)
	assert.Equal(t, reference.Trains.ServerTick, *incident.DiffTick)
	require.Len(t, incident.Diff, 1)
	assert.Equal(t, train, *incident.Diff[0].Train)
	assert.Equal(t, "branch_index", incident.Diff[0].Field)
	assert.Contains(t, incident.Events, reconcile.Touch{Tick: tick, Seq: 1, Train: &train, What: "branch index +5"})
	assert.Equal(t, incident.Bogies[0].Local, incident.Bogies[0].Server)
	assert.Len(t, r.Pending(), 10)
	assert.LessOrEqual(t, len(incident.Evidence.Messages), 240, "the recorder is bounded")

	saved, err := incident.Evidence.Checkpoint.MarshalBinary()
	require.NoError(t, err)
	var checkpoint reconcile.Checkpoint
	require.NoError(t, checkpoint.UnmarshalBinary(saved))
	again := new(watched)
	again.Replica, err = reconcile.Resume(&checkpoint, reconcile.Options{Data: checkpoint.Data(),
		OnIncident: func(i *reconcile.Incident) { again.incidents = append(again.incidents, i) }})
	require.NoError(t, err)
	again.feed(incident.Evidence.Messages...).Explain(*incident.Evidence.Reference)
	want, _ := json.Marshal(incident)
	got, _ := json.Marshal(again.incidents[0])
	assert.JSONEq(t, string(want), string(got))
}

func TestAnEmptyDiffSaysSoAndListsWhatWasReplaced(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	truth := start(t, trace, reconcile.Options{}).feed(trace.Events[:20]...)
	train := truth.World().TrainAt(0)
	upsert := &protocol.TrainSnapshot{TrainID: train.ID, Snapshot: new(train.Snapshot()),
		ServerTick: truth.Applied().Tick(), TickSequenceID: 2}
	events, _ := tampered(trace, 10, protocol.Diff{TrainID: train.ID, ApproachingNodeID: -1, MasconLevelDiff: 1})

	r := start(t, trace, reconcile.Options{}).feed(events[:20]...).feed(upsert)
	r.Explain(truth.feed(upsert).snapshot())
	require.Len(t, r.incidents, 1)
	assert.Empty(t, r.incidents[0].Diff)
	assert.Contains(t, r.incidents[0].DiffNote, "empty")
	assert.Equal(t, []protocol.GUID{upsert.TrainID}, r.incidents[0].Replaced)
}

func TestAuditsNameEachFieldAsSent(t *testing.T) {
	trace := fixture.LoadTrace(t, "junctions-equal-cost")
	audit := func(change func(*protocol.TrainFullSnapshot, *protocol.RailGraph)) []*reconcile.Incident {
		fresh := start(t, trace, reconcile.Options{}).feed(trace.Events[:50]...).snapshot()
		change(fresh.Trains, &fresh.Rails.Snapshot)
		fresh.Trains.UnitsHash = sim.HashTrains(sim.Additive, fresh.Trains.Snapshots)
		fresh.Rails.Snapshot.GraphHash = sim.NewGraph(&fresh.Rails.Snapshot).Hash(sim.Additive)
		r := start(t, trace, reconcile.Options{}).feed(trace.Events[:40]...)
		r.Audit(fresh)
		r.feed(trace.Events[40:60]...)
		assert.False(t, r.Halted() || r.Auditing())
		return r.incidents
	}
	type trains = *protocol.TrainFullSnapshot
	type rails = *protocol.RailGraph
	assert.Empty(t, audit(func(trains, rails) {}))
	assert.Empty(t, audit(func(s trains, g rails) {
		p := s.Snapshots[0].RailPosition
		p.RailNodes = append(p.RailNodes, g.Nodes[0].Dest)
	}), "an untrimmed list leaves a joiner in the same state")

	for field, change := range map[string]func(trains, rails){
		"speed":                func(s trains, _ rails) { s.Snapshots[0].Simulation.CurrentSpeed = math.NaN() },
		"accumulated_distance": func(s trains, _ rails) { s.Snapshots[0].Simulation.AccumulatedDistance++ },
		"mascon":               func(s trains, _ rails) { s.Snapshots[0].Simulation.MasconLevel++ },
		"cars":                 func(s trains, _ rails) { s.Snapshots[0].Simulation.Cars[0].Weight++ },
		"length":               func(s trains, _ rails) { s.Snapshots[0].RailPosition.TrainLength-- },
		"distance_to_next":     func(s trains, _ rails) { s.Snapshots[0].RailPosition.DistanceToNextNode++ },
		"nodes": func(s trains, _ rails) {
			s.Snapshots[0].RailPosition.RailNodes[0].ComponentIndex = 99
		},
		"exists": func(s trains, _ rails) { s.Snapshots = s.Snapshots[1:] },
		"edge_order": func(_ trains, g rails) {
			fork := slices.IndexFunc(g.Connections, func(e sim.Edge) bool {
				return len(sim.NewGraph(g).Edges(e.FromNodeID)) > 1
			})
			g.Connections[fork], g.Connections[fork+1] = g.Connections[fork+1], g.Connections[fork]
		},
		"origin": func(_ trains, g rails) { g.Nodes[3].OriginPoint.Y++ },
		"edges":  func(_ trains, g rails) { g.Connections[3].IsDrawable = !g.Connections[3].IsDrawable },
	} {
		incidents := audit(change)
		require.Len(t, incidents, 1, field)
		require.Len(t, incidents[0].Diff, 1, field)
		assert.Equal(t, field, incidents[0].Diff[0].Field)
		assert.True(t, incidents[0].Audit)
		_, err := json.Marshal(incidents[0])
		assert.NoError(t, err)
	}
}

func TestACheckpointKeepsUnhashedStateAndWaitingMessages(t *testing.T) {
	trace := fixture.LoadTrace(t, "train-upsert-delete")
	r := start(t, trace, reconcile.Options{})
	for i := 0; i+2 < len(trace.Events); i += 2 {
		r.feed(trace.Events[i+1])
		checkpoint, err := r.Checkpoint()
		require.NoError(t, err)
		saved, err := checkpoint.MarshalBinary()
		require.NoError(t, err)
		require.NoError(t, checkpoint.UnmarshalBinary(saved))
		before := r.World().State()
		r.Replica, err = reconcile.Resume(checkpoint, reconcile.Options{Data: checkpoint.Data()})
		require.NoError(t, err)
		require.Equal(t, before, r.World().State())
		require.False(t, r.feed(trace.Events[i]).Halted() || r.Waiting())
	}
}

func TestTheContextOfADiffIsBoundedAndHasTheEventsOfItsCheckpoint(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	train := trace.Trains.Snapshots[7].Simulation.TrainID
	events, wrong := trace.Events[:40],
		protocol.Diff{TrainID: train, ApproachingNodeID: -1, ManualBranchSelectionIndexDiff: 1}
	reference := start(t, trace, reconcile.Options{}).feed(events...).snapshot()
	bundle := *events[10].(*protocol.TickDiffBundle)
	bundle.Diffs = append(slices.Repeat([]protocol.Diff{wrong}, 150), bundle.Diffs...)

	// The wrong bundle comes early, and so is in the checkpoint, not among the messages after it.
	checkpoint, err := start(t, trace, reconcile.Options{}).feed(events[:9]...).feed(&bundle).Checkpoint()
	require.NoError(t, err)
	r := new(watched)
	r.Replica, err = reconcile.Resume(checkpoint, reconcile.Options{Data: trace.Data,
		OnIncident: func(i *reconcile.Incident) { r.incidents = append(r.incidents, i) }})
	require.NoError(t, err)
	r.feed(events[9]).feed(events[11:]...).Explain(reference)
	require.Len(t, r.incidents, 1)
	assert.Len(t, r.incidents[0].Events, 100)
}

func TestTheHashOfTickZeroIsChecked(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	truth := start(t, trace, reconcile.Options{}).snapshot()
	truth.Trains.ServerTick, truth.Trains.WatermarkTickSequenceID = 0, 0
	r, err := reconcile.Load(truth, reconcile.Options{Data: trace.Data})
	require.NoError(t, err)
	r.Receive(&protocol.TickDiffBundle{ServerTick: 1, HashTickSequenceID: 1, DiffTickSequenceID: 1, UnitsHash: 1,
		RailGraphHash: 2})
	assert.EqualValues(t, 1, r.Stats().Mismatched)
}
