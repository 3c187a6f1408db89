package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/sim"
)

// solution is one event for each train that went wrong.
type solution struct {
	*search
	suspects []*suspect
	chosen   []*event
	cost     float64
	// verified is set if together they give the server's hashes.
	verified bool
}

// solveEvents looks for things that happened once: to each train that the reference shows to differ, or else to one
// that differed only for a while. It is nil if some train has no explanation.
func (s *search) solveEvents() *solution {
	const few = 4
	s.allow(workForEvents)
	differing := s.differingTrains()
	if len(differing) == 0 {
		return s.solveHealed()
	}
	var suspects []*suspect
	for n, i := range differing {
		u := s.newSuspect(i)
		if n >= few {
			// One mistake that hits many trains does so at one time.
			u.points = slices.DeleteFunc(u.points, func(point int) bool {
				near := func(e event) bool { return e.from <= point && point <= e.to }
				return point != u.points[0] && !slices.ContainsFunc(suspects[0].found, near)
			})
		}
		u.tryGameEvents()
		u.tryDiffs()
		u.tryChanges()
		if len(u.found) == 0 {
			return nil
		}
		u.sort()
		suspects = append(suspects, u)
	}
	return s.combine(suspects)
}

// combine picks the cheapest events that give the hashes together, or the cheapest if none do.
func (s *search) combine(suspects []*suspect) *solution {
	const mostTries, unverifiedCost = 32, 16
	var best *solution
	try := func(pick func(n int, u *suspect) int) {
		if next := s.newSolution(suspects, pick); best == nil || next.cost < best.cost {
			next.verified = next.givesHashes()
			if !next.verified {
				next.cost += unverifiedCost
			}
			if best == nil || next.cost < best.cost {
				best = next
			}
		}
	}
	try(func(int, *suspect) int { return 0 })
	for _, lead := range suspects[0].found[:min(len(suspects[0].found), mostTries)] {
		try(func(_ int, u *suspect) int {
			return max(0, slices.IndexFunc(u.found, func(e event) bool {
				return e.kind == lead.kind && e.to == lead.to && (u != suspects[0] || e.cost == lead.cost)
			}))
		})
	}
	// Two mistakes have a time each.
	if len(suspects) == 2 {
		for choice := range min(len(suspects[0].found)*len(suspects[1].found), 4*mostTries) {
			picks := []int{choice % len(suspects[0].found), choice / len(suspects[0].found)}
			try(func(n int, _ *suspect) int { return picks[n] })
		}
	}
	return best
}

func (s *search) newSolution(suspects []*suspect, pick func(n int, u *suspect) int) *solution {
	const sameTimeCost = 2
	all := &solution{search: s, suspects: suspects}
	for n, u := range suspects {
		e := &u.found[pick(n, u)]
		all.chosen, all.cost = append(all.chosen, e), all.cost+e.cost+onceCost
		if first := all.chosen[0]; n > 0 && e.to == first.to && e.kind == first.kind {
			all.cost -= onceCost - sameTimeCost
		}
	}
	return all
}

func (s *solution) hypothesis() (h *hypothesis, trains []int) {
	h = new(hypothesis)
	for n, e := range s.chosen {
		h.edits, trains = append(h.edits, e.edits...), append(trains, s.suspects[n].index)
	}
	return h, trains
}

func (s *solution) givesHashes() bool {
	h, trains := s.hypothesis()
	return s.fitsHashes(h, trains, maxBadChecks)
}

// alternatives lists the events of one train that say much the same as the chosen one and fit as well, itself included.
func (s *solution) alternatives(n int) []*event {
	const mostTrains = 4
	u, chosen := s.suspects[n], s.chosen[n]
	all := []*event{chosen}
	defer func() { s.chosen[n] = chosen }()
	for i := range u.found {
		e := &u.found[i]
		s.chosen[n] = e
		alike := e.kind == chosen.kind && e.id == chosen.id && e.cost < chosen.cost+margin
		known := slices.ContainsFunc(all, func(other *event) bool { return other.to == e.to })
		if alike && !known && (!s.verified || len(s.suspects) > mostTrains || s.givesHashes()) {
			all = append(all, e)
		}
	}
	return all
}

