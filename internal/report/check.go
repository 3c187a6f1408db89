package report

import (
	"fmt"
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
)

// RuleResult is one rule of trainbot check, with all that was found for it in one line.
type RuleResult struct {
	result.Check
	Detail string `json:"detail"`
}

func ruleResults(run *result.CheckRun) (results []RuleResult) {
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

func failureFacts(c result.Check) (facts []fact) {
	add := func(label, text string) {
		if text != "" && c.Result == result.RuleFailed {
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
	s := text.Line(r.Text)
	for _, f := range r.Facts() {
		s += fmt.Sprintf("\n  %-10s%s", f.Label, text.Line(f.Text))
	}
	return s
}

func checkReason(run *result.CheckRun) string {
	for _, check := range run.Checks {
		if !run.Reached {
			return check.Text
		} else if check.Result == result.RuleFailed {
			return fmt.Sprintf("%s failed; begin with %s: %s", Plural(run.Count(result.RuleFailed), "rule"), check.Rule, check.Text)
		}
	}
	if run.Count(result.RulePassed) == 0 {
		return "nothing was checked"
	}
	return fmt.Sprintf("no rule failed (%d passed, %d skipped)", run.Count(result.RulePassed), run.Count(result.RuleSkipped))
}

func (s *Summary) checkFacts() []fact {
	run := s.Result.Check
	return []fact{{"rules", fmt.Sprintf("%d passed, %d failed, %d skipped, in %s",
		run.Count(result.RulePassed), run.Count(result.RuleFailed), run.Count(result.RuleSkipped), s.duration())}}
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
			Failure: noteUnless(r.Result != result.RuleFailed, r.Text, r.account()), Skipped: noteUnless(r.Result != result.RuleSkipped, r.Text, ""),
		})
	}
}

func (s *Summary) writeCheckTable(m *markdown) {
	var rows [][]string
	var failures []string
	for _, r := range s.Checks {
		if rows = append(rows, []string{r.Rule, string(r.Result), r.Text}); r.Result == result.RuleFailed {
			failures = append(failures, r.Rule+": "+r.account())
		}
	}
	m.table([]string{"rule", "result", "detail"}, rows)
	m.blocks("Failed rule", failures)
}
