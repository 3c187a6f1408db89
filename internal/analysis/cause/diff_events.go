package cause

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
)

// tryDiffs looks for one diff that should have been another, or should have come in another tick.
func (u *suspect) tryDiffs() {
	for _, point := range u.steps(u.good, min(u.before+1, u.seenAt)) {
		if u.spent() || !u.simulate(point).exists {
			continue
		}
		u.tryOtherDiffs(point)
		u.tryMovedDiffs(point)
		u.tryStepCounts(point)
	}
}

func (u *suspect) tryOtherDiffs(point int) {
	sent, _ := u.diffAt(point, u.index)
	levers := []protocol.Diff{sent}
	if got := u.simulate(u.seenAt); u.seen != nil && got.exists {
		solved := sent
		solved.MasconLevelDiff += u.seen.Simulation.MasconLevel - got.Mascon
		solved.ManualBranchSelectionIndexDiff += u.seen.Simulation.ManualBranchSelectionIndex - got.BranchIndex
		if u.exact {
			levers = nil
		}
		levers = append(levers, solved)
	}
	if !u.exact {
		levers = append(levers, diffParts[1].with(sent, noDiff))
	}
	for _, diff := range slices.Compact(levers) {
		for _, diff.IsReversedThisTick = range []bool{false, true} {
			for _, diff.IsNowDockingSpeedZero = range []bool{false, true} {
				for _, diff.ApproachingNodeID = range u.targets(point, sent, diff.IsReversedThisTick) {
					u.offerDiff(point, diff)
				}
			}
		}
	}
	u.tryEarlierDock(point)
}

// targets lists the nodes that the train could have been sent towards.
func (u *suspect) targets(point int, sent protocol.Diff, reverses bool) []int32 {
	const depth, most = 3, 16
	rails, t := u.rails[point], u.simulate(point)
	ids := []int32{protocol.NoNode, sent.ApproachingNodeID}
	if reverses {
		t.applyDiff(&protocol.Diff{IsReversedThisTick: true, ApproachingNodeID: protocol.NoNode}, rails)
	}
	if t.failed || !t.Position.Exists() {
		return ids
	}
	if u.seen != nil && u.seen.RailPosition != nil {
		for _, dest := range u.seen.RailPosition.RailNodes[:min(len(u.seen.RailPosition.RailNodes), most/2)] {
			if node := rails.Find(dest); node != nil && !slices.Contains(t.Position.Nodes, node) {
				ids = append(ids, node.ID)
			}
		}
	}
	ahead := []int32{t.Position.Nodes[0].ID}
	for at, level := 0, 0; level < depth; level++ {
		for end := len(ahead); at < end && len(ahead) < most; at++ {
			for _, edge := range rails.Edges(ahead[at]) {
				ahead = append(ahead, edge.ToNodeID)
			}
		}
	}
	var distinct []int32
	for _, id := range append(ids, ahead[:min(len(ahead), most)]...) {
		if !slices.Contains(distinct, id) {
			distinct = append(distinct, id)
		}
	}
	return distinct
}

func (u *suspect) offerLever(point int, mascon, branch int32) {
	if point < u.end && u.entries[point].step != nil {
		diff, _ := u.diffAt(point, u.index)
		diff.MasconLevelDiff, diff.ManualBranchSelectionIndexDiff = diff.MasconLevelDiff+mascon, diff.ManualBranchSelectionIndexDiff+branch
		u.offerDiff(point, diff)
	}
}

func (u *suspect) setDiff(point int, diff protocol.Diff) edit {
	return edit{train: u.index, point: point, diffs: []protocol.Diff{diff}}
}

