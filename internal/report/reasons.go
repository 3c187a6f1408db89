package report

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/trainbot/internal/analysis/metrics"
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
	default:
		return words
	}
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

// NotChecked is something that a run planned and did not do.
type NotChecked struct {
	What verdict.Shortfall `json:"what"`
	Text string            `json:"text"`
}

func notChecked(r *result.Result) []NotChecked {
	all := []NotChecked{}
	for _, what := range verdict.Shortfalls(r) {
		for _, words := range describeShortfall(r, what) {
			all = append(all, NotChecked{what, words})
		}
	}
	return all
}

func say(format string, values ...any) []string { return []string{fmt.Sprintf(format, values...)} }

func describeShortfall(r *result.Result, what verdict.Shortfall) []string {
	switch what {
	case verdict.CutShort:
		return []string{describeEarlyEnd(r)}
	case verdict.PartCoverage:
		return []string{lostCoverage(r)}
	case verdict.MostlyUnjoined:
		spent := botSeconds(*verdict.JudgedCoverage(r))
		return say("%ss spent most of the run joining or held up by trainbot (%s)", r.Noun(), spent)
	case verdict.NotStarted:
		return say("the run ended before %s of its %s had been started",
			text.Grouped(r.Plan.Bots-r.Bots.Started), text.Plural(r.Plan.Bots, "bot"))
	case verdict.NotJoined:
		return say("%s had not joined when the run ended", text.Plural(r.Bots.Started-r.Bots.Joined, r.Noun()))
	case verdict.GroupUntested:
		return describeUntestedGroups(r)
	case verdict.ServerAway:
		return []string{describeAbsences(r)}
	case verdict.Restarted:
		times := text.Plural(r.Restarts, "time")
		return say("the server went back to an earlier tick %s, as after a restart, or behind a load balancer", times)
	case verdict.SlowServer:
		return say("bots got %s ticks a second, where %g were intended%s", text.Figure(r.Metrics[metrics.TPS].Avg),
			r.Plan.TPS, ifSet(", while trainbot itself was short of %s", r.Self.Short()))
	case verdict.Unanswered:
		q := r.Requests
		return say("of %s, %s went unanswered or could not be understood, "+
			"and %s had no answer yet when the connection or the run ended",
			text.Plural(q.Answered+q.Unanswered+q.Open, "request"), text.Grouped(q.Unanswered), text.Grouped(q.Open))
	}
	return describeUnchecked(r, what)
}

func describeUnchecked(r *result.Result, what verdict.Shortfall) []string {
	switch what {
	case verdict.ChecksMissed:
		return r.Unchecked
	case verdict.GoalsMissed:
		return describeMissedGoals(r)
	case verdict.StepsNotReached:
		return describeUnreachedSteps(r)
	case verdict.FaultsUnfired:
		return say("the run ended before these faults could act: %s", strings.Join(r.UnfiredFaults, ", "))
	case verdict.NothingMoved:
		return say("no train moved in this run, so its hashes say little about the simulation; " +
			"start a train, or pass --actions")
	}
	return nil
}

func describeGoal(g result.Goal) string {
	return fmt.Sprintf("%s checked: %s of %s", g.What, text.Grouped(g.Checked), text.Grouped(g.Planned)) +
		ifSet(" (%s)", text.Clip(g.Why, 400))
}

func describeMissedGoals(r *result.Result) (texts []string) {
	for _, g := range r.Goals {
		if g.Checked < g.Planned {
			texts = append(texts, describeGoal(g))
		}
	}
	return texts
}

func describeEarlyEnd(r *result.Result) string {
	words := fmt.Sprint("the run was cut short by an interrupt after ", rounded(r.Elapsed))
	if r.Plan.Duration > 0 {
		words += " of " + r.Plan.Duration.String()
	}
	return words
}

func describeUntestedGroups(r *result.Result) (texts []string) {
	for _, name := range verdict.UntestedGroups(r) {
		what := "applied no tick; on a slow link, the snapshot alone can take longer than the run"
		if r.Groups[name].Bots.Started == 0 {
			what = "got no bot: its share is too small for a run of this size"
		}
		texts = append(texts, fmt.Sprintf("the --net group %s %s", name, what))
	}
	return texts
}

func describeUnreachedSteps(r *result.Result) (texts []string) {
	for _, scenario := range r.Scenarios {
		for _, u := range scenario.NotReached {
			texts = append(texts, fmt.Sprintf("in the scenario %q, no bot got through %s of the role %s, from %s (%s)",
				scenario.Name, text.Plural(u.Steps, "step"), u.Role, u.At, text.Clip(u.Source, 80)))
		}
	}
	return texts
}
