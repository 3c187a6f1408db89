package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// pattern is a lasting mistake that a single event could be one case of. Each case is solved for by itself, so the
// pattern is claimed only when it has recurred, with no case in between that the server got right.
type pattern struct {
	rule, text string
	// cases is how many it takes to claim it.
	cases int
	// refutedBy, if set, picks the diffs that a server with this mistake cannot get right.
	refutedBy func(protocol.Diff) bool
	// rightAt is the last tick of the evidence in which the server got such a case right, if it did.
	rightAt *uint32
}

// diffPatterns lists the patterns that a wrong diff could be a case of, the narrowest first.
func diffPatterns(sent, right protocol.Diff, listed bool) (all []pattern) {
	at := slices.IndexFunc(diffParts[1:], func(p diffPart) bool { return p.with(sent, right) == right })
	if at < 0 {
		return nil
	}
	part := diffParts[1+at]
	has := func(d protocol.Diff) bool { return part.with(noDiff, d) != noDiff }
	size := func(d protocol.Diff) int64 { return max(int64(d.MasconLevelDiff), -int64(d.MasconLevelDiff)) }
	missing := pattern{"diffs without the " + part.name, "leaves a train's " + part.name + " out of its bundles", 2, has, nil}
	switch {
	case !has(right):
		return nil
	case !listed:
		missing.refutedBy = func(d protocol.Diff) bool { return has(d) && part.with(d, noDiff) == noDiff }
		return []pattern{missing}
	case !has(sent):
		return []pattern{missing}
	case size(sent) < size(right):
		all = append(all, pattern{
			fmt.Sprint("mascon changes cut to ", size(sent)), fmt.Sprint("cuts a larger mascon change down to ", size(sent)), 2,
			func(d protocol.Diff) bool { return size(d) > size(sent) }, nil,
		})
	}
	return append(all, pattern{"diffs with a wrong " + part.name, "sends a wrong " + part.name, 2, has, nil})
}

// weightPatterns takes three cases, since no event shows the times at which the server got a weight right.
func weightPatterns(before, after []protocol.Car) (all []pattern) {
	for i := range min(len(before), len(after)) {
		if car := before[i]; car.ID == after[i].ID && car.Weight != after[i].Weight {
			all = append(all, pattern{rule: fmt.Sprint("silent weights of car ", car.ID), text: fmt.Sprintf("changes car %d's weight with no event", car.ID), cases: 3})
		}
	}
	return all
}

// idPatterns is for a wrong id at an event or just after one.
func idPatterns(entries []entry, wrong misnumbering, all []misnumbering) []pattern {
	var found []pattern
	rightAt := map[string]*uint32{}
	for i, e := range entries[1:] {
		place := e.sort()
		if e.isHash && entries[i].sort() != "diffs" {
			place = "the hash of a tick that has events"
		} else if place == "hash" || place == "diffs" {
			continue
		}
		if is := func(m misnumbering) bool { return m.event == e.event && m.isHash == e.isHash }; is(wrong) {
			found = []pattern{{rule: "the ids of " + place, text: "gives a wrong id to " + place, cases: 2, rightAt: rightAt[place]}}
		} else if !slices.ContainsFunc(all, is) {
			rightAt[place] = new(e.id.Tick())
		}
	}
	return found
}

// withRightCases notes in each pattern the last diff that speaks against it, of those that an explanation leaves alone.
func (s *search) withRightCases(patterns []pattern, h *hypothesis) []pattern {
	patterns = slices.Clone(patterns)
	for n := range patterns {
		p := &patterns[n]
		p.rightAt = nil
		for point := s.end - 1; point >= 0 && p.refutedBy != nil && p.rightAt == nil; point-- {
			for i := range s.entries[point].firstDiff {
				diff, _ := s.diffAt(point, i)
				if p.refutedBy(diff) && !slices.ContainsFunc(h.edits[point], func(e edit) bool { return e.train == i }) {
					p.rightAt = new(s.tickAt(point))
				}
			}
		}
	}
	return patterns
}

// joinRepeats turns the single events of a cause and its Also into a rule where they, and earlier causes, make a pattern.
func joinRepeats(first *Cause, earlier []*Cause) *Cause {
	if !first.Known() {
		return first
	}
	found := append([]*Cause{first}, first.Also...)
	var kept []*Cause
	for _, c := range found {
		c.joinLateDiff(earlier)
		tick, _ := c.span()
		c.patterns = slices.DeleteFunc(c.patterns, func(p pattern) bool { return p.rightAt != nil && *p.rightAt >= tick })
		for _, p := range c.patterns {
			c.rules = append(c.rules, p.rule)
		}
	}
	for _, c := range found {
		if at := slices.IndexFunc(kept, c.fits); at >= 0 && len(c.patterns) > 0 {
			kept[at].trains = slices.Concat(kept[at].trains, c.trains)
			continue
		}
		for _, p := range c.patterns {
			if c.Rule == "" && p.shownBy(slices.Concat(earlier, found)) {
				c.Rule, c.Text = p.rule, fmt.Sprintf("again and again, the server %s; for one, %s", p.text, c.Text)
			}
		}
		kept = append(kept, c)
	}
	first.Also = kept[1:]
	return first
}

// shownBy counts the cases since the server last got it right. If it ever did, that takes one case more.
func (p pattern) shownBy(causes []*Cause) bool {
	var ticks []uint32
	needed, since := p.cases, uint32(0)
	for _, c := range causes {
		if c.Rule == p.rule {
			return true
		}
		for _, other := range c.patterns {
			if other.rule != p.rule {
				continue
			}
			if _, last := c.span(); other.rightAt == nil {
				ticks = append(ticks, last)
			} else {
				ticks, needed, since = append(ticks, last), p.cases+1, max(since, *other.rightAt+1)
			}
		}
	}
	return len(slices.DeleteFunc(ticks, func(tick uint32) bool { return tick < since })) >= needed
}

// joinLateDiff makes a wrong diff the same cause as an earlier one that it makes up for, which happens when a bot takes
// a new snapshot while a late change is still on its way.
func (c *Cause) joinLateDiff(earlier []*Cause) {
	const farthest = 8
	for _, e := range earlier {
		if c.leverError != 0 && e.leverError == -c.leverError && c.Train != nil && equal(c.Train, e.Train) && c.Tick != nil && e.Tick != nil && *c.Tick-*e.Tick <= farthest {
			c.Text = fmt.Sprintf("the diff for %s in tick %d lacked %+d of its mascon change, which came %s later",
				names.Train(*c.Train), *e.Tick, c.leverError, counted(int(*c.Tick-*e.Tick), "tick"))
			c.Tick, c.patterns = e.Tick, nil
		}
	}
}

// openPatterns names the earlier patterns of diffs that could be behind an incident with too many cases to solve for.
func (s *search) openPatterns() (rules []string) {
	if s.railsDiffer || !s.statesDiffer() || slices.ContainsFunc(s.differing, func(f sim.Fields) bool { return f&^(sim.MotionFields|sim.FieldMascon|sim.FieldBranch) != 0 }) {
		return nil
	}
	for _, c := range s.earlier {
		for _, p := range s.withRightCases(c.patterns, new(hypothesis)) {
			if p.refutedBy != nil && p.rightAt == nil {
				rules = append(rules, p.rule)
			}
		}
	}
	return rules
}