func (u *suspect) offerDiff(point int, right protocol.Diff) {
	sent, listed := u.diffAt(point, u.index)
	o := option{edits: []edit{u.setDiff(point, right)}, cost: onceCost - 2}
	if right == sent || u.spent() || !u.matches(o) {
		return
	}
	// A flag or a node can be sent ahead of time, and a docking flag late, to the same effect. The game sends them in the tick in which they act.
	changed := u.simulate(point+1).differencesFrom(u.simulate(point+1, o.edits...), u.rails[point])
	if changed == 0 || (right.IsNowDockingSpeedZero && !sent.IsNowDockingSpeedZero && u.simulate(point).AtTarget()) {
		o.cost += 2*margin + 1
	}
	if by := sent.ManualBranchSelectionIndexDiff - right.ManualBranchSelectionIndexDiff; by != 0 && right.ManualBranchSelectionIndexDiff != 0 && u.sentChange(protocol.Diff{ManualBranchSelectionIndexDiff: by}) {
		o.cost += 2*margin + 1 // the index acts on no step, so any tick fits; but one diff has just that much too much
	}
	leverError := sent.MasconLevelDiff - right.MasconLevelDiff
	if leverError != 0 && right.MasconLevelDiff != 0 && u.simulate(point+1).Speed == 0 && u.sentChange(protocol.Diff{MasconLevelDiff: leverError}) {
		o.cost += 2*margin + 1 // likewise for the lever of a train that stands still
	}
	var wrong []string
	field := changed.Name()
	part := func(differs bool, key, root string, sent, right string) {
		if differs {
			if wrong = append(wrong, fmt.Sprintf("%s %s and not %s", key, right, sent)); len(wrong) == 1 && root != "" {
				field = root
			}
			o.cost += 2
		}
	}
	part(sent.IsReversedThisTick != right.IsReversedThisTick, "IsReversedThisTick", "", fmt.Sprint(sent.IsReversedThisTick), fmt.Sprint(right.IsReversedThisTick))
	part(sent.MasconLevelDiff != right.MasconLevelDiff, "MasconLevelDiff", "mascon", fmt.Sprint(sent.MasconLevelDiff), fmt.Sprint(right.MasconLevelDiff))
	part(sent.ManualBranchSelectionIndexDiff != right.ManualBranchSelectionIndexDiff, "ManualBranchSelectionIndexDiff", "branch_index",
		fmt.Sprint(sent.ManualBranchSelectionIndexDiff), fmt.Sprint(right.ManualBranchSelectionIndexDiff))
	part(sent.IsNowDockingSpeedZero != right.IsNowDockingSpeedZero, "IsNowDockingSpeedZero", "", fmt.Sprint(sent.IsNowDockingSpeedZero), fmt.Sprint(right.IsNowDockingSpeedZero))
	part(sent.ApproachingNodeID != right.ApproachingNodeID, "ApproachingNodeIdDiff", "", fmt.Sprint(sent.ApproachingNodeID), fmt.Sprint(right.ApproachingNodeID))
	if node := u.simulate(point+1, o.edits...).Position.Nodes; sent.ApproachingNodeID != right.ApproachingNodeID && (len(node) == 0 || node[0].ID != right.ApproachingNodeID) {
		o.cost++ // the game names the node that the train has got to
	}
	text := fmt.Sprintf("the diff for %s %s was wrong: it should have had %s", u.name, when, strings.Join(wrong, ", "))
	if all := u.entries[point].diffs(u.index, nil); len(all) > 1 {
		text = fmt.Sprintf("the bundle had %d diffs for %s %s, and clients apply them all; together they should have had %s", len(all), u.name, when, strings.Join(wrong, ", "))
	} else if !listed {
		text = fmt.Sprintf("the server sent no diff for %s %s, and should have sent one with %s", u.name, when, strings.Join(wrong, ", "))
	}
	o.claims = []claim{claim{kind: Diff, field: field, text: text, patterns: diffPatterns(sent, right, listed), leverError: leverError}.at(u.tickAt(point))}
	if leverError != 0 && len(wrong) == 1 {
		o.claims[0].textForTicks = fmt.Sprintf("a MasconLevelDiff for %s is wrong or missing: those %s add up to %+d more than the server's own change", u.name, when, leverError)
	}
	u.offer(o)
}

// sentChange reports whether some diff has the one change that another holds.
func (u *suspect) sentChange(change protocol.Diff) bool {
	return slices.ContainsFunc(u.steps(u.good, min(u.before+1, u.end)), func(point int) bool {
		diff, _ := u.diffAt(point, u.index)
		if change.MasconLevelDiff != 0 {
			return diff.MasconLevelDiff == change.MasconLevelDiff
		}
		return diff.ManualBranchSelectionIndexDiff == change.ManualBranchSelectionIndexDiff
	})
}

// tryEarlierDock takes back a docking flag from before the last good hash. No hash covers the flag, so it can wait for many ticks.
func (u *suspect) tryEarlierDock(point int) {
	if point != u.stepNear(u.good-1, 1) || !u.atGood[u.index].DockPending {
		return
	}
	for earlier := u.stepNear(point, -1); earlier >= 0; earlier = u.stepNear(earlier, -1) {
		if diff, _ := u.diffAt(earlier, u.index); diff.IsNowDockingSpeedZero {
			text := fmt.Sprintf("the diff for %s %s had IsNowDockingSpeedZero, but the server did not stop the train at its target", u.name, when)
			u.offer(option{
				edits: []edit{u.change(point, func(t *train) { t.DockPending = false })}, cost: onceCost,
				claims: []claim{claim{kind: Diff, field: "speed", text: text}.at(u.tickAt(earlier))},
			})
			return
		}
	}
}

