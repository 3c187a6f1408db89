package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
)

// pattern is a lasting mistake that a single event could be one case of. Each case is solved for by itself, so the
// pattern is claimed only when it has recurred, and the evidence holds no case that the server got right.
type pattern struct {
	rule, text string
	// cases is how many it takes to claim it.
	cases int
	// refutedBy, if set, picks the diffs that a server with this mistake cannot get right.
	refutedBy func(protocol.Diff) bool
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
	missing := pattern{"diffs without the " + part.name, "leaves a train's " + part.name + " out of its bundles", 2, has}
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
			func(d protocol.Diff) bool { return size(d) > size(sent) },
		})
	}
	return append(all, pattern{"diffs with a wrong " + part.name, "sends a wrong " + part.name, 2, has})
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

// idPatterns is for a wrong id at an event or just after one, if no such place has the right id.
func idPatterns(entries []entry, wrong []misnumbering) []pattern {
	var places []string
	for i, e := range entries[1:] {
		place := e.sort()
		if before := entries[i]; e.isHash && before.sort() != "diffs" {
			place = "the hash of a tick that has events"
		} else if place == "hash" || place == "diffs" {
			continue
		}
		switch at := slices.IndexFunc(wrong, func(m misnumbering) bool { return m.event == e.event && m.isHash == e.isHash }); {
		case at < 0:
			places = append(places, place)
		case at == 0 && !slices.Contains(places, place):
			return []pattern{{rule: "the ids of " + place, text: "gives a wrong id to " + place, cases: 2}}
		}
	}
	return nil
}

// unrefuted drops the patterns that a diff which the explanation leaves as it is speaks against.
func (s *search) unrefuted(patterns []pattern, h *hypothesis) []pattern {
	return slices.DeleteFunc(slices.Clone(patterns), func(p pattern) bool {
		for point := 0; point < s.end && p.refutedBy != nil; point++ {
			for i := range s.entries[point].firstDiff {
				diff, _ := s.diffAt(point, i)
				if p.refutedBy(diff) && !slices.ContainsFunc(h.edits[point], func(e edit) bool { return e.train == i }) {
					return true
				}
			}
		}
		return false
	})
}

// joinRepeats turns the single events of a cause and its Also into a rule where they, and earlier causes, make a pattern.
func joinRepeats(first *Cause, earlier []*Cause) *Cause {
	if !first.Known() {
		return first
	}
	found := append([]*Cause{first}, first.Also...)
	var kept []*Cause
	for _, c := range found {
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

func (p pattern) shownBy(causes []*Cause) bool {
	cases := 0
	for _, c := range causes {
		if c.Rule == p.rule {
			return true
		} else if slices.Contains(c.rules, p.rule) {
			cases++
		}
	}
	return cases >= p.cases
}

// openPatterns names the earlier patterns of diffs that could be behind an incident with too many cases to solve for.
func (s *search) openPatterns() (rules []string) {
	if s.railsDiffer || !s.statesDiffer() || slices.ContainsFunc(s.differing, func(f fields) bool { return f&^(fieldsOfMotion|fieldMascon|fieldBranch) != 0 }) {
		return nil
	}
	for _, c := range s.earlier {
		for _, p := range s.unrefuted(c.patterns, new(hypothesis)) {
			if p.refutedBy != nil {
				rules = append(rules, p.rule)
			}
		}
	}
	return rules
}
