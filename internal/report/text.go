package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
)

// fact is one labelled line at the top of a report.
type fact struct{ Label, Text string }

// target names the server. An embedded one's port says nothing, and differs in every run.
func (s *Summary) target() string {
	switch s.Target {
	case result.TargetEmbedded:
		return "the embedded reference server"
	case result.TargetCommand:
		return cmp.Or(s.Result.Program, "the server") + ", started by --server-cmd, at " + s.URL
	case result.TargetRecording:
		return "a recording of " + cmp.Or(s.URL, "an unnamed server")
	default:
		return s.URL
	}
}

func (s *Summary) facts() []fact {
	target := []fact{{"target", s.target()}}
	if s.Checks != nil {
		return append(target, s.checkFacts()...)
	}
	return append(target, s.runFacts()...)
}

func (s *Summary) runFacts() []fact {
	hashes := fmt.Sprintf("%s verified, %s mismatched", Grouped(s.Hashes.Verified), Grouped(s.Hashes.Mismatched))
	ticks := fmt.Sprintf("%s applied, %s with a train moving", Grouped(s.Ticks), Grouped(s.MovingTicks))
	if s.Verify == "order" {
		hashes, ticks = "none checked: --verify order checks the sequence only, and simulates nothing", Grouped(s.Ticks)+" applied"
	} else if s.HashScheme != "" {
		hashes += " (" + s.HashScheme + ")"
	}
	facts := []fact{{"ticks", ticks}, {"hashes", hashes}}
	if s.Command != "replay" {
		facts = append([]fact{{"bots", fmt.Sprintf("%s of %s joined, over %s", Grouped(s.Bots.Joined), Grouped(s.Bots.Started), s.duration())}}, facts...)
	}
	if c := s.Coverage; c != nil {
		facts = append(facts, fact{"coverage", fmt.Sprintf("%s checked (%s)", percent(verdict.JudgedCoverage(&s.Result).Share()), botSeconds(*c))})
	}
	facts = append(facts, groupFacts(s.Groups)...)
	facts = append(facts, networkFacts(s.Network)...)
	if s.Resyncs+s.Reconnects > 0 || len(s.Away) > 0 {
		recovery := Plural(s.Resyncs, "resync") + ", " + Plural(s.Reconnects, "reconnect")
		if away := len(s.Away) + s.AwayOmitted; away > 0 {
			recovery += "; the server was away " + Plural(away, "time")
		}
		facts = append(facts, fact{"recovery", recovery})
	}
	if len(s.Skipped) > 0 {
		facts = append(facts, fact{"skipped", "stepped over and not verified: " + strings.Join(s.Skipped, ", ")})
	}
	for _, scenario := range s.Scenarios {
		if d := scenario.Drivers; d != nil && s.Command != "play" {
			facts = append(facts, fact{"drivers", fmt.Sprintf("%s wanted, %s seated", Grouped(d.Wanted), Grouped(d.Seated))})
		}
	}
	facts = append(facts, playerFacts(s.PlayerLoad)...)
	facts = append(facts, s.huntFacts()...)
	if c := s.Capacity; c != nil {
		facts = append(facts, fact{"capacity", fmt.Sprintf("%s held; the search was ended by: %s", Plural(c.Bots, "bot"), c.EndedBy)})
	}
	if short := s.Self.Short(); short != "" && s.Command != "play" {
		facts = append(facts, fact{"trainbot", "was short of " + short + ", so its timings may be worse than the server's"})
	}
	return facts
}

func (s *Summary) duration() time.Duration {
	return time.Duration(s.Seconds * float64(time.Second)).Round(10 * time.Millisecond)
}

// Text is the summary for a terminal. The verdict comes last, where the eye lands.
func (s *Summary) Text() string {
	const mostIncidents = 5
	var out strings.Builder
	s.writeHunt(&out)
	s.writeChecks(&out)
	for i := range s.Incidents[:min(len(s.Incidents), mostIncidents)] {
		out.WriteString(Account(&s.Incidents[i]) + "\n\n")
	}
	if more := len(s.Incidents) - mostIncidents; more > 0 {
		fmt.Fprintf(&out, "and %s; --json or --out has them all\n\n", Plural(more, "more incident"))
	}
	for _, scenario := range s.Scenarios {
		for _, failure := range scenario.Failures {
			out.WriteString(FailureText(failure) + "\n\n")
		}
	}
	for _, f := range s.facts() {
		fmt.Fprintf(&out, "%-10s%s\n", f.Label, text.Line(f.Text))
	}
	if s.Command == "load" && s.Bots.Joined > 0 {
		s.writeMetrics(&out)
	}
	s.writePlayerTables(&out)
	for _, t := range s.Thresholds {
		fmt.Fprintf(&out, "%-10s%s: %s\n", map[bool]string{true: "held", false: "FAILED"}[t.Passed], text.Line(t.Threshold), outcomeValue(t))
	}
	for _, shortfall := range s.NotChecked {
		fmt.Fprintf(&out, "%-10s%s\n", "warning", text.Line(shortfall.Text))
	}
	fmt.Fprintf(&out, "%-10s%s: %s\n", "verdict", s.Verdict, text.Line(s.Reason))
	return out.String()
}

func (s *Summary) writeMetrics(out *strings.Builder) {
	const row = "%-20s %10s %9s %9s %9s %9s\n"
	fmt.Fprintf(out, "\n"+row, "", "count", "min", "med", "p(99)", "max")
	for _, name := range metrics.Ordered(s.Metrics) {
		m := s.Metrics[name]
		if whole, label := metrics.Split(name); m.Spread != nil && label == "" {
			fmt.Fprintf(out, row, strings.TrimSuffix(name+" ("+m.Unit+")", " (ticks/s)"), Grouped(m.Count), Figure(m.Min), Figure(m.Med), Figure(m.P99), Figure(m.Max))
		} else if whole == metrics.Errors && label != "" {
			fmt.Fprintf(out, "%-24s %6s\n", name, Grouped(m.Count))
		}
	}
	out.WriteString("\n")
}
