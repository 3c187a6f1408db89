package server

import (
	"math"
	"math/rand/v2"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// editsHeldTicks is how long a faulty train is kept from being replaced, since a snapshot would erase the difference.
const editsHeldTicks = 60

func (w *world) holdEdits(t *train) { t.editsHeldUntil = w.stream.tick + editsHeldTicks }

func (w *world) editsHeld(t *train) bool { return t != nil && w.stream.tick < t.editsHeldUntil }

// wouldHideFault reports whether a request would send out a snapshot of a train whose fault has yet to be seen.
func (w *world) wouldHideFault(request protocol.Request) bool {
	switch r := request.(type) {
	case *protocol.EditSchedule:
		return w.editsHeld(w.byID[r.TrainID])
	case *protocol.AttachCar:
		return w.editsHeld(w.byID[r.TrainID])
	case *protocol.RemoveCar:
		return w.editsHeld(w.byCar[r.Car])
	}
	return false
}

// keepsMoving reports whether a fault will last on a train: it is not about to stop, which resets its motion.
func keepsMoving(t *train) bool {
	const minSpeed, minMetres, minSeconds = 0.5, 60, 4
	ahead := float64(t.remaining) / sim.UnitsPerMetre
	stopping := t.auto && (t.stop == nil || ahead < max(minMetres, minSeconds*t.Speed))
	return t.Speed > minSpeed && !stopping && (t.auto || t.mascon >= 0)
}

// pickTrain draws one of the trains that fit, if there is any, and holds edits to it.
func (w *world) pickTrain(random *rand.Rand, fits func(*train) bool) *train {
	var fit []*train
	for _, t := range w.trains {
		if fits(t) {
			fit = append(fit, t)
		}
	}
	if len(fit) == 0 {
		return nil
	}
	t := fit[random.IntN(len(fit))]
	w.holdEdits(t)
	return t
}

// pickTrain leaves alone the trains that a fault has just been at.
func (f *fault) pickTrain(fits func(*train) bool) *train {
	return f.world.pickTrain(f.random, func(t *train) bool { return !f.world.editsHeld(t) && fits(t) })
}

func anyTrain(*train) bool { return true }

func (w *world) editCar(t *train, index int, edit func(*protocol.Car)) {
	cars := slices.Clone(t.cars)
	edit(&cars[index])
	w.setCars(t, cars)
}

// addWeight changes a car's weight by kg, but leaves it some.
func (w *world) addWeight(t *train, index int, kg int64) {
	w.editCar(t, index, func(car *protocol.Car) { car.Weight = max(1, car.Weight+int32(kg)) })
}

func (f *fault) changeWeight(t *train) { f.world.addWeight(t, f.random.IntN(len(t.cars)), f.Size) }

// addUlps moves a number that is not negative by n representable values, and stops at zero.
func addUlps(x float64, n int64) float64 {
	return math.Float64frombits(uint64(max(0, int64(math.Float64bits(x))+n)))
}

// pickPlatformEdge prefers a platform, which cannot be lifted, so that a change to it stays until someone has seen it.
func (w *world) pickPlatformEdge(random *rand.Rand) (sim.Edge, bool) {
	edges := w.rails.Snapshot().Connections
	if platforms := slices.DeleteFunc(slices.Clone(edges), func(e sim.Edge) bool { return !w.platforms[trackKey(e.FromNodeID, e.ToNodeID)] }); len(platforms) > 0 {
		edges = platforms
	}
	if len(edges) == 0 {
		return sim.Edge{}, false
	}
	return edges[random.IntN(len(edges))], true
}

// edgeEvent returns the event that would give an edge these values. It has no id.
func (w *world) edgeEvent(edge sim.Edge) *protocol.RailConnectionCreated {
	return &protocol.RailConnectionCreated{
		RailEnds: protocol.Ends(w.rails.Node(edge.FromNodeID), w.rails.Node(edge.ToNodeID)),
		Distance: edge.Distance, RailType: edge.RailType, IsDrawable: edge.IsDrawable,
	}
}
