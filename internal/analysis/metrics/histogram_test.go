package metrics

import (
	"maps"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAHistogramThatWidensHasTheBarsOfOneThatWasWideFromTheStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var total, part Histogram
		wide := Histogram{buckets: hdr.New(1, maxValue, 3)}
		for _, samples := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(0, 2*maxValue), 0, 5), 1, 5).Draw(t,
			"intervals") {
			for _, sample := range samples {
				part.record(sample)
				wide.record(sample)
			}
			total.add(&part)
			part.reset()
		}
		require.Equal(t, maps.Collect(wide.Bars()), maps.Collect(total.Bars()))
	})
}
