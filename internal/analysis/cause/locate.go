package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/sim"
)

// locate gives a cause from trials alone, and needs no idea of what the bug is. The pairs add their trials, and an
// earlier cause of the same bug its cases. kind is set if an explanation has settled it.
func (s *search) locate(own []trial, kind Kind) *Cause {
	seen := slices.Concat(own, s.later)
	if kind == "" {
		if c := s.sinceSnapshot(own); c != nil {
			return c
		}
	}
	wrong := s.oneBug(seen, len(own), kind == "")
	c := s.pool(s.tallyOf(wrong).cause(kind), kind)
	root := sim.FieldNamed(c.Field)
	const mostShown = 64
	// A state that was worked out is not what happened, unless its explanation stands.
	shown := filter(slices.Concat(s.wrongTrials(), s.later), func(t trial) bool {
		isCase := func(w trial) bool { return w.stretch == t.stretch && w.index == t.index }
		return slices.ContainsFunc(wrong[:min(len(wrong), mostShown)], isCase)
	})
	if len(shown) == 0 {
		shown = wrong
	}
	best := shortest(shown, root)
	if best.differs&root == 0 {
		root = best.differs.Root()
	}
	c.Text = best.sentence(s.who, c.Kind, root)
	c.show(best, s.who)
	c.setTicks(wrong[0].ticks())
	c.setTrains(trainsOf(wrong)...)
	c.Evidence = fmt.Sprintf("compared with %s's snapshot of tick %d", s.who.name, s.tickAt(max(0, s.end-1)))
	if wrong[len(wrong)-1].stretch != s.stretch {
		c.Evidence = fmt.Sprintf("stepped from each of %s to the next", text.Plural(len(s.pairs), "later snapshot"))
	}
	c.Next = c.advice()
	return c
}

// show makes a trial the example.
func (c *Cause) show(t *trial, who party) {
	c.Example, c.shown = t.example(), account{t.slip, who}
	c.When = c.cases.words(&c.shown)
}

// oneBug keeps the trials that go with the first in root order, of the bot's own if it has any. With solve, it narrows
// some down to single events first.
func (s *search) oneBug(trials []trial, own int, solve bool) []trial {
	const mostSolved = 24
	trials = slices.Clone(trials)
	s.allow(workForCases)
	for i := 0; solve && i < min(len(trials), mostSolved); i++ {
		if !trials[i].workedOut {
			trials[i] = s.narrowed(trials[i])
		}
	}
	first := slices.MinFunc(trials[:cmp.Or(own, len(trials))], func(a, b trial) int {
		return cmp.Compare(family(a.differs.Root()), family(b.differs.Root()))
	})
	return filter(trials, func(t trial) bool { return t.goesWith(&first.slip) })
}

func (s *search) tallyOf(trials []trial) *tally {
	right := s.rightSteps()
	for _, p := range s.pairs {
		right = append(right, p.rightSteps()...)
	}
	for _, t := range trials {
		right = append(right, t.right...)
	}
	return newTally(slipsOf(trials), right)
}

// pool judges a cause again, together with the cases of the earlier ones that may be the same bug.
func (s *search) pool(c *Cause, kind Kind) *Cause {
	for _, e := range s.earlier {
		if !c.apartFrom(e) {
			both := e.cases.plus(c.cases).cause(kind)
			both.related = distinct(slices.Concat(both.related, e.related, []string{e.key()}))
			if c.pooled {
				both.related = distinct(append(both.related, c.related...))
			}
			both.pooled, both.revises = true, e.clarity < named
			if both.Rule == e.Rule {
				both.clarity = min(both.clarity, c.clarity) // a repeat is no better an account for being one
			}
			c = both
		}
	}
	return c
}
