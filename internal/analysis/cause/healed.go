package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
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
		tries    []func(*suspect)
	}{
		{erased, []func(*suspect){(*suspect).tryGameEvents, (*suspect).tryChanges, (*suspect).tryDiffs}},
		{slices.Concat(erased, others), []func(*suspect){(*suspect).tryPassingStates}},
		{others, []func(*suspect){(*suspect).tryDiffs}},
		{erased, []func(*suspect){(*suspect).tryResets, (*suspect).solveWords}},
	} {
		for _, u := range round.suspects {
			for _, try := range round.tries {
				try(u)
			}
			if len(u.found) > 0 {
				u.sort()
				return s.combine([]*suspect{u})
			}
		}
	}
	return nil
}

// tryPassingStates is for a train that is in another state at the hash, and in the game's again after the next step.
func (u *suspect) tryPassingStates() {
	t, rails := u.simulate(u.bad), u.graphs[u.bad]
	if !t.Position.Exists() {
		return
	}
	next := u.diffAt(u.stepNear(u.bad-1, 1), u.index)
	for _, part := range diffParts {
		u.offerPassing(Diff, "already had the "+part.name+" that came with the next tick", func(t *train) {
			t.applyDiff(part.with(noDiff, next), rails)
		})
	}
	for _, edge := range rails.Edges(t.Position.Nodes[0].ID) {
		if node := rails.Node(edge.ToNodeID); node != nil && t.Position.DistanceToNext == 0 {
			const early = "had already moved on to the next edge, where the game leaves a nose that is exactly on a " +
				"node"
			u.offerPassing(Physics, early, func(t *train) { t.Position.Extend(rails, node) })
		}
	}
	u.offerPassing(Diff, "had its lever at 0, which no diff had said", func(t *train) { t.SetMascon(0) })
	if previous := u.stepNear(u.bad, -1); previous >= u.good {
		earlier := u.simulate(previous)
		u.offerPassing(HashTiming, "was still as it had been before the step", func(t *train) {
			*t = earlier.clone()
		})
	}
}

func (u *suspect) offerPassing(kind Kind, state string, change func(*train)) {
	game := u.simulate(u.bad)
	e := event{kind: kind, round: true, from: max(u.points[0], u.stepNear(u.bad, -1)), to: u.bad, tick: u.tickAt(u.bad)}
	e.edits = []edit{u.change(u.bad, change), u.change(u.bad+1, func(t *train) { *t = game.clone() })}
	e.says = func(when string) string { return fmt.Sprintf("when it was hashed %s, %s %s", when, u.name, state) }
	if u.matches(e.edits...) {
		u.found = append(u.found, e)
	}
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
	// The server may have gone on from what clients had before a snapshot event.
	if point := u.points[0]; u.justReplaced(u.index, point) && point > u.good {
		earlier := u.simulate(point - 1)
		u.offerChange(point, func(t *train) { t.Speed = earlier.Speed })
		u.offerChange(point, func(t *train) { t.Motion = earlier.Motion })
	}
}

// solveWords runs the hash backwards, to the one value of each whole number that would give the server's hash. Every
// number has such a value, so one counts only if it is close to ours or round, or if a second hash agrees.
func (u *suspect) solveWords() {
	const plausibleBits = 13
	sent := u.simulate(u.bad).sent()
	if sent == nil || sent.RailPosition == nil {
		return
	}
	try := func(part sim.HashPart, add func(t *protocol.Train, item int, by int32)) {
		for item, by := range u.term.Solve(sent, part) {
			for _, point := range u.points {
				change := u.rewritten(point, func(t *protocol.Train) { add(t, item, by) })
				confirmed := u.wrongValues() > 1 &&
					u.fitsHashes(&hypothesis{edits: []edit{u.change(point, change)}}, []int{u.index}, 2)
				if confirmed || integerBits(int64(by)) <= plausibleBits {
					u.offerChange(point, change)
				}
			}
		}
	}
	try(sim.PartMascon, func(t *protocol.Train, _ int, by int32) { t.Simulation.MasconLevel += by })
	try(sim.PartBranch, func(t *protocol.Train, _ int, by int32) { t.Simulation.ManualBranchSelectionIndex += by })
	try(sim.PartLength, func(t *protocol.Train, _ int, by int32) { t.RailPosition.TrainLength += by })
	try(sim.PartDistance, func(t *protocol.Train, _ int, by int32) { t.RailPosition.DistanceToNextNode += by })
	try(sim.PartWeight, func(t *protocol.Train, car int, by int32) {
		if car < len(t.Simulation.Cars) {
			t.Simulation.Cars[car].Weight += by
		}
	})
}

// rewritten turns a change to a train's snapshot into a change to the train, which stays bound for the same node.
func (u *suspect) rewritten(point int, change func(*protocol.Train)) func(*train) {
	return func(t *train) {
		if sent, target := t.sent(), t.Target; t.Position.Exists() {
			change(sent)
			t.load(sent, u.graphs[point], u.data)
			t.Target = target
		}
	}
}