// tryMovedDiffs looks for a diff, or a part of one, that came some ticks late or early.
func (u *suspect) tryMovedDiffs(point int) {
	const farthest = 8
	first, _ := u.diffAt(point, u.index)
	for ticks, later := 1, u.stepNear(point, 1); ticks <= farthest && later >= 0; ticks, later = ticks+1, u.stepNear(later, 1) {
		second, _ := u.diffAt(later, u.index)
		offer := func(cost float64, field string, a, b protocol.Diff, text string) {
			if a != first && !u.deniedBySnapshot(u.setDiff(point, a), later) {
				u.offer(option{edits: []edit{u.setDiff(point, a), u.setDiff(later, b)}, cost: onceCost + cost,
					claims: []claim{claim{kind: Diff, field: field, text: text}.at(u.tickAt(point))}})
			}
		}
		for i, p := range diffParts {
			if p.with(noDiff, first) == noDiff {
				offer(float64(min(i, 1)), p.field, p.with(first, second), p.with(second, noDiff),
					fmt.Sprintf("the server applied a %s to %s %s, but sent it %s later", p.name, u.name, when, counted(ticks, "tick")))
			} else if p.with(noDiff, second) == noDiff {
				offer(float64(min(i, 1)), p.field, p.with(first, noDiff), p.with(second, first),
					fmt.Sprintf("the server sent a %s for %s %s, but applied it %s later", p.name, u.name, when, counted(ticks, "tick")))
			}
		}
		lever := func(diff protocol.Diff, by int32) protocol.Diff { diff.MasconLevelDiff += by; return diff }
		moveLever := func(cost float64, by int32) {
			offer(cost, "mascon", lever(first, by), lever(second, -by),
				fmt.Sprintf("the diff for %s %s lacked %+d of its mascon change, which came %s later", u.name, when, by, counted(ticks, "tick")))
		}
		if all := u.entries[later].diffs(u.index, nil); len(all) > 1 {
			moveLever(1, all[0].MasconLevelDiff)
			moveLever(1, all[len(all)-1].MasconLevelDiff)
		}
		if u.seen == nil || later >= u.seenAt {
			continue
		}
		if by, ok := u.solveInteger(func(by int32) edit { return u.setDiff(point, lever(first, by)) }, func(by int32) edit { return u.setDiff(later, lever(second, -by)) }); ok {
			moveLever(8+integerBits(int64(by)), by)
		}
	}
}

// deniedBySnapshot reports whether the train is replaced before a later point, by a snapshot that lacks what an edit
// does. The simulation cannot notice that, since the snapshot erases the edit.
func (u *suspect) deniedBySnapshot(e edit, later int) bool {
	point := u.replacedAt(u.index, e.point)
	if point < 0 || point > later || u.entries[point].replaces.Snapshot == nil {
		return false
	}
	edited := u.simulate(point, e)
	changed := u.simulate(point).differencesFrom(edited, u.rails[point])
	return edited.differences(u.entries[point].replaces.Snapshot, u.rails[point])&changed != 0
}

// tryStepCounts looks for a train that was stepped too often in one tick, or not at all. A snapshot that is some ticks
// old looks the same.
func (u *suspect) tryStepCounts(point int) {
	const most = 8
	for extra := -1; extra <= most; extra++ {
		o := option{edits: []edit{{train: u.index, point: point, extraSteps: extra}}, cost: onceCost + 1 + margin}
		if extra == 0 || !u.matches(o) {
			continue
		}
		field := u.simulate(point+1).differencesFrom(u.simulate(point+1, o.edits...), u.rails[point]).Name()
		text := fmt.Sprintf("the server stepped %s %d times %s, where clients step every train once", u.name, extra+1, when)
		if extra < 0 {
			text = fmt.Sprintf("the server did not step %s %s, where clients step every train that exists", u.name, when)
		}
		o.claims = []claim{claim{kind: SilentChange, field: field, text: text}.at(u.tickAt(point))}
		if u.offer(o); u.mayBeStale() && point == u.stepNear(-1, 1) {
			o.cost, o.claims = 6, []claim{ageClaim(u.id.Tick(), field, u.name, extra)}
			u.offer(o)
		}
	}
}
