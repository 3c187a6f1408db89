package scenario

import (
	"slices"
	"sync/atomic"

	"example.com/trainbot/internal/analysis/result"
)

// milestone numbers a step, or the end of a role, so that a run can note which of them some bot got through.
func (c *compiler) milestone() int {
	c.scenario.milestones++
	return c.scenario.milestones - 1
}

func (rs *Roles) reach(id int) {
	if !rs.reached[id].Load() {
		rs.reached[id].Store(true)
	}
}

// NotReached lists, by role, the steps that no bot got through. Of a role that repeats for ever, only checks count.
func (rs *Roles) NotReached() (all []result.Unreached) {
	for _, r := range rs.scenario.roles {
		unreached, finished := result.Unreached{Role: r.name}, rs.reached[r.end].Load()
		for _, s := range r.required {
			if rs.reached[s.id].Load() || (finished && !s.isCheck) {
				continue
			}
			unreached.Steps++
			if unreached.Steps == 1 {
				unreached.At, unreached.Source = s.at.place(), s.at.source()
			}
		}
		if unreached.Steps > 0 {
			all = append(all, unreached)
		}
	}
	return all
}

func (rs *Roles) noteWatched(at *value, ticks, tested int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	goal := result.Goal{What: "ticks of the always at " + at.place(), Planned: ticks, Checked: min(tested, ticks)}
	rs.watched = rs.watched.With(goal)
}

// Goals says how many of the scenario's checks some bot got through, and which always steps missed ticks.
func (rs *Roles) Goals() result.Goals {
	checks := result.Goal{What: "expectations", All: true}
	for _, r := range rs.scenario.roles {
		for _, s := range r.required {
			if !s.isCheck {
				continue
			}
			checks.Planned++
			if rs.reached[s.id].Load() {
				checks.Checked++
			} else if checks.Why == "" {
				checks.Why = "no bot got through the one at " + s.at.place()
			}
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
