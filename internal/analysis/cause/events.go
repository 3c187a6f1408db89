package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// solution is one event for each train that went wrong.
type solution struct {
	*search
	chosen []*event
	cost   float64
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
			u.points = filter(u.points, func(point int) bool {
				near := func(e *event) bool { return e.from <= point && point <= e.to }
				return point == u.points[0] || slices.ContainsFunc(suspects[0].found, near)
			})
		}
		if !u.try((*suspect).tryGameEvents, (*suspect).tryDiffs, (*suspect).tryChanges, (*suspect).tryStepSpeeds) {
			return nil
		}
		suspects = append(suspects, u)
	}
	return s.combine(suspects)
}

// narrowed returns a trial cut down to the steps of the simplest event that gives it, whatever the hashes.
func (s *search) narrowed(t trial) trial {
	own := &search{stretch: t.stretch, others: reconcile.Others{SnapshotRight: true}}
	u := own.newSuspect(t.index)
	if u.try((*suspect).tryDiffs, (*suspect).tryChanges, (*suspect).tryStepSpeeds) {
		return (&solution{search: own, chosen: u.found[:1]}).trial(0)
	}
	t.spread = !s.spent() && len(t.steps) > 1
	return t
}

// combine picks the cheapest events that give the hashes together, or the cheapest if none do. It tries each event of
// each of the first two trains, with the other trains' events of that time, or else their cheapest.
func (s *search) combine(suspects []*suspect) (best *solution) {
	const mostTries, unverifiedCost = 32, 16
	for _, leader := range suspects[:min(len(suspects), 2)] {
		for _, lead := range leader.found[:min(len(leader.found), mostTries)] {
			next := s.newSolution(suspects, lead)
			if best != nil && next.cost >= best.cost {
				continue
			}
			if next.verified = next.givesHashes(); !next.verified {
				next.cost += unverifiedCost
			}
			if best == nil || next.cost < best.cost {
				best = next
			}
		}
	}
	return best
}

func (s *search) newSolution(suspects []*suspect, lead *event) *solution {
	const sameTimeCost = 2
	next := &solution{search: s}
	for _, u := range suspects {
		e, cost := u.found[0], float64(onceCost)
		at := slices.IndexFunc(u.found, func(e *event) bool { return e.kind == lead.kind && e.to == lead.to })
		if u == lead.suspect {
			e = lead
		} else if at >= 0 {
			e, cost = u.found[at], sameTimeCost
		}
		next.chosen, next.cost = append(next.chosen, e), next.cost+e.cost+cost
	}
	return next
}

func (s *solution) hypothesis() (h *hypothesis, trains []int) {
	h = new(hypothesis)
	for _, e := range s.chosen {
		h.edits, trains = append(h.edits, e.edits...), append(trains, e.suspect.index)
	}
	return h, trains
}

func (s *solution) givesHashes() bool {
	h, trains := s.hypothesis()
	return s.fitsHashes(h, trains, maxBadChecks)
}

// others lists some events of one train that could take the chosen one's place.
func (s *solution) others(n int, wanted func(*event) bool) []*event {
	const mostTrains = 4
	other := &solution{search: s.search, chosen: slices.Clone(s.chosen)}
	return filter(s.chosen[n].suspect.found, func(e *event) bool {
		other.chosen[n] = e
		return wanted(e) && (!s.verified || len(s.chosen) > mostTrains || other.givesHashes())
	})
}

// window returns the points and the ticks between which the event of one train may lie.
func (s *solution) window(n int) (from, to int, first, last uint32) {
	e, u := s.chosen[n], s.chosen[n].suspect
	from, to, first, last = e.from, e.to, e.tick, e.tick
	alike := func(other *event) bool {
		return other.kind == e.kind && other.rule == e.rule && other.cost < e.cost+margin && other.to != e.to
	}
	for _, other := range s.others(n, alike) {
		from, to = min(from, other.from), max(to, other.to)
		first, last = min(first, other.tick), max(last, other.tick)
	}
	// A fraction is carried along as it is, so only the luck of rounding makes one tick fit and another not.
	if e.isChange() && e.field == sim.FieldAccumulated && !u.justReplaced(u.index, e.to) &&
		u.simulate(e.to, e.edits...).Accumulated != 0 {
		from, to = u.points[0], max(to, s.bad)
		first, last = s.tickAt(from), s.tickAt(to)
	}
	return from, to, first, last
}

// trial narrows a train's trial down to the steps of its event. The train's other steps were right.
func (s *solution) trial(n int) trial {
	e, u := s.chosen[n], s.chosen[n].suspect
	t := s.newTrial(u.index, e.from, e.to, u.simulate(e.to, e.edits...).sent())
	if t.differs == 0 {
		t = s.newTrial(u.index, e.from, u.seenAt, u.simulate(u.seenAt, e.edits...).sent())
	}
	from, to, _, _ := s.window(n)
	t.differs, t.steps = cmp.Or(t.differs, e.field, sim.FieldNodes), s.stepsBetween(u.index, from, to)
	// A wrong step passes for a change just before that step.
	if e.isChange() && e.field&sim.MotionFields != 0 && s.isStep(to) && to < s.end {
		next, last := s.stepsBetween(u.index, to, to+1)[0], &t.steps[len(t.steps)-1]
		if e.field == sim.FieldSpeed && !e.round {
			last.did, last.speed, last.lever = last.did&events|next.did, next.speed, next.lever
		}
		last.did |= next.did & events
		to++
	}
	t.right = u.stepsBeside(from, to)
	t.between = [2]uint32{s.lastStepped(u.points[0]), s.lastStepped(s.end)}
	t.workedOut, t.changed, t.round = true, e.isChange(), e.round || !u.exact
	t.part = cmp.Or(e.part, t.missedPart())
	t.inStep = e.kind == Physics
	if e.settlesKind() && (!t.inStep || !u.exact) {
		t.settled, t.part = e.kind, e.part
	}
	return t
}

