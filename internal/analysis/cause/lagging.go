package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
)

// If every snapshot is late, no bot ever verifies a hash, and the snapshots agree with each other. That passes for a
// hash that is taken early. Only the diffs tell the two apart: they go with the snapshots, or with the hashes.

// everySnapshot names a cause for which no snapshot can be trusted.
const everySnapshot = "every snapshot"

// laggingSnapshots is for pairs that go wrong, but give the bundles' hashes if they are taken for an earlier tick's.
func (s *search) laggingSnapshots() *Cause {
	const farthest, mostPairs = 8, 3
	wrong := filter(s.pairs, (*stretch).statesDiffer)
	if len(wrong) == 0 || !s.fromSnapshot() || s.others.Verified {
		return nil
	}
	stream := s.arrivals
	for _, p := range s.pairs {
		stream = slices.Concat(stream, p.arrivals)
	}
	stream = sortedByID(stream)
	s.allow(workForHashes / 2)
	for _, p := range wrong[max(0, len(wrong)-mostPairs):] {
		for ticks := uint32(1); ticks <= min(farthest, p.id.Tick()) && !s.spent(); ticks++ {
			if p.holdsAt(p.id.Tick()-ticks, stream) {
				c := &Cause{Kind: StaleSnapshot, Rule: staleTrainsRule, Tick: new(p.id.Tick())}
				c.Text = fmt.Sprintf("the snapshot of tick %d holds the trains as the bundles have them %s earlier",
					*c.Tick, text.Plural(int(ticks), "tick"))
				c.Evidence = "from that tick on it gives the bundles' hashes, and from its own it does not"
				c.name, c.clarity = everySnapshot, named
				return c
			}
		}
	}
	return nil
}

// holdsAt reports whether a pair's first snapshot gives the hashes up to its second, as the state at the end of a tick.
func (s *stretch) holdsAt(tick uint32, stream []protocol.Ordered) bool {
	const ticksBeyond = 8
	last := s.reference.Trains.ServerTick
	moved := *s.start
	moved.arrivals = filter(stream, func(event protocol.Ordered) bool { return idOf(event).Tick() <= last+ticksBeyond })
	before := filter(stream, func(event protocol.Ordered) bool { return idOf(event).Tick() == tick })
	if len(before) == 0 {
		return false
	}
	moved.id = idOf(before[len(before)-1])
	other := newStretch(&moved, moved.byID(), nil)
	return other.firstBad > 0 && other.checks[other.firstBad-1].tick >= last
}

// snapshotsAreOnTime reports whether a hash has borne out the bot's snapshot, or a lever's diff lies between the two
// snapshots that it should.
func (s *search) snapshotsAreOnTime() bool {
	shows := func(p *stretch) bool {
		moves := func(one step) bool { return one.did&leverMoved != 0 }
		return !p.statesDiffer() && slices.ContainsFunc(p.steps, func(steps []step) bool {
			return len(steps) > 0 && (moves(steps[0]) || moves(steps[len(steps)-1]))
		})
	}
	return !s.fromSnapshot() || s.id.Tick() == 0 || slices.ContainsFunc(s.pairs, shows)
}
