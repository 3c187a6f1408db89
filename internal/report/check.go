package report

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// withDetails returns a copy of the rules in which each has its one line.
func withDetails(checks result.Checks) (all result.Checks) {
	for _, check := range checks {
		check.Detail = check.Text
		for _, f := range ruleFacts(check) {
			check.Detail += "; " + f.Label + ": " + f.Text
		}
		all = append(all, check)
	}
	return all
}

// ruleFacts is what a failure has to say beside its text.
func ruleFacts(c result.Check) (facts document.Facts) {
	if c.Result != result.RuleFailed {
		return nil
	}
	facts.Add("path", c.Path)
	facts.Add("expected", c.Expected)
	facts.Add("received", c.Received)
	if c.Cause != nil {
		facts.Add("cause", c.Cause.String())
		facts = slices.Concat(facts, groundsOf(c.Cause), exampleFacts(&result.Incident{Cause: c.Cause}))
	}
	if c.Cause.Known() {
		facts.Add("or", howToAccept+c.Cause.Rule)
	}
	facts.Add("manual", c.Manual)
	return facts
}

var ruleTones = map[result.Outcome]document.Tone{
	result.RulePassed: document.Good, result.RuleFailed: document.Bad, result.RuleSkipped: document.Soft,
}

func (s *Summary) rulesBlock() document.Block {
	b := document.Block{ID: "checks", Title: "Rules", Noun: "failed rule"}
	b.Columns = []document.Column{{Kind: document.Status, Width: 7}, {Kind: document.Name, Width: 17}, {}}
	for _, r := range s.Checks {
		cells := []string{string(r.Result), r.Rule, r.Text}
		b.Rows = append(b.Rows, document.Row{Cells: cells, Tone: ruleTones[r.Result], Facts: ruleFacts(r)})
	}
	return b
}

func checkReason(r *result.Result) string {
	for _, check := range r.Checks {
		if r.Unreachable {
			return check.Text
		}
		if check.Result == result.RuleFailed {
			failed := text.Plural(r.Checks.Count(result.RuleFailed), "rule")
			return fmt.Sprintf("%s failed; begin with %s: %s", failed, check.Rule, check.Text)
		}
	}
	passed := r.Checks.Count(result.RulePassed)
	if passed == 0 {
		return "nothing was checked"
	}
	return fmt.Sprintf("no rule failed (%d passed, %d skipped)", passed, r.Checks.Count(result.RuleSkipped))
}
