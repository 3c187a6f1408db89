package cause

import (
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// diffRule is what a server really does with a train's diffs.
type diffRule struct {
	// looksAhead is set if a tick needs the next tick's bundle.
	looksAhead bool
	// read returns what the server does before and after the step, from what it sent for this tick and the next.
	// Only a diff that was sent has a TrainID.
	read func(now, next protocol.Diff, t *train) (before, after protocol.Diff)
}

func (r *diffRule) step(s *stretch, t *train, index, point int) {
	next := noDiff
	if r.looksAhead {
		next = s.diffAt(s.stepNear(point, 1), index)
	}
	now := s.diffAt(point, index)
	if len(s.diffs(point, index)) > 0 {
		now.TrainID = t.ID
	}
	before, after := r.read(now, next, t)
	s.step(t, s.graphs[point], nil, before)
	t.applyDiff(after, s.graphs[point])
}

// diffPart is one thing that a diff can say.
type diffPart struct {
	// id is for a rule.
	id, name string
	field    sim.Fields
	// with gives one diff this part of another.
	with func(diff, from protocol.Diff) protocol.Diff
}

var (
	wholeDiff   = diffPart{"", "diff", 0, func(_, from protocol.Diff) protocol.Diff { return from }}
	leverChange = diffPart{"mascon", "mascon change", sim.FieldMascon, func(diff, from protocol.Diff) protocol.Diff {
		diff.MasconLevelDiff = from.MasconLevelDiff
		return diff
	}}
	turn = diffPart{reversalPart, "reversal", 0, func(diff, from protocol.Diff) protocol.Diff {
		diff.IsReversedThisTick = from.IsReversedThisTick
		return diff
	}}
	diffParts = []diffPart{wholeDiff, leverChange, turn}
)

func (r *ruleSearch) tryDiffRules() {
	if r.reference == nil && !r.hashFailed() {
		return // nothing would test them
	}
	try := func(p diffPart, cost float64, text string, rule diffRule) {
		h := hypothesis{diffs: &rule}
		r.consider(explanation{hypothesis: h, cost: cost, kind: Diff, field: p.field, text: text})
	}
	for n, p := range diffParts {
		late := "the server sends each " + p.name + " one tick after it has applied it; it belongs in the same tick"
		try(p, 4+float64(n), late, diffRule{true, func(now, next protocol.Diff, _ *train) (_, _ protocol.Diff) {
			return p.with(now, next), noDiff
		}})
	}
	// Here the lever comes out as the diffs say, so it is the step that is wrong.
	r.consider(explanation{
		hypothesis: hypothesis{diffs: &diffRule{false, func(now, _ protocol.Diff, _ *train) (_, _ protocol.Diff) {
			return leverChange.with(now, noDiff), leverChange.with(noDiff, now)
		}}},
		cost: 5, kind: Physics, field: sim.FieldSpeed,
		text: r.who.name + "'s step uses the lever of the tick before, where the game's uses the new one",
	})
	const expected = " in MasconLevelDiff, where clients expect the new minus the old"
	try(leverChange, 4, "the server puts the new value"+expected,
		diffRule{false, func(now, _ protocol.Diff, t *train) (_, _ protocol.Diff) {
			if !now.TrainID.IsZero() {
				now.MasconLevelDiff -= t.Mascon
			}
			return now, noDiff
		}})
	try(leverChange, 4, "the server puts the old value minus the new"+expected,
		diffRule{false, func(now, _ protocol.Diff, _ *train) (_, _ protocol.Diff) {
			now.MasconLevelDiff = -now.MasconLevelDiff
			return now, noDiff
		}})
}
