package faults

import (
	"math"
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

// basicFaults draw from the world's own random source, and are too large to be rounded away.
func basicFaults() []*faultType {
	basic := func(name, kind, help string, install func(*fault)) *faultType {
		return &faultType{name: name, kind: kind, help: help, install: install}
	}
	return []*faultType{
		basic("speed", KindSilentChange, "bit 30 of one train's speed flips", onMovingTrain("speed", flipSpeedBit)),
		basic("mascon", KindDiff, "one diff has 4096 too much on the lever", onMovingTrain("mascon", raiseLeverInDiff)),
		basic("silent-car", KindSilentChange, "a car gains 1,000 kg", onMovingTrain("cars", loadLastCar)),
		basic("silent-rail", KindSilentChange, "an edge changes its rail type", changeRailTypeSilently),
		basic("skip-id", KindIDs, "an id is taken and never sent", skipID),
		basic("stale-snapshot", KindStaleSnapshot, "the next joiner gets one train with an old speed",
			sendStaleSpeedOnce),
	}
}

func onMovingTrain(field string, change func(*fault, *world.Train)) func(*fault) {
	return func(f *fault) {
		f.BeforeMove = f.whilePending(func() {
			if t := f.drawTrain(f.world.Random, keepsMoving); t != nil {
				change(f, t)
				f.report(f.effect(t, field))
			}
		})
	}
}

func flipSpeedBit(_ *fault, t *world.Train) {
	t.Speed = math.Float64frombits(math.Float64bits(t.Speed) ^ 1<<30)
}

func loadLastCar(f *fault, t *world.Train) { f.addWeight(t, len(t.Cars)-1, 1000) }

// raiseLeverInDiff changes the next bundle. A train that has no diff there gets one.
func raiseLeverInDiff(f *fault, t *world.Train) {
	f.EditBundle = func(b *protocol.TickDiffBundle) {
		f.EditBundle = nil
		at := slices.IndexFunc(b.Diffs, func(d protocol.Diff) bool { return d.TrainID == t.ID })
		if at < 0 {
			at = len(b.Diffs)
			b.Diffs = append(b.Diffs, protocol.Diff{TrainID: t.ID, ApproachingNodeID: protocol.NoNode})
		}
		b.Diffs[at].MasconLevelDiff += 4096
	}
}

func changeRailTypeSilently(f *fault) {
	w := f.world
	f.BeforeMove = f.whilePending(func() {
		if edge, found := f.pickPlatformEdge(w.Random); found {
			edge.RailType = world.NewGUID(w.Random)
			f.report(f.changeEdgeSilently(edge))
		}
	})
}

func skipID(f *fault) {
	f.AfterBundle = f.whilePending(func() {
		f.world.Stream.NextID()
		f.report(f.effect(nil, ""))
	})
}

// sendStaleSpeedOnce acts as a cache that was not refreshed would. Several of these faults take one joiner each.
func sendStaleSpeedOnce(f *fault) {
	w := f.world
	var old protocol.Simulation
	f.BeforeMove = func() {
		if f.reported || f.set.staleSpeed != nil {
			return
		}
		if t := f.drawTrain(w.Random, keepsMoving); t != nil {
			old, f.set.staleSpeed = t.Snapshot().Simulation, f
		}
	}
	f.EditJoin = func(j *world.JoinState) {
		if f.set.staleSpeed != f {
			return
		}
		f.set.staleSpeed = nil
		// A train that would show nothing is given up for another.
		if t := w.ByID[old.TrainID]; t != nil && t.Speed != 0 && t.Speed != old.CurrentSpeed {
			w.HoldEdits(t)
			if at := slices.IndexFunc(j.Trains, hasID(t.ID)); at >= 0 {
				j.Trains[at].Simulation.CurrentSpeed = old.CurrentSpeed
				f.report(f.joinEffect(j, t, "speed"))
			}
		}
	}
}
