package faults

import (
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

func hashTimingFaults() []*faultType {
	return []*faultType{
		{name: "hash-after-step", help: "the hash is taken after the next tick's step", install: hashAfterStep},
		{name: "hash-after-diffs", help: "the hash is taken after the next tick's diffs, before its step",
			install: hashAfterDiffs},
		{name: "hash-before-events", help: "the hash is taken after the step, before that tick's events",
			install: hashBeforeEvents},
		{name: "hash-lags", size: ticksUpTo(4), help: "the hash is of the state N ticks earlier", install: hashLags},
	}
}

// replaceHashes puts other values in the place of each real hash.
func (f *fault) replaceHashes(wrong func(b *protocol.TickDiffBundle) world.Hashes) {
	f.EditHash = func(b *protocol.TickDiffBundle, tick uint32) {
		if tick%world.HashInterval == 0 {
			pair := wrong(b)
			b.UnitsHash = f.replaceHash(b.UnitsHash, pair.Trains, tick)
			b.RailGraphHash = f.replaceHash(b.RailGraphHash, pair.Rails, tick)
		}
	}
}

func hashAfterStep(f *fault) {
	f.replaceHashes(func(*protocol.TickDiffBundle) world.Hashes { return f.world.Hashes() })
}

func hashAfterDiffs(f *fault) {
	var before []world.Train
	f.TickEnded = func() {
		before = before[:0]
		for _, t := range f.world.Trains {
			before = append(before, *t)
			before[len(before)-1].Position = t.Position.Clone()
		}
	}
	f.replaceHashes(func(b *protocol.TickDiffBundle) world.Hashes {
		diffs := make(map[protocol.GUID]protocol.Diff, len(b.Diffs))
		for _, diff := range b.Diffs {
			diffs[diff.TrainID] = diff
		}
		var trains []protocol.Train
		for _, t := range before {
			diff := diffs[t.ID]
			if diff.IsReversedThisTick {
				f.world.Reverse(&t)
			}
			t.Mascon, t.Branch = t.Mascon+diff.MasconLevelDiff, t.Branch+diff.ManualBranchSelectionIndexDiff
			trains = append(trains, t.Snapshot())
		}
		return world.Hashes{Trains: f.world.TrainsHash(trains), Rails: b.RailGraphHash}
	})
}

func hashBeforeEvents(f *fault) {
	early := f.world.Hashes()
	f.EditBundle = func(b *protocol.TickDiffBundle) {
		if b.ServerTick%world.HashInterval == 0 {
			early = f.world.Hashes()
		}
	}
	f.replaceHashes(func(*protocol.TickDiffBundle) world.Hashes { return early })
}

func hashLags(f *fault) {
	recent := remember(f, f.Size+1, f.world.Hashes)
	f.replaceHashes(func(*protocol.TickDiffBundle) world.Hashes { return (*recent)[0] })
}

// replaceHash returns the wrong hash, and reports the fault unless that happens to be right.
func (f *fault) replaceHash(right, wrong, tick uint32) uint32 {
	if wrong != right {
		f.report(Report{Tick: tick})
	}
	return wrong
}
