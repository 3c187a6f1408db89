package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// moment is a time at which a server may take the hash that belongs at some point.
type moment struct {
	text string
	// point is -1 if it lies outside the evidence. withDiffs adds the diffs of the step there, but not the step.
	point     int
	withDiffs bool
}

// nearMoments are the first of moments, and lie within a step of the right one.
const nearMoments = 5

// moments lists the likeliest first.
func (l *timeline) moments(at int) []moment {
	const farthest, belongs = 8, "; it belongs after the step and the tick's events"
	next, last := l.stepNear(at-1, 1), l.stepNear(at, -1)
	after := func(step int) int {
		if step < 0 {
			return -1
		}
		return step + 1
	}
	moments := []moment{
		{"after the next tick's step; it belongs before that step", after(next), false},
		{"after the next tick's diffs are applied; it belongs before them", next, true},
		{"before the tick's snapshots and rail events; it belongs after them", after(last), false},
		{"before the tick's step, so that it is one tick old" + belongs, last, false},
		{"after the tick's diffs but before its step" + belongs, last, true},
	}
	for ticks := int64(1); ticks <= farthest; ticks++ {
		const end = " the end of the tick that it is sent for"
		moments = append(moments,
			moment{text.Plural(ticks, "tick") + " before" + end, l.endOfTick(int64(l.tickAt(at)) - ticks), false},
			moment{text.Plural(ticks, "tick") + " after" + end, l.endOfTick(int64(l.tickAt(at)) + ticks), false})
	}
	return moments
}

// endOfTick returns the point of a tick's hash, or -1.
func (l *timeline) endOfTick(tick int64) int {
	return slices.IndexFunc(l.entries, func(e entry) bool { return e.isHash && int64(e.id.Tick()) == tick })
}

func (s *stretch) hashesAt(m moment) hashes {
	return hashes{s.hashTrains(s.trainsAt(m)), s.graphs[m.point].Hash(s.scheme)}
}

func (s *stretch) trainsAt(m moment) []protocol.Train { return snapshots(s.worldAt(m)) }

// worldAt simulates from the start, since the moment may lie before the last good hash.
func (s *stretch) worldAt(m moment) []train {
	world := s.initial()
	for i := range world {
		for point := range m.point {
			s.advance(&world[i], i, point, new(hypothesis))
		}
		if m.withDiffs && world[i].exists {
			world[i].applyDiff(s.diffAt(m.point, i), s.graphs[m.point])
		}
	}
	return world
}

// mistimedHash looks for the bundles' wrong hashes among the game's states at other moments.
func (s *search) mistimedHash() *Cause {
	var bad []check
	for i, c := range s.checks {
		if c.hashes != s.ours[i] && len(bad) < maxBadChecks {
			bad = append(bad, c)
		}
	}
	c := s.atOtherMoment(bad, "the hash")
	if c == nil {
		return cmp.Or(s.outdatedHash(bad[0], s.ours[s.firstBad]), s.earlyRailHash(bad[0]), s.laggingInPairs())
	}
	// The game's own late reversal looks like a hash that has the next diffs, while they hold nothing else.
	s.allow(workForRules)
	r := &ruleSearch{search: s}
	if r.tryGameCommands(); r.best != nil {
		return s.ruleCause(r.best)
	}
	return c
}

// mistimedSnapshotHash is for a snapshot whose content is right, and whose own hash is of another moment.
func (s *search) mistimedSnapshotHash() *Cause {
	if s.statesDiffer() {
		return nil
	}
	var c *Cause
	if r := s.reference; r != nil && !s.fitsItself(r.Snapshot) {
		own := check{s.end, r.Trains.ServerTick, sentHashes(r.Snapshot)}
		c = cmp.Or(s.atOtherMoment([]check{own}, "the hash inside a snapshot"),
			s.outdatedHash(own, s.contentHashes(r.Snapshot, s.scheme)))
	}
	if c != nil {
		c.Next = "take a snapshot's hash from the very state that it holds"
	}
	if earlier := s.earlierOf(HashTiming); c == nil && earlier != nil {
		c = &Cause{Kind: Unknown, Text: "a snapshot does not fit its own hash"}
		c.related = []string{earlier.Rule}
	}
	return c
}

func (s *search) atOtherMoment(bad []check, which string) *Cause {
	var wrong []side
	for _, c := range bad {
		wrong = append(wrong, wrongSide(s.hashesAt(moment{point: c.point}), c.hashes))
	}
	moments := s.moments(bad[0].point)
	if wrong[0] == railSide {
		moments = moments[:nearMoments] // the rails change so seldom that many ticks would fit
	}
	for n, m := range moments {
		given := s.givenAt(n, bad, wrong)
		if len(given) == 0 {
			continue
		}
		c := timingCause(given[0], "%s of tick %d is the game's hash of the moment %s", which, given[0], m.text)
		c.Evidence = fmt.Sprintf("that moment gives %d of %s; any others lie outside the evidence", len(given),
			text.Plural(len(bad), "wrong value"))
		name := fmt.Sprintf("the server takes %s %s", which, m.text)
		if s.firstBad > 0 || len(given) == 1 {
			name = "at times " + name // other hashes were right, or may be wrong in another way
		}
		switch other := s.otherMoment(m); {
		case s.onlyKeepsDeleted(m, bad[0].point):
			c.Guess = "either " + name + "; or its hash still takes in trains that it has just deleted"
			c.Next = "leave deleted trains out of the hash, and " + nextSteps[HashTiming]
		case other != "":
			c.When, c.clarity = "the moment varies: another hash was of the moment "+other, withdrawn
		case m.point > bad[0].point && !s.snapshotsAreOnTime():
			c.name = m.text
			c.Guess = "either " + name + "; or its snapshots are older than their watermarks say"
		default:
			c.state(m.text, name, len(given) > 1, s.earlier)
		}
		return c
	}
	return nil
}

