package cause

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/sim"
)

// tryEvents looks for things that happened once: to each train that the reference shows to differ, or else to one that
// has since been replaced, deleted or stopped.
func (s *search) tryEvents() {
	differing := s.differingTrains()
	if len(differing) == 0 && !s.railsDiffer {
		s.tryHiddenEvents()
		return
	}
	var parts [][]option
	for _, i := range differing {
		before := s.bad
		if len(differing) > 1 || s.railsDiffer {
			before = s.end // another mistake may be what the first bad hash showed
		}
		options := s.explainTrain(i, before)
		if len(options) == 0 {
			return
		}
		parts = append(parts, options)
	}
	if !s.railsDiffer {
		s.combine(parts, explanation{})
		return
	}
	for _, e := range s.railChanges(s.end) {
		if len(parts) > 0 {
			s.combine(parts, e)
		}
	}
}

func (s *search) explainTrain(index, before int) []option {
	u := s.newSuspect(index, before)
	u.tryDiffs()
	if u.tryChanges(); !slices.ContainsFunc(u.found, func(o option) bool { return o.cost < 2*onceCost+8 }) {
		u.tryTwoEvents()
	}
	slices.SortStableFunc(u.found, func(a, b option) int { return cmp.Compare(a.cost, b.cost) })
	return u.found
}

// tryTwoEvents is for a train whose cars or lever changed, and whose motion changed at another time.
func (u *suspect) tryTwoEvents() {
	if u.seen == nil || u.seen.RailPosition == nil || !u.atEnd[u.index].exists {
		return
	}
	u.before = u.end
	differing := u.differing[u.index]
	for _, point := range u.steps(u.good, u.end) {
		for _, field := range []sim.Fields{sim.FieldCars, sim.FieldMascon} {
			if differing&field == 0 || differing&sim.FieldLength != 0 {
				continue
			}
			u.earlier = nil
			first := u.fixedChange(point, field)
			before, after := u.simulate(point), u.simulate(point, u.change(point, first.change))
			c := u.silentClaim(point, field, before, after)
			if c.trains = []int{u.index}; field == sim.FieldMascon {
				c.kind, c.text = Diff, fmt.Sprintf("the diff for %s %s lacked %+d of its mascon change", u.name, when, after.Mascon-before.Mascon)
			}
			u.earlier = &option{edits: []edit{u.change(point, first.change)}, cost: onceCost + first.cost, claims: []claim{c}}
			for _, other := range u.steps(u.good, u.end) {
				if rest := u.fixedChanges(other)[0]; rest.fields&^sim.FieldMascon == 0 && rest.fields != 0 {
					u.offerLever(other, u.seen.Simulation.MasconLevel-u.simulate(u.end).Mascon, 0)
				} else if other != point && !u.spent() {
					u.solveMotion(other, rest)
				}
			}
		}
	}
	u.earlier = nil
	// A second event that is free to take any value would excuse any first one.
	u.found = slices.DeleteFunc(u.found, func(o option) bool { return len(o.claims) > 1 && o.cost > 2*onceCost+24 })
}

func (s *search) tryHiddenEvents() {
	if s.railHashFailed() {
		return
	}
	var suspects []*suspect
	for i := range s.ids {
		end := &s.atEnd[i]
		if stopped := end.Speed == 0 && s.atGood[i].Speed != 0; s.reference == nil || s.replacedAt(i, s.good) >= 0 || stopped || end.failed {
			suspects = append(suspects, s.newSuspect(i, s.bad))
		}
	}
	// The few trains with a diff are the likeliest, when there are too many to try.
	slices.SortStableFunc(suspects, func(a, b *suspect) int { return unless(a.seen != nil) - unless(b.seen != nil) })
	found := len(s.fits)
	for _, explain := range []func(*suspect){(*suspect).tryChanges, (*suspect).tryDiffs, (*suspect).solveWords, (*suspect).guessChanges} {
		for _, u := range suspects {
			if s.spent() || !s.believable() {
				return
			}
			explain(u)
			s.combine([][]option{u.found}, explanation{})
			u.found = nil
		}
		if slices.ContainsFunc(s.fits[found:], func(e explanation) bool { return e.cost < 2*onceCost }) || !s.hashFailed() {
			return
		}
	}
}

// combine tries one option of each part together, on top of a base.
func (s *search) combine(parts [][]option, base explanation) {
	const maxTries = 96
	choice, tried := make([]int, len(parts)), map[string]bool{}
	try := func() {
		if key := fmt.Sprint(choice); !tried[key] && !s.spent() {
			tried[key] = true
			s.consider(s.joined(parts, choice, base))
		}
	}
	if slices.ContainsFunc(parts, func(options []option) bool { return len(options) == 0 }) {
		return
	}
	// One mistake that hits many trains does so in one tick, and in one way.
	for _, lead := range parts[0][:min(len(parts[0]), maxTries/2)] {
		for i, options := range parts {
			choice[i] = max(0, slices.IndexFunc(options, func(o option) bool {
				return o.claims[0].kind == lead.claims[0].kind && o.claims[0].first == lead.claims[0].first
			}))
		}
		try()
	}
	clear(choice)
	for len(tried) < maxTries {
		try()
		i := 0
		for ; i < len(parts) && choice[i] == len(parts[i])-1; i++ {
			choice[i] = 0
		}
		if i == len(parts) || s.spent() {
			return
		}
		choice[i]++
	}
}

func (s *search) joined(parts [][]option, choice []int, base explanation) explanation {
	var edits []edit
	e := base
	e.claims = slices.Clone(base.claims)
	for i, options := range parts {
		o := options[choice[i]]
		edits, e.cost, e.unseen = append(edits, o.edits...), e.cost+o.cost, e.unseen|o.unseen
		for n, c := range o.claims {
			for _, other := range options {
				// Among several trains, not every mix of ticks is tried, so none is ruled out.
				if len(parts) > 1 && len(other.claims) == len(o.claims) && other.cost < o.cost+2*margin {
					c.widen(other.claims[n])
				}
			}
			e.claims = append(e.claims, c)
		}
	}
	e.edits = withEdits(edits...).edits
	if count := len(e.claims); count > 1 {
		e.claims = mergeClaims(e.claims)
		e.cost = math.Max(e.cost-float64(count-len(e.claims))*(onceCost-2), onceCost)
	}
	return e
}

// mergeClaims makes one claim of those that one mistake explains, and sorts them by tick.
func mergeClaims(claims []claim) (merged []claim) {
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.last, b.last) })
	for _, c := range claims {
		at := slices.IndexFunc(merged, func(m claim) bool {
			together := m.kind == c.kind && m.first <= c.last && c.first <= m.last && (m.node == nil) == (c.node == nil)
			return together && (m.kind != SilentChange || m.field == c.field || m.field == "exists" || c.field == "exists")
		})
		if at < 0 {
			merged = append(merged, c)
			continue
		}
		m := &merged[at]
		m.trains, m.first = slices.Concat(m.trains, c.trains), max(m.first, c.first)
	}
	for i := range merged {
		if m := &merged[i]; len(m.trains) > 1 {
			m.text += fmt.Sprintf("; the same mistake hit %s", counted(len(m.trains)-1, "other train"))
		}
	}
	return merged
}
