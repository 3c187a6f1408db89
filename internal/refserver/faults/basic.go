package faults

import (
	"math"
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

func basicFaults() []*faultType {
	basic := func(name, kind, help string, install func(*fault)) *faultType {
		return &faultType{name: name, kind: kind, help: help, basic: true, install: install}
	}
	return []*faultType{
		basic("speed", KindSilentChange, "bit 30 of one train's speed flips", changeSilently("speed", keepsMoving,
			func(_ *fault, t *world.Train) { t.Speed = math.Float64frombits(math.Float64bits(t.Speed) ^ 1<<30) })),
		basic("mascon", KindDiff, "one diff has 4096 too much on the lever",
			changeSilently("mascon", keepsMoving, raiseLeverInDiff)),
		basic("silent-car", KindSilentChange, "a car gains 1,000 kg", changeSilently("cars", keepsMoving,
			func(f *fault, t *world.Train) { f.addWeight(t, len(t.Cars)-1, 1000) })),
		basic("silent-rail", KindSilentChange, "an edge changes its rail type",
			inOneEdge(func(f *fault, edge *sim.Edge) { edge.RailType = world.NewGUID(f.random) })),
		basic("skip-id", KindIDs, "an id is taken and never sent", skipID),
		basic("stale-snapshot", KindStaleSnapshot, "the next joiner gets one train with an old speed",
			sendStaleSpeedOnce),
	}
}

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
		if t := f.drawTrain(keepsMoving); t != nil {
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
