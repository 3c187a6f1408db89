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
	name  string
	field sim.Fields
	// with gives one diff this part of another.
	with func(diff, from protocol.Diff) protocol.Diff
}

var diffParts = []diffPart{
	{"diff", 0, func(_, from protocol.Diff) protocol.Diff { return from }},
	{"mascon change", sim.FieldMascon, func(diff, from protocol.Diff) protocol.Diff {
		diff.MasconLevelDiff = from.MasconLevelDiff
		return diff
	}},
	{"reversal", 0, func(diff, from protocol.Diff) protocol.Diff {
		diff.IsReversedThisTick = from.IsReversedThisTick
		return diff
	}},
}

func (r *ruleSearch) tryDiffRules() {
	try := func(id string, field sim.Fields, cost float64, text string, rule diffRule) {
		r.consider(explanation{
			hypothesis: hypothesis{diffs: &rule}, cost: cost,
			kind: Diff, id: ruleID(Diff, id), field: field, text: text,
		})
	}
	for n, p := range diffParts {
		late := "the server sends each " + p.name + " one tick after it has applied it; it belongs in the same tick"
		try("sent-late", p.field, 4+float64(n), late, diffRule{true,
			func(now, next protocol.Diff, _ *train) (_, _ protocol.Diff) { return p.with(now, next), noDiff }})
	}
	for _, p := range diffParts[1:] {
		after := "the server applies each " + p.name + " after the tick's step, and clients apply it before"
		try("applied-after-step", p.field, 5, after, diffRule{false,
			func(now, _ protocol.Diff, _ *train) (_, _ protocol.Diff) {
				return p.with(now, noDiff), p.with(noDiff, now)
			}})
	}
	for _, meaning := range []struct {
		id, what string
		change   func(sent, lever int32, quiet bool) int32
	}{
		{"absolute-lever", "the new value", func(sent, lever int32, quiet bool) int32 {
			if quiet {
				return 0
			}
			return sent - lever
		}},
		{"negated-lever", "the old value minus the new", func(sent, _ int32, _ bool) int32 { return -sent }},
	} {
		text := "the server puts " + meaning.what + " in MasconLevelDiff, where clients expect the new minus the old"
		try(meaning.id, sim.FieldMascon, 4, text, diffRule{false,
			func(now, _ protocol.Diff, t *train) (_, _ protocol.Diff) {
				now.MasconLevelDiff = meaning.change(now.MasconLevelDiff, t.Mascon, now.TrainID.IsZero())
				return now, noDiff
			}})
	}
}
