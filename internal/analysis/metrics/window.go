package metrics

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Window is all metrics over some span of time. The zero value is empty. It is not safe for concurrent use.
type Window struct {
	Elapsed time.Duration
	// Ticks is how many the bots received in Waited, the time that they spent waiting. That gives the mean TPS.
	Ticks  int64
	Waited time.Duration
	// Checked and Lost are the bot time that gives the share of coverage.
	Checked, Lost time.Duration

	trends   map[string]*Histogram
	counters map[string]int64
}

// Trend returns a trend's histogram, which may be empty.
func (w *Window) Trend(name string) *Histogram {
	h := w.trends[name]
	if h == nil {
		if w.trends == nil {
			w.trends = map[string]*Histogram{}
		}
		h = new(Histogram)
		w.trends[name] = h
	}
	return h
}

// Avg returns a trend's mean. That of TPS is ticks over time, since a mean of rates would favour the fast moments.
func (w *Window) Avg(name string) float64 {
	if name == TPS && w.Waited > 0 {
		return float64(w.Ticks) / w.Waited.Seconds()
	}
	return w.Trend(name).Avg()
}

// Counter returns a counter's value.
func (w *Window) Counter(name string) int64 { return w.counters[name] }

// Time adds a sample to a trend of times.
func (w *Window) Time(name string, d time.Duration) { w.Trend(name).record(d.Microseconds()) }

// Value adds a sample to any other trend.
func (w *Window) Value(name string, value float64) {
	w.Trend(name).record(int64(math.Round(value * perUnit)))
}

// Count adds to a counter.
func (w *Window) Count(name string, n int64) {
	if w.counters == nil {
		w.counters = map[string]int64{}
	}
	w.counters[name] += n
}

// Add merges a window that follows or lies beside this one.
func (w *Window) Add(other *Window) {
	w.Elapsed, w.Ticks, w.Waited = w.Elapsed+other.Elapsed, w.Ticks+other.Ticks, w.Waited+other.Waited
	w.Checked, w.Lost = w.Checked+other.Checked, w.Lost+other.Lost
	for name, h := range other.trends {
		w.Trend(name).add(h)
	}
	for name, n := range other.counters {
		w.Count(name, n)
	}
}

// Reset empties the window and keeps its memory.
func (w *Window) Reset() {
	*w = Window{trends: w.trends, counters: w.counters}
	clear(w.counters)
	for _, h := range w.trends {
		h.reset()
	}
}

// TrendNames lists the trends that have samples, in the order of reports.
func (w *Window) TrendNames() []string {
	names := Ordered(slices.Collect(maps.Keys(w.trends)))
	return slices.DeleteFunc(names, func(name string) bool { return w.trends[name].count == 0 })
}

// CounterNames lists every whole counter, and the parts that have counted something.
func (w *Window) CounterNames() []string {
	return Ordered(slices.AppendSeq(slices.Clone(Counters), maps.Keys(w.counters)))
}

func (w *Window) rate(count int64) float64 {
	if w.Elapsed <= 0 {
		return 0
	}
	return float64(count) / w.Elapsed.Seconds()
}

// Stat is one metric in a summary. A counter has only its count and rate.
type Stat struct {
	Count int64 `json:"count"`
	// Rate is the count per second.
	Rate float64 `json:"rate"`
	*Spread
}

// Spread is a trend's distribution.
type Spread struct {
	Unit string  `json:"unit"`
	Min  float64 `json:"min"`
	Avg  float64 `json:"avg"`
	Med  float64 `json:"med"`
	P90  float64 `json:"p90"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

// Stats sums up the window, by metric name.
func (w *Window) Stats() map[string]Stat {
	stats := map[string]Stat{}
	for _, name := range w.TrendNames() {
		h, unit := w.Trend(name), "ms"
		if name == TPS {
			unit = "ticks/s"
		}
		p, avg := h.Percentile, math.Round(w.Avg(name)*perUnit)/perUnit
		stats[name] = Stat{h.count, w.rate(h.count), &Spread{unit, p(0), avg, p(50), p(90), p(95), p(99), p(100)}}
	}
	for _, name := range w.CounterNames() {
		stats[name] = Stat{Count: w.Counter(name), Rate: w.rate(w.Counter(name))}
	}
	return stats
}
