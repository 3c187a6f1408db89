package locust

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/internal/analysis/metrics"
)

// object is a MessagePack map whose values are already encoded.
type object map[string][]byte

func (o object) encode() []byte {
	out := msgp.AppendMapHeader(nil, uint32(len(o)))
	for key, value := range o {
		out = append(msgp.AppendString(out, key), value...)
	}
	return out
}

func str(v string) []byte             { return msgp.AppendString(nil, strings.ToValidUTF8(v, "\uFFFD")) }
func whole[N int | int64](v N) []byte { return msgp.AppendInt64(nil, int64(v)) }
func number(v float64) []byte         { return msgp.AppendFloat64(nil, v) }
func truth(v bool) []byte             { return msgp.AppendBool(nil, v) }

func array(encoded [][]byte) []byte {
	return append(msgp.AppendArrayHeader(nil, uint32(len(encoded))), slices.Concat(encoded...)...)
}

func counts(byKey map[int64]int64) []byte {
	out := msgp.AppendMapHeader(nil, uint32(len(byKey)))
	for key, n := range byKey {
		out = msgp.AppendInt64(msgp.AppendInt64(out, key), n)
	}
	return out
}

// row is one line of Locust's statistics, for one interval. Times are in milliseconds.
type row struct {
	kind, name               string
	timed, untimed, failures int64
	sum, least, most         float64
	buckets                  map[int64]int64
}

// bucket rounds as Locust does, to two digits.
func bucket(milliseconds float64) int64 {
	step := 1.0
	for limit := 100.0; milliseconds >= limit && step < 1000; limit *= 10 {
		step *= 10
	}
	return int64(math.Round(milliseconds/step) * step)
}

func (r *row) addTimes(h *metrics.Histogram) {
	if r.timed == 0 {
		r.least, r.buckets = h.Percentile(0), map[int64]int64{}
	}
	r.timed, r.sum = r.timed+h.Count(), r.sum+h.Sum()
	r.least, r.most = min(r.least, h.Percentile(0)), max(r.most, h.Percentile(100))
	for value, n := range h.Bars() {
		r.buckets[bucket(value)] += n
	}
}

func (r *row) encode(from, to time.Time) []byte {
	least := msgp.AppendNil(nil)
	if r.timed > 0 {
		least = number(r.least)
	}
	seconds := func(t time.Time) []byte { return number(float64(t.UnixMicro()) / 1e6) }
	return object{
		"method": str(r.kind), "name": str(r.name),
		"start_time": seconds(from), "last_request_timestamp": seconds(to),
		"num_requests": whole(r.timed + r.untimed), "num_none_requests": whole(r.untimed),
		"num_failures":        whole(r.failures),
		"total_response_time": number(r.sum), "min_response_time": least, "max_response_time": number(r.most),
		"total_content_length": whole(0), "response_times": counts(r.buckets),
		"num_reqs_per_sec": counts(map[int64]int64{to.Unix(): r.timed + r.untimed}),
		"num_fail_per_sec": counts(map[int64]int64{to.Unix(): r.failures}),
	}.encode()
}

// statistics is one report's worth of rows and failures.
type statistics struct {
	from, to time.Time
	rows     [][]byte
	total    row
	failures object
}

func newStatistics(since time.Time) *statistics {
	return &statistics{from: since, to: time.Now(), total: row{name: "Aggregated"}, failures: object{}}
}

func (s *statistics) add(r *row) { s.rows = append(s.rows, r.encode(s.from, s.to)) }

func (s *statistics) addMetrics(w *metrics.Window) {
	for _, name := range w.TrendNames() {
		// request_time is there by request, and tps is no time.
		if name != metrics.RequestTime && name != metrics.TPS {
			r := &row{kind: "time", name: name}
			r.addTimes(w.Trend(name))
			s.total.addTimes(w.Trend(name))
			s.add(r)
		}
	}
	for _, name := range w.CounterNames() {
		if _, class := metrics.Split(name); class != "" || name == metrics.Reconnects {
			s.addCount(name, w.Counter(name))
		}
	}
}

// addCount stays out of the total, whose percentiles it would skew.
func (s *statistics) addCount(name string, n int64) {
	if n > 0 {
		s.add(&row{kind: "count", name: name, untimed: n})
	}
}

// failure is one line of Locust's table of failures.
type failure struct {
	kind, name, account string
	bots                int
}

const kindCause = "cause"

func (s *statistics) addFailure(key string, f failure) {
	s.failures[key] = object{
		"method": str(f.kind), "name": str(f.name), "error": str(f.account), "occurrences": whole(f.bots),
	}.encode()
	if bots := int64(f.bots); f.kind != kindCause { // its incident has been counted
		s.add(&row{kind: f.kind, name: f.name, untimed: bots, failures: bots})
		s.total.untimed, s.total.failures = s.total.untimed+bots, s.total.failures+bots
	}
}

func (s *statistics) into(report object) {
	report["stats"], report["stats_total"] = array(s.rows), s.total.encode(s.from, s.to)
	report["errors"] = s.failures.encode()
}
