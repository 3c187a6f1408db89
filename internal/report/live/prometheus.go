package live

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/loopback"
	"example.com/trainbot/reconcile"
)

// bucketSeconds are dense around one tick, where a lockstep server's timings lie.
var bucketSeconds = []float64{.001, .0025, .005, .01, .025, .04, .05, .06, .075, .1, .15, .25, .5, 1, 2.5, 5, 10}

// ListenMetrics opens the address for ServeMetrics. With no host it is loopback.
func ListenMetrics(address string) (net.Listener, error) {
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics-addr needs a free HOST:PORT: %w", err)
	}
	return listener, nil
}

// Source is a run under way.
type Source interface {
	Snapshot() result.Result
	Metrics(read func(total *metrics.Window))
	Warn(string)
}

// ServeMetrics serves a run's metrics in Prometheus's format, until stop is called.
func ServeMetrics(listener net.Listener, s Source) (stop func()) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&exporter{run: s, peaks: map[[2]string]int{}}, collectors.NewGoCollector())
	handler := loopback.Guard(listener.Addr(), promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.Warn("the metrics endpoint stopped: " + err.Error())
		}
	}()
	return func() { _ = server.Close(); <-done }
}

type exporter struct {
	run Source

	mu sync.Mutex
	// peaks holds the highest count so far, by series and label. Incidents merge as their causes are found, and
	// Prometheus would take a counter that falls for a restart.
	peaks map[[2]string]int
}

// Describe sends nothing, which makes this an unchecked collector: Collect describes each series as it goes.
func (*exporter) Describe(chan<- *prometheus.Desc) {}

// describe takes the name and the value of a label, if the series has one.
func describe(name, help string, label ...string) *prometheus.Desc {
	labels := prometheus.Labels{}
	if len(label) == 2 && label[1] != "" {
		labels[label[0]] = label[1]
	}
	return prometheus.NewDesc("trainbot_"+name, help, nil, labels)
}

var incidentKinds = []reconcile.Kind{
	reconcile.KindMismatch, reconcile.KindGap, reconcile.KindSimulation, reconcile.KindUnverified,
	reconcile.KindProtocol, reconcile.KindStall, reconcile.KindOutage,
}

// series sends samples to one scrape.
type series chan<- prometheus.Metric

func (out series) gauge(name, help string, v float64, label ...string) {
	out <- prometheus.MustNewConstMetric(describe(name, help, label...), prometheus.GaugeValue, v)
}

func (out series) counter(name, help string, v float64, label ...string) {
	out <- prometheus.MustNewConstMetric(describe(name+"_total", help, label...), prometheus.CounterValue, v)
}

// Collect sends every series that a run can have, at 0 until something happens: increase() and rate() miss the
// step with which a series first appears.
func (e *exporter) Collect(metric chan<- prometheus.Metric) {
	out, r := series(metric), e.run.Snapshot()
	now := result.Latest(r.Series)
	out.gauge("bots_connected", "Bots that are joined now.", float64(r.Connected))
	out.gauge("server_tps", "The server's ticks per second, over the last second.", now.TPS)
	out.gauge("cpu_ratio", "The share of its cores that trainbot used over the last second.", now.CPU)
	out.counter("bots_started", "Bots that have been started.", float64(r.Bots.Started))
	out.counter("ticks", "Ticks applied, summed over the bots.", float64(r.Ticks))
	out.counter("hashes", "Real hashes checked.", float64(r.Verified), "result", "verified")
	out.counter("hashes", "Real hashes checked.", float64(r.Mismatched), "result", "mismatched")
	out.counter("resyncs", "Completed resyncs.", float64(r.Resyncs))
	out.counter("reconnects", "Completed reconnects.", float64(r.Reconnects))
	out.counter("received_bytes", "Bytes of messages received.", float64(r.Metrics[metrics.BytesReceived].Count))
	out.counter("sent_bytes", "Bytes of requests sent.", float64(r.Metrics[metrics.BytesSent].Count))
	for _, class := range metrics.Parts(metrics.Errors) {
		count := r.Metrics[metrics.Labelled(metrics.Errors, class)].Count
		out.counter("errors", "Errors, by class.", float64(count), "class", class)
	}
	// These are gauges, because a bot's latest time moves to another state if its join fails or no hash comes.
	c := cmp.Or(r.Coverage, new(result.Coverage))
	out.gauge("coverage_ratio", "The checked share of the bot time that the server answers for, so far.", c.Share())
	for state, spent := range map[string]time.Duration{
		"checked": c.Checked, "unchecked": c.Unchecked, "joining": c.Joining,
		"away": c.Away, "stuck": c.Stuck, "own": c.Own,
	} {
		out.gauge("bot_time_seconds", "Bot time so far, by state.", spent.Seconds(), "state", state)
	}
	e.incidents(out, &r)
	e.run.Metrics(out.timings)
}

func (e *exporter) incidents(out series, r *result.Result) {
	e.mu.Lock()
	defer e.mu.Unlock()
	count := func(name, help, kind string, n int) {
		key := [2]string{name, kind}
		e.peaks[key] = max(e.peaks[key], n)
		out.counter(name, help, float64(e.peaks[key]), "kind", kind)
	}
	kinds, causes := map[reconcile.Kind]int{}, map[cause.Kind]int{}
	for _, incident := range r.Incidents {
		kinds[incident.Kind]++
		if incident.Cause != nil {
			causes[incident.Cause.Kind]++
		}
	}
	for _, kind := range incidentKinds {
		count("incidents", "Incidents, by kind.", string(kind), kinds[kind]+r.Omitted[kind])
	}
	for _, kind := range cause.Kinds {
		count("causes", "Desyncs, by the kind of their cause.", string(kind), causes[kind])
	}
}

func (out series) timings(total *metrics.Window) {
	names := slices.Concat(metrics.Trends, total.TrendNames())
	for _, request := range metrics.Parts(metrics.RequestTime) {
		names = append(names, metrics.Labelled(metrics.RequestTime, request))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		// Requests go only by their tags, or a sum would count each one twice.
		if name != metrics.TPS && name != metrics.RequestTime {
			metric, request := metrics.Split(name)
			desc := describe(metric+"_seconds", "The "+metric+" of the load guide.", "request", request)
			out <- histogram(desc, total.Trend(name))
		}
	}
}

func histogram(desc *prometheus.Desc, h *metrics.Histogram) prometheus.Metric {
	buckets := map[float64]uint64{}
	for _, bound := range bucketSeconds {
		buckets[bound] = 0
	}
	for milliseconds, count := range h.Bars() {
		for _, bound := range bucketSeconds {
			if milliseconds <= bound*1000 {
				buckets[bound] += uint64(count)
			}
		}
	}
	return prometheus.MustNewConstHistogram(desc, uint64(h.Count()), h.Sum()/1000, buckets)
}
