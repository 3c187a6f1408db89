package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// tryDiffs looks for one diff that should have been another or have come in another tick, and for a step that the
// server left out or made twice.
func (u *suspect) tryDiffs() {
	if u.others.Verified {
		return
	}
	for _, point := range u.stepsToTry() {
		u.tryOtherDiffs(point)
		u.tryMovedDiffs(point)
		u.tryStepCounts(point)
	}
}

func (u *suspect) tryOtherDiffs(point int) {
	sent := u.diffAt(point, u.index)
	levers := []protocol.Diff{sent}
	if got := u.simulate(u.seenAt); u.seen != nil && got.exists {
		levers = append(levers, sent)
		levers[1].MasconLevelDiff += u.seen.Simulation.MasconLevel - got.Mascon
		levers[1].ManualBranchSelectionIndexDiff += u.seen.Simulation.ManualBranchSelectionIndex - got.BranchIndex
	}
	if u.exact {
		levers = levers[len(levers)-1:]
	} else {
		levers = append(levers, withLever(sent, -sent.MasconLevelDiff), withLever(sent, -u.simulate(point+1).Mascon))
	}
	for _, diff := range distinct(levers) {
		for _, diff.IsReversedThisTick = range []bool{false, true} {
			for _, diff.IsNowDockingSpeedZero = range []bool{false, true} {
				for _, diff.ApproachingNodeID = range u.targets(point, diff) {
					u.offerDiff(point, diff)
				}
			}
		}
	}
}

func withLever(diff protocol.Diff, more int32) protocol.Diff {
	diff.MasconLevelDiff += more
	return diff
}

// targets lists the nodes that the train could have been sent towards.
func (u *suspect) targets(point int, diff protocol.Diff) []int32 {
	const most = 12
	rails, t := u.graphs[point], u.simulate(point)
	ids := []int32{protocol.NoNode, u.diffAt(point, u.index).ApproachingNodeID}
	if diff.IsReversedThisTick {
		t.applyDiff(reversal, rails)
	}
	if t.failed != nil || !t.Position.Exists() {
		return distinct(ids)
	}
	// No node can be passed unless the next one is within reach.
	if reach := 2 * (t.Speed + 1) * sim.TickSeconds * sim.UnitsPerMetre; float64(t.Position.DistanceToNext) > reach {
		return distinct(ids)
	}
	ahead := []int32{t.Position.Nodes[0].ID}
	for at := 0; at < len(ahead) && len(ahead) < most; at++ {
		for _, edge := range rails.Edges(ahead[at]) {
			ahead = append(ahead, edge.ToNodeID)
		}
	}
	return distinct(append(ids, ahead[:min(len(ahead), most)]...))
}

func (u *suspect) offerDiff(point int, right protocol.Diff) {
	sent := u.diffAt(point, u.index)
	e := event{edits: []edit{u.stepWith(point, nil, right)}, kind: Diff}
	if right == sent || !u.matches(e.edits...) {
		return
	}
	// A flag or a node could be sent ahead of time, to the same effect. The game sends them as they act.
	after := u.simulate(point+1, e.edits...)
	changed := sim.Compare(u.simulate(point+1).sent(), after.sent())
	otherNode := right.ApproachingNodeID != sent.ApproachingNodeID && right.ApproachingNodeID != protocol.NoNode
	if changed == 0 || (otherNode && after.Position.Exists() && after.Position.Nodes[0].ID != right.ApproachingNodeID) {
		return
	}
	// A train that has stopped where its diff docks it did dock, whatever else would stop it there.
	if u.simulate(point+1).did&docking != 0 && changed == sim.FieldAccumulated {
		return
	}
	e.field = changed.Root()
	u.offerStep(point, u.wordDiff(e, point, sent, right))
}

func (u *suspect) wordDiff(e event, point int, sent, right protocol.Diff) event {
	keys := wrongKeys(sent, right)
	e.cost = 2 * float64(len(keys)-1)
	e.says = func(when string) string { return u.diffSentence(point, when, keys) }
	excess := sent.MasconLevelDiff - right.MasconLevelDiff
	all := sent.MasconLevelDiff
	if excess == 0 {
		all = sent.ManualBranchSelectionIndexDiff
		excess = all - right.ManualBranchSelectionIndexDiff
	}
	if len(keys) > 1 || excess == 0 {
		return e
	}
	// The lever of a train at rest, and the branch index, act on no step, so that any tick fits. The likeliest is the
	// one whose diff has just that much too much.
	if excess == all {
		e.cost -= margin
	}
	e.saysOfTicks = func(first, last uint32) string {
		return fmt.Sprintf("a %s for %s is wrong or missing: those of the ticks %d to %d add up to %+d more than the "+
			"server's own change", keys[0].what, u.name, first, last, excess)
	}
	return e
}

