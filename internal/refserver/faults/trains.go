package faults

import (
	"math"
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// keepsMoving reports whether a fault will last on a train: it is not about to stop, which resets its motion.
func keepsMoving(t *world.Train) bool {
	const minSpeed, minMetres, minSeconds = 0.5, 60, 4
	ahead := float64(t.Remaining) / sim.UnitsPerMetre
	stopping := t.Auto && (t.Stop == nil || ahead < max(minMetres, minSeconds*t.Speed))
	return t.Speed > minSpeed && !stopping && (t.Auto || t.Mascon >= 0)
}

// drawTrain draws one of the trains that fit, if there is any, and holds edits to it.
func (f *fault) drawTrain(fits func(*world.Train) bool) *world.Train {
	var fit []*world.Train
	for _, t := range f.world.Trains {
		if fits(t) {
			fit = append(fit, t)
		}
	}
	if len(fit) == 0 {
		return nil
	}
	t := fit[f.random.IntN(len(fit))]
	f.world.HoldEdits(t)
	return t
}

// pickTrain leaves alone the trains that a fault has just been at, unless this one is basic.
func (f *fault) pickTrain(fits func(*world.Train) bool) *world.Train {
	return f.drawTrain(func(t *world.Train) bool { return (f.faultType.basic || !f.world.EditsHeld(t)) && fits(t) })
}

func anyTrain(*world.Train) bool { return true }

func (f *fault) editCar(t *world.Train, index int, edit func(*protocol.Car)) {
	cars := slices.Clone(t.Cars)
	edit(&cars[index])
	f.world.SetCars(t, cars)
}

// addWeight changes a car's weight by kg, but leaves it some.
func (f *fault) addWeight(t *world.Train, index int, kg int64) {
	f.editCar(t, index, func(car *protocol.Car) { car.Weight = max(1, car.Weight+int32(kg)) })
}

func (f *fault) changeWeight(t *world.Train) { f.addWeight(t, f.random.IntN(len(t.Cars)), f.Size) }

// addUlps moves a number that is not negative by n representable values, and stops at zero.
func addUlps(x float64, n int64) float64 {
	return math.Float64frombits(uint64(max(0, int64(math.Float64bits(x))+n)))
}

// pickPlatformEdge prefers a platform, which cannot be lifted, so that a change to it stays until someone has seen it.
func (f *fault) pickPlatformEdge() (sim.Edge, bool) {
	edges := f.world.Rails.Snapshot().Connections
	platforms := slices.DeleteFunc(slices.Clone(edges), func(e sim.Edge) bool {
		return !f.world.Platforms[world.TrackKey(e.FromNodeID, e.ToNodeID)]
	})
	if len(platforms) > 0 {
		edges = platforms
	}
	if len(edges) == 0 {
		return sim.Edge{}, false
	}
	return edges[f.random.IntN(len(edges))], true
}

// changeEdgeSilently gives an edge new values that no client hears of, and describes that.
func (f *fault) changeEdgeSilently(edge sim.Edge) Report {
	f.world.Rails = f.world.Rails.Apply(f.edgeEvent(edge))
	return Report{Tick: f.tick(), Node: &edge.FromNodeID, Field: "edges"}
}

// edgeEvent returns the event that would give an edge these values. It has no id.
func (f *fault) edgeEvent(edge sim.Edge) *protocol.RailConnectionCreated {
	return &protocol.RailConnectionCreated{
		RailEnds: protocol.Ends(f.world.Rails.Node(edge.FromNodeID), f.world.Rails.Node(edge.ToNodeID)),
		Distance: edge.Distance, RailType: edge.RailType, IsDrawable: edge.IsDrawable,
	}
}

// edited returns copies of trains that edit has changed.
func edited(trains []protocol.Train, edit func(*protocol.Train)) []protocol.Train {
	trains = slices.Clone(trains)
	for i := range trains {
		trains[i].Simulation.Cars = slices.Clone(trains[i].Simulation.Cars)
		position := *trains[i].RailPosition
		position.RailNodes = slices.Clone(position.RailNodes)
		trains[i].RailPosition = &position
		edit(&trains[i])
	}
	return trains
}
