package sim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const trainJSON = `{"trainCars": [{"trainCarGuid": "00000000-0000-0000-0000-000000000001", "tractionForce": 100000}],
"motionParameters": {"friction": 0, "airResistance": 0, "maxBrakeDecelerationKmhPerSecond": 11,
"masconLevelMaximum": 100}}`

func guid(n int) protocol.GUID { return protocol.GUID{14: byte((n + 1) >> 8), 15: byte(n + 1)} }

func node(id int32) sim.Node {
	return sim.Node{ID: id, GUID: guid(int(id)),
		Dest: protocol.Dest{BlockPosition: protocol.BlockPosition{X: id / 2}, IsFrontSide: id%2 == 0}}
}

func ends(from, to int32) protocol.RailEnds { return protocol.Ends(new(node(from)), new(node(to))) }

func graph(nodes int32, edges ...[3]int32) *sim.Graph {
	var snapshot protocol.RailGraph
	for id := range nodes {
		snapshot.Nodes = append(snapshot.Nodes, node(id))
	}
	for _, e := range edges {
		snapshot.Connections = append(snapshot.Connections, sim.Edge{FromNodeID: e[0], ToNodeID: e[1], Distance: e[2]})
	}
	return sim.NewGraph(&snapshot)
}

func line(lengths ...int32) *sim.Graph {
	var edges [][3]int32
	for i, length := range lengths {
		at := int32(2 * i)
		edges = append(edges, [3]int32{at, at + 2, length}, [3]int32{at + 3, at + 1, length})
	}
	return graph(int32(2*len(lengths)+2), edges...)
}

func ids(nodes []*sim.Node) []int32 {
	all := []int32{}
	for _, n := range nodes {
		all = append(all, n.ID)
	}
	return all
}

func position(length, distance int32, nodes ...int32) *protocol.RailPosition {
	p := &protocol.RailPosition{TrainLength: length, DistanceToNextNode: distance}
	for _, id := range nodes {
		p.RailNodes = append(p.RailNodes, node(id).Dest)
	}
	return p
}

// train moves 512 units a tick for each 10 m/s, and never slows by itself.
func train(speed float64, at *protocol.RailPosition) protocol.Train {
	return protocol.Train{RailPosition: at, Simulation: protocol.Simulation{
		TrainID: guid(100), CurrentSpeed: speed, Cars: []protocol.Car{{ID: 1, TypeID: guid(0), Weight: 10000}},
	}}
}

func world(t *testing.T, rails *sim.Graph, trains ...protocol.Train) *sim.World {
	data, err := sim.ParseTrainData([]byte(trainJSON))
	require.NoError(t, err)
	w, err := sim.NewWorld(data, rails, trains)
	require.NoError(t, err)
	return w
}

func tick(t *testing.T, w *sim.World, diffs ...protocol.Diff) *sim.Train {
	t.Helper()
	_, err := w.Tick(diffs)
	require.NoError(t, err)
	return w.TrainAt(0)
}

func approach(id int32) protocol.Diff {
	return protocol.Diff{TrainID: guid(100), ApproachingNodeID: id}
}

func TestAnEdgeThatChangesUnderATrainOutdatesItsTrim(t *testing.T) {
	for _, speed := range []float64{0, 10} {
		w := world(t, line(5000, 2000), train(speed, position(3000, 1500, 4, 2, 0)))
		assert.Equal(t, []int32{4, 2, 0}, ids(tick(t, w).Position.Nodes))
		require.NoError(t, w.Apply(&protocol.RailConnectionCreated{RailEnds: ends(2, 4), Distance: 9000}))
		assert.Equal(t, []int32{4, 2}, ids(tick(t, w).Position.Nodes), "a move of 0 trims too")

		require.NoError(t, w.Apply(&protocol.RailConnectionRemoved{RailEnds: ends(2, 4)}))
		_, err := w.Tick(nil)
		assert.ErrorAs(t, err, new(*sim.Failure))
	}
}

