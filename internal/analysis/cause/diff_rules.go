package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// nearbyDiffs is what a server sent for one train in a tick, and in the ticks on either side.
type nearbyDiffs struct {
	previous, now, next protocol.Diff
	// listed is set if this tick's bundle names the train.
	listed bool
	train  *train
}

// diffRule says what the server really did before and after a tick's step, given the diffs that it sent.
type diffRule func(nearbyDiffs) (before, after protocol.Diff)

var noDiff = protocol.Diff{ApproachingNodeID: protocol.NoNode}

// diffAt returns what a bundle says of a train, as one diff. The point may be -1.
func (l *timeline) diffAt(point, index int) (diff protocol.Diff, listed bool) {
	if diff = noDiff; point < 0 {
		return diff, false
	}
	var room [2]protocol.Diff
	for _, part := range l.entries[point].diffs(index, room[:0]) {
		diff.MasconLevelDiff += part.MasconLevelDiff
		diff.ManualBranchSelectionIndexDiff += part.ManualBranchSelectionIndexDiff
		diff.IsReversedThisTick = diff.IsReversedThisTick != part.IsReversedThisTick
		diff.IsNowDockingSpeedZero = diff.IsNowDockingSpeedZero || part.IsNowDockingSpeedZero
		if listed = true; part.ApproachingNodeID != protocol.NoNode {
			diff.ApproachingNodeID = part.ApproachingNodeID
		}
	}
	return diff, listed
}

func (r *run) diffsAround(t *train, index int) nearbyDiffs {
	d := nearbyDiffs{train: t, previous: noDiff}
	if previous := r.stepNear(r.point, -1); previous >= r.h.from || r.h.from <= r.stepNear(r.good-1, 1) {
		d.previous, _ = r.diffAt(previous, index)
	}
	d.now, d.listed = r.diffAt(r.point, index)
	d.next, _ = r.diffAt(r.stepNear(r.point, 1), index)
	return d
}

// diffPart is one thing that a diff can say.
type diffPart struct {
	name, field string
	// copy gives one diff this part of another.
	copy func(to *protocol.Diff, from protocol.Diff)
}

var diffParts = []diffPart{
	{"diff", "", func(to *protocol.Diff, from protocol.Diff) { *to = from }},
	{"mascon change", "mascon", func(to *protocol.Diff, from protocol.Diff) { to.MasconLevelDiff = from.MasconLevelDiff }},
	{"reversal", "", func(to *protocol.Diff, from protocol.Diff) { to.IsReversedThisTick = from.IsReversedThisTick }},
	{"approaching node", "", func(to *protocol.Diff, from protocol.Diff) { to.ApproachingNodeID = from.ApproachingNodeID }},
	{"docking flag", "", func(to *protocol.Diff, from protocol.Diff) { to.IsNowDockingSpeedZero = from.IsNowDockingSpeedZero }},
	{"branch index change", "branch_index", func(to *protocol.Diff, from protocol.Diff) {
		to.ManualBranchSelectionIndexDiff = from.ManualBranchSelectionIndexDiff
	}},
}

func (p diffPart) with(diff, from protocol.Diff) protocol.Diff {
	p.copy(&diff, from)
	return diff
}

type diffVariant struct {
	rule, field, text string
	cost              float64
	// looksAhead is set if a tick needs the next tick's bundle.
	looksAhead bool
	read       diffRule
}

func diffTimings() (all []diffVariant) {
	for i, p := range diffParts {
		cost := 4 + float64(min(i, 1))
		all = append(all,
			diffVariant{"diffs applied after the step", p.field, fmt.Sprintf("the server applies each %s after the tick's step, and clients apply it before", p.name), cost, false,
				func(d nearbyDiffs) (_, _ protocol.Diff) { return p.with(d.now, noDiff), p.with(noDiff, d.now) }},
			diffVariant{"diffs sent late", p.field, fmt.Sprintf("the server sends each %s one tick after it has applied it; it belongs in the bundle of the same tick", p.name), cost, true,
				func(d nearbyDiffs) (_, _ protocol.Diff) { return p.with(d.now, d.next), noDiff }},
			diffVariant{"diffs sent early", p.field, fmt.Sprintf("the server sends each %s one tick before it applies it; it belongs in the bundle of the same tick", p.name), cost + 1, false,
				func(d nearbyDiffs) (_, _ protocol.Diff) { return p.with(d.now, d.previous), noDiff }},
			diffVariant{"diffs not applied", p.field, fmt.Sprintf("the server sends each %s, but does not apply it to its own train", p.name), cost + 3, false,
				func(d nearbyDiffs) (_, _ protocol.Diff) { return p.with(d.now, noDiff), noDiff }})
	}
	return all
}

const approaching = "the meaning of ApproachingNodeIdDiff"

