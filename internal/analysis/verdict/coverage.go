package verdict

import (
	"cmp"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

// DefaultMinCoverage is the share of what it planned that a command must check to pass.
const DefaultMinCoverage = 0.9

// LongEnough is the least time for each bot in which a rate, or the share of joining, says anything.
const LongEnough = 2 * time.Second

// MinCoverage is the share that a result is held to.
func MinCoverage(r *result.Result) float64 {
	return *cmp.Or(r.Plan.MinCoverage, new(DefaultMinCoverage))
}

// unearned returns the rule by which too little was checked for a pass, whatever the incidents say.
func unearned(r *result.Result) Rule {
	// Time lost to an expected incident does not count against coverage.
	excused := func(kinds ...reconcile.Kind) bool {
		expected := func(i result.Incident) bool { return i.Expected && slices.Contains(kinds, i.Kind) }
		return searchHeld(r) || slices.ContainsFunc(r.Incidents, expected)
	}
	coverage := JudgedCoverage(r)
	low := coverage != nil && coverage.Lost() > 0 && coverage.Share() < MinCoverage(r)
	switch {
	case nothingChecked(r):
		return NothingChecked
	case excused(reconcile.KindStall, reconcile.KindOutage):
	case low && !excused(reconcile.KindGap, reconcile.KindProtocol, reconcile.KindUnverified):
		return LowCoverage
	case r.Unserved > 0 && r.Unserved >= r.Plan.StallAfter:
		return Unserved
	}
	if r.Requests.Answered == 0 && r.Requests.Unanswered > r.Requests.UnansweredTimetables {
		return NoReplies
	}
	return Earned
}

func nothingChecked(r *result.Result) bool {
	switch {
	case r.Target == result.TargetRecording && !GoalsMet(r): // the hashes may lie beyond the damage
		return false
	case r.OrderOnly:
		return r.Ticks == 0
	case r.HasKnown() && r.Coverage != nil: // a known bug that fails every hash leaves no room to find another
		return r.Verified == 0
	}
	return r.Verified+r.Mismatched == 0
}

// JudgedCoverage is that of all bots, or of the unimpaired ones if that is worse. It is nil for a replay.
func JudgedCoverage(r *result.Result) *result.Coverage {
	if c := usualCoverage(r); r.Coverage == nil || r.Coverage.Lost() == 0 || c.Share() <= r.Coverage.Share() {
		return c
	}
	return r.Coverage
}

// usualCoverage leaves out the impaired bots, unless there are no others.
func usualCoverage(r *result.Result) *result.Coverage {
	if group, found := r.Groups[result.Unimpaired]; found {
		return &group.Coverage
	}
	return r.Coverage
}

// heldUp reports whether too little was checked although the server lost no time. Joins, audits and bad links are
// part of the plan, so they may take half of it. A lack of CPU is not.
func heldUp(r *result.Result) bool {
	c := usualCoverage(r)
	if c == nil {
		return false
	}
	below := func(share float64, rest time.Duration) bool {
		return float64(c.Checked) < share*float64(c.Checked+rest)
	}
	need, brief := MinCoverage(r), LongEnough*time.Duration(r.Bots.Started)
	waited := c.Joining + c.Own - c.Left
	return below(min(need, 0.5), waited) && (c.Checked == 0 || c.Total() >= brief) ||
		below(need, c.Starved) && c.Starved >= brief
}

// linksExplain reports whether bad links, and not the server, took the time that was not checked.
func linksExplain(r *result.Result) bool {
	c := r.Coverage
	return c != nil && c.Joining+c.Own > c.Checked+c.Lost() &&
		float64(c.Lost()) <= (1-MinCoverage(r))*float64(c.Total())
}

func allImpaired(r *result.Result) bool {
	_, found := r.Groups[result.Unimpaired]
	return len(r.Groups) > 0 && !found
}

// lastingDoubt is one that could explain a large loss. A short pause cannot, since its time is accounted for.
func lastingDoubt(r *result.Result) Doubt {
	switch {
	case r.Metrics[metrics.Labelled(metrics.Errors, metrics.ClassRefused)].Count > 0:
		return NoDoubt // nothing that trainbot does makes a server stop listening
	case r.Self.Overloaded() || mostlyStarved(r):
		return Shortage
	case allImpaired(r) && linksExplain(r):
		return AllImpaired
	}
	return NoDoubt
}

func mostlyStarved(r *result.Result) bool {
	c := usualCoverage(r)
	return c != nil && c.Starved > c.Checked+c.Lost()
}

// waitedOut reports whether a lack of CPU was a brief one in a run with no set duration. Such a run goes on until it
// has had its ticks, so it checks them later, and no fewer.
func waitedOut(r *result.Result) bool {
	return r.Plan.Duration == 0 && usualCoverage(r).Starved < LongEnough*time.Duration(r.Bots.Started)
}

// GoalsMet reports whether enough of each goal was checked.
func GoalsMet(r *result.Result) bool { return byGoals(r).Verdict == Pass }

// byGoals decides a result in which nothing wrong was seen. Too little checked is broken if the server alone
// accounts for that, and otherwise inconclusive.
func byGoals(r *result.Result) Decision {
	decision := Decision{Verdict: Pass}
	for i, g := range r.Goals {
		need := MinCoverage(r)
		if g.All {
			need = 1
		}
		short := func(of int) bool { return of > 0 && float64(g.Checked)/float64(of) < need }
		if short(g.Checked + g.Withheld) {
			return unlessDoubt(Decision{Verdict: Broken, Rule: GoalMissed, Index: i}, lastingDoubt(r))
		}
		if short(g.Planned) && decision.Verdict == Pass {
			decision = Decision{Verdict: Inconclusive, Rule: GoalMissed, Index: i}
		}
	}
	return decision
}
