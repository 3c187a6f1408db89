package metrics

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Coverage is the metric of a threshold on the share of bot time that was checked.
const Coverage = "coverage"

// Threshold is a condition on one statistic of one metric, such as tick_gap:p(99)<100ms.
type Threshold struct {
	text, metric, stat, operator string
	group                        string
	percentile, limit            float64
}

var thresholdForm = regexp.MustCompile(
	`^\s*(\w+)\s*(?:\{([^{}]+)\})?\s*` + // the metric, and what is in its braces
		`:\s*([a-zA-Z]+)\s*(?:\(\s*([0-9.]+)\s*\)|([0-9.]+))?\s*` + // the statistic, and its percentile
		`(<=|>=|==|!=|<|>)\s*(\S.*?)\s*$`)

// ParseThreshold reads METRIC:STAT<LIMIT, or METRIC{PART}:STAT<LIMIT. The braces may also hold group=NAME.
func ParseThreshold(text string) (Threshold, error) {
	parts := thresholdForm.FindStringSubmatch(text)
	if parts == nil {
		return Threshold{}, fmt.Errorf("the threshold %q is not METRIC:STAT<LIMIT, as in 'tick_gap:p(99)<100ms'", text)
	}
	t := Threshold{text: strings.TrimSpace(text), stat: strings.ToLower(parts[3]), operator: parts[6]}
	err := t.parseMetric(strings.ToLower(parts[1]), parts[2])
	if err == nil {
		err = t.parseStat(parts[4] + parts[5])
	}
	if err == nil {
		t.limit, err = ParseLimit(strings.ToLower(strings.ReplaceAll(parts[7], " ", "")), t.isTime())
	}
	if err != nil {
		return Threshold{}, fmt.Errorf("the threshold %q: %w", text, err)
	}
	return t, nil
}

func (t *Threshold) parseMetric(metric, braces string) (err error) {
	var parts []string
	for item := range strings.SplitSeq(braces, ",") {
		key, name, found := strings.Cut(item, "=")
		if found && strings.EqualFold(strings.TrimSpace(key), "group") {
			t.group = strings.TrimSpace(name)
		} else if item != "" {
			parts = append(parts, strings.TrimSpace(item))
		}
	}
	t.metric, err = Named(metric, strings.Join(parts, ","), t.stat)
	return err
}

// Group returns the group of bots that the threshold names, or "".
func (t Threshold) Group() string { return t.group }

func (t Threshold) String() string { return t.text }

func (t *Threshold) isTime() bool { return !IsCount(t.stat) && t.metric != TPS }

func (t *Threshold) parseStat(percentile string) (err error) {
	if t.stat == "p" {
		t.percentile, err = strconv.ParseFloat(percentile, 64)
		if err != nil || t.percentile > 100 {
			return errors.New("a percentile runs from 0 to 100, as in p(99)")
		}
		return nil
	}
	var known bool
	t.percentile, known = map[string]float64{"min": 0, "med": 50, "max": 100, "avg": 0, "count": 0, "rate": 0}[t.stat]
	if !known || percentile != "" {
		return fmt.Errorf("no statistic is called %q; use avg, min, max, med, p(N), count or rate", t.stat+percentile)
	}
	return nil
}

// ParseLimit reads a plain number, or a time with its unit, which it gives in milliseconds.
func ParseLimit(text string, isTime bool) (float64, error) {
	if isTime {
		d, err := time.ParseDuration(text)
		if err != nil {
			return 0, fmt.Errorf("%q is not a time with a unit, such as 100ms", text)
		}
		return float64(d) / float64(time.Millisecond), nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%q is not a plain number", text)
	}
	return number, nil
}

// Outcome is a threshold as judged.
type Outcome struct {
	Threshold string `json:"threshold"`
	Passed    bool   `json:"passed"`
	// Value is nil if the metric had no samples, which fails.
	Value *float64 `json:"value"`
	Unit  string   `json:"unit,omitempty"`
	// TimesAllBots is set if it is about a time or the rate of ticks, which a slow link changes, and names no group.
	TimesAllBots bool `json:"-"`
}

// Judge holds a window against the threshold. A counter that stayed at zero has a value; a trend with no samples
// has none.
func (t Threshold) Judge(w *Window) Outcome {
	outcome := Outcome{Threshold: t.text, TimesAllBots: t.group == "" && (t.isTime() || t.metric == TPS)}
	if t.isTime() {
		outcome.Unit = "ms"
	}
	count, value := w.Counter(t.metric), 0.0
	if whole, _ := Split(t.metric); slices.Contains(Trends, whole) {
		h := w.Trend(t.metric)
		count, value = h.count, h.Percentile(t.percentile)
		if count == 0 {
			return outcome
		}
	}
	switch {
	case t.metric == Coverage && w.Checked+w.Lost <= 0:
		return outcome
	case t.metric == Coverage:
		value = max(0, min(float64(w.Checked)/float64(w.Checked+w.Lost), 1))
	case t.stat == "avg":
		value = w.Avg(t.metric)
	case t.stat == "count":
		value = float64(count)
	case t.stat == "rate":
		value = w.rate(count)
	}
	outcome.Value = &value
	outcome.Passed = map[string]bool{
		"<": value < t.limit, "<=": value <= t.limit, "==": value == t.limit,
		">": value > t.limit, ">=": value >= t.limit, "!=": value != t.limit,
	}[t.operator]
	return outcome
}

// Progress is what, beside its metrics, is known of a run that is still going.
type Progress struct {
	// Length is the planned one, or zero.
	Length time.Duration
	// Steady is the metrics since the number of bots last rose. It is nil until that has lasted for a while.
	Steady *Window
}

// FailsEarly reports whether a run that is still going has broken the threshold. Missing samples, and a figure that
// the rest of the run is likely to mend, are no reason to stop.
func (t Threshold) FailsEarly(w *Window, run Progress) bool {
	outcome := t.Judge(w)
	if outcome.Passed || outcome.Value == nil || t.operator == "!=" {
		return false
	}
	tooHigh := t.operator[0] == '<' || *outcome.Value > t.limit
	switch {
	case t.stat == "count" || t.stat == "max":
		return tooHigh
	case t.stat == "min":
		return !tooHigh
	case t.stat != "rate" || t.metric == Coverage:
		return true
	case tooHigh: // as during the joins, unless it stays too high when spread over the whole run
		return *outcome.Value*w.Elapsed.Seconds() >= t.limit*run.Length.Seconds()
	}
	return run.Steady != nil && !t.Judge(run.Steady).Passed
}

// JudgeAll judges each threshold on the window of its group, and reports whether all passed.
func JudgeAll(thresholds []Threshold, window func(group string) *Window) (outcomes []Outcome, passed bool) {
	outcomes, passed = []Outcome{}, true
	for _, t := range thresholds {
		outcomes = append(outcomes, t.Judge(window(t.group)))
		passed = passed && outcomes[len(outcomes)-1].Passed
	}
	return outcomes, passed
}
