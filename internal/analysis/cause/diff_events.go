package cause

import (
	"cmp"
	"fmt"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// tryDiffs looks for one diff that should have been another or have come in another tick.
func (u *suspect) tryDiffs() {
	if u.others.Verified {
		return
	}
	for _, point := range u.stepsToTry() {
		u.tryOtherDiffs(point)
		u.tryMovedDiffs(point)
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
	e := event{edits: []edit{u.stepWith(u.index, point, right)}, kind: Diff}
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
	// A docking passes for anything that keeps a train at rest on a node, and so needs a train that came moving. One
	// that has docked did so, whatever else would stop it there.
	docksAtRest := right.IsNowDockingSpeedZero && !sent.IsNowDockingSpeedZero && u.simulate(point).Speed == 0
	docked := u.simulate(point+1).did&docking != 0 && changed == sim.FieldAccumulated
	if docked || (docksAtRest && !u.hasMet(ruleID(Diff, dockingPart))) {
		return
	}
	e.field = changed.Root()
	u.wordDiff(&e, point, sent, right)
	u.offerStep(point, e)
}

func (u *suspect) wordDiff(e *event, point int, sent, right protocol.Diff) {
	var keys []contrast
	key := func(part, name string, right, sent any) {
		if right != sent {
			e.part, keys = cmp.Or(e.part, part), append(keys, contrast{name, fmt.Sprint(right), fmt.Sprint(sent)})
		}
	}
	key(reversalPart, "IsReversedThisTick", right.IsReversedThisTick, sent.IsReversedThisTick)
	key(sim.FieldMascon.Name(), "MasconLevelDiff", right.MasconLevelDiff, sent.MasconLevelDiff)
	key(sim.FieldBranch.Name(), "ManualBranchSelectionIndexDiff", right.ManualBranchSelectionIndexDiff,
		sent.ManualBranchSelectionIndexDiff)
	key(dockingPart, "IsNowDockingSpeedZero", right.IsNowDockingSpeedZero, sent.IsNowDockingSpeedZero)
	key(nodePart, "ApproachingNodeIdDiff", right.ApproachingNodeID, sent.ApproachingNodeID)
	e.cost = 2 * float64(len(keys)-1)
	e.says = u.diffSentence(len(u.diffs(point, u.index)), worded(keys, "%s %s and not %s"))
	whole, excess := sent.MasconLevelDiff, sent.MasconLevelDiff-right.MasconLevelDiff
	if excess == 0 {
		whole = sent.ManualBranchSelectionIndexDiff
		excess = whole - right.ManualBranchSelectionIndexDiff
	}
	if len(keys) > 1 || excess == 0 {
		return
	}
	// The lever of a train at rest, and the branch index, act on no step, so that any tick fits. The likeliest is the
	// one whose diff has just that much too much.
	if excess == whole {
		e.cost -= margin
	}
	ofOneTick := e.says
	e.says = func(first, last uint32) string {
		if first == last {
			return ofOneTick(first, last)
		}
		return fmt.Sprintf("a %s for %s is wrong or missing: those of the ticks %d to %d add up to %+d more than the "+
			"server's own change", keys[0].what, u.name, first, last, excess)
	}
}

func (u *suspect) diffSentence(diffs int, values string) func(first, last uint32) string {
	return func(first, last uint32) string {
		of := u.name + " " + inTicks(first, last)
		switch {
		case diffs > 1:
			const several = "the bundle had %d diffs for %s, and clients apply them all; together they should have had "
			return fmt.Sprintf(several, diffs, of) + values
		case first != last:
			return "the diff for " + of + " was wrong or missing: it should have had " + values
		case diffs == 0:
			return "the server sent no diff for " + of + ", and should have sent one with " + values
		}
		return "the diff for " + of + " was wrong: it should have had " + values
	}
}

// tryMovedDiffs looks for a lever change or a reversal that came some ticks late.
func (u *suspect) tryMovedDiffs(point int) {
	const farthest = 8
	first, later := u.diffAt(point, u.index), u.stepNear(point, 1)
	for ticks := 1; ticks <= farthest && later >= 0; ticks, later = ticks+1, u.stepNear(later, 1) {
		offer := func(p diffPart, a, b protocol.Diff) {
			e := event{kind: Diff, field: p.field, part: p.id}
			e.edits = []edit{u.stepWith(u.index, point, a), u.stepWith(u.index, later, b)}
			e.says = saying(asIf+"the server applied a "+p.name+" to "+u.name,
				", but sent it "+text.Plural(ticks, "tick")+" later")
			if a != first && !u.deniedByEvent(e.edits[0], later) {
				u.offerStep(point, e)
			}
		}
		second := u.diffAt(later, u.index)
		for _, sent := range u.diffs(later, u.index) {
			offer(leverChange, withLever(first, sent.MasconLevelDiff), withLever(second, -sent.MasconLevelDiff))
		}
		offer(turn, turn.with(first, second), turn.with(second, noDiff))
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
