package report

import (
	"cmp"
	"fmt"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
)

// reason puts a decision into words.
func reason(r *result.Result, d verdict.Decision) string {
	words := grounds(r, d)
	switch d.Doubt {
	case verdict.Shortage:
		return words + ", while trainbot itself was short of " + cmp.Or(verdict.ShortOf(r), "CPU")
	case verdict.AllImpaired:
		return words + ", while every bot was on a link that --net had made bad"
	}
	return words
}

func grounds(r *result.Result, d verdict.Decision) string {
	switch d.Rule {
	case verdict.Incident:
		return Headline(&r.Incidents[d.Index])
	case verdict.OmittedIncident:
		return fmt.Sprintf("a %s among the incidents past the list's limit", d.Kind)
	case verdict.CheckRules:
		return checkReason(r)
	case verdict.GoalMissed:
		return describeGoal(r.Goals[d.Index])
	case verdict.HeldUp:
		return "too little was checked, since " + r.Noun() + "s were joining or held up by trainbot or --net (" +
			botSeconds(*r.Coverage) + ")"
	case verdict.StillRunning:
		return "the run had not ended when this was written"
	case verdict.NothingChecked:
		return "nothing was checked: " + whatNeverCame(r) + lastFailure(r)
	case verdict.LowCoverage:
		return fmt.Sprintf("%s; --min-coverage is %g%s", lostCoverage(r), verdict.MinCoverage(r), lastFailure(r))
	case verdict.Unserved:
		return fmt.Sprintf("at the end, the server had given no bot a tick for %s", rounded(r.Unserved)) +
			lastFailure(r)
	case verdict.NoReplies:
		return "the server answered no request, and left " + text.Grouped(r.Requests.Unanswered) + " unanswered"
	case verdict.Starved:
		return fmt.Sprintf("trainbot itself was short of %s for most of the run", cmp.Or(r.Self.Short(), "CPU"))
	case verdict.Threshold:
		return "the threshold " + r.Thresholds[d.Index].Threshold + " failed"
	case verdict.Scenario:
		scenario := r.Scenarios[d.Index]
		return fmt.Sprintf("the scenario %q failed: %s", scenario.Name, scenario.Failures[0].Message)
	case verdict.NoStepHeld:
		return whyNoStepHeld(r)
	default:
		return whyPassed(r)
	}
}

func whatNeverCame(r *result.Result) string {
	if r.OrderOnly {
		return "no tick was applied"
	}
	return "no real hash came"
}

func whyNoStepHeld(r *result.Result) string {
	steps := r.Capacity.Steps
	if len(steps) == 0 || steps[0].Served {
		return "no step of the search was completed"
	}
	return "the first step's " + text.Plural(steps[0].Bots, "bot") + " were not served throughout" + lastFailure(r)
}

func whyPassed(r *result.Result) string {
	switch {
	case r.Capacity != nil:
		return describeCapacity(r.Capacity)
	case r.OrderOnly:
		return "every id came in order; no hash was checked (--verify order)"
	case r.HasKnown():
		return "no incident but known or expected ones happened"
	case len(r.Incidents) > 0:
		return "only the expected incidents happened"
	}
	return "every hash matched"
}

func lastFailure(r *result.Result) string {
	return ifSet(" (the last error: %s)", text.Clip(r.LastFailure, 400))
}

func describeGoal(g result.Goal) string {
	return fmt.Sprintf("%s checked: %s of %s", g.What, text.Grouped(g.Checked), text.Grouped(g.Planned)) +
		ifSet(" (%s)", text.Clip(g.Why, 400))
}