// otherMoment returns the words for an earlier desync's moment, if that was another.
func (s *search) otherMoment(m moment) string {
	isOther := func(other moment) bool { return other.text != m.text && other.point != m.point }
	for _, e := range s.earlier {
		for _, other := range filter(s.moments(s.bad), isOther) {
			if e.name == other.text {
				return other.text
			}
		}
	}
	return ""
}

// onlyKeepsDeleted reports whether a moment differs from a point in nothing but trains that have since been deleted. A
// hash that is on time and takes in such trains gives the same.
func (s *stretch) onlyKeepsDeleted(m moment, point int) bool {
	if m.point < 0 || s.graphs[m.point] != s.graphs[point] {
		return false
	}
	then := s.trainsAt(m)
	for i, now := range s.trainsAt(moment{point: point}) {
		if now.RailPosition != nil && sim.Compare(&now, &then[i]) != 0 {
			return false
		}
	}
	return true
}

// givenAt returns the ticks of the wrong hashes that are those of their nth moment. It is empty if any is not.
func (s *stretch) givenAt(n int, bad []check, wrong []side) (ticks []uint32) {
	for i, c := range bad {
		if m := s.moments(c.point)[n]; m.point >= 0 {
			if wrongSide(s.hashesAt(m), c.hashes)&wrong[i] != 0 {
				return nil
			}
			ticks = append(ticks, c.tick)
		}
	}
	return ticks
}

func timingCause(tick uint32, format string, values ...any) *Cause {
	text := fmt.Sprintf(format, values...)
	return &Cause{Kind: HashTiming, Rule: ruleID(HashTiming), Tick: &tick, Text: text, traits: traits{clarity: located}}
}

// outdatedHash finds a wrong hash among all those that the state is known to have had before, as a cache would give.
func (s *search) outdatedHash(bad check, ours hashes) *Cause {
	wrong := wrongSide(ours, bad.hashes)
	earlier := []check{{0, s.id.Tick(), s.hashesAt(moment{})}}
	for i, c := range s.checks {
		earlier = append(earlier, check{c.point, c.tick, s.ours[i]})
	}
	for _, then := range slices.Backward(earlier) {
		if then.point < bad.point && wrongSide(then.hashes, bad.hashes)&wrong == 0 {
			c := timingCause(bad.tick, "the server's %s of tick %d is still that of tick %d, although the state has "+
				"changed since", wrong.words(), bad.tick, then.tick)
			c.Guess = "the server keeps the hash, and does not take a new one as soon as the state has changed"
			return c
		}
	}
	return nil
}

// earlyRailHash is for a rail hash that already has the edits of a later tick.
func (s *search) earlyRailHash(bad check) *Cause {
	if wrongSide(s.ours[s.firstBad], bad.hashes) != railSide {
		return nil
	}
	for point := bad.point + 1; point < len(s.graphs); point++ {
		if s.graphs[point] != s.graphs[point-1] && s.graphs[point].Hash(s.scheme) == bad.rails {
			const format = "the server's rail hash of tick %d already has the rail events up to %s"
			c := timingCause(bad.tick, format, bad.tick, s.entries[point-1].id)
			c.Guess = "either the server takes the hash late, or it sends those events after the tick that made them"
			c.Next = "take the rail hash at the end of its tick, and send each rail event in the tick of its edit"
			return c
		}
	}
	return nil
}

// repeatedHash is for a wrong hash that comes again for another state.
func repeatedHash(cases []hashCase) *Cause {
	for n, first := range cases {
		wrong := wrongSide(first.ours, first.theirs)
		for _, again := range cases[n+1:] {
			if wrongSide(first.theirs, again.theirs)&wrong == 0 && wrongSide(first.ours, again.ours)&wrong == wrong {
				const format = "the server sent the same %s for the ticks %d and %d, although the state had changed"
				return timingCause(first.tick, format, wrong.words(), first.tick, again.tick)
			}
		}
	}
	return nil
}

// laggingInPairs looks for a later wrong hash among those of the snapshots of other ticks.
func (s *search) laggingInPairs() *Cause {
	ticks := map[uint32]uint32{}
	for _, p := range s.pairs {
		// A hash that the game does not give for the snapshot's tick either is wrong in more than its timing.
		if sent := p.reference.Trains; sent.UnitsHash == p.hashTrains(snapshots(p.atEnd)) {
			ticks[sent.UnitsHash] = sent.ServerTick
		}
		for _, bad := range p.badHashes() {
			tick, found := ticks[bad.theirs.trains]
			if found && tick != bad.tick && bad.ours.trains != bad.theirs.trains {
				const format = "the server's train hash of tick %d is that of its snapshot of tick %d"
				return timingCause(bad.tick, format, bad.tick, tick)
			}
		}
	}
	return nil
}
