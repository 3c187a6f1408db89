package metrics_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/dev/fixture"
)

func window() *metrics.Window {
	c, w := metrics.NewCollector(), &metrics.Window{Elapsed: 10 * time.Second}
	for ms := 1; ms <= 100; ms++ {
		c.Shard(ms).Frame(10, time.Duration(ms)*time.Millisecond, -1)
	}
	c.Time(metrics.RequestTime, "va:rideAction", time.Second)
	c.Count(metrics.Errors, metrics.ClassRefused, 2)
	c.Drain(w)
	w.Value(metrics.TPS, 19.5)
	return w
}

func TestThresholds(t *testing.T) {
	w := window()
	for text, want := range map[string]bool{
		"tick_gap:p(99)<100ms": true, "tick_gap:p(99)<98ms": false, "Tick_Gap : P99.9 <= 0.1 s": true,
		"tick_gap:min==1ms":   true,
		"tick_gap:max>=100ms": true, "tick_gap:avg==50500us": true, "tick_gap:med>51ms": false,
		"tick_gap:count==100": true, "tick_gap:rate==10": true,
		"tps:avg>19": true, "request_time{va:rideAction}:max<1s": false, "errors{refused}:count!=2": false,
		"bytes_received:rate==100": true,
		"reconnects:count<1":       true, "resync_time:max<1h": false, "resync_time:count<5": false,
		"request_time{placeTrainCar}:max<1h": false,
	} {
		threshold, err := metrics.ParseThreshold(text)
		require.NoError(t, err)
		assert.Equal(t, want, threshold.Judge(w).Passed, text)
	}
}

func TestOnlyWhatCannotMendStopsARunEarly(t *testing.T) {
	for text, want := range map[string]bool{
		"tick_gap:max<5ms": true, "errors:count==0": true, "tick_gap:min>5ms": true, "tick_gap:rate<1": true,
		"tick_gap:count>500": false, "resync_time:max<1s": false, "tick_gap:max>1s": false, "tick_gap:min<1ms": false,
		"tick_gap:rate<5": false, "tick_gap:rate>50": false,
	} {
		threshold, err := metrics.ParseThreshold(text)
		require.NoError(t, err)
		assert.Equal(t, want, threshold.FailsEarly(window(), metrics.Progress{Length: time.Minute}), text)
	}
}

func TestBadThresholdsNameTheirCause(t *testing.T) {
	for text, cause := range map[string]string{
		"tick_gap<1s": "METRIC:STAT<LIMIT", "tickgap:max<1s": "no metric", "tick_gap:top<1s": "no statistic",
		"tick_gap:p(101)<1s": "0 to 100",
		"tick_gap:max<100":   "with a unit", "tps:avg>19ms": "plain number", "errors:max<1": "a counter",
		"errors{nope}:count<1": "no part", "tps:avg>NaN": "plain number",
	} {
		_, err := metrics.ParseThreshold(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestAHistogramDoesNotGrowWithTheNumberOfSamples(t *testing.T) {
	var last *metrics.Window
	widest := func() *metrics.Window {
		w := window()
		w.Time(metrics.TickGap, time.Hour)
		return w
	}
	assert.Zero(t, fixture.Allocations(widest, func(w *metrics.Window) {
		d := time.Duration(1)
		for range 10_000 {
			d = d*3%(100*time.Hour) + 1
			w.Time(metrics.TickGap, d)
		}
		last = w
	}))
	assert.Greater(t, last.Trend(metrics.TickGap).Percentile(100), float64(time.Hour.Milliseconds()),
		"the maximum is exact past the buckets")
}

func FuzzThreshold(f *testing.F) {
	f.Add("tick_gap:p(99.9)<100ms")
	f.Add("errors{refused}:rate<=0.5")
	w := window()
	f.Fuzz(func(t *testing.T, text string) {
		if threshold, err := metrics.ParseThreshold(text); err == nil {
			outcome := threshold.Judge(w)
			require.True(t, outcome.Value != nil || !outcome.Passed)
		}
	})
}