func wrongKeys(sent, right protocol.Diff) []contrast {
	key := func(name string, right, sent any) contrast {
		return contrast{name, fmt.Sprint(right), fmt.Sprint(sent)}
	}
	return slices.DeleteFunc([]contrast{
		key("IsReversedThisTick", right.IsReversedThisTick, sent.IsReversedThisTick),
		key("MasconLevelDiff", right.MasconLevelDiff, sent.MasconLevelDiff),
		key("ManualBranchSelectionIndexDiff", right.ManualBranchSelectionIndexDiff,
			sent.ManualBranchSelectionIndexDiff),
		key("IsNowDockingSpeedZero", right.IsNowDockingSpeedZero, sent.IsNowDockingSpeedZero),
		key("ApproachingNodeIdDiff", right.ApproachingNodeID, sent.ApproachingNodeID),
	}, func(c contrast) bool { return c.first == c.second })
}

func (u *suspect) diffSentence(point int, when string, keys []contrast) string {
	values := worded(keys, "%s %s and not %s")
	switch n := len(u.diffs(point, u.index)); n {
	case 0:
		return fmt.Sprintf("the server sent no diff for %s %s, and should have sent one with %s", u.name, when, values)
	case 1:
		return fmt.Sprintf("the diff for %s %s was wrong: it should have had %s", u.name, when, values)
	default:
		return fmt.Sprintf("the bundle had %d diffs for %s %s, and clients apply them all; together they should have "+
			"had %s", n, u.name, when, values)
	}
}

// tryMovedDiffs looks for a diff, or a part of one, that came some ticks late.
func (u *suspect) tryMovedDiffs(point int) {
	const farthest = 8
	first, later := u.diffAt(point, u.index), point
	for ticks := 1; ticks <= farthest; ticks++ {
		later = u.stepNear(later, 1)
		if later < 0 {
			return
		}
		offer := func(p diffPart, a, b protocol.Diff) {
			e := event{edits: []edit{u.stepWith(point, nil, a), u.stepWith(later, nil, b)}, kind: Diff, field: p.field}
			e.says = func(when string) string {
				return fmt.Sprintf("the server applied a %s to %s %s, but sent it %s later",
					p.name, u.name, when, text.Plural(ticks, "tick"))
			}
			if a != first && !u.deniedByEvent(e.edits[0], later) {
				u.offerStep(point, e)
			}
		}
		second := u.diffAt(later, u.index)
		for _, sent := range u.diffs(later, u.index) {
			offer(diffParts[1], withLever(first, sent.MasconLevelDiff), withLever(second, -sent.MasconLevelDiff))
		}
		offer(diffParts[2], diffParts[2].with(first, second), diffParts[2].with(second, noDiff))
	}
}

// deniedByEvent reports whether the train is replaced before a later point, by a snapshot that lacks what an edit does.
func (u *suspect) deniedByEvent(e edit, later int) bool {
	point := u.replacedAt(u.index, e.point)
	if point < 0 || point > later {
		return false
	}
	edited := u.simulate(point, e).sent()
	return sim.Compare(edited, u.entries[point].replaces.Snapshot)&sim.Compare(edited, u.simulate(point).sent()) != 0
}

// tryStepCounts looks for a train that was not stepped in one tick, or twice.
func (u *suspect) tryStepCounts(point int) {
	rails, diffs := u.graphs[point], u.diffs(point, u.index)
	for _, count := range []int{0, 2} {
		e := event{kind: SilentChange, cost: 1 + margin + float64(count), round: true}
		e.edits = []edit{{train: u.index, point: point, step: func(t *train) {
			for _, diff := range diffs {
				t.applyDiff(diff, rails)
			}
			for range count {
				u.step(t, rails, nil)
			}
		}}}
		e.says = func(when string) string {
			return fmt.Sprintf("the server stepped %s %d times %s, where clients step it once", u.name, count, when)
		}
		u.offerStep(point, e)
	}
}
