package reconcile_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}

// watched is a replica and the incidents that it has reported.
type watched struct {
	*reconcile.Replica
	incidents []*reconcile.Incident
}

func load(t require.TestingT, snapshot reconcile.Snapshot, options reconcile.Options) *watched {
	w := new(watched)
	options.OnIncident = func(i *reconcile.Incident) { w.incidents = append(w.incidents, i) }
	var err error
	w.Replica, err = reconcile.Load(snapshot, options)
	require.NoError(t, err)
	return w
}

func start(t require.TestingT, trace fixture.Trace, options reconcile.Options) *watched {
	options.Data = trace.Data
	return load(t, reconcile.Snapshot{Rails: trace.Rails, Trains: trace.Trains}, options)
}

func (w *watched) feed(events ...protocol.Message) *watched {
	for _, event := range events {
		w.Receive(event)
	}
	return w
}

func (w *watched) snapshot() reconcile.Snapshot {
	world, at := w.World(), w.Applied()
	rails := &protocol.RailFullSnapshot{Snapshot: world.Rails().Snapshot()}
	rails.Snapshot.GraphHash = world.Rails().Hash(w.Scheme())
	trains := &protocol.TrainFullSnapshot{ServerTick: at.Tick(), WatermarkTickSequenceID: at.Seq(),
		UnitsHash: world.TrainsHash(w.Scheme())}
	for train := range world.Trains() {
		trains.Snapshots = append(trains.Snapshots, train.Snapshot())
	}
	return reconcile.Snapshot{Rails: rails, Trains: trains}
}

func TestTracesGiveTheGamesStatesUnhashedFieldsToo(t *testing.T) {
	type train struct {
		TrainUnitInstanceID protocol.GUID
		CurrentSpeed        float64
		NodeIDs             []int32
		TargetNodeID        int32
		DockPending         bool
	}
	for _, name := range fixture.TraceNames(t) {
		want := map[uint32][]train{}
		for _, line := range fixture.Lines(t, "traces/"+name+".states.jsonl.gz") {
			var state struct {
				Tick   uint32
				Trains []train
			}
			require.NoError(t, json.Unmarshal([]byte(line), &state))
			want[state.Tick] = state.Trains
		}
		trace := fixture.LoadTrace(t, name)
		var r *watched
		r = start(t, trace, reconcile.Options{OnTick: func(tick reconcile.Tick) {
			for _, state := range want[tick.Number] {
				have := r.World().Train(state.TrainUnitInstanceID)
				got := train{have.ID, have.Speed, nil, cmp.Or(have.Target, &sim.Node{ID: -1}).ID, have.DockPending}
				for _, node := range have.Position.Nodes {
					got.NodeIDs = append(got.NodeIDs, node.ID)
				}
				require.Equal(t, state, got, "%s at tick %d", name, tick.Number)
			}
			delete(want, tick.Number)
		}})
		r.feed(trace.Events...).End()
		assert.False(t, r.Halted(), name)
		assert.Empty(t, want, name)
		assert.Greater(t, r.Stats().Verified, uint64(150), name)
		assert.Equal(t, strings.HasPrefix(name, "fnv"), r.Scheme() == sim.FNV, name)
	}
}

func TestAnyArrivalOrderInsideTheGapWindowGivesTheSameWorld(t *testing.T) {
	trace := fixture.LoadTrace(t, "fnv-inferred-upserts-and-rail-edits")
	want := start(t, trace, reconcile.Options{}).feed(trace.Events...)
	rapid.Check(t, func(t *rapid.T) {
		type arrival struct {
			at    uint32
			event protocol.Message
		}
		var arrivals []arrival
		for _, event := range trace.Events {
			tick, _ := event.(protocol.Ordered).Order()
			for range rapid.IntRange(1, 2).Draw(t, "copies") {
				arrivals = append(arrivals,
					arrival{tick + rapid.Uint32Range(0, reconcile.DefaultGapWindow-2).Draw(t, "delay"), event})
			}
		}
		slices.SortStableFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
		got := start(t, trace, reconcile.Options{})
		for _, a := range arrivals {
			got.Receive(a.event)
		}
		require.Empty(t, got.incidents)
		require.Equal(t, want.Stats(), got.Stats())
		require.Equal(t, want.World().State(), got.World().State())
	})
}

func emptyWorld(tick, seq uint32) reconcile.Snapshot {
	return reconcile.Snapshot{
		Rails: new(protocol.RailFullSnapshot),
		Trains: &protocol.TrainFullSnapshot{ServerTick: tick, WatermarkTickSequenceID: seq,
			UnitsHash: sim.HashTrains(sim.Additive, nil)},
	}
}

func emptyAt(t *testing.T, tick, seq uint32, options reconcile.Options) *watched {
	options.Data = fixture.LoadTrace(t, "testmod-many-nodes-per-tick").Data
	return load(t, emptyWorld(tick, seq), options)
}

func dummy(tick, hashSeq uint32) *protocol.TickDiffBundle {
	return &protocol.TickDiffBundle{ServerTick: tick, HashTickSequenceID: hashSeq, DiffTickSequenceID: 1,
		UnitsHash: protocol.DummyHash, RailGraphHash: protocol.DummyHash}
}

func belt(tick, seq uint32) *protocol.Skipped {
	return &protocol.Skipped{ServerTick: tick, TickSequenceID: seq}
}