// A restored world has no caches, so it shows what the plain rules give.
func TestCachesNeverChangeAResult(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		length := func() int32 { return []int32{0, 1, 512, 700, 1024, 3000}[random.IntN(6)] }
		rails := line(4000, length(), length(), length(), length(), length(), 4000)
		cached := world(t, rails, train(random.Float64()*12, position(random.Int32N(2000), 100, 2, 0)))
		for range 60 {
			plain, err := sim.RestoreWorld(cached.Data(), new(cached.State()))
			require.NoError(t, err)
			diff := protocol.Diff{TrainID: guid(100), ApproachingNodeID: random.Int32N(17) - 1,
				MasconLevelDiff: random.Int32N(21) - 10, IsReversedThisTick: random.IntN(20) == 0}
			if from := 2 * random.Int32N(7); random.IntN(15) == 0 {
				edit := &protocol.RailConnectionCreated{RailEnds: ends(from, from+2), Distance: length()}
				require.NoError(t, cached.Apply(edit))
				require.NoError(t, plain.Apply(edit))
			}
			_, cachedErr := cached.Tick([]protocol.Diff{diff})
			_, plainErr := plain.Tick([]protocol.Diff{diff})
			require.Equal(t, plainErr, cachedErr)
			require.Equal(t, plain.State(), cached.State())
			require.Equal(t, plain.Rails().Hash(sim.FNV), cached.Rails().Hash(sim.FNV))
			if cachedErr != nil {
				break
			}
		}
	}
}

func TestAnUpsertOutdatesTheWeightAndTheLever(t *testing.T) {
	light := train(0, position(10, 5000, 2, 0))
	light.Simulation.MasconLevel = 100
	w := world(t, line(9000), light)
	assert.InDelta(t, 0.5, tick(t, w).Speed, 0)
	assert.InDelta(t, 0.75,
		tick(t, w, protocol.Diff{TrainID: guid(100), ApproachingNodeID: -1, MasconLevelDiff: -50}).Speed, 0)
	heavy := train(0, position(10, 5000, 2, 0))
	heavy.Simulation.MasconLevel, heavy.Simulation.Cars[0].Weight = 100, 20000
	require.NoError(t, w.Apply(&protocol.TrainSnapshot{Snapshot: &heavy}))
	assert.InDelta(t, 0.25, tick(t, w).Speed, 0)
}

func TestATargetIsKnownByGUIDAndFoundByDest(t *testing.T) {
	w := world(t, line(1000, 1000, 1000), train(10, position(100, 800, 2, 0)))
	tick(t, w, approach(4))
	usurper := node(4)
	usurper.GUID, usurper.Dest.ComponentIndex = guid(77), 1
	require.NoError(t, w.Apply(&usurper))
	require.NoError(t,
		w.Apply(&protocol.RailConnectionCreated{RailEnds: protocol.Ends(new(node(2)), &usurper), Distance: 1000}))
	got := tick(t, w)
	assert.Equal(t, []int32{2, 0}, ids(got.Position.Nodes), "the old target is gone, whatever has its id")
	assert.InDelta(t, 10, got.Speed, 0)
}

func TestTheLastNodeWithADestWinsTheIndex(t *testing.T) {
	g := line(1000, 2000)
	twin := node(8)
	twin.Dest = node(2).Dest
	require.EqualValues(t, 1000, g.Distance(g.Node(0), g.Node(2)))
	g = g.Apply(&twin)
	assert.EqualValues(t, -1, g.Distance(g.Node(0), g.Node(2)))
}

func TestRailGuardsAndEdgeOrder(t *testing.T) {
	g := graph(8, [3]int32{0, 2, 10}, [3]int32{0, 4, 10}, [3]int32{0, 6, 10}, [3]int32{4, 2, 10})
	before := g.Hash(sim.Additive)
	stale, renamed := ends(0, 2), node(2)
	stale.ToGUID, renamed.Dest.ComponentIndex = guid(99), 9
	for _, event := range []protocol.Message{
		&protocol.RailNodeRemoved{ID: 2, GUID: guid(99)}, &protocol.RailNodeRemoved{ID: math.MaxInt32}, &renamed,
		&protocol.RailConnectionRemoved{RailEnds: stale}, &protocol.RailConnectionCreated{RailEnds: stale, Distance: 1},
	} {
		assert.Equal(t, before, g.Apply(event).Hash(sim.Additive))
	}
	g.Apply(&protocol.RailConnectionCreated{RailEnds: ends(0, 4), Distance: 5, RailType: guid(9)})
	g.Apply(&protocol.RailConnectionCreated{RailEnds: ends(0, 4), Distance: 7})
	assert.Equal(t, sim.Edge{ToNodeID: 4, Distance: 7, RailType: guid(9)}, g.Edges(0)[1],
		"in place, and with its type kept")
	assert.NotEqual(t, before, g.Hash(sim.Additive))

	g.Apply(&protocol.RailNodeRemoved{ID: 2, GUID: guid(2)})
	assert.Len(t, g.Edges(0), 2)
	assert.Empty(t, g.Edges(4))
	assert.Nil(t, g.Find(node(2).Dest))
}

