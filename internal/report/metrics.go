package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// The statistics of a table that has to fit a terminal.
var briefStatistics = []string{"min", "med", "p99", "max"}

// spreadColumns and spreadCells are for a table of distributions.
func spreadColumns(name string, statistics []string) []document.Column {
	heads := []string{"count"}
	for _, statistic := range statistics {
		heads = append(heads, metrics.Spelled(statistic))
	}
	return document.Figures(name, heads...)
}

func spreadCells(name string, stat metrics.Stat, statistics []string) []string {
	cells := []string{name, text.Grouped(stat.Count)}
	for _, statistic := range statistics {
		if value, present := stat.Figure(statistic); present {
			cells = append(cells, text.Figure(value))
		}
	}
	return cells
}

func (s *Summary) metricBlocks() []document.Block {
	brief := document.Block{Only: document.Terminal, Place: document.Overview}
	brief.Columns = spreadColumns("", briefStatistics)
	for i, width := range []int{20, 9, 8, 8, 8, 8} { // so that the tables of two runs line up
		brief.Columns[i].Width = width
	}
	trends := document.Block{ID: "metrics", Title: "Metrics", Only: files}
	trends.Columns = spreadColumns("metric", metrics.Statistics)
	counters := document.Block{Only: files, Columns: document.Figures("counter", "count", "per second")}
	for _, name := range metrics.Ordered(slices.Collect(maps.Keys(s.Metrics))) {
		stat := s.Metrics[name]
		whole, part := metrics.Split(name)
		inBrief := whole == metrics.Errors && part != ""
		if stat.Spread == nil {
			counters.AddRow("", name, text.Grouped(stat.Count), text.Figure(stat.Rate))
		} else {
			inBrief = part == ""
			if whole != metrics.TPS {
				name += " (" + stat.Unit + ")"
			}
			trends.AddRow("", spreadCells(name, stat, metrics.Statistics)...)
		}
		if inBrief && s.Command == "load" && s.Bots.Joined > 0 {
			brief.AddRow("", spreadCells(name, stat, briefStatistics)...)
		}
	}
	if s.Stepped && len(trends.Rows) > 0 {
		trends.Lines = []string{"The server waited for the bots, so these times say nothing of its speed."}
	}
	if s.Command == "play" {
		trends.Only = document.Page
	}
	return []document.Block{brief, trends, counters}
}

func outcomeValue(o metrics.Outcome) string {
	if o.Value == nil {
		return "no samples"
	}
	return strings.TrimSpace(text.Figure(*o.Value) + " " + o.Unit)
}

func describeOutcome(o metrics.Outcome) string { return o.Threshold + ": " + outcomeValue(o) }

func (s *Summary) thresholdsBlock() document.Block {
	b := document.Block{ID: "thresholds", Title: "Thresholds", Place: document.Limits}
	var when string
	if s.Running {
		when = " so far"
	} else if c := s.Capacity; c != nil && len(c.Steps) > 0 {
		when = " with " + text.Plural(cmp.Or(c.Bots, c.Steps[0].Bots), "bot")
	}
	for _, t := range s.Thresholds {
		b.Facts = append(b.Facts, document.Held(t.Passed, describeOutcome(t)+when))
	}
	return b
}