func TestTheGateWaitsThenPassesADummyWithoutCountingIt(t *testing.T) {
	r := emptyAt(t, 10, 0, reconcile.Options{}).feed(belt(10, 1), belt(10, 2))
	assert.Equal(t, buffer.NewTickUnifiedID(10, 2), r.Applied())
	r.feed(dummy(11, 3))
	assert.Equal(t, buffer.NewTickUnifiedID(11, 1), r.Applied())
	assert.Equal(t, reconcile.Stats{Ticks: 1}, r.Stats())
}

func TestAJoinAtATickBoundaryDropsTheStaleHash(t *testing.T) {
	r := emptyAt(t, 10, 0, reconcile.Options{}).feed(&protocol.TickDiffBundle{ServerTick: 10, HashTickSequenceID: 2,
		DiffTickSequenceID: 1, UnitsHash: 1})
	assert.Equal(t, buffer.NewTickUnifiedID(10, 1), r.Applied())
	assert.False(t, r.Halted())
}

func TestABurstAdvancesAndAStreamOfDummiesIsReportedOnce(t *testing.T) {
	r := emptyAt(t, 10, 1, reconcile.Options{})
	for tick := uint32(11); tick <= 700; tick++ {
		assert.Equal(t, tick > 211, len(r.incidents) == 1, tick)
		r.feed(dummy(tick, 2))
	}
	assert.Equal(t, reconcile.KindUnverified, r.incidents[0].Kind)
	assert.EqualValues(t, 700, r.Applied().Tick())
}

func TestAMissingIDIsAGapOnlyAfterTheWindow(t *testing.T) {
	for _, first := range []uint32{10, math.MaxUint32 - 20} {
		r := emptyAt(t, first, 1, reconcile.Options{}).feed(&protocol.Unknown{Name: "va:event:gear"}, dummy(first+1, 3))
		for tick := first + 2; tick < first+20; tick++ {
			r.feed(dummy(tick, 2))
		}
		require.Empty(t, r.incidents)
		assert.True(t, r.Waiting())
		r.feed(dummy(first+20, 2), belt(first, 2))
		require.Len(t, r.incidents, 1)
		assert.Equal(t, reconcile.KindGap, r.incidents[0].Kind)
		assert.Equal(t, first, r.incidents[0].FirstBadTick)
		assert.Equal(t, []string{"va:event:gear"}, r.incidents[0].UnknownTags)
		assert.Zero(t, r.Stats().Ticks, "the late id no longer helps")
	}
}

func TestTheEndOfAStreamIsAGapOnlyWithALaterBundleInHand(t *testing.T) {
	r := emptyAt(t, 10, 1, reconcile.Options{}).feed(belt(10, 3), belt(11, 2))
	r.End()
	assert.Empty(t, r.incidents)
	r.feed(dummy(11, 4)).End()
	assert.Len(t, r.incidents, 1)
}

func TestOverflowIsAGapAndAHaltedReplicaStaysBounded(t *testing.T) {
	r := emptyAt(t, 10, 1, reconcile.Options{BufferLimit: 8})
	for seq := range uint32(10_000) {
		r.feed(belt(10, 3+seq))
	}
	require.Len(t, r.incidents, 1)
	assert.Contains(t, r.incidents[0].Detail, "full")
	assert.Len(t, r.Pending(), 8)
}

func TestTheFirstSnapshotDecidesTheScheme(t *testing.T) {
	options := reconcile.Options{Data: fixture.LoadTrace(t, "testmod-many-nodes-per-tick").Data,
		Shared: new(reconcile.Shared)}
	misfit := emptyWorld(10, 0)
	misfit.Trains.UnitsHash++
	assert.False(t, load(t, emptyWorld(10, 0), options).Halted())
	assert.True(t, load(t, misfit, options).Unexplained(), "a later misfit is a desync")

	options.Shared = nil
	_, err := reconcile.Load(misfit, options)
	var incident *reconcile.Incident
	require.ErrorAs(t, err, &incident)
	assert.False(t, incident.Kind.IsDesync())
	assert.Contains(t, incident.Detail, "--verify order")
}

func TestASteadyTickAllocatesNothing(t *testing.T) {
	if fixture.Race {
		t.Skip("the race detector makes sync.Pool drop what it is given")
	}
	const warmUp = 210 // by then the recorder has made both of its checkpoints
	trace := fixture.LoadTrace(t, "fifty-trains")
	warm := func() *watched { return start(t, trace, reconcile.Options{}).feed(trace.Events[:warmUp]...) }
	var last *watched
	assert.Zero(t, fixture.Allocations(warm, func(r *watched) { last = r.feed(trace.Events[warmUp:]...) }))
	assert.EqualValues(t, len(trace.Events), last.Stats().Ticks)
}

func Example() {
	// With no train data, a replica checks order alone.
	replica, _ := reconcile.Load(reconcile.Snapshot{Rails: new(protocol.RailFullSnapshot),
		Trains: &protocol.TrainFullSnapshot{ServerTick: 7}},
		reconcile.Options{OnTick: func(tick reconcile.Tick) { fmt.Println("closed", tick.Number) }})
	replica.Receive(&protocol.TickDiffBundle{ServerTick: 9, HashTickSequenceID: 2, DiffTickSequenceID: 1})
	replica.Receive(&protocol.TickDiffBundle{ServerTick: 8, HashTickSequenceID: 1, DiffTickSequenceID: 1})
	// Output:
	// closed 7
	// closed 8
}