// causes gives one cause for each sort of event, the earliest first.
func (s *solution) causes() (causes []*Cause) {
	if s == nil {
		return nil
	}
	type sort struct {
		kind  Kind
		id    string
		field sim.Fields
	}
	order := make([]int, len(s.chosen))
	for n := range order {
		order[n] = n
	}
	slices.SortStableFunc(order, func(a, b int) int { return s.chosen[a].to - s.chosen[b].to })
	var sorts []sort
	groups := map[sort][]int{}
	for _, n := range order {
		e := s.chosen[n]
		key := sort{e.kind, e.id, family(e.field)}
		// A snapshot is stale in many fields at once, and trains come and go as their cars are changed.
		if e.kind == StaleSnapshot || e.field&(sim.FieldExists|sim.FieldCars|sim.FieldLength) != 0 {
			key.field = 0
		}
		if groups[key] == nil {
			sorts = append(sorts, key)
		}
		groups[key] = append(groups[key], n)
	}
	for _, key := range sorts {
		causes = append(causes, s.cause(groups[key]))
	}
	return causes
}

// window returns the points and the ticks between which the event of one train may lie.
func (s *solution) window(n int) (from, to int, first, last uint32) {
	u, e := s.suspects[n], s.chosen[n]
	from, to, first, last = e.from, e.to, e.tick, e.tick
	for _, other := range s.alternatives(n) {
		from, to = min(from, other.from), max(to, other.to)
		first, last = min(first, other.tick), max(last, other.tick)
	}
	// A fraction is carried along as it is, so only the luck of rounding makes one tick fit and another not.
	if e.kind == SilentChange && e.field == sim.FieldAccumulated && e.id == "" && !u.justReplaced(u.index, e.to) &&
		u.simulate(e.to, e.edits...).Accumulated != 0 {
		from, to = u.points[0], max(to, s.bad)
		first, last = s.tickAt(from), s.tickAt(to)
	}
	return from, to, first, last
}

// trial narrows a train's trial down to the steps of its event. The train's other steps were right.
func (s *solution) trial(n int) (t trial, right []step) {
	u, e := s.suspects[n], s.chosen[n]
	if !s.verified && u.exact {
		return s.wrongTrial(u.index), nil
	}
	t = s.newTrial(u.index, e.from, e.to, u.simulate(e.to, e.edits...).sent())
	if t.differs == 0 {
		t = s.newTrial(u.index, e.from, u.seenAt, u.simulate(u.seenAt, e.edits...).sent())
	}
	t.differs = cmp.Or(t.differs, e.field, sim.FieldNodes)
	from, to, _, _ := s.window(n)
	t.steps = s.stepsBetween(u.index, from, to)
	// A wrong speed enters the distance of its own step, and so passes for a change just before that step.
	if next := s.stepNear(to-1, 1); e.id == "" && e.kind == SilentChange && e.field == sim.FieldSpeed && next >= 0 {
		t.steps[len(t.steps)-1].did |= involved(s.stepsBetween(u.index, next, next+1))
		to = next + 1
	}
	return t, slices.DeleteFunc(slices.Clone(s.steps[u.index]), func(one step) bool {
		return !u.exact || one.point < u.points[0] || (from <= one.point && one.point < to)
	})
}

