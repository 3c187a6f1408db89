package cause

import (
	"cmp"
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

// atOtherTimes lists the events that are like one train's chosen one, and fit as well.
func (s *solution) atOtherTimes(n int) []*event {
	e := s.chosen[n]
	return s.others(n, func(other *event) bool {
		return other.kind == e.kind && other.rule == e.rule && other.cost < e.cost+margin && other.to != e.to
	})
}

// window returns the points and the ticks between which the event of one train may lie.
func (s *solution) window(n int) (from, to int, first, last uint32) {
	e, u := s.chosen[n], s.chosen[n].suspect
	from, to, first, last = e.from, e.to, e.tick, e.tick
	for _, other := range s.atOtherTimes(n) {
		from, to = min(from, other.from), max(to, other.to)
		first, last = min(first, e.earliest(), other.earliest()), max(last, other.tick)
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
	}
	// Its later steps were right too, but their circumstances are those of a train that had gone astray.
	t.right = filter(s.steps[u.index], func(one step) bool {
		return u.exact && u.points[0] <= one.point && one.point < from
	})
	t.between = [2]uint32{s.lastStepped(u.points[0]), s.lastStepped(s.end)}
	t.workedOut, t.changed, t.round = true, e.isChange(), e.round || !u.exact
	t.part = cmp.Or(e.part, t.missedPart())
	t.inStep = e.kind == Physics
	if e.settlesKind() && (!t.inStep || !u.exact) {
		t.settled, t.part = e.kind, e.part
	}
	return t
}
