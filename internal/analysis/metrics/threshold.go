package metrics

import (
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

var thresholdForm = regexp.MustCompile(`^\s*(\w+)\s*(?:\{([^{}]+)\})?\s*:\s*([a-zA-Z]+)\s*(?:\(\s*([0-9.]+)\s*\)|([0-9.]+))?\s*(<=|>=|==|!=|<|>)\s*(\S.*?)\s*$`)

// ParseThreshold reads METRIC:STAT<LIMIT, or METRIC{PART}:STAT<LIMIT. The braces may also hold group=NAME.
func ParseThreshold(text string) (Threshold, error) {
	parts := thresholdForm.FindStringSubmatch(text)
	if parts == nil {
		return Threshold{}, fmt.Errorf("the threshold %q is not METRIC:STAT<LIMIT, as in 'tick_gap:p(99)<100ms'", text)
	}
	t := Threshold{text: strings.TrimSpace(text), metric: strings.ToLower(parts[1]), stat: strings.ToLower(parts[3]), operator: parts[6]}
	err := t.parseStat(parts[4] + parts[5])
	if err == nil {
		err = t.parseLimit(strings.ToLower(strings.ReplaceAll(parts[7], " ", "")))
	}
	for part := range strings.SplitSeq(parts[2], ",") {
		if err == nil && part != "" {
			err = t.parsePart(strings.TrimSpace(part))
		}
	}
	if err != nil {
		return Threshold{}, fmt.Errorf("the threshold %q: %w", text, err)
	}
	return t, nil
}

func (t *Threshold) parsePart(text string) error {
	if key, name, found := strings.Cut(text, "="); found && strings.EqualFold(strings.TrimSpace(key), "group") {
		t.group = strings.TrimSpace(name)
		return nil
	}
	label, known := strings.TrimPrefix(text, "va:"), labels[t.metric]
	if known == nil {
		return fmt.Errorf("%s has no parts; a group of bots is written group=NAME", t.metric)
	} else if !slices.Contains(known, label) {
		return fmt.Errorf("%s has no part %q; it has %s", t.metric, label, strings.Join(known, ", "))
	}
	t.metric = Labelled(t.metric, label)
	return nil
}

// Group returns the group of bots that the threshold names, or "".
func (t Threshold) Group() string { return t.group }

// IsTiming reports whether the threshold is about a time or the rate of ticks, which a slow link changes.
func (t Threshold) IsTiming() bool { return t.isTime() || t.metric == TPS }

func (t Threshold) String() string { return t.text }

func (t *Threshold) isCount() bool { return t.stat == "count" || t.stat == "rate" }

func (t *Threshold) isTime() bool { return !t.isCount() && t.metric != TPS }

func (t *Threshold) parseStat(percentile string) (err error) {
	named := map[string]float64{"min": 0, "med": 50, "max": 100, "avg": 0, "count": 0, "rate": 0}
	var known bool
	t.percentile, known = named[t.stat]
	switch {
	case t.metric == Coverage:
		if t.stat != "rate" {
			return fmt.Errorf("%s has only rate, the share from 0 to 1, as in 'coverage:rate>0.99'", Coverage)
		}
	case !slices.Contains(Trends, t.metric) && !slices.Contains(Counters, t.metric):
		return fmt.Errorf("no metric is called %q; the metrics are %s", t.metric, strings.Join(slices.Concat(Trends, Counters, []string{Coverage}), ", "))
	case slices.Contains(Counters, t.metric) && !t.isCount():
		return fmt.Errorf("%s is a counter, which has only count and rate", t.metric)
	case t.stat == "p":
		if t.percentile, err = strconv.ParseFloat(percentile, 64); err != nil || t.percentile > 100 {
			return fmt.Errorf("a percentile runs from 0 to 100, as in %s", "p(99)")
		}
	case !known || percentile != "":
		return fmt.Errorf("no statistic is called %q; use avg, min, max, med, p(N), count or rate", t.stat+percentile)
	}
	return nil
}

func (t *Threshold) parseLimit(text string) (err error) {
	if t.isTime() {
		d, err := time.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("%q is not a time with a unit, such as 100ms", text)
		}
		t.limit = float64(d) / float64(time.Millisecond)
		return nil
	}
	if t.limit, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(t.limit) || math.IsInf(t.limit, 0) {
		return fmt.Errorf("%q is not a plain number", text)
	}
	return nil
}

// Outcome is a threshold as judged.
type Outcome struct {
	Threshold string `json:"threshold"`
	Passed    bool   `json:"passed"`
	// Value is nil if the metric had no samples, which fails.
	Value *float64 `json:"value"`
	Unit  string   `json:"unit,omitempty"`
}

// Judge holds a window against the threshold. A counter that stayed at zero has a value; a trend with no samples
// has none.
func (t Threshold) Judge(w *Window) Outcome {
	outcome := Outcome{Threshold: t.text}
	if t.isTime() {
		outcome.Unit = "ms"
	}
	count, value := w.Counter(t.metric), 0.0
	if whole, _ := Split(t.metric); slices.Contains(Trends, whole) {
		h := w.Trend(t.metric)
		if count, value = h.count, h.Percentile(t.percentile); count == 0 {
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
		"<": value < t.limit, "<=": value <= t.limit, ">": value > t.limit, ">=": value >= t.limit, "==": value == t.limit, "!=": value != t.limit,
	}[t.operator]
	return outcome
}

// FailsEarly reports whether a run that is still going has broken the threshold. Missing samples, and a count that
// has yet to grow, are no reason to stop.
func (t Threshold) FailsEarly(w *Window) bool {
	outcome := t.Judge(w)
	return !outcome.Passed && outcome.Value != nil && (t.stat != "count" || t.operator[0] == '<' || *outcome.Value > t.limit)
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
