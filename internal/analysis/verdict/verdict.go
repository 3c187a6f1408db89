// Package verdict judges what a run observed. It is a pure function, with no clock, I/O or prose: package report has
// the words. docs/results.md states the rules.
package verdict

import (
	"maps"
	"slices"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

// Verdict is a run in one word.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Failed       Verdict = "failed"
	Desync       Verdict = "desync"
	Broken       Verdict = "broken"
	Inconclusive Verdict = "inconclusive"
)

// ExitUsage is the exit code when nothing ran.
const ExitUsage = 2

// ExitCode returns the process's exit code.
func (v Verdict) ExitCode() int {
	return map[Verdict]int{Pass: 0, Failed: 1, Desync: 3, Broken: 4, Inconclusive: 5}[v]
}

// Rule is what decided a verdict.
type Rule int

// The rules.
const (
	// Earned is the pass, when no other rule applies.
	Earned Rule = iota
	Incident
	OmittedIncident
	StillRunning
	NothingChecked
	LowCoverage
	Unserved
	NoReplies
	Starved
	Threshold
	Scenario
	NoStepHeld
	CheckRules
	GoalMissed
	// HeldUp is too little checked through joins and trainbot's own doing.
	HeldUp
)

// Doubt is why something that would count against the server may be trainbot's own doing.
type Doubt int

// The doubts.
const (
	NoDoubt Doubt = iota
	// Shortage is a lack of CPU, ports or descriptors.
	Shortage
	// AllImpaired is a run in which every bot was on a link that trainbot had made bad.
	AllImpaired
)

// Decision is a verdict and its grounds.
type Decision struct {
	Verdict Verdict
	Rule    Rule
	// Index says which incident, threshold, scenario or goal the rule is about, and Kind which omitted incident.
	Index int
	Kind  reconcile.Kind
	Doubt Doubt
}

// Decide gives the verdict of the first rule that applies.
func Decide(r *result.Result) Decision {
	if len(r.Checks) > 0 {
		return ofCheck(r)
	}
	for _, verdict := range []Verdict{Desync, Broken} {
		if d, found := firstIncident(r, verdict); found {
			return d
		}
	}
	failed := slices.IndexFunc(r.Scenarios, func(s result.Scenario) bool { return len(s.Failures) > 0 })
	if r.Running && failed < 0 {
		return Decision{Verdict: Inconclusive, Rule: StillRunning}
	}
	doubtful, inDoubt := firstIncident(r, Inconclusive)
	if rule := unearned(r); rule != Earned && !r.Running {
		return unlessDoubt(Decision{Verdict: Broken, Rule: rule}, max(doubtful.Doubt, lastingDoubt(r)))
	}
	if inDoubt {
		return doubtful
	}
	if d, found := byMeasurements(r); found {
		return d
	}
	if failed >= 0 {
		return Decision{Verdict: Failed, Rule: Scenario, Index: failed}
	}
	return byWhatWasDone(r)
}

// byWhatWasDone decides a run in which nothing wrong was seen.
func byWhatWasDone(r *result.Result) Decision {
	switch d := byGoals(r); {
	case r.Capacity != nil && r.Capacity.Bots == 0:
		return unlessDoubt(Decision{Verdict: Failed, Rule: NoStepHeld}, shortage(r))
	case d.Verdict == Pass && heldUp(r) && !searchHeld(r):
		return Decision{Verdict: Inconclusive, Rule: HeldUp}
	default:
		return d
	}
}

// ofCheck is the verdict of trainbot check. A rule that does not apply counts for nothing, either way.
func ofCheck(r *result.Result) Decision {
	d := byGoals(r)
	switch {
	case r.Checks.Count(result.RuleFailed) > 0:
		return Decision{Verdict: Failed, Rule: CheckRules}
	case r.Unreachable || r.Checks.Count(result.RulePassed) == 0:
		return Decision{Verdict: Broken, Rule: CheckRules}
	case d.Verdict == Pass:
		d.Rule = CheckRules
	}
	return d
}

// byMeasurements decides a run that has ended, if its figures failed a threshold or cannot be trusted.
func byMeasurements(r *result.Result) (Decision, bool) {
	if r.Running {
		return Decision{}, false
	}
	if mostlyStarved(r) && !waitedOut(r) && !searchHeld(r) {
		return Decision{Verdict: Inconclusive, Rule: Starved}, true
	}
	// Where every bot is impaired, the timings hold delay that trainbot added, so they fail the run only if their
	// threshold names the group.
	counts := func(o metrics.Outcome) bool { return !o.Passed && (!o.TimesAllBots || !allImpaired(r)) }
	if at := slices.IndexFunc(r.Thresholds, counts); at >= 0 {
		return unlessDoubt(Decision{Verdict: Failed, Rule: Threshold, Index: at}, shortage(r)), true
	}
	at := slices.IndexFunc(r.Thresholds, func(o metrics.Outcome) bool { return !o.Passed })
	return Decision{Verdict: Inconclusive, Rule: Threshold, Index: at, Doubt: AllImpaired}, at >= 0
}

// unlessDoubt makes a decision against the server inconclusive if there is a doubt.
func unlessDoubt(d Decision, doubt Doubt) Decision {
	if doubt != NoDoubt {
		d.Verdict, d.Doubt = Inconclusive, doubt
	}
	return d
}

func shortage(r *result.Result) Doubt {
	if ShortOf(r) != "" {
		return Shortage
	}
	return NoDoubt
}

// ShortOf says what trainbot lacked in the part of the run that decides the thresholds. It is empty if nothing.
func ShortOf(r *result.Result) string {
	if c := r.Capacity; c != nil && len(c.Steps) > 0 {
		return c.Steps[len(c.Steps)-1].ShortOf
	}
	return r.Self.Short()
}

// searchHeld excuses the overload at the end of a search: finding that point is what the search is for.
func searchHeld(r *result.Result) bool { return r.Capacity != nil && r.Capacity.Bots > 0 }

// Weigh gives the verdict that one incident asks for.
func Weigh(r *result.Result, i *result.Incident) (Verdict, Doubt) {
	unserved := i.Kind == reconcile.KindStall || i.Kind == reconcile.KindOutage
	switch {
	case !i.Counts(), unserved && searchHeld(r):
		return Pass, NoDoubt
	case i.Kind.IsDesync():
		return Desync, NoDoubt
	case unserved && i.Starved:
		return Inconclusive, Shortage
	}
	return Broken, NoDoubt
}

func firstIncident(r *result.Result, wanted Verdict) (Decision, bool) {
	for i := range r.Incidents {
		if verdict, doubt := Weigh(r, &r.Incidents[i]); verdict == wanted {
			return Decision{Verdict: verdict, Rule: Incident, Index: i, Doubt: doubt}, true
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Omitted)) {
		if verdict, doubt := Weigh(r, &result.Incident{Incident: reconcile.Incident{Kind: kind}}); verdict == wanted {
			return Decision{Verdict: verdict, Rule: OmittedIncident, Kind: kind, Doubt: doubt}, true
		}
	}
	return Decision{}, false
}
