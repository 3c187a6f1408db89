package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/text"
)

var columns = []string{"", "old", "new", "change", ""}

// Text is the comparison for a terminal. The result comes last.
func (c *Comparison) Text() string {
	var out strings.Builder
	line := func(label, s string) { fmt.Fprintf(&out, "%-10s%s\n", label, text.Line(s)) }
	line("old", c.Old.String())
	line("new", c.New.String())
	out.WriteString("\n")
	var table strings.Builder
	cells := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{columns}, c.rows()...) {
		_, _ = fmt.Fprintln(cells, strings.Join(escaped(row, text.Line), "\t")) // into memory
	}
	_ = cells.Flush()
	for row := range strings.Lines(table.String()) {
		out.WriteString(strings.TrimRight(row, " \n") + "\n")
	}
	out.WriteString("\n")
	for _, note := range c.notes() {
		line(note[0], note[1])
	}
	line("result", c.result())
	return out.String()
}

// Markdown is the comparison for a pull request. The result comes first.
func (c *Comparison) Markdown() ([]byte, error) {
	out := fmt.Appendf(nil, "### trainbot compare: %s\n\n", c.result())
	for _, note := range append(c.notes(), [2]string{"old", c.Old.String()}, [2]string{"new", c.New.String()}) {
		out = fmt.Appendf(out, "- **%s** %s\n", note[0], text.Markdown(note[1]))
	}
	out = fmt.Appendf(out, "\n| %s |\n|---|--:|--:|--:|---|\n", strings.Join(columns, " | "))
	for _, row := range c.rows() {
		row = escaped(row, text.Markdown)
		out = fmt.Appendf(out, "| %s |\n", strings.Join(append(row[:4], strings.Replace(row[4], worse, "**worse**", 1)), " | "))
	}
	return out, nil
}

func escaped(row []string, escape func(string) string) (cells []string) {
	for _, cell := range row {
		cells = append(cells, escape(cell))
	}
	return cells
}

func (i Identity) String() string {
	text := fmt.Sprintf("%s: %s on %s", i.Path, i.Command, i.Started.UTC().Format("2006-01-02 15:04 UTC"))
	for _, key := range slices.Sorted(maps.Keys(i.Labels)) {
		text += fmt.Sprintf(", %s=%s", key, i.Labels[key])
	}
	return text
}

// notes are the labelled lines: causes, warnings and rules.
func (c *Comparison) notes() (notes [][2]string) {
	for _, change := range c.Changes {
		if change.Kind == cause {
			label := map[string]string{worse: "new cause", better: "gone", same: "still"}[change.Direction]
			notes = append(notes, [2]string{label, change.Name + ": " + cmp.Or(change.New.text, change.Old.text)})
		}
	}
	for _, warning := range c.Warnings {
		notes = append(notes, [2]string{"warning", warning})
	}
	for _, rule := range c.Rules {
		notes = append(notes, [2]string{map[bool]string{true: "held", false: "FAILED"}[rule.Passed], rule.Rule + ": " + rule.Detail})
	}
	return notes
}

func (c *Comparison) result() string {
	broken := len(slices.DeleteFunc(slices.Clone(c.Rules), func(o Outcome) bool { return o.Passed }))
	switch {
	case len(c.Rules) == 0:
		return "nothing was gated, since no --fail-on was given"
	case broken > 0:
		return fmt.Sprintf("failed, on %d of %d rules", broken, len(c.Rules))
	}
	return fmt.Sprintf("pass, on %d of %[1]d rules", len(c.Rules))
}

func (c *Comparison) rows() (rows [][]string) {
	for _, change := range c.Changes {
		if !change.worthARow() {
			continue
		}
		name, note := change.Name, change.Direction
		switch change.Kind {
		case metric:
			name += ":" + cmp.Or(map[string]string{"p90": "p(90)", "p95": "p(95)", "p99": "p(99)"}[change.Statistic], change.Statistic)
		case scenario, threshold, check:
			name = change.Kind + " " + text.Clip(name, 80)
		}
		if change.Direction == same {
			note = ""
		} else if change.WithinVariation {
			note = "within variation"
		}
		rows = append(rows, []string{name, change.show(change.Old), change.show(change.New), change.amount(), note})
	}
	return rows
}

// worthARow picks the figures that people read. The JSON has all of them.
func (c Change) worthARow() bool {
	whole, label := metrics.Split(c.Name)
	switch {
	case c.Kind != metric:
		return c.Kind != cause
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
	case c.Kind == coverage:
		return fmt.Sprintf("%.2f%%", *v.number*100)
	}
	decimals := 0
	if n := math.Abs(*v.number); n != math.Trunc(n) && n < 1000 {
		decimals = map[bool]int{true: 2, false: 1}[n < 100]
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
