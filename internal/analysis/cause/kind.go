package cause

import (
	"math"
	"slices"

	"example.com/trainbot/sim"
)

// cause answers the last questions: was it something that diffs set, the step, or a change beside the step? kind is
// set if the answer is already known. docs/desyncs.md has these rules as a table.
func (t *tally) cause(kind Kind) *Cause {
	root, part := t.root(), t.diffPart()
	c := &Cause{Kind: kind, Field: root.Name(), traits: traits{cases: t, clarity: t.clarity()}}
	switch {
	case kind != "":
	case t.wrong[0].settled != "":
		c.Kind = t.wrong[0].settled
	case isSetting(root), part != "":
		c.Kind = Diff
	case root&sim.MotionFields == 0:
		c.Kind = SilentChange
	default:
		c.Kind = t.motionKind()
	}
	c.setRule(root, part)
	return c
}

func (c *Cause) setRule(root sim.Fields, part string) {
	if root == sim.FieldNodes {
		root = sim.FieldDistance // which of the two differs depends on how near a node the train is
	}
	switch {
	case c.Kind == Unknown:
		c.related = []string{ruleID(Physics, root.Name()), ruleID(SilentChange, root.Name())}
	case c.Kind == Encoding:
		c.Rule = snapshotFormRule
	case c.Kind == StaleSnapshot:
		c.Rule = staleTrainsRule
	case c.Kind == Diff && part != "":
		c.Rule = ruleID(Diff, part)
	default:
		c.Rule = ruleID(c.Kind, root.Name())
	}
}

// diffPart is the part of a diff that nearly all slips have missed. Any step can reverse or dock by chance.
func (t *tally) diffPart() string {
	counts := map[string]int{}
	for _, w := range t.wrong {
		if counts[w.part]++; 4*counts[w.part] >= 3*len(t.wrong) {
			return w.part
		}
	}
	return ""
}

// setOffFromOutside reports whether the slips follow requests or a timer, of which the step knows nothing.
func (t *tally) setOffFromOutside() bool { return t.periodic || t.needs()&requests != 0 }

// resetsAtRequests reports whether each slip is one change to a round value, just after a request. That says more than
// whatever else the trains did then.
func (t *tally) resetsAtRequests() bool {
	return all(t.wrong, func(w slip) bool { return w.changed && w.round && w.did()&requests != 0 })
}

func isSetting(field sim.Fields) bool { return field == sim.FieldMascon || field == sim.FieldBranch }

func (t *tally) motionKind() Kind {
	switch {
	case t.setOffFromOutside(), t.resetsAtRequests():
		return SilentChange
	case t.needs()&stepEvents != 0, t.followsLever(), len(t.ticks) > 1 && t.keepsFailing(),
		2*count(t.wrong, func(w slip) bool { return w.inStep }) > len(t.wrong):
		return Physics
	case all(t.wrong, t.hasUntriedEvent):
		return Unknown
	case all(t.wrong, func(w slip) bool { return w.round }),
		all(t.wrong, func(w slip) bool { return w.did()&(standing|moving) == standing }):
		return SilentChange
	}
	// What is left is rare, or has been seen once. It depends on whether the server gets such steps right otherwise.
	const enough = 24
	sample := t.wrong[:min(len(t.wrong), enough)]
	tried, spread := count(sample, t.hasLikeSteps), count(sample, t.isSpread)
	switch n := len(sample); {
	case 2*tried > n && 2*spread <= n:
		return SilentChange
	case 2*tried <= n && (2*spread > n || len(t.ticks) > 2):
		return Physics
	}
	return Unknown
}

// keepsFailing reports whether most steps in the circumstances go wrong, or many slips come in runs. A rounding shows
// only in some steps.
func (t *tally) keepsFailing() bool {
	suspect, _, right := t.counts()
	inRuns := t.repeats + count(t.wrong, t.isSpread)
	return suspect >= right || 5*inRuns >= 2*len(t.wrong) || t.inLastBits()
}

// isSpread reports whether a slip takes several wrong steps. One that no event gives may be an odd change all the same,
// if slips have been seen to hit several trains at once, whose next steps were right.
func (t *tally) isSpread(w slip) bool {
	const enough = 3
	comeAlone := t.lone >= enough && t.lone >= t.repeats && 2*len(t.wrong) >= 5*len(t.ticks)
	return w.spread && !comeAlone
}

