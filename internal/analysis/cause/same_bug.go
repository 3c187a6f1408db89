package cause

import (
	"slices"

	"example.com/trainbot/sim"
)

// seenOf is empty for a cause that no wrong step would give by chance.
func (s *search) seenOf(c *Cause) (seen []slip) {
	if c.cases == nil || c.isRoundChange() || c.Matches("game") {
		return nil
	}
	for _, t := range s.wrongTrials() {
		if slices.Contains(c.trains, t.train()) {
			seen = append(seen, t.slip)
		}
	}
	return seen
}

// blameEarlier makes a cause part of an earlier one that can pass for it, or lets it take such an earlier one in.
func (c *Cause) blameEarlier(earlier []*Cause) {
	for _, e := range earlier {
		switch {
		case c.accountsFor(e):
			c.related, c.revises = append(c.related, e.key()), true
		case e.accountsFor(c):
			c.related, c.clarity, c.pooled, c.revises = append(c.related, e.Rule), blurred, false, false
		}
	}
}

// accountsFor reports whether c's bug can be behind all that another cause has seen.
func (c *Cause) accountsFor(other *Cause) bool {
	switch {
	case c.Rule == wrongWatermark, c.name == everySnapshot, c.Rule == twinsRule:
		// A bot that starts from the wrong state can go wrong in any way.
		return other.atJoin || other.Is(StaleSnapshot)
	case c.Rule == hashFormRule, c.Rule == eitherFormRule:
		return other.byHash
	case c.Rule == snapshotFormRule:
		// A wrong event also passes for a change just after it, or for a wrong diff.
		return !other.Is(Physics) && !other.Is(Encoding) && other.cases != nil &&
			other.cases.allHave(func(s step) bool { return s.did&afterEvent != 0 })
	case c.Rule == ruleID(Diff, reversalPart):
		return other.followsFromReversals()
	case c.Is(Physics) && other.Rule == ruleID(Diff, nodePart):
		// A wrong step can leave a nose on the node that it has passed. A client that is sent that trims the next away.
		return c.cases != nil && c.cases.needs()&passingNode != 0 && !other.Lasting()
	case c.Rule == ruleID(Diff, sim.FieldMascon.Name()):
		return c.leversAccountFor(other)
	}
	return c.passesFor(other)
}

// followsFromReversals is for two wrong reversals, which leave the cars as they were. The train may then be somewhere
// else, and a snapshot from between the two looks wrong.
func (c *Cause) followsFromReversals() bool {
	if c.Is(StaleSnapshot) {
		return c.Field == sim.FieldCars.Name()
	}
	return c.cases != nil && c.cases.root()&sim.MotionFields != 0 && c.cases.allHave(step.reverses)
}

// leversAccountFor is for wrong lever diffs. Two can cancel out, and leave a speed that nothing else accounts for.
func (c *Cause) leversAccountFor(other *Cause) bool {
	often := c.Lasting() || (c.cases != nil && c.cases.clarity() == recurring)
	if other.Field != sim.FieldSpeed.Name() || other.cases == nil || other.clarity >= named {
		return often && other.Is(StaleSnapshot) && other.Field == c.Field
	}
	withLever := all(other.cases.wrong, func(w slip) bool { return w.did()&leverMoved != 0 && !w.round })
	return withLever || (often && other.cases.needs() == 0)
}

// passesFor reports whether c is a lasting wrong step, in whose circumstances another cause's trains were seen to move
// wrongly. An event that was solved for then says nothing, since a few wrong steps can add up to just what it gives.
func (c *Cause) passesFor(other *Cause) bool {
	if !c.Is(Physics) || !c.Lasting() || c.cases == nil || c.namedForAll() || c.cases.inLastBits() {
		return false
	}
	fits := func(w slip) bool {
		return w.differs&^sim.MotionFields == 0 && slices.ContainsFunc(w.steps, c.cases.matches)
	}
	// seen is of one desync, which does not speak for many, unless the circumstances are a rare event.
	speaksForAll := !other.Lasting() || c.cases.needs() != 0
	return len(other.seen) > 0 && speaksForAll && !other.Is(Physics) && all(other.seen, fits)
}
