package server

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// None of these changes a lever or a branch index, since that could not be told from a missing diff.
func silentFaults() []*faultType {
	const mostUnits = 1024
	return []*faultType{
		{name: "silent-speed", size: ulps, help: "one train's speed changes by N ulps", install: changeSilently("speed", keepsMoving,
			func(f *fault, t *train) { t.Speed = addUlps(t.Speed, f.Size) })},
		{name: "silent-fraction", size: ulps, help: "one train's accumulated distance changes by N ulps", install: changeSilently("accumulated_distance",
			func(t *train) bool { return t.Accumulated > 0 && t.Accumulated < 0.9 }, shiftFraction)},
		{name: "silent-position", size: sizeRange{"units", 1, mostUnits, false}, help: "one train jumps N units ahead", install: changeSilently("distance_to_next",
			func(t *train) bool { return t.position.DistanceToNext > 16*mostUnits }, jumpAhead)},
		{name: "silent-stop", help: "one train's speed drops to 0", install: changeSilently("speed", keepsMoving,
			func(_ *fault, t *train) { t.Speed = 0 })},
		{name: "silent-weight", size: kilograms, help: "a car of a moving train gains N kg", install: changeSilently("cars", keepsMoving, (*fault).changeWeight)},
		{name: "silent-cargo", size: kilograms, help: "a car of a docked train gains N kg", install: changeSilently("cars",
			func(t *train) bool { return t.docked }, (*fault).changeWeight)},
		{name: "silent-loading", size: sizeRange{"kg", 5, 100, false}, help: "a car gains N kg in every tick", install: loadSilently},
		{name: "silent-facing", help: "a car turns round", install: changeSilently("cars", anyTrain, func(f *fault, t *train) {
			f.world.editCar(t, f.random.IntN(len(t.cars)), func(car *protocol.Car) { car.IsFacingForward = !car.IsFacingForward })
		})},
		{name: "silent-then-replaced", size: kilograms, help: "a car gains N kg, and its train is sent again just after the next hash", install: changeThenReplace},
		{name: "snapshot-before-change", size: kilograms, help: "a train is sent, and only then a car gains N kg", install: announceThenChange},
		{name: "silent-new-train", help: "a train appears", install: addTrainSilently},
		{name: "silent-lost-train", help: "a train disappears", install: deleteTrainSilently},
		{name: "silent-drawable", help: "an edge changes whether it is drawn", install: flipDrawableSilently},
	}
}

func changeSilently(field string, fits func(*train) bool, change func(*fault, *train)) func(*fault) {
	return func(f *fault) {
		f.beforeMove = func() {
			if !f.pending() {
				return
			}
			if t := f.pickTrain(fits); t != nil {
				change(f, t)
				f.suspect(f.effect(t, field))
			}
		}
	}
}

// shiftFraction counts in ulps of the sum that the fraction is about to go into, since a smaller change is lost there.
func shiftFraction(f *fault, t *train) {
	sum := t.Accumulated + t.Speed*sim.TickSeconds*sim.UnitsPerMetre
	ulp := addUlps(sum, 1) - sum
	t.Accumulated = min(max(0, t.Accumulated+float64(float64(f.Size)*ulp)), addUlps(1, -1))
}

func jumpAhead(f *fault, t *train) {
	moved, _ := t.position.Forward(f.world.rails, int32(f.Size)) // it stays on its edge
	t.remaining -= int64(moved)
}

func loadSilently(f *fault) {
	var t *train
	f.beforeMove = func() {
		if t == nil || f.world.byID[t.id] != t {
			t = f.pickTrain(keepsMoving)
		}
		if t != nil {
			f.world.holdEdits(t)
			f.world.addWeight(t, 0, f.Size)
			f.suspect(f.effect(t, "cars"))
		}
	}
}

func changeThenReplace(f *fault) {
	var changed *train
	changeSilently("cars", keepsMoving, func(f *fault, t *train) { f.changeWeight(t); changed = t })(f)
	f.afterBundle = func() {
		if f.reported && changed != nil && f.world.byID[changed.id] == changed {
			f.world.announce(changed)
			changed = nil
		}
	}
}

func announceThenChange(f *fault) {
	f.afterBundle = func() {
		if !f.pending() {
			return
		}
		if t := f.pickTrain(keepsMoving); t != nil {
			f.world.announce(t)
			f.changeWeight(t)
			f.suspect(f.effect(t, "cars"))
		}
	}
}

func addTrainSilently(f *fault) {
	w := f.world
	f.beforeMove = func() {
		if !f.pending() || len(w.trains) == 0 {
			return
		}
		model := w.trains[f.random.IntN(len(w.trains))]
		t := &train{id: newGUID(f.random), position: model.position.Clone(), cars: slices.Clone(model.cars)}
		for i := range t.cars {
			t.cars[i].ID = protocol.CarID(f.random.Uint64())
		}
		w.holdEdits(t)
		w.stream.silently(func() { w.addTrain(t) })
		f.suspect(f.effect(t, "exists"))
	}
}

func deleteTrainSilently(f *fault) {
	changeSilently("exists", func(t *train) bool { return !f.server.players.aboard(t) }, func(f *fault, t *train) {
		f.world.stream.silently(func() { f.world.deleteTrain(t) })
	})(f)
}

func flipDrawableSilently(f *fault) {
	w := f.world
	f.beforeMove = func() {
		if !f.pending() {
			return
		}
		if edge, found := w.pickPlatformEdge(f.random); found {
			edge.IsDrawable = !edge.IsDrawable
			w.rails = w.rails.Apply(w.edgeEvent(edge))
			f.suspect(FaultReport{Tick: f.tick(), Node: &edge.FromNodeID, Field: "edges"})
		}
	}
}
