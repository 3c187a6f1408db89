package reconcile_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
)

// behindNose measures a bogie's place from the train's own node list, independently of how the view found it.
func behindNose(t *testing.T, world *sim.World, train *sim.Train, bogie reconcile.Bogie, notBefore int32) int32 {
	nodes, distance := train.Position.Nodes, -train.Position.DistanceToNext
	for i := range len(nodes) - 1 {
		distance += world.Rails().Distance(nodes[i+1], nodes[i])
		if bogie.Edge == (reconcile.Lane{From: nodes[i+1].ID, To: nodes[i].ID}) && distance-bogie.Offset >= notBefore {
			return distance - bogie.Offset
		}
	}
	t.Fatalf("the bogie on %v is not on its train's nodes", bogie.Edge)
	return 0
}

func checkBogies(t *testing.T, r *reconcile.Replica, train *sim.Train) {
	views, end := r.Cars(train.ID), int32(0)
	require.Len(t, views, train.NumCars())
	var total int32
	for _, car := range train.Cars() {
		carType, _ := r.World().Data().CarType(car.TypeID)
		total += carType.Units()
	}
	for i, view := range views {
		require.Equal(t, train.Car(i).ID, view.Car)
		require.Equal(t, end, behindNose(t, r.World(), train, view.Front, end))
		carType, _ := r.World().Data().CarType(train.Car(i).TypeID)
		rear := behindNose(t, r.World(), train, view.Rear, end)
		require.InDelta(t, float64(carType.Units())*float64(train.Position.Length)/float64(total), rear-end, 1)
		end = rear
		a, b := view.Front.Position, view.Rear.Position
		require.InDeltaSlice(t, []float32{(a.X + b.X) / 2, (a.Y + b.Y) / 2, (a.Z + b.Z) / 2},
			[]float32{view.Position.X, view.Position.Y, view.Position.Z}, 0.01)
		for _, bogie := range []reconcile.Bogie{view.Front, view.Rear} {
			edge, curve := bogie.Edge, bogie.CurvePosition
			require.NotEqual(t, lane.Null, bogie.Lane)
			require.Equal(t, r.Entity(edge), bogie.Lane)
			deadEnd := r.World().Rails().IsDeadEnd(r.World().Rails().Node(edge.To))
			require.Equal(t, deadEnd, bogie.LaneFlags&lane.LaneEndOfPath != 0)
			length := r.World().Rails().Distance(r.World().Rails().Node(edge.From), r.World().Rails().Node(edge.To))
			require.Equal(t, deadEnd && bogie.Offset == length, bogie.LaneFlags&lane.LaneEndReached != 0)
			require.True(t, slices.IsSorted([]float32{0, curve.X, curve.Y, curve.Z, curve.W, 1}), curve)
		}
	}
	require.Equal(t, train.Position.Length, end)
}

func TestBogiesLieOnTheirTrainsNodesAtTheCarsSpacing(t *testing.T) {
	for _, name := range []string{"junctions-equal-cost", "loop-auto-docking-zero-length", "dead-ends-reversal",
		"testmod-many-nodes-per-tick", "train-upsert-delete"} {
		trace := fixture.LoadTrace(t, name)
		every, r := fixture.Size(7, 3, 1), start(t, trace, reconcile.Options{})
		for i, event := range trace.Events {
			if r.Receive(event); i%every == 0 {
				for train := range r.World().Trains() {
					checkBogies(t, r.Replica, train)
				}
			}
		}
		require.False(t, r.Halted(), "looking changes no hash")
	}
}

func TestCarEventsFollowUpsertsAndDeletes(t *testing.T) {
	trace := fixture.LoadTrace(t, "train-upsert-delete")
	cars, changes := map[reconcile.CarChange]bool{}, 0
	r := start(t, trace, reconcile.Options{OnCar: func(change reconcile.CarChange) {
		added := change.Added
		change.Added = true
		require.NotEqual(t, added, cars[change])
		if changes++; added {
			cars[change] = true
		} else {
			delete(cars, change)
		}
	}})
	r.AnnounceCars(nil)
	atStart := changes
	r.feed(trace.Events...)
	assert.Greater(t, changes, atStart)
	want := map[reconcile.CarChange]bool{}
	for train := range r.World().Trains() {
		for _, car := range train.Cars() {
			want[reconcile.CarChange{Car: car.ID, Train: train.ID, Added: true}] = true
		}
	}
	assert.Equal(t, want, cars)
}

func TestLookingAtCarsChangesNothing(t *testing.T) {
	trace := fixture.LoadTrace(t, "fifty-trains")
	looked, untouched := start(t, trace, reconcile.Options{}), start(t, trace, reconcile.Options{})
	for train := range looked.World().Trains() {
		looked.Cars(train.ID)
	}
	assert.Equal(t, save(t, untouched.Replica), save(t, looked.Replica))
	last := looked.World().TrainAt(49).ID
	assert.Equal(t, untouched.Cars(last), looked.Cars(last))
}

func save(t *testing.T, r *reconcile.Replica) []byte {
	checkpoint, err := r.Checkpoint()
	require.NoError(t, err)
	saved, err := checkpoint.MarshalBinary()
	require.NoError(t, err)
	return saved
}

func TestACheckpointStoresEveryBogieWithItsLane(t *testing.T) {
	r := start(t, fixture.LoadTrace(t, "fifty-trains"), reconcile.Options{})
	var checkpoint reconcile.Checkpoint
	require.NoError(t, checkpoint.UnmarshalBinary(save(t, r.Replica)))
	stored := checkpoint.Bogies()
	for train := range r.World().Trains() {
		for _, view := range r.Cars(train.ID) {
			require.Equal(t, view.Car, stored[0].Car)
			require.Equal(t, view.Front.CurvePosition, stored[0].Front.CurvePosition)
			require.Equal(t, view.Front.Edge, checkpoint.Lanes()[stored[0].Front.Lane])
			require.Equal(t, view.Rear.Edge, checkpoint.Lanes()[stored[0].Rear.Lane])
			stored = stored[1:]
		}
	}
	assert.Empty(t, stored)
}

func TestEveryLaneHasItsOwnEntity(t *testing.T) {
	snapshot, from := emptyWorld(1, 0), int32(protocol.MaxNodeID)
	graph := &snapshot.Rails.Snapshot
	graph.Nodes = []protocol.RailNode{{ID: from}}
	for _, to := range []int32{2047, 2047 + 2048, 0, 2048, 7} {
		graph.Connections = append(graph.Connections, protocol.RailEdge{FromNodeID: from, ToNodeID: to})
	}
	graph.GraphHash = sim.NewGraph(graph).Hash(sim.Additive)
	r := load(t, snapshot, reconcile.Options{Data: fixture.LoadTrace(t, "fifty-trains").Data})
	seen := []lane.Entity{lane.Null}
	for _, edge := range graph.Connections {
		entity := r.Entity(reconcile.Lane{From: from, To: edge.ToNodeID})
		assert.NotContains(t, seen, entity)
		seen = append(seen, entity)
	}
	assert.Equal(t, lane.Null, r.Entity(reconcile.Lane{From: from, To: 8}))
}

func TestAReplicaWaitsWhileItHoldsAnEventThatIsNotNext(t *testing.T) {
	trace := fixture.LoadTrace(t, "junctions-equal-cost")
	r := start(t, trace, reconcile.Options{})
	r.feed(trace.Events[:5]...)
	assert.False(t, r.Waiting())
	r.feed(&protocol.Skipped{ServerTick: r.Applied().Tick() + 2, TickSequenceID: 9})
	assert.True(t, r.Waiting())
}
