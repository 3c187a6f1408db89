package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
)

// moment is a time at which a server may take the hash that belongs at a point.
type moment struct {
	text string
	late bool
	// point gives that time, or -1 if it lies outside the evidence.
	point func(at int) int
	// withDiffs adds the diffs of the step at that point, but not the step.
	withDiffs   bool
	inOtherTick bool
}

// moments lists the likeliest first.
func (l *timeline) moments() []moment {
	const farthest, belongs = 8, "; it belongs after the step and the tick's events"
	next, last := func(at int) int { return l.stepNear(at-1, 1) }, func(at int) int { return l.stepNear(at, -1) }
	after := func(step func(int) int) func(int) int {
		return func(at int) int {
			if step(at) < 0 {
				return -1
			}
			return step(at) + 1
		}
	}
	all := []moment{
		{"after the next tick's step; it belongs before that step", true, after(next), false, false},
		{"after the next tick's diffs are applied; it belongs before them", true, next, true, false},
		{"before the tick's snapshots and rail events; it belongs after them", false, after(last), false, false},
		{"before the tick's step, so that it is one tick old" + belongs, false, last, false, false},
		{"after the tick's diffs but before its step" + belongs, false, last, true, false},
	}
	for ticks := 1; ticks <= farthest; ticks++ {
		const end = " the end of the tick that it is sent for"
		all = append(all,
			moment{text.Plural(ticks, "tick") + " before" + end, false, l.ticksAway(-ticks), false, true},
			moment{text.Plural(ticks, "tick") + " after" + end, true, l.ticksAway(ticks), false, true})
	}
	return all
}

func (l *timeline) ticksAway(ticks int) func(int) int {
	return func(at int) int { return l.endOfTick(int64(l.tickAt(at)) + int64(ticks)) }
}

// endOfTick returns the point of a tick's hash, or -1.
func (l *timeline) endOfTick(tick int64) int {
	return slices.IndexFunc(l.entries, func(e entry) bool { return e.isHash && int64(e.id.Tick()) == tick })
}

// hashesNear returns the game's hashes at each point around some others: without the diffs there, and with them.
func (s *stretch) hashesNear(first, last int) map[int][2]hashes {
	const ticks = 9
	table, world := map[int][2]hashes{}, s.initial()
	for point := 0; point <= len(s.entries) && s.tickAt(point) <= s.tickAt(last)+ticks; point++ {
		if s.tickAt(point)+ticks >= s.tickAt(first) {
			rails := s.graphs[point].Hash(s.scheme)
			table[point] = [2]hashes{
				{s.hashTrains(snapshots(world)), rails}, {s.hashTrains(s.withDiffs(world, point)), rails},
			}
		}
		for i := 0; i < len(world) && point < len(s.entries); i++ {
			s.advance(&world[i], i, point, new(hypothesis))
		}
	}
	return table
}

func (s *stretch) withDiffs(world []train, point int) []protocol.Train {
	if !s.isStep(point) {
		return nil
	}
	state := make([]protocol.Train, len(world))
	for i := range world {
		t := world[i].clone()
		if t.exists {
			t.applyDiff(s.diffAt(point, i), s.graphs[point])
		}
		state[i] = t.Snapshot()
	}
	return state
}

// mistimedHash looks for the bundles' wrong hashes among the game's states at other moments.
func (s *search) mistimedHash() *Cause {
	var bad []check
	for i, c := range s.checks {
		if c.hashes != s.ours[i] && len(bad) < maxBadChecks {
			bad = append(bad, c)
		}
	}
	if c := s.atOtherMoment(bad, "the hash"); c != nil {
		// The game's own late reversal looks like a hash that has the next diffs, while they hold nothing else.
		if rule := s.gameCommand(); rule != nil {
			return s.ruleCause(rule)
		}
		return c
	}
	return s.outdatedHash(bad[0], s.ours[s.firstBad])
}

// mistimedSnapshotHash is for a snapshot whose content is right, and whose own hash is of another moment.
func (s *search) mistimedSnapshotHash(cases []hashCase) *Cause {
	if s.reference != nil && !s.statesDiffer() && !s.fitsItself(s.reference.Snapshot) {
		own := check{s.end, s.reference.Trains.ServerTick, sentHashes(s.reference.Snapshot)}
		if c := s.atOtherMoment([]check{own}, "the hash inside a snapshot"); c != nil {
			return c
		}
		if c := s.outdatedHash(own, s.contentHashes(s.reference.Snapshot, s.scheme)); c != nil {
			return c
		}
	}
	if earlier := s.earlierOf(HashTiming); earlier != nil && !s.statesDiffer() {
		text := fmt.Sprintf("the snapshot of tick %d does not fit its own hash", cases[0].tick)
		return &Cause{Kind: Unknown, Text: text, traits: traits{related: []string{earlier.Rule}}}
	}
	return nil
}

