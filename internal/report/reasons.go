package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
)

// reason puts a decision into words.
func reason(r *result.Result, d verdict.Decision) string {
	text := grounds(r, d)
	switch d.Doubt {
	case verdict.Shortage:
		return text + ", while trainbot itself was short of " + cmp.Or(verdict.ShortOf(r), "CPU")
	case verdict.AllImpaired:
		return text + ", while every bot was on a link that --net had made bad"
	default:
		return text
	}
}

func grounds(r *result.Result, d verdict.Decision) string {
	switch d.Rule {
	case verdict.Incident:
		return Headline(&r.Incidents[d.Index])
	case verdict.OmittedIncident:
		return fmt.Sprintf("a %s among the incidents past the list's limit", d.Kind)
	case verdict.CheckRules:
		return checkReason(r.Check)
	case verdict.StillRunning:
		return "the run had not ended when this was written"
	case verdict.NothingChecked:
		if r.OrderOnly {
			return "nothing was checked: no tick was applied" + lastFailure(r)
		}
		return "nothing was checked: no real hash came" + lastFailure(r)
	case verdict.LowCoverage:
		return lostCoverage(r) + lastFailure(r)
	case verdict.Unserved:
		return fmt.Sprintf("at the end, the server had given no bot a tick for %s", rounded(r.Unserved)) + lastFailure(r)
	case verdict.NoReplies:
		return fmt.Sprintf("the server answered no request, and left %s unanswered", Grouped(r.Requests.Unanswered))
	case verdict.Starved:
		return fmt.Sprintf("trainbot itself was short of %s for most of the run", cmp.Or(r.Self.Short(), "CPU"))
	case verdict.Threshold:
		return "the threshold " + r.Thresholds[d.Index].Threshold + " failed"
	case verdict.Scenario:
		return fmt.Sprintf("the scenario %q failed: %s", r.Scenarios[d.Index].Name, r.Scenarios[d.Index].Failures[0].Message)
	case verdict.NoStepHeld:
		if len(r.Capacity.Steps) > 0 && !r.Capacity.Steps[0].Served {
			return fmt.Sprintf("the first step's %s were not served throughout", Plural(r.Capacity.Steps[0].Bots, "bot")) + lastFailure(r)
		}
		return "no step of the search was completed"
	default:
		return whyPassed(r)
	}
}

func whyPassed(r *result.Result) string {
	switch {
	case r.Capacity != nil:
		return Plural(r.Capacity.Bots, "bot") + " held"
	case r.OrderOnly:
		return "every id came in order; no hash was checked (--verify order)"
	case len(r.Incidents) > 0:
		return "only the expected incidents happened"
	}
	return "every hash matched"
}

func lastFailure(r *result.Result) string {
	if r.LastFailure == "" {
		return ""
	}
	return " (the last error: " + text.Clip(r.LastFailure, 400) + ")"
}