// stepsBeside returns the steps that an event between two points leaves right, if a snapshot has shown their result.
func (u *suspect) stepsBeside(from, to int) []step {
	return filter(u.steps[u.index], func(one step) bool {
		// The step after a request belongs to the same case.
		later := one.point >= to && (one.did&requests == 0 || one.point != u.stepNear(to-1, 1))
		return u.exact && one.point >= u.points[0] && (one.point < from || later)
	})
}

// causes gives one cause for each sort of event, the earliest first.
func (s *solution) causes() (causes []*Cause) {
	if s == nil {
		return nil
	}
	slices.SortStableFunc(s.chosen, func(a, b *event) int { return a.to - b.to })
	groups := map[string][]int{}
	var sorts []string
	for n, e := range s.chosen {
		// A snapshot is stale in many fields at once, and trains come and go as their cars are changed.
		sort := fmt.Sprint(e.kind, e.rule)
		if e.kind != StaleSnapshot && e.field&(sim.FieldExists|sim.FieldCars|sim.FieldLength) == 0 {
			sort += family(e.field).Name()
		}
		groups[sort], sorts = append(groups[sort], n), append(sorts, sort)
	}
	for _, sort := range distinct(sorts) {
		causes = append(causes, s.cause(groups[sort]))
	}
	return causes
}

func (s *solution) trials(group []int) (wrong []trial) {
	e := s.chosen[group[0]]
	for _, n := range group {
		// A diff that fails the hashes is no reason to blame the diffs.
		if t := s.trial(n); s.verified || !e.suspect.exact || (t.settled != "" && (t.settled != Diff || e.rule != "")) {
			wrong = append(wrong, t)
		} else {
			wrong = append(wrong, s.wrongTrial(t.index))
		}
	}
	return wrong
}

// cause locates the events of some trains, and states them if the cases as a whole bear their kind out.
func (s *solution) cause(group []int) *Cause {
	e, u := s.chosen[group[0]], s.chosen[group[0]].suspect
	wrong := s.trials(group)
	c := s.locate(wrong, "")
	if c.Kind != e.kind {
		if c.Is(Unknown) && s.verified {
			c.Guess = "either the step is wrong; or " + e.sentence()
		}
		// What passes for a change just before a step may be that step's doing.
		first, last := wrong[0].ticks()
		c.setTicks(min(first, e.tick), max(last, e.tick))
		return c
	}
	if s.verified || !u.exact || e.kind == StaleSnapshot {
		_, _, first, last := s.window(group[0])
		c.setTicks(first, last)
	}
	shown := s.word(c, group, &wrong[0])
	if c.Is(StaleSnapshot) {
		c.asStale(e.field)
	}
	if shown {
		c.asGame(e.rule)
	}
	if h, _ := s.hypothesis(); s.verified {
		c.Evidence, c.Server = s.reproduced(h), s.serverStates(h, wrong, e.to)
	}
	return c
}

// word states an event if more than one hash speaks for it and no other kind fits as well, and guesses it if it
// fits. It reports whether it is stated.
func (s *solution) word(c *Cause, group []int, t *trial) (shown bool) {
	e, u := s.chosen[group[0]], s.chosen[group[0]].suspect
	sentence := e.sentence()
	if c.Ticks != nil && s.verified {
		sentence = e.says(c.Ticks[0], c.Ticks[1])
	}
	sentence += andOthers("; the like happened to at least ", len(group)-1)
	rivals := s.others(group[0], func(other *event) bool {
		return other.kind != e.kind && other.cost < e.cost+rivalMargin && e.rule == "" && s.verified
	})
	switch {
	case len(rivals) > 0 && u.exact:
		c.Guess = fmt.Sprintf("either %s; or %s", sentence, rivals[0].sentence())
		if !c.Lasting() {
			c.undecided(new(s.wrongTrial(u.index)), s.who, rivals)
		}
	case s.verified && u.confirms(e):
		c.Text, c.clarity = sentence, max(c.clarity, solved)
		if c.Ticks != nil && u.exact {
			t = new(s.wrongTrial(u.index)) // the one that was worked out is of just one tick that fits
		}
		if c.cases != nil {
			c.show(t, s.who)
		}
		return true
	case !u.exact:
		c.Guess = sentence
		c.onlyByHash(u.name, s.checks[s.firstBad].tick)
	}
	return false
}

// undecided takes back the kind of a cause that events of other kinds give just as well.
func (c *Cause) undecided(t *trial, who party, rivals []*event) {
	c.related = append(c.related, c.Rule)
	for _, e := range rivals {
		c.related = append(c.related, e.ruleID())
	}
	c.Kind, c.Rule, c.Text = Unknown, "", t.sentence(who, Unknown, t.differs.Root())
	c.Next = "see which of the two it was, or let the run go on: further cases may tell them apart"
}

// onlyByHash takes back what a cause says of a train's values, since a single hash is all that they rest on.
func (c *Cause) onlyByHash(train string, tick uint32) {
	c.Text = fmt.Sprintf("the hash of tick %d is that of another state of %s, which no snapshot shows", tick, train)
	c.Example, c.Evidence, c.byHash = nil, "simulated, the guess gives that hash", true
}

// confirms reports whether more than one hash speaks for an event.
func (u *suspect) confirms(e *event) bool {
	if u.exact || e.rule != "" || u.wrongValues() > 1 {
		return true
	}
	return u.seen != nil && u.differences(u.simulate(u.seenAt, e.edits...), u.seen, u.graphs[u.seenAt]) == 0
}