func diffMeanings() (all []diffVariant) {
	add := func(rule, field, text string, read func(*protocol.Diff, *train)) {
		all = append(all, diffVariant{rule, field, text, 4, false, func(d nearbyDiffs) (_, _ protocol.Diff) {
			if d.listed {
				read(&d.now, d.train)
			}
			return d.now, noDiff
		}})
	}
	for _, n := range []struct {
		key, field string
		of         func(*protocol.Diff, *train) (sent *int32, current int32)
	}{
		{"MasconLevelDiff", "mascon", func(d *protocol.Diff, t *train) (*int32, int32) { return &d.MasconLevelDiff, t.Mascon }},
		{"ManualBranchSelectionIndexDiff", "branch_index", func(d *protocol.Diff, t *train) (*int32, int32) {
			return &d.ManualBranchSelectionIndexDiff, t.BranchIndex
		}},
	} {
		meaning := func(text string, change func(sent, current int32) int32) {
			add("the meaning of "+n.key, n.field, "the server puts "+text+" in "+n.key+", where clients expect the new value minus the old", func(d *protocol.Diff, t *train) {
				sent, current := n.of(d, t)
				*sent = change(*sent, current)
			})
		}
		meaning("the new value", func(sent, current int32) int32 { return sent - current })
		meaning("the new value", func(sent, current int32) int32 {
			if sent == 0 {
				return 0
			}
			return sent - current
		})
		meaning("the old value minus the new", func(sent, _ int32) int32 { return -sent })
		meaning("twice the change", func(sent, _ int32) int32 { return sent / 2 })
	}
	add(approaching, "", "the server puts a difference of node ids in ApproachingNodeIdDiff, where clients expect the node's own id", func(d *protocol.Diff, t *train) {
		if d.ApproachingNodeID != protocol.NoNode && t.Target != nil {
			d.ApproachingNodeID += t.Target.ID
		}
	})
	add(approaching, "", "the server puts 0 in ApproachingNodeIdDiff for no change, where clients expect -1", func(d *protocol.Diff, _ *train) {
		if d.ApproachingNodeID == 0 {
			d.ApproachingNodeID = protocol.NoNode
		}
	})
	add(approaching, "", "the server puts the opposite node's id in ApproachingNodeIdDiff", func(d *protocol.Diff, _ *train) {
		if d.ApproachingNodeID != protocol.NoNode {
			d.ApproachingNodeID ^= 1
		}
	})
	add("the order of a diff's keys", "", "the server has IsNowDockingSpeedZero and IsReversedThisTick in each other's place", func(d *protocol.Diff, _ *train) {
		d.IsNowDockingSpeedZero, d.IsReversedThisTick = d.IsReversedThisTick, d.IsNowDockingSpeedZero
	})
	add("the order of a diff's keys", "", "the server has MasconLevelDiff and ManualBranchSelectionIndexDiff in each other's place", func(d *protocol.Diff, _ *train) {
		d.MasconLevelDiff, d.ManualBranchSelectionIndexDiff = d.ManualBranchSelectionIndexDiff, d.MasconLevelDiff
	})
	return all
}

func (s *search) tryDiffRules() {
	quick := s.quickTest()
	for _, variant := range slices.Concat(diffMeanings(), diffTimings()) {
		e := explanation{hypothesis: hypothesis{diffs: variant.read}, cost: variant.cost, claims: rule(Diff, variant.rule, variant.text)}
		if e.claims[0].field = variant.field; variant.looksAhead && s.stepNear(s.end-1, 1) < 0 {
			e.unseen = sim.AllFields // the snapshot is from a tick whose diffs were still to come
		}
		s.considerRule(e, func(h *hypothesis) bool {
			return (!variant.looksAhead || !s.dropsDiff(h)) && quick(h) && (variant.rule != approaching || s.namesReachedNodes(h))
		})
	}
}

// namesReachedNodes reports whether each node that a rule reads anew is the one that its train gets to, as in the game.
// Any node further along the track would move the train in the same way.
func (s *search) namesReachedNodes(h *hypothesis) bool {
	for r := s.runAll(h, false); r.point < s.end; {
		named := map[int]int32{}
		for i := 0; i < len(r.world) && r.point >= h.from && s.entries[r.point].step != nil; i++ {
			d := r.diffsAround(&r.world[i], i)
			if read, _ := h.diffs(d); read.ApproachingNodeID != d.now.ApproachingNodeID && read.ApproachingNodeID != protocol.NoNode {
				named[i] = read.ApproachingNodeID
			}
		}
		r.advance()
		for i, id := range named {
			if p := &r.world[i].Position; p.Exists() && p.Nodes[0].ID != id {
				return false
			}
		}
	}
	return true
}

// dropsDiff reports whether a rule that looks ahead would pass over a change in the tick in which it begins. Only a
// snapshot can include that change already, so elsewhere the rule would be taking the credit for one wrong diff.
func (s *search) dropsDiff(h *hypothesis) bool {
	if s.sent != nil && s.stepNear(h.from, -1) < 0 {
		return false
	}
	for i := range s.entries[h.from].firstDiff {
		now, _ := s.diffAt(h.from, i)
		kept, _ := h.diffs(nearbyDiffs{now: now, next: noDiff})
		if kept.ApproachingNodeID, kept.IsNowDockingSpeedZero = now.ApproachingNodeID, now.IsNowDockingSpeedZero; kept != now {
			return true
		}
	}
	return false
}

// diffsRead counts the diffs that a rule takes for something else than the game does, where that can have shown.
func (s *search) diffsRead(h *hypothesis) (n int) {
	end, hidden := s.end, !s.statesDiffer()
	if h.unseen == sim.AllFields && len(s.checks) > 0 {
		end = s.checks[len(s.checks)-1].point
	}
	for r := s.runAll(h, false); r.point < end; r.advance() {
		for i := 0; i < len(r.world) && r.point >= h.from && s.entries[r.point].step != nil; i++ {
			if d := r.diffsAround(&r.world[i], i); d.now != noDiff && (s.differing[i] != 0 || hidden) {
				before, _ := h.diffs(d)
				n += unless(before == d.now)
			}
		}
	}
	return n
}
