package cause

import (
	"slices"

	"example.com/trainbot/sim"
)

// solveHealed looks for the one train that gives the first bad hash, where no snapshot shows a difference. Those that
// have since been replaced or stopped are the likeliest.
func (s *search) solveHealed() *solution {
	if !s.hashFailed() || s.ours[s.firstBad].rails != s.checks[s.firstBad].rails || s.failure() != nil {
		return nil
	}
	terms := sim.HashTerms(s.scheme, placed(s.badStates[0]), s.checks[s.firstBad].trains)
	var erased, others []*suspect
	for i, id := range s.ids {
		u := s.newSuspect(i)
		u.term = new(terms[id])
		stopped := s.atEnd[i].Speed == 0 && s.atGood[i].Speed != 0
		if s.reference == nil || s.replacedAt(i, s.good) >= 0 || stopped {
			erased = append(erased, u)
		} else {
			others = append(others, u)
		}
	}
	for _, round := range []struct {
		suspects []*suspect
		searches []func(*suspect)
	}{
		{erased, []func(*suspect){(*suspect).tryGameEvents, (*suspect).tryChanges, (*suspect).tryDiffs}},
		{slices.Concat(erased, others), []func(*suspect){(*suspect).tryPassingStates}},
		{others, []func(*suspect){(*suspect).tryDiffs}},
		{erased, []func(*suspect){(*suspect).tryResets}},
	} {
		for _, u := range round.suspects {
			if u.try(round.searches...) {
				return s.combine([]*suspect{u})
			}
		}
	}
	return nil
}

// tryPassingStates is for a train that is in another state at the hash, and in the game's again after the next step.
func (u *suspect) tryPassingStates() {
	game, rails := u.simulate(u.bad), u.graphs[u.bad]
	if !game.Position.Exists() {
		return
	}
	offer := func(kind Kind, part, state string, change func(*train)) {
		e := event{kind: kind, part: part, round: true, says: saying("when it was hashed", ", "+u.name+" "+state)}
		e.from, e.to, e.tick = max(u.points[0], u.stepNear(u.bad, -1)), u.bad, u.tickAt(u.bad)
		e.edits = []edit{u.change(u.bad, change), u.change(u.bad+1, func(t *train) { *t = game.clone() })}
		if u.matches(e.edits...) {
			u.keep(e)
		}
	}
	next := u.diffAt(u.stepNear(u.bad-1, 1), u.index)
	for _, part := range diffParts {
		offer(Diff, part.id, "already had the "+part.name+" that came with the next tick", func(t *train) {
			t.applyDiff(part.with(noDiff, next), rails)
		})
	}
	for _, edge := range rails.Edges(game.Position.Nodes[0].ID) {
		if node := rails.Node(edge.ToNodeID); node != nil && game.Position.DistanceToNext == 0 {
			offer(Physics, "", "had already moved on to the next edge, where the game leaves a nose that is "+
				"exactly on a node", func(t *train) { t.Position.Extend(rails, node) })
		}
	}
	offer(Diff, sim.FieldMascon.Name(), "had its lever at 0, which no diff had said", func(t *train) { t.SetMascon(0) })
}

// tryResets tries the changes that are made most often, since the hash cannot be solved for one that has spread.
func (u *suspect) tryResets() {
	for _, point := range u.points {
		u.offerChange(point, func(t *train) { t.Speed = 0 })
		u.offerChange(point, func(t *train) { t.Accumulated = 0 })
		u.offerChange(point, func(t *train) { t.Motion = sim.Motion{} })
		u.offerChange(point, func(t *train) { *t = absent(t.ID) })
		u.offerChange(point, func(t *train) { t.Speed = narrow(t.Speed) })
	}
}
