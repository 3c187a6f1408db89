package server

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// faultShelter is how many ticks a faulty train is kept from being replaced.
const faultShelter = 60

// wouldHideFault reports whether a request would send out a snapshot of a train whose fault has yet to be seen.
func (w *world) wouldHideFault(request protocol.Request) bool {
	sheltered := func(t *train) bool { return t != nil && w.stream.tick < t.faultUntil }
	switch r := request.(type) {
	case *protocol.EditSchedule:
		return sheltered(w.byID[r.TrainID])
	case *protocol.AttachCar:
		return sheltered(w.byID[r.TrainID])
	case *protocol.RemoveCar:
		return sheltered(w.byCar[r.Car])
	}
	return false
}

// pickMovingTrain finds a train on which a fault will last: it is not about to stop, which resets its motion.
func (w *world) pickMovingTrain() *train {
	const minSpeed, minMetres, minSeconds = 0.5, 60, 4
	var fit []*train
	for _, t := range w.trains {
		ahead := float64(t.remaining) / sim.UnitsPerMetre
		stopping := t.auto && (t.stop == nil || ahead < max(minMetres, minSeconds*t.Speed))
		if t.Speed > minSpeed && !stopping && (t.auto || t.mascon >= 0) {
			fit = append(fit, t)
		}
	}
	if len(fit) == 0 {
		return nil
	}
	t := fit[w.random.IntN(len(fit))]
	t.faultUntil = w.stream.tick + faultShelter
	return t
}

func onMovingTrain(harm func(*Server, *train)) injector {
	return func(s *Server, _ Fault, report *FaultReport) bool {
		t := s.world.pickMovingTrain()
		if t != nil {
			harm(s, t)
			report.Train = new(t.id)
		}
		return t != nil
	}
}

// flipSpeedBit changes bit 30, since the lowest bit is often rounded away in the next step.
func flipSpeedBit(_ *Server, t *train) {
	t.Speed = math.Float64frombits(math.Float64bits(t.Speed) ^ 1<<30)
}

func misreportLever(_ *Server, t *train) { t.masconError += 4096 }

func loadCarSilently(s *Server, t *train) {
	cars := slices.Clone(t.cars)
	cars[len(cars)-1].Weight += 1000
	s.world.setCars(t, cars)
}

// relayTrackSilently changes the rail type of one edge, which no train's motion depends on.
func relayTrackSilently(s *Server, _ Fault, report *FaultReport) bool {
	w := s.world
	// A platform cannot be lifted, so the change stays until someone has seen it.
	edges := w.rails.Snapshot().Connections
	if platforms := slices.DeleteFunc(slices.Clone(edges), func(e sim.Edge) bool { return !w.platforms[trackKey(e.FromNodeID, e.ToNodeID)] }); len(platforms) > 0 {
		edges = platforms
	}
	if len(edges) == 0 {
		return false
	}
	edge := edges[w.random.IntN(len(edges))]
	w.rails = w.rails.Apply(&protocol.RailConnectionCreated{
		RailEnds: protocol.Ends(w.rails.Node(edge.FromNodeID), w.rails.Node(edge.ToNodeID)),
		Distance: edge.Distance, RailType: w.newGUID(), IsDrawable: edge.IsDrawable,
	})
	report.Node = &edge.FromNodeID
	return true
}

func rememberStaleTrain(s *Server, f Fault, report *FaultReport) bool {
	return s.faults.stale == nil && onMovingTrain(func(s *Server, t *train) { s.faults.stale = new(t.snapshot()) })(s, f, report)
}

// staleSnapshot gives the next joiner one train whose speed is a tick or more old, under a hash that fits it, as a
// cache that was not refreshed would.
func (s *Server) staleSnapshot() *protocol.TrainFullSnapshot {
	if s.faults.stale == nil {
		return nil
	}
	old := s.faults.stale.Simulation
	t := s.world.byID[old.TrainID]
	if t == nil || t.Speed == 0 || t.Speed == old.CurrentSpeed {
		// That train would show nothing, so start again with another.
		s.faults.stale, s.faults.waiting = nil, append(s.faults.waiting, Fault{Name: "stale-snapshot"})
		return nil
	}
	s.faults.stale, t.faultUntil = nil, s.stream.tick+faultShelter
	trains := s.world.trainSnapshots()
	trains[slices.Index(s.world.trains, t)].Simulation.CurrentSpeed = old.CurrentSpeed
	s.reportFault(FaultReport{Fault: "stale-snapshot", Tick: s.stream.tick, Train: new(t.id)})
	return s.trainsSnapshot(trains)
}
