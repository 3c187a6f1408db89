package faults

import (
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

func diffFaults() []*faultType {
	return []*faultType{
		{name: "diff-lever", size: sizeRange{"lever steps", 1, 1 << 22, true}, help: "one diff's lever is off by N",
			install: inOneDiff("mascon", movesLever,
				func(f *fault, d *protocol.Diff) { d.MasconLevelDiff += int32(f.Size) })},
		{name: "diff-branch", size: sizeRange{"branches", 1, 3, true}, help: "one diff's branch index is off by N",
			install: inOneDiff("branch_index", movesLever,
				func(f *fault, d *protocol.Diff) { d.ManualBranchSelectionIndexDiff += int32(f.Size) })},
		{name: "diff-no-target", help: "one diff leaves out the train's new target", install: inOneDiff("",
			func(d *protocol.Diff) bool { return d.ApproachingNodeID != protocol.NoNode && !d.IsNowDockingSpeedZero },
			func(_ *fault, d *protocol.Diff) { d.ApproachingNodeID = protocol.NoNode })},
		{name: "diff-no-dock", help: "one diff leaves out that the train docked", install: inOneDiff("",
			func(d *protocol.Diff) bool { return d.IsNowDockingSpeedZero },
			func(_ *fault, d *protocol.Diff) { d.IsNowDockingSpeedZero = false })},
		{name: "diff-no-reversal", help: "one diff leaves out that the train reversed", install: inOneDiff("",
			func(d *protocol.Diff) bool { return d.IsReversedThisTick },
			func(_ *fault, d *protocol.Diff) { d.IsReversedThisTick = false })},
		{name: "diff-dropped", help: "one change of a lever is left out of its bundle", install: inOneLeverDiff(0)},
		{name: "diff-twice", help: "one change of a lever is in its bundle twice", install: inOneLeverDiff(2)},
		{name: "diff-late", size: ticksUpTo(3), help: "one change of a lever comes N ticks late", install: delayDiff},
		{name: "diffs-late", help: "every bundle has the diffs of the tick before", install: delayAllDiffs},
		{name: "diffs-absolute", help: "diffs have the lever's value, not its change",
			install: inEveryDiff("mascon", func(t *world.Train, d *protocol.Diff) { d.MasconLevelDiff = t.Mascon })},
		{name: "diffs-negated", help: "diffs have the old lever less the new one",
			install: inEveryDiff("mascon", func(_ *world.Train, d *protocol.Diff) { d.MasconLevelDiff *= -1 })},
		{name: "diffs-no-target", help: "no diff has a train's new target",
			install: inEveryDiff("", func(_ *world.Train, d *protocol.Diff) { d.ApproachingNodeID = protocol.NoNode })},
		// The lever comes out as the diffs say, so its cause is a wrong step.
		{name: "diffs-after-step", help: "a change of the lever applies after its tick's step",
			kind: KindPhysics, group: KindDiff, install: stepWithOldLever},
	}
}

func movesLever(d *protocol.Diff) bool { return d.MasconLevelDiff != 0 }

func movesLeverOnly(d *protocol.Diff) bool {
	only := protocol.Diff{TrainID: d.TrainID, MasconLevelDiff: d.MasconLevelDiff, ApproachingNodeID: protocol.NoNode}
	return movesLever(d) && *d == only
}

// pickDiff returns the index of a diff that fits, or -1 if there is none or the fault has acted already.
func (f *fault) pickDiff(b *protocol.TickDiffBundle, field string, fits func(*protocol.Diff) bool) int {
	if !f.pending() {
		return -1
	}
	fitting := map[protocol.GUID]int{}
	for i := range b.Diffs {
		if fits(&b.Diffs[i]) {
			fitting[b.Diffs[i].TrainID] = i
		}
	}
	t := f.pickTrain(func(t *world.Train) bool {
		_, found := fitting[t.ID]
		return found
	})
	if t == nil {
		return -1
	}
	f.suspect(f.effect(t, field))
	return fitting[t.ID]
}

func inOneDiff(field string, fits func(*protocol.Diff) bool, change func(*fault, *protocol.Diff)) func(*fault) {
	return func(f *fault) {
		f.EditBundle = func(b *protocol.TickDiffBundle) {
			if at := f.pickDiff(b, field, fits); at >= 0 {
				change(f, &b.Diffs[at])
			}
		}
	}
}

// inOneLeverDiff puts some copies of a diff in its place.
func inOneLeverDiff(copies int) func(*fault) {
	return func(f *fault) {
		f.EditBundle = func(b *protocol.TickDiffBundle) {
			if at := f.pickDiff(b, "mascon", movesLeverOnly); at >= 0 {
				b.Diffs = slices.Replace(b.Diffs, at, at+1, slices.Repeat(b.Diffs[at:at+1], copies)...)
			}
		}
	}
}

func delayDiff(f *fault) {
	var held *protocol.Diff
	var due uint32
	f.EditBundle = func(b *protocol.TickDiffBundle) {
		if held != nil {
			if b.ServerTick == due {
				b.Diffs, held = slices.Insert(b.Diffs, 0, *held), nil
			}
		} else if at := f.pickDiff(b, "mascon", movesLeverOnly); at >= 0 {
			held, due = new(b.Diffs[at]), b.ServerTick+uint32(f.Size)
			b.Diffs = slices.Delete(b.Diffs, at, at+1)
		}
	}
}

func delayAllDiffs(f *fault) {
	held := []protocol.Diff{}
	f.EditBundle = func(b *protocol.TickDiffBundle) {
		b.Diffs, held = held, b.Diffs
		if !slices.Equal(b.Diffs, held) {
			f.suspect(f.effect(nil, ""))
		}
	}
}

func inEveryDiff(field string, change func(t *world.Train, d *protocol.Diff)) func(*fault) {
	return func(f *fault) {
		f.EditBundle = func(b *protocol.TickDiffBundle) {
			for i, right := range b.Diffs {
				if t := f.world.ByID[right.TrainID]; t != nil {
					change(t, &b.Diffs[i])
				}
				if b.Diffs[i] != right {
					f.suspect(f.effect(nil, field))
				}
			}
		}
	}
}

func stepWithOldLever(f *fault) {
	old := map[*world.Train]int32{}
	f.BeforeMove = func() {
		clear(old)
		for _, t := range f.world.Trains {
			old[t] = t.Mascon
		}
	}
	f.Step = func(t *world.Train) (int32, error) {
		if old[t] != t.Mascon {
			f.suspect(f.effect(nil, ""))
		}
		return t.Body.Step(&t.Motion, old[t])
	}
}