// cause locates the events of some trains, and states them unless the step itself turns out to be wrong.
func (s *solution) cause(group []int) *Cause {
	u, e := s.suspects[group[0]], s.chosen[group[0]]
	as := solvedAs{kind: e.kind, round: e.round}
	var wrong []trial
	for _, n := range group {
		t, right := s.trial(n)
		wrong, as.right = append(wrong, t), append(as.right, right...)
	}
	if e.id == "" && e.kind == SilentChange && u.exact {
		as.kind = "" // any one wrong step can be taken for a change just after it
	}
	c := s.locate(wrong, as)
	if c.undecided {
		c.Guess = "either the step is wrong; or " + e.says(inTicks(e.tick, e.tick))
	}
	if c.Kind != e.kind || c.undecided {
		// What passes for a change just before a step may be that step's doing.
		first, last := wrong[0].ticks()
		c.setTicks(first, max(last, e.tick))
		return c
	}
	if s.verified || !u.exact || e.kind == StaleSnapshot {
		_, _, first, last := s.window(group[0])
		c.setTicks(first, last)
	}
	c.Rule, c.Field = cmp.Or(e.id, c.Rule), cmp.Or(c.Field, e.field.Name())
	s.word(c, group[0], len(group)-1)
	if e.kind == StaleSnapshot {
		c.Field = e.field.Name()
		c.asStale(wrong)
	}
	c.asGame()
	if h, _ := s.hypothesis(); s.verified {
		c.Evidence, c.Server = s.reproduced(&explanation{hypothesis: *h}), s.serverStates(h, indexesOf(wrong), e.to)
	}
	return c
}

func indexesOf(trials []trial) (indexes []int) {
	for _, t := range trials {
		indexes = append(indexes, t.index)
	}
	return indexes
}

// rival returns an event of another kind that fits one train as well as the chosen one, and is about as simple.
func (s *solution) rival(n int) *event {
	chosen := s.chosen[n]
	defer func() { s.chosen[n] = chosen }()
	for i, e := range s.suspects[n].found {
		s.chosen[n] = &s.suspects[n].found[i]
		if e.kind != chosen.kind && e.cost < chosen.cost+rivalMargin && chosen.id == "" && s.verified &&
			s.givesHashes() {
			return s.chosen[n]
		}
	}
	return nil
}

func (s *solution) word(c *Cause, n, otherTrains int) {
	u, e := s.suspects[n], s.chosen[n]
	sentence := e.says(inTicks(e.tick, e.tick))
	if c.Ticks != nil && e.saysOfTicks != nil {
		sentence = e.saysOfTicks(c.Ticks[0], c.Ticks[1])
	} else if c.Ticks != nil && s.verified {
		sentence = e.says(inTicks(c.Ticks[0], c.Ticks[1]))
	}
	sentence += andOthers("; the like happened to ", otherTrains)
	switch rival := s.rival(n); {
	case rival != nil && u.exact:
		c.Guess = fmt.Sprintf("either %s; or %s", sentence, rival.says(inTicks(rival.tick, rival.tick)))
	case s.verified && u.confirms(e):
		c.Text, c.clarity = sentence, max(c.clarity, solved)
	case u.exact:
		c.Guess = sentence
	default:
		c.Guess = sentence
		c.onlyByHash(s.checks[s.firstBad].tick)
	}
}

// onlyByHash takes back what a cause says of a train's values, since a single hash is all that they rest on.
func (c *Cause) onlyByHash(tick uint32) {
	c.Text = fmt.Sprintf("%s differed from the server's at the hash of tick %d, and no later snapshot shows it",
		trainName(c.trains[0]), tick)
	c.Example, c.Evidence = nil, "simulated, the guess gives that hash"
}

// confirms reports whether more than one hash speaks for an event.
func (u *suspect) confirms(e *event) bool {
	if u.exact || e.id != "" || u.wrongValues() > 1 {
		return true
	}
	return u.seen != nil && u.differences(u.simulate(u.seenAt, e.edits...), u.seen, u.graphs[u.seenAt]) == 0
}

// idFor leaves the circumstances out of the rule of a wrong diff, which has its field to go by.
func (t *tally) idFor(kind Kind) string {
	if kind == Diff && t.needs()&reversing == 0 {
		return ""
	}
	return t.id()
}
