package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/document"
)

// Text is the comparison for a terminal. The result comes last.
func (c *Comparison) Text() string { return c.document().Text() }

// Markdown is the comparison for a pull request. The result comes first.
func (c *Comparison) Markdown() ([]byte, error) { return c.document().Markdown(), nil }

func (c *Comparison) document() document.Document {
	result := document.Facts{{Label: "result", Text: c.result()}}
	return document.Document{Command: "compare", Outcome: c.result(), Blocks: []document.Block{
		{Place: document.Limits, Facts: c.notes()},
		{Facts: document.Facts{{Label: "old", Text: c.Old.String()}, {Label: "new", Text: c.New.String()}}},
		c.table(),
		{Only: document.Terminal, Place: document.Conclusion, Facts: result},
	}}
}

func (i Identity) String() string {
	run := fmt.Sprintf("%s: %s on %s", i.Path, i.Command, i.Started.UTC().Format("2006-01-02 15:04 UTC"))
	return strings.Join(append([]string{run}, report.Pairs(i.Labels)...), ", ")
}

var causeLabels = map[string]string{worse: "new cause", better: "gone", same: "still"}

// notes are the causes, warnings and rules.
func (c *Comparison) notes() (notes document.Facts) {
	for _, change := range c.Changes {
		label := causeLabels[change.Direction]
		if change.Known {
			label = "known"
		}
		if change.Kind == kindCause {
			notes.Add(label, change.Name+": "+cmp.Or(change.New.text, change.Old.text))
		}
	}
	for _, warning := range c.Warnings {
		notes.Add("warning", warning)
	}
	for _, rule := range c.Rules {
		if rule.Verdict == verdict.Inconclusive {
			notes.Add("undecided", rule.Rule+": "+rule.Detail)
		} else {
			notes = append(notes, document.Held(rule.Passed, rule.Rule+": "+rule.Detail))
		}
	}
	return notes
}

func (c *Comparison) result() string {
	if len(c.Rules) == 0 {
		return "nothing was gated, since no --fail-on was given"
	}
	return fmt.Sprintf("%s, on %d of %d rules", c.Verdict, c.count(c.Verdict), len(c.Rules))
}

func (c *Comparison) table() (b document.Block) {
	b.Columns = append(document.Figures("", "old", "new", "change"), document.Column{Kind: document.Status})
	for _, change := range c.Changes {
		if !change.worthARow() {
			continue
		}
		name, note, tone := change.Name, change.Direction, document.Soft
		switch change.Kind {
		case kindMetric:
			name += ":" + metrics.Spelled(change.Statistic)
		case kindScenario, kindThreshold, kindCheck:
			name = change.Kind + " " + text.Clip(name, 80)
		}
		switch {
		case change.Direction == same:
			note = ""
		case change.WithinVariation:
			note = "within variation"
		case change.Direction == worse:
			tone = document.Bad
		}
		b.AddRow(tone, name, change.show(change.Old), change.show(change.New), change.amount(), note)
	}
	return b
}

// worthARow picks the figures that people read. The JSON has all of them.
func (c Change) worthARow() bool {
	whole, label := metrics.Split(c.Name)
	switch {
	case c.Kind != kindMetric:
		return c.Kind != kindCause
	case whole == metrics.Errors || whole == metrics.Reconnects:
		return c.Statistic == "count"
	case slices.Contains(metrics.Counters, whole):
		return c.Statistic == "rate"
	case label != "":
		return c.Statistic == "p99" && !c.WithinVariation
	case whole == metrics.TPS:
		return c.Statistic == "min" || c.Statistic == "avg"
	}
	return slices.Contains([]string{"avg", "med", "p99", "max"}, c.Statistic)
}

func (c Change) show(v Value) string {
	switch {
	case v.number == nil:
		return cmp.Or(v.text, "none")
	case c.Kind == kindCoverage:
		return fmt.Sprintf("%.2f%%", *v.number*100)
	}
	decimals := 2
	if n := math.Abs(*v.number); n == math.Trunc(n) || n >= 1000 {
		decimals = 0
	} else if n >= 100 {
		decimals = 1
	}
	number := strconv.FormatFloat(*v.number, 'f', decimals, 64)
	if c.Unit == "" || c.Unit[0] == '/' {
		return number + c.Unit
	}
	return number + " " + c.Unit
}

// amount is the change in percent, or in the figure's unit if it rose from zero.
func (c Change) amount() string {
	switch {
	case c.Old.number == nil || c.New.number == nil || c.Direction == same:
		return ""
	case c.Percent == nil:
		return "+" + c.show(c.New)
	}
	return fmt.Sprintf("%+.1f%%", *c.Percent)
}
