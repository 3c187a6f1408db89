package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/text"
)

// A comment on GitHub may have 65,536 characters, so the lists that can be long are cut.
const (
	mostMarkdownAccounts = 5
	mostMarkdownRows     = 50
	longestMarkdownText  = 300
	longestMarkdownBlock = 3000
)

// markdown is a page in the making. Its methods escape what they are given.
type markdown struct{ strings.Builder }

func (m *markdown) item(label, s string) {
	fmt.Fprintf(&m.Builder, "- **%s** %s\n", text.Markdown(label), text.Markdown(text.Clip(s, 2*longestMarkdownText)))
}

// table writes nothing for a header with no rows.
func (m *markdown) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(&m.Builder, "\n| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows[:min(len(rows), mostMarkdownRows)] {
		for _, cell := range row {
			fmt.Fprintf(&m.Builder, "| %s ", text.Markdown(text.Clip(cell, longestMarkdownText)))
		}
		m.WriteString("|\n")
	}
	m.more(len(rows) - mostMarkdownRows)
}

// blocks indents each text as code, which nothing inside it can end. A heading keeps them out of the list above.
func (m *markdown) blocks(heading string, texts []string) {
	for i, s := range texts[:min(len(texts), mostMarkdownAccounts)] {
		fmt.Fprintf(&m.Builder, "\n#### %s %d\n\n    %s\n", heading, i+1, strings.ReplaceAll(text.Lines(text.Clip(s, longestMarkdownBlock)), "\n", "\n    "))
	}
	m.more(len(texts) - mostMarkdownAccounts)
}

func (m *markdown) more(count int) {
	if count > 0 {
		fmt.Fprintf(&m.Builder, "\nsummary.json has %s more.\n", Grouped(count))
	}
}

// Markdown is the summary for a pull request or a CI job's page. The verdict comes first.
func (s *Summary) Markdown() ([]byte, error) {
	var m markdown
	fmt.Fprintf(&m.Builder, "### trainbot %s: %s%s\n\n", s.Command, s.Verdict, s.unfinished())
	m.item("reason", s.Reason)
	for _, warning := range s.Warnings[:min(len(s.Warnings), mostMarkdownRows)] {
		m.item("warning", warning)
	}
	for _, f := range s.facts() {
		m.item(f.Label, f.Text)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		m.item("label", key+"="+s.Labels[key])
	}
	var accounts, failures []string
	var causes, notPassed, passed, thresholds, trends, settings [][]string
	for i := range s.Incidents {
		accounts = append(accounts, Account(&s.Incidents[i]))
		if c := s.Incidents[i].Cause; c != nil && !s.Incidents[i].Expected {
			causes = append(causes, []string{string(c.Kind), Grouped(s.Incidents[i].Bots), c.Text})
		}
	}
	for _, scenario := range s.Scenarios {
		for _, failure := range scenario.Failures {
			failures = append(failures, FailureText(failure))
		}
		if scenario.Passed {
			passed = append(passed, []string{scenario.Name, "passed"})
		} else {
			notPassed = append(notPassed, []string{scenario.Name, map[bool]string{true: "FAILED", false: "not passed"}[len(scenario.Failures) > 0]})
		}
	}
	for _, t := range s.Thresholds {
		thresholds = append(thresholds, []string{t.Threshold, outcomeValue(t), map[bool]string{true: "held", false: "FAILED"}[t.Passed]})
	}
	for _, name := range metrics.Ordered(s.Metrics) {
		if t := s.Metrics[name]; t.Spread != nil && slices.Contains(metrics.Trends, name) && s.Command != "play" {
			trends = append(trends, []string{name + " (" + t.Unit + ")", Grouped(t.Count), Figure(t.Min), Figure(t.Avg), Figure(t.Med), Figure(t.P99), Figure(t.Max)})
		} else if whole, class := metrics.Split(name); whole == metrics.Errors && class != "" {
			trends = append(trends, []string{name, Grouped(t.Count), "", "", "", "", ""})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		settings = append(settings, []string{name, settingText(s.Settings[name])})
	}
	s.writeCheckTable(&m)
	m.table([]string{"cause", "bots", "what happened"}, causes)
	m.table([]string{"scenario", "result"}, append(notPassed, passed...))
	m.table([]string{"threshold", "value", "result"}, thresholds)
	m.table([]string{"metric", "count", "min", "avg", "med", "p(99)", "max"}, trends)
	m.blocks("Incident", accounts)
	m.blocks("Failed check", failures)
	if len(settings) > 0 {
		m.WriteString("\n<details><summary>Settings</summary>\n")
		m.table([]string{"setting", "value"}, settings)
		m.WriteString("\n</details>\n")
	}
	return []byte(m.String()), nil
}

// unfinished qualifies the verdict in the heading, which is all that many readers see.
func (s *Summary) unfinished() string {
	switch {
	case s.Running:
		return " (still running)"
	case s.CutShort:
		return " (cut short)"
	}
	return ""
}

// settingText spells a setting as it would be typed, with commas between the items of a list.
func settingText(setting any) string {
	switch s := setting.(type) {
	case []string:
		return strings.Join(s, ", ")
	case map[string]string:
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(s)) {
			pairs = append(pairs, key+"="+s[key])
		}
		return settingText(pairs)
	}
	return fmt.Sprint(setting)
}
