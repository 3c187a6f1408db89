package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
)

const (
	// fullShare is the coverage below which a run gets a warning.
	fullShare = 0.99
	// slowShare is the part of its intended rate below which a server is slow.
	slowShare = 0.9
)

// NotChecked is something that a run planned and did not do. Each is a warning, whatever the verdict.
type NotChecked struct {
	// What is one of the names that docs/results.md lists.
	What string `json:"what"`
	Text string `json:"text"`
}

type shortfalls []NotChecked

func (s *shortfalls) note(what string, applies bool, format string, values ...any) {
	if applies {
		*s = append(*s, NotChecked{what, fmt.Sprintf(format, values...)})
	}
}

// notChecked is empty until the run has ended.
func notChecked(r *result.Result) []NotChecked {
	s := shortfalls{}
	if !r.Running {
		s.ofBots(r)
		s.ofServer(r)
		s.ofChecks(r)
	}
	return s
}

func (s *shortfalls) ofBots(r *result.Result) {
	lasted := rounded(r.Elapsed).String()
	if r.Plan.Duration > 0 {
		lasted += " of " + r.Plan.Duration.String()
	}
	s.note("cut_short", r.CutShort, "the run was cut short by an interrupt after %s", lasted)
	if c := verdict.JudgedCoverage(r); c != nil {
		s.note("coverage", c.Lost() > 0 && c.Share() < fullShare, "%s", lostCoverage(r))
		longEnough := c.Total() >= verdict.LongEnough*time.Duration(r.Bots.Started)
		s.note("mostly_unjoined", longEnough && c.Joining+c.Own-c.Left > c.Checked+c.Lost(),
			"%ss spent most of the run joining or held up by trainbot (%s)", r.Noun(), botSeconds(*c))
	}
	s.note("bots_not_started", r.Bots.Started < r.Plan.Bots, "the run ended before %s of its %s had been started",
		text.Grouped(r.Plan.Bots-r.Bots.Started), text.Plural(r.Plan.Bots, "bot"))
	s.note("bots_not_joined", r.Bots.Joined < r.Bots.Started, "%s had not joined when the run ended",
		text.Plural(r.Bots.Started-r.Bots.Joined, r.Noun()))
	for _, name := range slices.Sorted(maps.Keys(r.Network.Links)) {
		g, why := r.Groups[name], "applied no tick; on a slow link, the snapshot alone can take longer than the run"
		if g.Bots.Started == 0 {
			why = "got no bot: its share is too small for a run of this size"
		}
		s.note("group_untested", g.Coverage.Checked+g.Coverage.Unchecked <= 0, "the --net group %s %s", name, why)
	}
}

func (s *shortfalls) ofServer(r *result.Result) {
	s.note("server_away", len(r.Away) > 0, "%s", describeAbsences(r))
	s.note("server_restarted", r.Restarts > 0, "the server went back to an earlier tick %s, as after a restart, "+
		"or behind a load balancer", text.Plural(r.Restarts, "time"))
	if tps := r.Metrics[metrics.TPS]; tps.Spread != nil && r.Elapsed >= verdict.LongEnough {
		s.note("slow_server", tps.Avg < slowShare*min(r.Plan.TPS, protocol.TicksPerSecond),
			"bots got %s ticks a second, where %g were intended%s",
			text.Figure(tps.Avg), r.Plan.TPS, ifSet(", while trainbot itself was short of %s", r.Self.Short()))
	}
	q := r.Requests
	s.note("requests_unanswered", q.Unanswered+q.Open > 0, "of %s, %s went unanswered or could not be understood, "+
		"and %s had no answer yet when the connection or the run ended",
		text.Plural(q.Answered+q.Unanswered+q.Open, "request"), text.Grouped(q.Unanswered), text.Grouped(q.Open))
}

func (s *shortfalls) ofChecks(r *result.Result) {
	for _, words := range r.Unchecked {
		s.note("checks_missed", true, "%s", words)
	}
	for _, g := range r.Goals {
		s.note("goals_missed", g.Checked < g.Planned, "%s", describeGoal(g))
	}
	for _, scenario := range r.Scenarios {
		for _, u := range scenario.NotReached {
			s.note("steps_not_reached", true, "in the scenario %q, no bot got through %s of the role %s, from %s (%s)",
				scenario.Name, text.Plural(u.Steps, "step"), u.Role, u.At, text.Clip(u.Source, 80))
		}
	}
	s.note("faults_unfired", len(r.UnfiredFaults) > 0, "the run ended before these faults could act: %s",
		strings.Join(r.UnfiredFaults, ", "))
	s.note("nothing_moved", r.Coverage != nil && r.Ticks > 0 && r.MovingTicks == 0 && !r.OrderOnly,
		"no train moved in this run, so its hashes say little about the simulation; start a train, or pass --actions")
	for _, rule := range r.Plan.Known {
		met := slices.ContainsFunc(r.Incidents, func(i result.Incident) bool { return i.Cause.Matches(rule) }) ||
			slices.ContainsFunc(r.Checks, func(c result.Check) bool { return c.Cause.Matches(rule) })
		s.note("known_not_met", !met,
			"--known %s was never met: the bug is mended, was not set off, or has another rule", rule)
	}
}
