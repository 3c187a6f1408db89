package faults

import (
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

func idFaults() []*faultType {
	ids := sizeRange{"ids", 1, 8, false}
	return []*faultType{
		{name: "hash-id-ahead", size: ids, help: "every hash has an id N too high",
			install: func(f *fault) { shiftHashID(f, uint32(f.Size)) }},
		{name: "hash-id-reused", help: "every hash has the id of the entry before it",
			install: func(f *fault) { shiftHashID(f, ^uint32(0)) }},
		{name: "hash-id-fixed", help: "every hash has the id 2, even after other events", install: fixHashID},
		{name: "ids-run-on", help: "ids do not start again with each tick", install: runIDsOn},
		{name: "ids-from-zero", help: "each tick's ids start at 0", install: startIDsAtZero},
		{name: "event-id-reused", help: "one train's snapshot has the id of the entry before it",
			install: reuseEventID},
		{name: "snapshot-takes-id", help: "each full snapshot uses up an id, which the other players miss",
			install: takeIDForSnapshot},
		{name: "watermark-behind", help: "a joiner's snapshots claim the id before the last", install: func(f *fault) {
			lowerWatermark(f, func(seq uint32) uint32 { return seq - 1 })
		}},
		{name: "watermark-zero", help: "a joiner's snapshots claim none of their tick's ids", install: func(f *fault) {
			lowerWatermark(f, func(uint32) uint32 { return 0 })
		}},
	}
}

func shiftHashID(f *fault, by uint32) {
	f.EditHash = func(b *protocol.TickDiffBundle, tick uint32) {
		b.HashTickSequenceID += by
		f.report(Report{Tick: tick})
	}
}

func fixHashID(f *fault) {
	f.EditHash = func(b *protocol.TickDiffBundle, tick uint32) {
		if b.HashTickSequenceID > 2 {
			b.HashTickSequenceID = 2
			f.report(Report{Tick: tick})
		}
	}
}

func runIDsOn(f *fault) {
	var hashID uint32
	f.TickEnded = func() { hashID = f.world.Stream.Seq + 1 }
	f.BeforeMove = func() {
		f.world.Stream.Seq = hashID
		f.report(f.effect(nil, ""))
	}
}

func startIDsAtZero(f *fault) {
	f.EditBundle = func(b *protocol.TickDiffBundle) {
		b.DiffTickSequenceID, f.world.Stream.Seq = 0, 0
		f.report(f.effect(nil, ""))
	}
}

// reuseEventID changes a weight too, so that a client which drops the event as a repeat has missed something.
func reuseEventID(f *fault) {
	f.AfterBundle = f.whilePending(func() {
		if t := f.pickTrain(anyTrain); t != nil {
			f.addWeight(t, 0, kilograms.standard)
			f.world.Stream.Seq--
			f.world.Announce(t)
			f.report(f.effect(nil, ""))
		}
	})
}

func takeIDForSnapshot(f *fault) {
	f.BeforeSnapshot = func(asker *world.Client) {
		f.world.Stream.NextID()
		if slices.ContainsFunc(f.world.Stream.Subscribers, func(p *world.Client) bool { return p != asker }) {
			f.report(f.effect(nil, ""))
		}
	}
}

func lowerWatermark(f *fault, lower func(uint32) uint32) {
	f.EditJoin = func(j *world.JoinState) {
		if j.Seq > 0 {
			j.Seq = lower(j.Seq)
			f.report(f.joinEffect(j, nil, ""))
		}
	}
}