func (t *tally) inLastBits() bool { return all(t.wrong, func(w slip) bool { return w.lastBits }) }

// mayBeSteps reports whether a step that goes wrong only now and then would give the slips too.
func (t *tally) mayBeSteps() bool {
	return t.root()&sim.MotionFields != 0 &&
		(!t.setOffFromOutside() || !all(t.wrong, func(w slip) bool { return w.changed }))
}

// followsLever reports whether the slips come with changes of the lever. A driver also answers a sudden new speed so.
func (t *tally) followsLever() bool {
	suddenSpeed := t.root() == sim.FieldSpeed && all(t.wrong, func(w slip) bool { return w.round })
	return t.needs()&leverMoved != 0 && !suddenSpeed
}

// hasUntriedEvent reports whether a slip came with an event of the step that the server has never been seen to get
// right. A change that stops a train, or follows a request, has a reason of its own.
func (t *tally) hasUntriedEvent(w slip) bool {
	untried := w.did() & stepEvents &^ (starting | stopping)
	for _, r := range t.right {
		untried &^= r.did
	}
	// How a reversal or a fork places a train depends on its cars and on the track, so others prove little.
	if w.differs.Root()&sim.PlaceFields != 0 {
		untried |= w.did() & (reversing | atFork)
	}
	return untried != 0 && (w.did()&requests == 0 || !w.changed) && !w.spread
}

// hasLikeSteps reports whether the server has made steps like those of a slip rightly: with such events, and for a
// wrong speed in that train, at about that speed and lever.
func (t *tally) hasLikeSteps(w slip) bool {
	const near = 1 // m/s
	if w.did()&requests != 0 && w.changed {
		return true // the request is reason enough
	}
	return all(w.steps, func(s step) bool {
		sameEvents := func(r step) bool { return s.did&stepEvents&^r.did == 0 }
		sameMotion := func(r step) bool {
			return r.train == s.train && math.Abs(r.speed-s.speed) < near &&
				2*math.Abs(float64(r.lever)-float64(s.lever)) <= math.Abs(float64(s.lever))
		}
		return slices.ContainsFunc(t.right, sameEvents) &&
			(w.differs.Root() != sim.FieldSpeed || slices.ContainsFunc(t.right, sameMotion))
	})
}

func (t *tally) clarity() clarity {
	const longStretch = 12
	switch {
	case all(t.wrong, func(w slip) bool { return len(w.steps) > longStretch }):
		return blurred
	case len(t.ticks) > 1 && (len(t.wrong) > 2 || len(t.shared) > 0):
		return recurring
	}
	return located
}

// apartFrom reports whether a cause is another bug than an earlier one. If not, their cases are judged together, since
// a single case can pass for another kind.
func (c *Cause) apartFrom(earlier *Cause) bool {
	switch {
	case earlier.cases == nil || !c.cases.wrong[0].goesWith(&earlier.cases.wrong[0]):
		return true
	case c.Is(Unknown), earlier.Is(Unknown), isSetting(sim.FieldNamed(c.Field)), c.covers(earlier), earlier.covers(c):
		return false
	case c.Kind == earlier.Kind:
		return c.Rule != earlier.Rule && !c.Is(Physics) && c.firm() && earlier.firm()
	}
	// A name that holds for every train would have fitted.
	return earlier.namedForAll() || c.isRoundChange() || earlier.isRoundChange() || (c.Lasting() && earlier.Lasting())
}

// covers reports whether c is a wrong step with no name, or one at some event, that another cause can be a case of.
func (c *Cause) covers(other *Cause) bool {
	hasRound := slices.ContainsFunc(c.cases.wrong, func(w slip) bool { return w.round })
	sameWay := c.Field == other.Field && c.clarity != named && (hasRound || !other.isRoundChange())
	return c.Is(Physics) && (sameWay || c.cases.needs() != 0) && !c.cases.inLastBits() &&
		other.cases.allHave(c.cases.matches)
}

// firm reports whether more cases would hardly change the kind.
func (c *Cause) firm() bool { return c.Lasting() || c.isRoundChange() }

// isRoundChange leaves out the place, since a step that misplaces trains does so by whole units too.
func (c *Cause) isRoundChange() bool {
	first := c.cases.wrong[0]
	return c.Is(SilentChange) && first.round && first.differs.Root()&sim.PlaceFields == 0
}
