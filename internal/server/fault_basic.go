package server

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

// basicFaults draw from the world's own random source, and are too large to be rounded away.
func basicFaults() []*faultType {
	basic := func(name, kind, help string, install func(*fault)) *faultType {
		return &faultType{name: name, kind: kind, help: help, install: install, basic: true}
	}
	return []*faultType{
		basic("speed", KindSilentChange, "bit 30 of one train's speed flips", onMovingTrain("speed", func(_ *world, t *train) {
			t.Speed = math.Float64frombits(math.Float64bits(t.Speed) ^ 1<<30)
		})),
		basic("mascon", KindDiff, "one diff has 4096 too much on the lever", onMovingTrain("mascon", func(_ *world, t *train) {
			t.masconError += 4096
		})),
		basic("silent-car", KindSilentChange, "a car gains 1,000 kg", onMovingTrain("cars", func(w *world, t *train) {
			w.addWeight(t, len(t.cars)-1, 1000)
		})),
		basic("silent-rail", KindSilentChange, "an edge changes its rail type", changeRailTypeSilently),
		basic("skip-id", KindIDs, "an id is taken and never sent", skipID),
		basic("stale-snapshot", KindStaleSnapshot, "the next joiner gets one train with an old speed", sendStaleSpeedOnce),
	}
}

func onMovingTrain(field string, harm func(*world, *train)) func(*fault) {
	return func(f *fault) {
		f.beforeMove = func() {
			if f.reported {
				return
			}
			if t := f.world.pickTrain(f.world.random, keepsMoving); t != nil {
				harm(f.world, t)
				f.report(f.effect(t, field))
			}
		}
	}
}

func changeRailTypeSilently(f *fault) {
	w := f.world
	f.beforeMove = func() {
		if f.reported {
			return
		}
		if edge, found := w.pickPlatformEdge(w.random); found {
			edge.RailType = newGUID(w.random)
			w.rails = w.rails.Apply(w.edgeEvent(edge))
			f.report(FaultReport{Tick: f.tick(), Node: &edge.FromNodeID, Field: "edges"})
		}
	}
}

func skipID(f *fault) {
	f.afterBundle = func() {
		if !f.reported {
			f.world.stream.nextID()
			f.report(f.effect(nil, ""))
		}
	}
}

// sendStaleSpeedOnce acts as a cache that was not refreshed would. Several of these faults take one joiner each.
func sendStaleSpeedOnce(f *fault) {
	w := f.world
	var old protocol.Simulation
	f.beforeMove = func() {
		if f.reported || f.server.staleSpeed != nil {
			return
		}
		if t := w.pickTrain(w.random, keepsMoving); t != nil {
			old, f.server.staleSpeed = t.snapshot().Simulation, f
		}
	}
	f.editJoin = func(j *joinState) {
		if f.server.staleSpeed != f {
			return
		}
		f.server.staleSpeed = nil
		// A train that would show nothing is given up for another.
		if t := w.byID[old.TrainID]; t != nil && t.Speed != 0 && t.Speed != old.CurrentSpeed {
			w.holdEdits(t)
			if at := slices.IndexFunc(j.trains, hasID(t.id)); at >= 0 {
				j.trains[at].Simulation.CurrentSpeed = old.CurrentSpeed
				f.report(j.effect(f, t, "speed"))
			}
		}
	}
}