func TestAnEditLeavesASharedGraphAlone(t *testing.T) {
	shared := line(10, 20, 30).Freeze()
	before, own := shared.Snapshot(), shared
	for id := int32(8); id < 400; id++ {
		own = own.Apply(new(node(id))).Freeze()
	}
	own = own.Apply(&protocol.RailConnectionCreated{RailEnds: ends(0, 2),
		Distance: 99}).Apply(&protocol.RailNodeRemoved{ID: 4, GUID: guid(4)})
	assert.Equal(t, before, shared.Snapshot())
	assert.NotNil(t, shared.Find(node(4).Dest))
	assert.Nil(t, own.Find(node(4).Dest))
	assert.NotNil(t, own.Find(node(399).Dest))
	assert.Equal(t, sim.NewGraph(new(own.Snapshot())).Hash(sim.FNV), own.Hash(sim.FNV))
}

func TestEveryHashedFieldChangesTheHash(t *testing.T) {
	for _, scheme := range []sim.Scheme{sim.Additive, sim.FNV} {
		seen := map[uint32]bool{}
		for i, change := range []func(*protocol.Simulation, *protocol.RailPosition){
			func(*protocol.Simulation, *protocol.RailPosition) {},
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.TrainID[3]++ },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.CurrentSpeed = math.Copysign(0, -1) },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.AccumulatedDistance = 5e-324 },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.MasconLevel++ },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.ManualBranchSelectionIndex++ },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.Cars[0].ID += 1 << 40 },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.Cars[0].TypeID[0]++ },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.Cars[0].IsFacingForward = true },
			func(s *protocol.Simulation, _ *protocol.RailPosition) { s.Cars[0].Weight++ },
			func(_ *protocol.Simulation, p *protocol.RailPosition) { p.TrainLength++ },
			func(_ *protocol.Simulation, p *protocol.RailPosition) { p.DistanceToNextNode++ },
			func(_ *protocol.Simulation, p *protocol.RailPosition) { *p = *position(100, 800, 4, 2) },
		} {
			changed := train(0, position(100, 800, 2, 0))
			change(&changed.Simulation, changed.RailPosition)
			hash := world(t, line(1000, 1000), changed).TrainsHash(scheme)
			assert.False(t, seen[hash], "%s train field %d", scheme, i)
			seen[hash] = true
		}
		for i, change := range []func(*sim.Node, *sim.Edge){
			func(*sim.Node, *sim.Edge) {},
			func(n *sim.Node, _ *sim.Edge) { n.GUID[0]++ },
			func(n *sim.Node, _ *sim.Edge) { n.Dest.BlockPosition.Y++ },
			func(n *sim.Node, _ *sim.Edge) { n.Dest.ComponentIndex++ },
			func(n *sim.Node, _ *sim.Edge) { n.OriginPoint.X++ },
			func(n *sim.Node, _ *sim.Edge) { n.FrontControlPoint.Y++ },
			func(n *sim.Node, _ *sim.Edge) { n.BackControlPoint.Z++ },
			func(_ *sim.Node, e *sim.Edge) { e.ToNodeID++ },
			func(_ *sim.Node, e *sim.Edge) { e.Distance++ },
			func(_ *sim.Node, e *sim.Edge) { e.RailType[0]++ },
			func(_ *sim.Node, e *sim.Edge) { e.IsDrawable = true },
		} {
			snapshot := line(1000).Snapshot()
			change(&snapshot.Nodes[0], &snapshot.Connections[0])
			hash := sim.NewGraph(&snapshot).Hash(scheme)
			assert.False(t, seen[hash], "%s rail field %d", scheme, i)
			seen[hash] = true
		}
	}
}