func (s *search) atOtherMoment(bad []check, which string) *Cause {
	table := s.hashesNear(bad[0].point, bad[len(bad)-1].point)
	// The rails change so seldom that many ticks would fit. outdatedHash says what can be said.
	onlyRails := wrongSide(table[bad[0].point][0], bad[0].hashes) == railSide
	for _, m := range s.moments() {
		given := m.gives(bad, table)
		if len(given) == 0 || (onlyRails && m.inOtherTick) {
			continue
		}
		c := timingCause(given[0], m.late)
		c.Text = fmt.Sprintf("%s of tick %d is the game's hash of the moment %s", which, given[0], m.text)
		c.Evidence = "that moment gives the one wrong hash that the evidence has the state for"
		if len(given) > 1 {
			c.Evidence = fmt.Sprintf("that moment gives %d of %d wrong hashes; any others lie outside the evidence",
				len(given), len(bad))
		}
		c.state(m.text, fmt.Sprintf("the server takes %s %s", which, m.text), len(given) > 1, s.earlier)
		return c
	}
	return nil
}

// gives returns the ticks of the wrong hashes that are those of the moment. It is empty if any is not.
func (m moment) gives(bad []check, table map[int][2]hashes) (ticks []uint32) {
	for _, c := range bad {
		pair, known := table[m.point(c.point)]
		then, now := pair[0], table[c.point][0]
		if m.withDiffs {
			then = pair[1]
		}
		if !known {
			continue
		}
		if wrongSide(c.hashes, now)&wrongSide(c.hashes, then) != 0 {
			return nil
		}
		ticks = append(ticks, c.tick)
	}
	return ticks
}

func timingCause(tick uint32, late bool) *Cause {
	early, later := ruleID(HashTiming, "early"), ruleID(HashTiming, "late")
	c := &Cause{Kind: HashTiming, Rule: early, Tick: &tick, traits: traits{clarity: located, related: []string{later}}}
	if late {
		c.Rule, c.related = later, []string{early}
	}
	return c
}

// outdatedHash finds a wrong hash among all those that the state is known to have had before, as a cache would give.
func (s *search) outdatedHash(bad check, ours hashes) *Cause {
	wrong := wrongSide(ours, bad.hashes)
	earlier := []check{{0, s.id.Tick(), hashes{s.hashTrains(snapshots(s.initial())), s.rails.Hash(s.scheme)}}}
	for i, c := range s.checks {
		if c.point < bad.point {
			earlier = append(earlier, check{c.point, c.tick, s.ours[i]})
		}
	}
	for _, then := range slices.Backward(earlier) {
		if wrongSide(then.hashes, bad.hashes)&wrong == 0 {
			c := timingCause(bad.tick, false)
			c.Text = fmt.Sprintf("the server's %s of tick %d is still that of tick %d, although the state has changed "+
				"since", wrong.words(), bad.tick, then.tick)
			c.Guess = "the server keeps the hash, and some change does not make it take a new one"
			return c
		}
	}
	return s.laggingInPairs()
}

// laggingInPairs looks for a later wrong hash among those of the snapshots of other ticks.
func (s *search) laggingInPairs() *Cause {
	ticks := map[uint32]uint32{}
	for _, p := range s.pairs {
		// A hash that the game does not give for the snapshot's tick either is wrong in more than its timing.
		if sent := p.reference.Trains; sent.UnitsHash == p.hashTrains(snapshots(p.atEnd)) {
			ticks[sent.UnitsHash] = sent.ServerTick
		}
	}
	for _, p := range s.pairs {
		for _, bad := range p.badHashes() {
			tick, found := ticks[bad.theirs.trains]
			if found && tick != bad.tick && bad.ours.trains != bad.theirs.trains {
				c := timingCause(bad.tick, tick > bad.tick)
				c.Text = fmt.Sprintf("the server's train hash of tick %d is that of its snapshot of tick %d", bad.tick,
					tick)
				return c
			}
		}
	}
	return nil
}
