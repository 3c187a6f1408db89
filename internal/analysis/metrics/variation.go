package metrics

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// An interval is one sample at first, and later a twentieth of the run so far, so a week has about 230.
	shortestInterval = 900 * time.Millisecond
	intervalsPerRun  = 20
	// fewestIntervals is how many must have samples of a metric before its range says anything.
	fewestIntervals = 3
)

// Statistics lists the figures of a trend, by their names in a summary.
var Statistics = []string{"min", "avg", "med", "p90", "p95", "p99", "max"}

// Figure returns one of Statistics, the count or the rate. A counter has only the last two.
func (s Stat) Figure(name string) (value float64, present bool) {
	switch at := slices.Index(Statistics, name); {
	case name == "count":
		return float64(s.Count), true
	case name == "rate":
		return s.Rate, true
	case at < 0 || s.Spread == nil:
		return 0, false
	default:
		return []float64{s.Min, s.Avg, s.Med, s.P90, s.P95, s.P99, s.Max}[at], true
	}
}

// Variation says how much a run's figures moved from one interval to the next. Its JSON form is part of the summary.
type Variation struct {
	Intervals int `json:"intervals"`
	// OwnDelay is the longest that trainbot's timers were kept waiting in an interval, in milliseconds.
	OwnDelay Range `json:"own_delay_ms"`
	// Metrics is by metric, then by statistic.
	Metrics map[string]map[string]Range `json:"metrics"`
}

// Range is the 5th, 50th and 95th percentile of a figure over a run's intervals, each weighted by its length.
type Range struct {
	Low    float64 `json:"low"`
	Median float64 `json:"median"`
	High   float64 `json:"high"`
}

// Intervals cuts a run into spans of time, and keeps each one's figures. The zero value is empty. It is not safe for
// concurrent use.
type Intervals struct {
	open      Window
	openDelay time.Duration
	elapsed   time.Duration
	delays    []reading
	figures   map[[2]string][]reading // by metric and statistic
}

type reading struct {
	value  float64
	length time.Duration
}

// Add takes in the next sample of the metrics, and the longest scheduling delay that trainbot had during it.
func (v *Intervals) Add(sample *Window, ownDelay time.Duration) {
	v.open.Add(sample)
	v.elapsed, v.openDelay = v.elapsed+sample.Elapsed, max(v.openDelay, ownDelay)
	length := v.open.Elapsed
	if length < max(shortestInterval, v.elapsed/intervalsPerRun) {
		return
	}
	if v.figures == nil {
		v.figures = map[[2]string][]reading{}
	}
	for metric, stat := range v.open.Stats() {
		if _, label := Split(metric); label != "" && stat.Spread == nil {
			continue // an error class is absent from the intervals without it, which would skew its range
		}
		names := Statistics
		if stat.Spread == nil {
			names = []string{"rate"}
		}
		for _, name := range names {
			value, _ := stat.Figure(name)
			key := [2]string{metric, name}
			v.figures[key] = append(v.figures[key], reading{value, length})
		}
	}
	v.delays = append(v.delays, reading{float64(v.openDelay.Microseconds()) / perUnit, length})
	v.open.Reset()
	v.openDelay = 0
}

// Variation returns nil for a run that is too short to show any.
func (v *Intervals) Variation() *Variation {
	if len(v.delays) < fewestIntervals {
		return nil
	}
	variation := &Variation{len(v.delays), rangeOf(v.delays), map[string]map[string]Range{}}
	for key, readings := range v.figures {
		if len(readings) < fewestIntervals {
			continue
		}
		if variation.Metrics[key[0]] == nil {
			variation.Metrics[key[0]] = map[string]Range{}
		}
		variation.Metrics[key[0]][key[1]] = rangeOf(readings)
	}
	return variation
}

func rangeOf(readings []reading) Range {
	sorted := slices.Clone(readings)
	slices.SortFunc(sorted, func(a, b reading) int { return cmp.Compare(a.value, b.value) })
	var total time.Duration
	for _, r := range sorted {
		total += r.length
	}
	at := func(percent time.Duration) float64 {
		i := 0
		for covered := sorted[0].length; covered < total/100*percent; covered += sorted[i].length {
			i++
		}
		return math.Round(sorted[i].value*perUnit) / perUnit
	}
	return Range{at(5), at(50), at(95)}
}
