package report

import (
	"fmt"
	"maps"
	"slices"

	"example.com/trainbot/internal/swarm"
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

// weigh gives the verdict that one incident asks for.
func (s *Summary) weigh(i *swarm.Incident) Verdict {
	overload := i.Kind == reconcile.KindStall || i.Kind == reconcile.KindOutage
	switch {
	case i.Expected:
		return Pass
	case i.Kind.IsDesync():
		return Desync
	case overload && s.Capacity != nil && s.Capacity.Bots > 0:
		return Pass // finding this point is what the search is for
	case i.Kind == reconcile.KindStall && i.Starved:
		return Inconclusive
	}
	return Broken
}

func (s *Summary) firstIncident(verdict Verdict) (string, bool) {
	for i := range s.Incidents {
		if incident := &s.Incidents[i]; s.weigh(incident) == verdict {
			return Headline(incident), true
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(s.IncidentsOmitted)) {
		if s.weigh(&swarm.Incident{Incident: reconcile.Incident{Kind: kind}}) == verdict {
			return fmt.Sprintf("a %s among the incidents past the list's limit", kind), true
		}
	}
	return "", false
}

func (s *Summary) judge() (Verdict, string) {
	for _, verdict := range []Verdict{Desync, Broken} {
		if reason, found := s.firstIncident(verdict); found {
			return verdict, reason
		}
	}
	switch {
	case s.Verify == "order" && s.Ticks == 0:
		return Broken, "nothing was checked: no tick was applied"
	case s.Verify != "order" && s.Hashes.Verified+s.Hashes.Mismatched == 0:
		return Broken, "nothing was checked: no real hash came"
	}
	if reason, found := s.firstIncident(Inconclusive); found {
		return Inconclusive, reason + ", while trainbot itself was short of " + s.shortOf("CPU")
	}
	for _, threshold := range s.Thresholds {
		if reason := "the threshold " + threshold.Threshold + " failed"; !threshold.Passed && s.shortOf("") != "" {
			return Inconclusive, reason + ", while trainbot itself was short of " + s.shortOf("")
		} else if !threshold.Passed {
			return Failed, reason
		}
	}
	for _, scenario := range s.Scenarios {
		if len(scenario.Failures) > 0 {
			return Failed, fmt.Sprintf("the scenario %q failed: %s", scenario.Name, scenario.Failures[0].Message)
		}
	}
	switch {
	case s.Capacity != nil && s.Capacity.Bots == 0:
		return Failed, "no step of the search was completed"
	case s.Capacity != nil:
		return Pass, fmt.Sprintf("%s held", plural(s.Capacity.Bots, "bot"))
	case s.Verify == "order":
		return Pass, "every id came in order; no hash was checked (--verify order)"
	case len(s.Incidents) > 0:
		return Pass, "only the expected incidents happened"
	}
	return Pass, "every hash matched"
}

func (s *Summary) shortOf(fallback string) string {
	short := s.Trainbot.Short()
	if s.Capacity != nil && len(s.Capacity.Steps) > 0 {
		short = s.Capacity.Steps[len(s.Capacity.Steps)-1].ShortOf
	}
	if short == "" {
		return fallback
	}
	return short
}
