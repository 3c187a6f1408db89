package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
)

// gate closes the current tick if the hash that the next bundle brought allows it.
func (r *Replica) gate(bundle *protocol.TickDiffBundle) (verified bool) {
	tick := Tick{Number: r.Applied().Tick()}
	// Belt and fluid hashes are not ours to check, so they have no say in what counts as a dummy.
	isReal := bundle.UnitsHash != protocol.DummyHash || bundle.RailGraphHash != protocol.DummyHash
	switch {
	case !r.hasWorld() || r.options.IgnoreHashes:
		r.at.LastGood = tick.Number
	case isReal:
		trains, rails := r.hashes()
		seen := Symptom{Trains: HashPair{trains, bundle.UnitsHash}, Rails: HashPair{rails, bundle.RailGraphHash}}
		if seen.hashesDiffer() {
			r.stats.Mismatched++
			r.haltOnMismatch(tick.Number, seen)
			return false
		}
		r.stats.Verified++
		r.mergeWorld()
		tick.Verified, r.at.LastGood, r.at.HashDue = true, tick.Number, uint64(tick.Number)+UnverifiedTicks
		if r.audit != nil {
			r.concludeAudit()
		}
	case r.at.HashDue != 0 && uint64(tick.Number) >= r.at.HashDue:
		r.at.HashDue, r.audit = 0, nil
		r.emit(r.Report(KindUnverified, fmt.Sprintf("no real hash for %d ticks", UnverifiedTicks)))
	}
	if r.options.OnTick != nil {
		r.options.OnTick(tick)
	}
	r.tickClosed = true
	return tick.Verified
}

func (r *Replica) gap(why string) {
	missing := r.Applied() + 1
	r.halt(KindGap, missing.Tick(), fmt.Sprintf("id %s never came: %s", missing, why))
	r.fault.incident.Symptom.Missing = missing
	var nearest []string
	for _, seen := range r.unknown {
		if uint64(seen.tick)+uint64(r.options.GapWindow) >= uint64(missing.Tick()) {
			r.fault.incident.UnknownTags = append(r.fault.incident.UnknownTags, seen.event.Name)
			tag, _ := seen.event.Nearest()
			nearest = append(nearest, fmt.Sprintf("%q is nearest to the known tag %q", seen.event.Name, tag))
		}
	}
	if len(r.fault.incident.UnknownTags) > 0 {
		r.fault.incident.Hint = "if one of the unknown events takes an id, step over it with " +
			"--skip-event TAG:TICKKEY:SEQKEY; " + strings.Join(nearest, ", and ")
	}
	r.Abandon("the replica cannot step past a missing id")
}

// End tells the replica that its stream is over for good. An id that is still missing is then a gap, if a later
// bundle is in hand.
func (r *Replica) End() {
	if r.Waiting() && r.at.NewestBundle > r.Applied().Tick() {
		r.gap("the stream ended with a later bundle in hand")
	}
}

const maxUnknownTags = 16

type unknownTag struct {
	event *protocol.Unknown
	tick  uint32
}

// noteUnknown keeps the latest sighting of each of the latest few tags.
func (r *Replica) noteUnknown(event *protocol.Unknown) {
	_ = r.history.add(event) // the next ordered event reports an overflow
	r.unknown = slices.DeleteFunc(r.unknown, func(seen unknownTag) bool { return seen.event.Name == event.Name })
	if len(r.unknown) == maxUnknownTags {
		r.unknown = slices.Delete(r.unknown, 0, 1)
	}
	r.unknown = append(r.unknown, unknownTag{event, r.at.NewestBundle})
	if r.fault == nil && r.audit == nil && r.history.due(r.at.LastGood) {
		r.rotateHistory()
	}
}

// LastGoodTick returns the last tick whose hash matched, or else the snapshot's.
func (r *Replica) LastGoodTick() uint32 { return r.at.LastGood }
