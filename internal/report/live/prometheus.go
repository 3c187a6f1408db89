package live

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/observe/metrics"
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
	Snapshot() observe.Result
	Metrics(read func(total *metrics.Window))
	Warn(string)
}

// ServeMetrics serves a run's metrics in Prometheus's format, until stop is called.
func ServeMetrics(listener net.Listener, s Source) (stop func()) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(exporter{s}, collectors.NewGoCollector())
	server := &http.Server{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), ReadHeaderTimeout: 10 * time.Second}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.Warn("the metrics endpoint stopped: " + err.Error())
		}
	}()
	return func() { _ = server.Close(); <-done }
}

type exporter struct{ run Source }

// Describe sends nothing, because which labels there are depends on the run.
func (exporter) Describe(chan<- *prometheus.Desc) {}

func describe(name, help, labelName, label string) *prometheus.Desc {
	labels := prometheus.Labels{}
	if label != "" {
		labels[labelName] = label
	}
	return prometheus.NewDesc("trainbot_"+name, help, nil, labels)
}

func (e exporter) Collect(out chan<- prometheus.Metric) {
	r := e.run.Snapshot()
	gauge := func(name, help string, v float64) {
		out <- prometheus.MustNewConstMetric(describe(name, help, "", ""), prometheus.GaugeValue, v)
	}
	counter := func(name, help, labelName, label string, v float64) {
		out <- prometheus.MustNewConstMetric(describe(name+"_total", help, labelName, label), prometheus.CounterValue, v)
	}
	now := latest(Progress{Result: r})
	gauge("bots_connected", "Bots that are joined now.", float64(r.Connected))
	gauge("server_tps", "The server's ticks per second, over the last second.", now.TPS)
	gauge("cpu_ratio", "The share of its cores that trainbot used over the last second.", now.CPU)
	counter("ticks", "Ticks applied, summed over the bots.", "", "", float64(r.Stats.Ticks))
	counter("hashes", "Real hashes checked.", "result", "verified", float64(r.Stats.Verified))
	counter("hashes", "Real hashes checked.", "result", "mismatched", float64(r.Stats.Mismatched))
	counter("resyncs", "Completed resyncs.", "", "", float64(r.Stats.Resyncs))
	counter("reconnects", "Completed reconnects.", "", "", float64(r.Stats.Reconnects))
	counter("received_bytes", "Bytes of messages received.", "", "", float64(r.Metrics[metrics.BytesReceived].Count))
	counter("sent_bytes", "Bytes of requests sent.", "", "", float64(r.Metrics[metrics.BytesSent].Count))
	kinds := map[reconcile.Kind]float64{reconcile.KindMismatch: 0}
	for _, incident := range r.Incidents {
		kinds[incident.Kind]++
	}
	for kind, n := range kinds {
		counter("incidents", "Incidents, by kind.", "kind", string(kind), n)
	}
	for name, stat := range r.Metrics {
		if whole, class := metrics.Split(name); whole == metrics.Errors && class != "" {
			counter("errors", "Errors, by class.", "class", class, float64(stat.Count))
		}
	}
	e.run.Metrics(func(total *metrics.Window) {
		for _, name := range total.TrendNames() {
			if whole, label := metrics.Split(name); name != metrics.TPS && name != metrics.RequestTime {
				out <- histogram(describe(whole+"_seconds", "The "+whole+" of the load guide.", "request", label), total.Trend(name))
			}
		}
	})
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
