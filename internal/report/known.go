package report

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// knownBlock lists the incidents that --known has accepted, a line for each.
func (s *Summary) knownBlock() document.Block {
	known := document.Block{ID: "known", Title: "Known bugs"}
	known.Columns = []document.Column{
		{Head: "known bug"}, {Head: "times", Kind: document.Number}, {Head: "what happened"},
	}
	for _, i := range s.Incidents {
		if i.Known {
			known.AddRow("", i.Cause.Rule, text.Grouped(i.Count), text.Clip(i.Cause.Text, maxSentence))
		}
	}
	return known
}

// howToAccept is empty for a cause that has no rule.
func howToAccept(c *cause.Cause) string {
	if !c.Known() {
		return ""
	}
	return "once it is filed, look past it with --known " + c.Rule
}

func acceptance(i *result.Incident) []string {
	if !i.Counts() || !i.Cause.Known() {
		return nil
	}
	return []string{howToAccept(i.Cause)}
}

// unmetRules warns of each --known rule that no cause of a run had.
func unmetRules(r *result.Result) (unmet []NotChecked) {
	causes := r.Causes()
	for _, rule := range r.Plan.Known {
		if !r.Running && !slices.ContainsFunc(causes, func(c *cause.Cause) bool { return c.Matches(rule) }) {
			warning := "--known %s was never met: the bug is mended, was not set off, or has another rule"
			unmet = append(unmet, NotChecked{"known_not_met", fmt.Sprintf(warning, rule)})
		}
	}
	return unmet
}
