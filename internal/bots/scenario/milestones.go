package scenario

import (
	"strings"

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
