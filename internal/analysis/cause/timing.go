package cause

import (
	"fmt"
	"slices"
)

// moment is a time at which a server may take the hash that belongs at a point.
type moment struct {
	text string
	cost float64
	// point gives that time, or -1 if it lies outside the evidence.
	point func(*timeline, int) int
	// withDiffs adds the diffs of the step at that point, but not the step.
	withDiffs bool
}

func moments() []moment {
	after := func(point int) int {
		if point < 0 {
			return -1
		}
		return point + 1
	}
	all := []moment{
		{"after the next tick's step; it belongs before that step", 2, func(l *timeline, p int) int { return after(l.stepNear(p-1, 1)) }, false},
		{"after the next tick's diffs are applied; it belongs before them", 3, func(l *timeline, p int) int { return l.stepNear(p-1, 1) }, true},
		{"before the tick's snapshots and rail events; it belongs after them", 3, func(l *timeline, p int) int { return after(l.stepNear(p, -1)) }, false},
		{"before the tick's step, so that it is one tick old; it belongs after the step and the tick's events", 3, func(l *timeline, p int) int { return l.stepNear(p, -1) }, false},
		{"after the tick's diffs but before its step; it belongs after the step and the tick's events", 4, func(l *timeline, p int) int { return l.stepNear(p, -1) }, true},
	}
	for ticks := 1; ticks <= 8; ticks++ {
		for _, sign := range []int{-1, 1} {
			text := counted(ticks, "tick") + map[int]string{-1: " before", 1: " after"}[sign] + " the end of the tick that it is sent for"
			all = append(all, moment{text, 8, func(l *timeline, p int) int { return l.endOfTick(int64(l.tickAt(p)) + int64(sign*ticks)) }, false})
		}
	}
	return all
}

// endOfTick returns the point of a tick's hash, or -1.
func (l *timeline) endOfTick(tick int64) int {
	point, found := slices.BinarySearchFunc(l.entries, tick, func(e entry, tick int64) int {
		if int64(e.id.Tick()) == tick && !e.isHash {
			return -1
		}
		return int(int64(e.id.Tick()) - tick)
	})
	if !found {
		return -1
	}
	return point
}

// hashAt is a place on the timeline whose hashes are wanted.
type hashAt struct {
	point     int
	withDiffs bool
}

// hashesAt hashes the game's state at some places.
func (s *search) hashesAt(wanted map[hashAt]hashes) {
	for r := s.runAll(new(hypothesis), true); !s.spent(); r.advance() {
		if _, found := wanted[hashAt{r.point, false}]; found {
			state, _ := r.sample(s.room)
			wanted[hashAt{r.point, false}] = s.hashOf(state)
		}
		if r.point == len(s.entries) {
			return
		}
		if _, found := wanted[hashAt{r.point, true}]; found {
			fork := s.newRun(r.h, cloneWorld(r.world), 0, r.point)
			for i := range fork.world {
				for _, diff := range s.entries[r.point].diffs(i, nil) {
					if fork.world[i].exists {
						fork.world[i].applyDiff(&diff, r.graph())
					}
				}
			}
			state, _ := fork.sample(s.room)
			wanted[hashAt{r.point, true}] = s.hashOf(state)
		}
	}
}

// tryTiming looks for the server's wrong hashes among the game's states at other moments.
func (s *search) tryTiming() {
	const maxChecks = 12
	var bad []check
	for i, c := range s.checks {
		if c.hashes != s.ours[i] && len(bad) < maxChecks {
			bad = append(bad, c)
		}
	}
	if len(bad) > 0 && bad[0].own && s.reference != nil {
		bad = append(bad, check{s.end, s.tickAt(s.end), sentHashes(s.reference.Snapshot), true})
	}
	s.timeHashes(bad)
	s.tryRepeatedHash(bad)
}

func (s *search) timeHashes(bad []check) {
	table := map[hashAt]hashes{}
	for _, c := range bad {
		table[hashAt{c.point, false}] = hashes{}
		for _, m := range moments() {
			table[hashAt{m.point(s.timeline, c.point), m.withDiffs}] = hashes{}
		}
	}
	s.hashesAt(table)
	for _, m := range moments() {
		s.considerMoment(m, bad, table)
	}
}

func (s *search) considerMoment(m moment, bad []check, table map[hashAt]hashes) {
	var fitted int
	var trains, rails bool
	for _, c := range bad {
		if point := m.point(s.timeline, c.point); point >= 0 {
			then, now := table[hashAt{point, m.withDiffs}], table[hashAt{c.point, false}]
			if (c.trains != now.trains && c.trains != then.trains) || (c.rails != now.rails && c.rails != then.rails) {
				return
			}
			if c.hashes != now {
				fitted, trains, rails = fitted+1, trains || c.trains != now.trains, rails || c.rails != now.rails
			}
		}
	}
	name, which := "the hash taken "+m.text, "the hash"
	if fitted == 0 {
		s.open = append(s.open, name)
		return
	}
	if rails && !trains {
		which = "the rail hash"
	}
	if bad[0].own {
		which += " inside a snapshot"
	}
	e := explanation{cost: m.cost, claims: rule(HashTiming, name, "the server takes "+which+" "+m.text)}
	e.claims[0] = e.claims[0].at(bad[0].tick)
	e.evidence = fmt.Sprintf("reproduces %d of %s that differed", fitted, counted(len(bad), "hash"))
	if fitted < len(bad) {
		e.evidence += "; the rest are of moments outside the evidence"
	}
	if s.reference != nil {
		e.evidence += ", and the snapshot agrees with the bot's state"
	}
	s.fits = append(s.fits, e)
}

// tryRepeatedHash finds a hash that the server has cached, and no longer works out.
func (s *search) tryRepeatedHash(bad []check) {
	const name = "a hash that is not taken again"
	same := func(c check) bool { return c.trains == bad[0].trains }
	switch {
	case len(bad) == 0 || slices.ContainsFunc(bad, func(c check) bool { return !same(c) }):
	case s.firstBad == 0:
		s.open = append(s.open, name)
	case same(s.checks[s.firstBad-1]) && !s.railHashFailed():
		text := fmt.Sprintf("the server sends the train hash of tick %d again, although the trains have changed since", s.checks[s.firstBad-1].tick)
		e := explanation{cost: 9, claims: rule(HashTiming, name, text)}
		e.claims[0] = e.claims[0].at(bad[0].tick)
		s.fits = append(s.fits, e)
	}
}
