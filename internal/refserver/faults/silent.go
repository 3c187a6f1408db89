package faults

import (
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// None of these changes a lever or a branch index, since that could not be told from a missing diff.
func silentFaults() []*faultType {
	const mostUnits = 1024
	return []*faultType{
		{name: "silent-speed", size: ulps, help: "one train's speed changes by N ulps",
			install: changeSilently("speed", keepsMoving,
				func(f *fault, t *world.Train) { t.Speed = addUlps(t.Speed, f.Size) })},
		{name: "silent-fraction", size: ulps, help: "one train's accumulated distance changes by N ulps",
			install: changeSilently("accumulated_distance",
				func(t *world.Train) bool { return t.Accumulated > 0 && t.Accumulated < 0.9 }, shiftFraction)},
		{name: "silent-position", size: sizeRange{"units", 1, mostUnits, false}, help: "one train jumps N units ahead",
			install: changeSilently("distance_to_next",
				func(t *world.Train) bool { return t.Position.DistanceToNext > 16*mostUnits }, jumpAhead)},
		{name: "silent-stop", help: "one train's speed drops to 0", install: changeSilently("speed", keepsMoving,
			func(_ *fault, t *world.Train) { t.Speed = 0 })},
		{name: "silent-weight", size: kilograms, help: "a car of a moving train gains N kg",
			install: changeSilently("cars", keepsMoving, (*fault).changeWeight)},
		{name: "silent-cargo", size: kilograms, help: "a car of a docked train gains N kg",
			install: changeSilently("cars",
				func(t *world.Train) bool { return t.Docked }, (*fault).changeWeight)},
		{name: "silent-loading", size: sizeRange{"kg", 5, 100, false}, help: "a car gains N kg in every tick",
			install: loadSilently},
		{name: "silent-facing", help: "a car turns round",
			install: changeSilently("cars", anyTrain, func(f *fault, t *world.Train) {
				f.editCar(t, f.random.IntN(len(t.Cars)), func(car *protocol.Car) {
					car.IsFacingForward = !car.IsFacingForward
				})
			})},
		{name: "silent-then-replaced", size: kilograms,
			help:    "a car gains N kg, and its train is sent again just after the next hash",
			install: changeThenReplace},
		{name: "snapshot-before-change", size: kilograms, help: "a train is sent, and only then a car gains N kg",
			install: announceThenChange},
		{name: "silent-new-train", help: "a train appears", install: addTrainSilently},
		{name: "silent-lost-train", help: "a train disappears", install: deleteTrainSilently},
		{name: "silent-drawable", help: "an edge changes whether it is drawn",
			install: inOneEdge(func(_ *fault, edge *sim.Edge) { edge.IsDrawable = !edge.IsDrawable })},
	}
}

func changeSilently(field string, fits func(*world.Train) bool, change func(*fault, *world.Train)) func(*fault) {
	return func(f *fault) {
		f.BeforeMove = f.whilePending(func() {
			if t := f.pickTrain(fits); t != nil {
				change(f, t)
				f.suspect(f.effect(t, field))
			}
		})
	}
}

// shiftFraction counts in ulps of the sum that the fraction is about to go into, since a smaller change is lost there.
func shiftFraction(f *fault, t *world.Train) {
	sum := t.Accumulated + float64(t.Speed*sim.TickSeconds*sim.UnitsPerMetre)
	ulp := addUlps(sum, 1) - sum
	t.Accumulated = min(max(0, t.Accumulated+float64(float64(f.Size)*ulp)), addUlps(1, -1))
}

func jumpAhead(f *fault, t *world.Train) {
	moved, _ := t.Position.Forward(f.world.Rails, int32(f.Size)) // it stays on its edge
	t.Remaining -= int64(moved)
}

func loadSilently(f *fault) {
	var t *world.Train
	f.BeforeMove = func() {
		if t == nil || f.world.ByID[t.ID] != t {
			t = f.pickTrain(keepsMoving)
		}
		if t != nil {
			f.world.HoldEdits(t)
			f.addWeight(t, 0, f.Size)
			f.suspect(f.effect(t, "cars"))
		}
	}
}

func changeThenReplace(f *fault) {
	var changed *world.Train
	changeSilently("cars", keepsMoving, func(f *fault, t *world.Train) {
		f.changeWeight(t)
		changed = t
	})(f)
	f.AfterBundle = func() {
		if f.reported && changed != nil && f.world.ByID[changed.ID] == changed {
			f.world.Announce(changed)
			changed = nil
		}
	}
}

func announceThenChange(f *fault) {
	f.AfterBundle = f.whilePending(func() {
		if t := f.pickTrain(keepsMoving); t != nil {
			f.world.Announce(t)
			f.changeWeight(t)
			f.suspect(f.effect(t, "cars"))
		}
	})
}

func addTrainSilently(f *fault) {
	w := f.world
	f.BeforeMove = func() {
		if !f.pending() || len(w.Trains) == 0 {
			return
		}
		model := w.Trains[f.random.IntN(len(w.Trains))]
		t := &world.Train{ID: world.NewGUID(f.random), Position: model.Position.Clone(), Cars: slices.Clone(model.Cars)}
		for i := range t.Cars {
			t.Cars[i].ID = protocol.CarID(f.random.Uint64())
		}
		w.HoldEdits(t)
		w.Stream.Silently(func() { w.AddTrain(t) })
		f.suspect(f.effect(t, "exists"))
	}
}

func deleteTrainSilently(f *fault) {
	changeSilently("exists", func(t *world.Train) bool { return !f.world.Aboard(t) }, func(f *fault, t *world.Train) {
		f.world.Stream.Silently(func() { f.world.DeleteTrain(t) })
	})(f)
}

func inOneEdge(change func(*fault, *sim.Edge)) func(*fault) {
	return func(f *fault) {
		f.BeforeMove = f.whilePending(func() {
			if edge, found := f.pickPlatformEdge(); found {
				change(f, &edge)
				f.suspect(f.changeEdgeSilently(edge))
			}
		})
	}
}
