package report

import (
	"fmt"
	"strings"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/safe"
)

// RuleResult is one rule of trainbot check, with all that was found for it in one line.
type RuleResult struct {
	observe.Check
	Detail string `json:"detail"`
}

func ruleResults(run *observe.CheckRun) (results []RuleResult) {
	if run == nil {
		return nil
	}
	for _, check := range run.Checks {
		parts := []string{check.Text}
		for _, f := range failureFacts(check) {
			parts = append(parts, f.Label+": "+f.Text)
		}
		results = append(results, RuleResult{check, strings.Join(parts, "; ")})
	}
	return results
}

// Facts is what a failure has to say beside its text.
func (r RuleResult) Facts() []fact { return failureFacts(r.Check) }

func failureFacts(c observe.Check) (facts []fact) {
	add := func(label, text string) {
		if text != "" && c.Result == observe.RuleFailed {
			facts = append(facts, fact{label, text})
		}
	}
	add("path", c.Path)
	add("expected", c.Expected)
	add("received", c.Received)
	if c.Cause != nil {
		add("cause", c.Cause.String())
		add("evidence", c.Cause.Evidence)
	}
	add("manual", c.Manual)
	return facts
}

// account is a rule's text, with each fact on a line of its own.
func (r RuleResult) account() string {
	text := safe.Line(r.Text)
	for _, f := range r.Facts() {
		text += fmt.Sprintf("\n  %-10s%s", f.Label, safe.Line(f.Text))
	}
	return text
}

func checkReason(run *observe.CheckRun) string {
	for _, check := range run.Checks {
		if !run.Reached {
			return check.Text
		} else if check.Result == observe.RuleFailed {
			return fmt.Sprintf("%s failed; begin with %s: %s", Plural(run.Count(observe.RuleFailed), "rule"), check.Rule, check.Text)
		}
	}
	if run.Count(observe.RulePassed) == 0 {
		return "nothing was checked"
	}
	return fmt.Sprintf("no rule failed (%d passed, %d skipped)", run.Count(observe.RulePassed), run.Count(observe.RuleSkipped))
}

func (s *Summary) checkFacts() []fact {
	run := s.result.Check
	return []fact{{"rules", fmt.Sprintf("%d passed, %d failed, %d skipped, in %s",
		run.Count(observe.RulePassed), run.Count(observe.RuleFailed), run.Count(observe.RuleSkipped), s.duration())}}
}

func (s *Summary) writeChecks(out *strings.Builder) {
	for _, r := range s.Checks {
		fmt.Fprintf(out, "%-9s%-19s%s\n", r.Result, r.Rule, strings.ReplaceAll(r.account(), "\n", "\n"+strings.Repeat(" ", 9)))
	}
	if s.Checks != nil {
		out.WriteString("\n")
	}
}

func (s *Summary) addCheckCases(suite *junitSuite) {
	for _, r := range s.Checks {
		suite.add(junitCase{
			Class: "rule", Name: r.Rule,
			Failure: noteUnless(r.Result != observe.RuleFailed, r.Text, r.account()), Skipped: noteUnless(r.Result != observe.RuleSkipped, r.Text, ""),
		})
	}
}

func (s *Summary) writeCheckTable(m *markdown) {
	var rows [][]string
	var failures []string
	for _, r := range s.Checks {
		if rows = append(rows, []string{r.Rule, string(r.Result), r.Text}); r.Result == observe.RuleFailed {
			failures = append(failures, r.Rule+": "+r.account())
		}
	}
	m.table([]string{"rule", "result", "detail"}, rows)
	m.blocks("Failed rule", failures)
}