func TestAbsurdInputFailsAndDoesNotHang(t *testing.T) {
	loop := func(lengths ...int32) *sim.Graph {
		return graph(6, [3]int32{0, 2, 1000}, [3]int32{2, 4, lengths[0]}, [3]int32{4, 2, lengths[1]},
			[3]int32{4, lengths[2], math.MaxInt32 - 1})
	}
	stranger := train(1, position(100, 0, 2, 0))
	stranger.Simulation.Cars[0].TypeID = guid(0xab - 1)
	for cause, w := range map[string]*sim.World{
		"not a number":     world(t, loop(1, 1, 0), train(math.NaN(), position(100, 0, 2, 0))),
		"32 bits":          world(t, loop(1, 1, 0), train(1e12, position(100, 0, 2, 0))),
		"out of range":     world(t, loop(1, 1, math.MaxInt32), train(10, position(100, 0, 2, 0))),
		"no position":      world(t, loop(1, 1, 0), train(10, position(100, 0, 50))),
		"0000000000ab is ": world(t, loop(1, 1, 0), stranger),
	} {
		_, err := w.Tick([]protocol.Diff{approach(0)})
		assert.ErrorContains(t, err, cause)
	}
	w := world(t, graph(8, [3]int32{0, 2, 1 << 30}, [3]int32{2, 4, 0}, [3]int32{4, 2, -2}, [3]int32{6, 0, 1000}),
		train(10, position(100, 0, 0, 6)))
	_, err := w.Tick([]protocol.Diff{approach(7)})
	assert.ErrorContains(t, err, "more than the limit")

	fast := world(t, loop(1, 1, 0), train(4e7, position(100, 0, 2, 0)))
	assert.EqualValues(t, 4, tick(t, fast, approach(4)).Position.Nodes[0].ID, "no speed takes a train past its target")
}

func TestTrainData(t *testing.T) {
	plain, err := sim.ParseTrainData([]byte(trainJSON))
	require.NoError(t, err)
	assert.Empty(t, plain.Warnings())
	utf16 := []byte{0xff, 0xfe}
	for _, b := range []byte(trainJSON) {
		utf16 = append(utf16, b, 0)
	}
	for _, saved := range [][]byte{utf16, []byte("\ufeff\r\n\r\n" + trainJSON + "\r\n")} {
		data, err := sim.ParseTrainData(saved)
		require.NoError(t, err)
		assert.Equal(t, plain.Digest(), data.Digest())
	}
	pointed, err := sim.ParseTrainData([]byte(strings.Replace(trainJSON, "100000", "100000.0", 1)))
	require.NoError(t, err)
	assert.Equal(t, plain.CarTypes(), pointed.CarTypes())
	variant, err := sim.ParseTrainData([]byte(`{"trainCars": [], "motionParameters": {"referenceWeight": 120000}}`))
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(variant.Warnings()), "referenceWeight")
	for text, cause := range map[string]string{`{}`: "not a train.json", "{\n,": "line 2",
		`{"trainCars": [{"tractionForce": "x"}]}`: "tractionForce"} {
		_, err := sim.ParseTrainData([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func ExampleBody_Step() {
	data, _ := sim.ParseTrainData([]byte(trainJSON))
	body, _ := data.Body([]protocol.Car{{TypeID: data.CarTypes()[0].ID, Weight: 10000}})
	var motion sim.Motion
	units, _ := body.Step(&motion, data.MasconMax())
	fmt.Println(motion.Speed, "m/s,", units, "units")
	// Output: 0.5 m/s, 25 units
}

func TestTrainDataIsUnmodelledOnlyIfAWeightWouldChange(t *testing.T) {
	for _, c := range []struct{ car, motion, names string }{
		{`"tractionForce": 5, "weightInfluenceExponent": 0.5`, `"referenceWeight": 120000`, "trainCars[0]"},
		{`"tractionForce": 5, "weightInfluenceExponent": 0`, "", "trainCars[0]"},
		{`"tractionForce": 5`, `"weightInfluenceExponent": 1.2`, "motionParameters"},
		{`"tractionForce": 5, "weightInfluenceExponent": 1.0`, `"referenceWeight": 120000`, ""},
		{`"tractionForce": 0, "weightInfluenceExponent": 0.5`, `"referenceWeight": 120000`, ""},
	} {
		text := fmt.Appendf(nil, `{"trainCars":[{%s}],"motionParameters":{%s}}`, c.car, c.motion)
		data, err := sim.ParseTrainData(text)
		require.NoError(t, err)
		if c.names == "" {
			assert.NoError(t, data.Unmodelled())
		} else {
			assert.ErrorContains(t, data.Unmodelled(), c.names)
			assert.ErrorContains(t, data.Unmodelled(), "--verify order")
		}
	}
}
