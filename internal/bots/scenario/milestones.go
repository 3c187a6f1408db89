package scenario

import (
	"slices"
	"strings"
	"sync/atomic"

	"example.com/trainbot/internal/analysis/result"
)

// milestone is a step, or the end of a role, that some bot should get through.
type milestone struct {
	at place
	// check is set for a step that tests something. optional is set for one that need never end.
	check, optional bool
}

// milestone adds one for a step's verb, or with "" for the end of a role, and returns its index.
func (c *compiler) milestone(at place, verb string) int {
	s := c.scenario
	s.milestones = append(s.milestones, milestone{
		at:       at,
		check:    verb == "expect" || verb == "eventually" || verb == "always",
		optional: verb == "repeat" || verb == "include",
	})
	return len(s.milestones) - 1
}

// forgetMilestones is for steps that are not meant to run.
func (c *compiler) forgetMilestones(from int) {
	for i := from; i < len(c.scenario.milestones); i++ {
		c.scenario.milestones[i].optional = true
	}
}

func (rs *Roles) reach(id int) {
	if !rs.reached[id].Load() {
		rs.reached[id].Store(true)
	}
}

// NotReached lists, by role, the steps that no bot got through. Of a role that repeats for ever, only checks count.
func (rs *Roles) NotReached() (all []result.Unreached) {
	first := 0
	for _, r := range rs.scenario.roles {
		unreached, finished := result.Unreached{Role: r.name}, rs.reached[r.end].Load()
		for id := first; id < r.end; id++ {
			m := rs.scenario.milestones[id]
			if rs.reached[id].Load() || m.optional || (finished && !m.check) {
				continue
			}
			unreached.Steps++
			if unreached.Steps == 1 {
				unreached.At, unreached.Source = m.at.String(), strings.TrimSpace(m.at.text())
			}
		}
		first = r.end + 1
		if unreached.Steps > 0 {
			all = append(all, unreached)
		}
	}
	return all
}

func (rs *Roles) noteWatched(at place, ticks, tested int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	goal := result.Goal{What: "ticks of the always at " + at.String(), Planned: ticks, Checked: min(tested, ticks)}
	rs.watched = rs.watched.With(goal)
}

// Goals says how many of the scenario's checks some bot got through, and which always steps missed ticks.
func (rs *Roles) Goals() result.Goals {
	checks := result.Goal{What: "expectations", All: true}
	for id, m := range rs.scenario.milestones {
		if !m.check || m.optional {
			continue
		}
		checks.Planned++
		if rs.reached[id].Load() {
			checks.Checked++
		} else if checks.Why == "" {
			checks.Why = "no bot got through the one at " + m.at.String()
		}
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	whole := func(g result.Goal) bool { return g.Checked == g.Planned }
	return slices.DeleteFunc(slices.Clone(rs.watched), whole).With(checks)
}

// effectTicks is how long after a step its effect is in the world that a hash covers.
const effectTicks = 2

// ending is what the hashes have shown of a scenario's last step.
type ending struct {
	// lastStep is its tick, once every role has finished.
	lastStep                atomic.Pointer[uint32]
	hashed, covered, stayed atomic.Bool
}

func (e *ending) noteHash(tick, joinedAt uint32) {
	if last := e.lastStep.Load(); last != nil && tick >= *last+effectTicks {
		if joinedAt <= *last {
			e.covered.Store(true)
		}
		e.hashed.Store(true)
	}
}

// AnyStayed reports whether some bot's steps ended without its having disconnected.
func (rs *Roles) AnyStayed() bool { return rs.ending.stayed.Load() }

// LastStep reports whether a hash has matched since the last step, and whether it did for a bot that had been there
// throughout. One that joined later was given the step's outcome, and so cannot vouch for it.
func (rs *Roles) LastStep() (hashed, covered bool) {
	return rs.ending.hashed.Load(), rs.ending.covered.Load()
}
