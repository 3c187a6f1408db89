package server

import "example.com/trainbot/protocol"

func hashTimingFaults() []*faultType {
	return []*faultType{
		{name: "hash-after-step", help: "the hash is taken after the next tick's step", install: hashAfterStep},
		{name: "hash-after-diffs", help: "the hash is taken after the next tick's diffs, before its step", install: hashAfterDiffs},
		{name: "hash-before-events", help: "the hash is taken after the step, before that tick's events", install: hashBeforeEvents},
		{name: "hash-lags", size: ticksUpTo(4), help: "the hash is of the state N ticks earlier", install: hashLags},
	}
}

// replaceHashes puts other values in the place of each real hash.
func (f *fault) replaceHashes(wrong func(b *protocol.TickDiffBundle) hashPair) {
	f.editHash = func(b *protocol.TickDiffBundle, tick uint32) {
		if tick%hashInterval == 0 {
			pair := wrong(b)
			b.UnitsHash, b.RailGraphHash = f.replaceHash(b.UnitsHash, pair.trains, tick), f.replaceHash(b.RailGraphHash, pair.rails, tick)
		}
	}
}

func hashAfterStep(f *fault) {
	f.replaceHashes(func(*protocol.TickDiffBundle) hashPair { return f.server.hashes() })
}

func hashAfterDiffs(f *fault) {
	var before []train
	f.tickEnded = func() {
		before = before[:0]
		for _, t := range f.world.trains {
			before = append(before, *t)
			before[len(before)-1].position = t.position.Clone()
		}
	}
	f.replaceHashes(func(b *protocol.TickDiffBundle) hashPair {
		diffs := make(map[protocol.GUID]protocol.Diff, len(b.Diffs))
		for _, diff := range b.Diffs {
			diffs[diff.TrainID] = diff
		}
		var trains []protocol.Train
		for _, t := range before {
			diff := diffs[t.id]
			if diff.IsReversedThisTick {
				f.world.reverse(&t, new(trainMove))
			}
			t.mascon, t.branch = t.mascon+diff.MasconLevelDiff, t.branch+diff.ManualBranchSelectionIndexDiff
			trains = append(trains, t.snapshot())
		}
		return hashPair{f.server.hashTrains(trains), b.RailGraphHash}
	})
}

func hashBeforeEvents(f *fault) {
	early := f.server.hashes()
	f.editBundle = func(b *protocol.TickDiffBundle) {
		if b.ServerTick%hashInterval == 0 {
			early = f.server.hashes()
		}
	}
	f.replaceHashes(func(*protocol.TickDiffBundle) hashPair { return early })
}

func hashLags(f *fault) {
	var recent []hashPair // oldest first
	f.tickEnded = func() {
		recent = append(recent, f.server.hashes())
		recent = recent[max(0, len(recent)-1-int(f.Size)):]
	}
	f.replaceHashes(func(*protocol.TickDiffBundle) hashPair { return recent[0] })
}
