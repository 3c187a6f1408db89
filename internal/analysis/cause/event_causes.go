package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/sim"
)

// causes gives one cause for each sort of event, the earliest first.
func (s *solution) causes() (causes []*Cause) {
	if s == nil {
		return nil
	}
	slices.SortStableFunc(s.chosen, func(a, b *event) int { return a.to - b.to })
	groups := map[string][]int{}
	var sorts []string
	for n, e := range s.chosen {
		// A snapshot is stale in many fields at once, and trains come and go as their cars are changed.
		sort := fmt.Sprint(e.kind, e.rule)
		if e.kind != StaleSnapshot && e.field&(sim.FieldExists|sim.FieldCars|sim.FieldLength) == 0 {
			sort += family(e.field).Name()
		}
		groups[sort], sorts = append(groups[sort], n), append(sorts, sort)
	}
	for _, sort := range distinct(sorts) {
		causes = append(causes, s.cause(groups[sort]))
	}
	return causes
}

func (s *solution) trials(group []int) (wrong []trial) {
	e := s.chosen[group[0]]
	for _, n := range group {
		// A diff that fails the hashes is no reason to blame the diffs.
		if t := s.trial(n); s.verified || !e.suspect.exact || (t.settled != "" && (t.settled != Diff || e.rule != "")) {
			wrong = append(wrong, t)
		} else {
			wrong = append(wrong, s.wrongTrial(t.index))
		}
	}
	return wrong
}

// cause locates the events of some trains, and states them if the cases as a whole bear their kind out.
func (s *solution) cause(group []int) *Cause {
	e, u := s.chosen[group[0]], s.chosen[group[0]].suspect
	wrong := s.trials(group)
	c := s.locate(wrong, "")
	if c.Kind != e.kind {
		if c.Is(Unknown) && s.verified {
			c.Guess = "either the step is wrong; or " + e.sentence()
		}
		// What passes for a change just before a step may be that step's doing.
		first, last := wrong[0].ticks()
		c.setTicks(min(first, e.tick), max(last, e.tick))
		return c
	}
	if s.verified || !u.exact || e.kind == StaleSnapshot {
		_, _, first, last := s.window(group[0])
		c.setTicks(first, last)
	}
	shown := s.word(c, group, &wrong[0])
	if c.Is(StaleSnapshot) {
		c.asStale(e.field)
	}
	if shown {
		c.asGame(e.rule)
	}
	if h, _ := s.hypothesis(); s.verified {
		c.Evidence, c.Server = s.reproduced(h), s.serverStates(h, wrong, e.to)
	}
	return c
}

// sentence words the first event of a group, for all the ticks that fit.
func (s *solution) sentence(c *Cause, group []int) string {
	e := s.chosen[group[0]]
	sentence := e.sentence()
	if c.Ticks != nil && s.verified {
		sentence = e.says(c.Ticks[0], c.Ticks[1])
	} else if len(s.atOtherTimes(group[0])) > 0 {
		sentence = e.says(e.tick, e.tick)
	}
	return sentence + andOthers("; the like happened to at least ", len(group)-1)
}

// word states an event if more than one hash speaks for it and no other kind fits as well, and guesses it if it
// fits. It reports whether it is stated.
func (s *solution) word(c *Cause, group []int, t *trial) (shown bool) {
	e, u := s.chosen[group[0]], s.chosen[group[0]].suspect
	sentence := s.sentence(c, group)
	rivals := s.others(group[0], func(other *event) bool {
		return other.kind != e.kind && other.cost < e.cost+rivalMargin && e.rule == "" && s.verified
	})
	switch {
	case len(rivals) > 0 && u.exact:
		c.Guess = fmt.Sprintf("either %s; or %s", sentence, rivals[0].sentence())
		if !c.Lasting() {
			c.undecided(new(s.wrongTrial(u.index)), s.who, rivals)
		}
	case s.verified && u.confirms(e):
		c.Text, c.clarity = sentence, max(c.clarity, solved)
		if c.Ticks != nil && u.exact {
			t = new(s.wrongTrial(u.index)) // the one that was worked out is of just one tick that fits
		}
		if c.cases != nil {
			c.show(t, s.who)
		}
		return true
	case !u.exact:
		c.Guess = sentence
		c.onlyByHash(u.name, s.checks[s.firstBad].tick)
	}
	return false
}

// undecided takes back the kind of a cause that events of other kinds give just as well.
func (c *Cause) undecided(t *trial, who party, rivals []*event) {
	c.related = append(c.related, c.Rule)
	for _, e := range rivals {
		c.related = append(c.related, e.ruleID())
	}
	c.Kind, c.Rule, c.Text = Unknown, "", t.sentence(who, Unknown, t.differs.Root())
	c.Next = "see which of the two it was, or let the run go on: further cases may tell them apart"
}

// onlyByHash takes back what a cause says of a train's values, since a single hash is all that they rest on.
func (c *Cause) onlyByHash(train string, tick uint32) {
	c.Text = fmt.Sprintf("the hash of tick %d is that of another state of %s, which no snapshot shows", tick, train)
	c.Example, c.Evidence, c.byHash = nil, "simulated, the guess gives that hash", true
}

// confirms reports whether more than one hash speaks for an event.
func (u *suspect) confirms(e *event) bool {
	if u.exact || e.rule != "" || u.wrongValues() > 1 {
		return true
	}
	return u.seen != nil && u.differences(u.simulate(u.seenAt, e.edits...), u.seen, u.graphs[u.seenAt]) == 0
}
