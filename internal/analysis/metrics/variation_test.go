package metrics_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
)

func TestVariationGivesEachFiguresRangeOverTheIntervals(t *testing.T) {
	var intervals metrics.Intervals
	second := func(gap time.Duration) {
		sample := metrics.Window{Elapsed: time.Second}
		sample.Time(metrics.TickGap, gap*time.Millisecond)
		sample.Count(metrics.BytesReceived, int64(gap))
		intervals.Add(&sample, gap*time.Microsecond)
	}
	second(52)
	second(90)
	assert.Nil(t, intervals.Variation())
	second(50)
	v := intervals.Variation()
	require.NotNil(t, v)
	assert.Equal(t, metrics.Range{Low: 50, Median: 52, High: 90}, v.Metrics[metrics.TickGap]["p99"])
	assert.Equal(t, metrics.Range{Low: 50, Median: 52, High: 90}, v.Metrics[metrics.BytesReceived]["rate"])
	assert.Equal(t, metrics.Range{Low: 0.05, Median: 0.052, High: 0.09}, v.OwnDelay)

	for range 200 {
		second(51)
	}
	v = intervals.Variation()
	assert.Less(t, v.Intervals, 70)
	assert.Equal(t, metrics.Range{Low: 51, Median: 51, High: 51}, v.Metrics[metrics.TickGap]["max"],
		"one second in 200 is not the run's variation")
}
