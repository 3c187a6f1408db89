// Package compare shows what changed between two runs, and fails on the changes that a user has ruled out.
package compare

import (
	"encoding/json"
	"math"
	"slices"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/verdict"
)

// The kinds of change.
const (
	kindVerdict   = "verdict"
	kindCoverage  = "coverage"
	kindCapacity  = "capacity"
	kindCause     = "cause"
	kindScenario  = "scenario"
	kindThreshold = "threshold"
	kindCheck     = "check"
	kindMetric    = "metric"
)

// The directions of a change. Bytes and sample counts are neither good nor bad, so they are only "changed".
const (
	same    = "same"
	better  = "better"
	worse   = "worse"
	changed = "changed"
)

// Comparison is all that differs between two runs. docs/results.md describes its JSON form.
type Comparison struct {
	// Package userfile knows a comparison by these first two fields.
	Format int  `json:"format"`
	Passed bool `json:"passed"`
	// Verdict is the worst of the rules'.
	Verdict  verdict.Verdict `json:"verdict"`
	Old      Identity        `json:"old"`
	New      Identity        `json:"new"`
	Changes  []Change        `json:"changes"`
	Rules    []Outcome       `json:"rules"`
	Warnings []string        `json:"warnings"`
}

// Change is one thing in both runs.
type Change struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Statistic string `json:"stat,omitempty"`
	Old       Value  `json:"old"`
	New       Value  `json:"new"`
	Unit      string `json:"unit,omitempty"`
	// Percent is absent if a side has no number, or the old one is zero.
	Percent   *float64 `json:"percent,omitempty"`
	Direction string   `json:"direction"`
	// Known is set for a cause that the new run has accepted with --known.
	Known           bool `json:"known,omitempty"`
	WithinVariation bool `json:"within_variation"`
}

// Value is a number, a text, or neither if the run does not have the thing.
type Value struct {
	number *float64
	text   string
}

// MarshalJSON gives a number, a string or null.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.text != "" {
		return json.Marshal(v.text)
	}
	return json.Marshal(v.number)
}

// Options say what fails a comparison.
type Options struct {
	Rules []Rule
	// Strict fails a rule that the runs' own variation would leave inconclusive.
	Strict bool
}

// Runs compares an old run with a new one.
func Runs(before, after *Run, options Options) *Comparison {
	c := &Comparison{Format: 1, Old: before.identity(), New: after.identity(), Rules: []Outcome{}}
	c.Warnings = warnings(before, after)
	worseBy := slices.Index(verdicts, after.Verdict) - slices.Index(verdicts, before.Verdict)
	was, is := string(before.Verdict), string(after.Verdict)
	c.Changes = []Change{textChange(kindVerdict, kindVerdict, was, is, direction(float64(worseBy)))}
	c.addFigure(before, after, kindCoverage, "rate")
	c.addFigure(before, after, kindCapacity, "bots")
	c.Changes = append(c.Changes, causeChanges(before, after)...)
	for _, kind := range []string{kindScenario, kindThreshold, kindCheck} {
		c.Changes = append(c.Changes, resultChanges(kind, before.results(kind), after.results(kind))...)
	}
	for _, name := range metrics.Ordered(keysOfBoth(before.Metrics, after.Metrics)) {
		for _, statistic := range append([]string{"count", "rate"}, metrics.Statistics...) {
			c.addFigure(before, after, name, statistic)
		}
	}
	for _, rule := range options.Rules {
		outcome := rule.judge(c.Changes, before, after, options.Strict)
		if outcome.Verdict == verdict.Pass && (after.Running || after.CutShort) {
			outcome.Verdict = verdict.Inconclusive
			outcome.Detail += ", but the new run did not reach its end"
		}
		outcome.Rule, outcome.Passed = rule.text, outcome.Verdict == verdict.Pass
		c.Rules = append(c.Rules, outcome)
	}
	switch {
	case c.count(verdict.Failed) > 0:
		c.Verdict = verdict.Failed
	case c.count(verdict.Inconclusive) > 0:
		c.Verdict = verdict.Inconclusive
	default:
		c.Verdict, c.Passed = verdict.Pass, true
	}
	return c
}

// count is how many rules have a verdict.
func (c *Comparison) count(v verdict.Verdict) (rules int) {
	for _, outcome := range c.Rules {
		if outcome.Verdict == v {
			rules++
		}
	}
	return rules
}

func direction(worseBy float64) string {
	switch {
	case worseBy > 0:
		return worse
	case worseBy < 0:
		return better
	}
	return same
}

func (c *Comparison) addFigure(before, after *Run, name, statistic string) {
	change := figureChange(before, after, name, statistic)
	if change.Old.number != nil || change.New.number != nil {
		c.Changes = append(c.Changes, change)
	}
}

func figureChange(before, after *Run, name, statistic string) Change {
	c := Change{Kind: kindMetric, Name: name, Statistic: statistic, Unit: unitOf(name, statistic), Direction: changed}
	if name == kindCoverage || name == kindCapacity {
		c.Kind = name
	}
	was, hadIt := before.figure(name, statistic)
	is, hasIt := after.figure(name, statistic)
	if hadIt {
		c.Old.number = &was
	}
	if hasIt {
		c.New.number = &is
	}
	if !hadIt || !hasIt {
		return c
	}
	if percent := math.Round((is-was)/was*1e4) / 100; !math.IsNaN(percent) && !math.IsInf(percent, 0) {
		c.Percent = &percent
	}
	if sign := worseSign(name, statistic); sign != 0 || is == was {
		c.Direction = direction(sign * (is - was))
	}
	c.WithinVariation = c.Kind == kindMetric && withinVariation(before, after, name, statistic)
	return c
}

// worseSign is 1 if more is worse, -1 if less is, and 0 if neither.
func worseSign(name, statistic string) float64 {
	switch whole, _ := metrics.Split(name); {
	case whole == metrics.Errors || whole == metrics.Reconnects:
		return 1
	case name == kindCoverage || name == kindCapacity:
		return -1
	case metrics.IsCount(statistic):
		return 0
	case name == metrics.TPS:
		return -1
	}
	return 1
}

func unitOf(name, statistic string) string {
	switch {
	case name == kindCoverage || statistic == "count":
		return ""
	case name == kindCapacity:
		return "bots"
	case statistic == "rate":
		return "/s"
	case name == metrics.TPS:
		return "ticks/s"
	}
	return "ms"
}

// JSON returns the comparison as it is saved.
func (c *Comparison) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(c, "", "  ")
	return append(text, '\n'), err
}