func rounded(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// percent rounds down, so that only a full share reads as 100%.
func percent(share float64) string { return fmt.Sprintf("%g%%", math.Floor(share*1000)/10) }

// botSeconds lists the states that took any time.
func botSeconds(c result.Coverage) string {
	var parts []string
	for _, state := range coverageStates(c) {
		if state.Time >= 5*time.Millisecond {
			parts = append(parts, fmt.Sprintf("%s %s", state.Name, Figure(state.Time.Seconds())))
		}
	}
	return "bot-seconds: " + cmp.Or(strings.Join(parts, ", "), "none")
}

type coverageState struct {
	Name, Meaning string
	Time          time.Duration
	// Width is its percentage of the planned time, and X that of the states before it.
	X, Width float64
}

func coverageStates(c result.Coverage) []coverageState {
	states := []coverageState{
		{Name: "checked", Meaning: "applying ticks that a hash covered", Time: c.Checked},
		{Name: "unchecked", Meaning: "applying ticks that no hash covered", Time: c.Unchecked},
		{Name: "away", Meaning: "refused, cut off or backing off", Time: c.Away},
		{Name: "stuck", Meaning: "joined, and getting no ticks", Time: c.Stuck},
		{Name: "joining", Meaning: "in a join or resync that succeeded", Time: c.Joining},
		{Name: "own", Meaning: "held up by trainbot or by the plan", Time: c.Own},
	}
	for i := range states {
		if i > 0 {
			states[i].X = round1(states[i-1].X + states[i-1].Width)
		}
		states[i].Width = round1(100 * float64(states[i].Time) / float64(max(c.Total(), 1)))
	}
	return states
}

func lostCoverage(r *result.Result) string {
	c := verdict.JudgedCoverage(r)
	var losses []string
	for _, loss := range []struct {
		time time.Duration
		what string
	}{{c.Away, "refused, cut off or backing off"}, {c.Stuck, "joined with no ticks"}, {c.Unchecked, "applying ticks with no real hash"}} {
		if share := float64(loss.time) / float64(c.Checked+c.Lost()); share >= 0.001 {
			losses = append(losses, loss.what+" for "+percent(share))
		}
	}
	return fmt.Sprintf("only %s of the bot time was checked: bots were %s", percent(c.Share()), strings.Join(losses, ", and "))
}

// NotChecked is something that a run planned and did not do.
type NotChecked struct {
	What verdict.Shortfall `json:"what"`
	Text string            `json:"text"`
}

func notChecked(r *result.Result) []NotChecked {
	all := []NotChecked{}
	for _, what := range verdict.Shortfalls(r) {
		for _, text := range describeShortfall(r, what) {
			all = append(all, NotChecked{what, text})
		}
	}
	return all
}

func describeShortfall(r *result.Result, what verdict.Shortfall) (texts []string) {
	say := func(format string, values ...any) { texts = append(texts, fmt.Sprintf(format, values...)) }
	switch what {
	case verdict.CutShort:
		if say("the run was cut short by an interrupt after %s", rounded(r.Elapsed)); r.Plan.Duration > 0 {
			texts[0] += " of " + r.Plan.Duration.String()
		}
	case verdict.PartCoverage:
		say("%s", lostCoverage(r))
	case verdict.MostlyUnjoined:
		say("bots spent most of the run joining or held up by trainbot (%s)", botSeconds(*verdict.JudgedCoverage(r)))
	case verdict.NotStarted:
		say("the run ended before %s of its %s had been started", Grouped(r.Plan.Bots-r.Bots.Started), Plural(r.Plan.Bots, "bot"))
	case verdict.NotJoined:
		say("%s had not joined when the run ended", Plural(r.Bots.Started-r.Bots.Joined, "bot"))
	case verdict.GroupUntested:
		return describeUntestedGroups(r)
	case verdict.ServerAway:
		if say("the server cut bots off %s", Plural(len(r.Away)+r.AwayOmitted, "time")); r.Away[len(r.Away)-1].To == nil {
			texts[0] += ", and some were not back when the run ended"
		}
		if texts[0] += lastFailure(r); r.Away[0].Recording != "" {
			texts[0] += "; the moments before the first are in " + r.Away[0].Recording
		}
	case verdict.Restarted:
		say("the server went back to an earlier tick %s, as it does when it restarts", Plural(r.Restarts, "time"))
	case verdict.SlowServer:
		if say("bots got %s ticks a second, where %g were intended", Figure(r.Metrics[metrics.TPS].Avg), r.Plan.TPS); r.Self.Short() != "" {
			texts[0] += ", while trainbot itself was short of " + r.Self.Short()
		}
	case verdict.Unanswered:
		q := r.Requests
		say("of %s, %s went unanswered or could not be understood, and %s had no answer yet when the connection or the run ended",
			Plural(q.Answered+q.Unanswered+q.Open, "request"), Grouped(q.Unanswered), Grouped(q.Open))
	case verdict.ChecksMissed:
		return r.Unchecked
	case verdict.StepsNotReached:
		for _, scenario := range r.Scenarios {
			for _, u := range scenario.NotReached {
				say("in the scenario %q, no bot got through %s of the role %s, from %s (%s)", scenario.Name, Plural(u.Steps, "step"), u.Role, u.At, text.Clip(u.Source, 80))
			}
		}
	case verdict.FaultsUnfired:
		say("the run ended before these faults could act: %s", strings.Join(r.UnfiredFaults, ", "))
	case verdict.NothingMoved:
		say("no train moved in this run, so its hashes say little about the simulation; start a train, or pass --actions")
	}
	return texts
}
