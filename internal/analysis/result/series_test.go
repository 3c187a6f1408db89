package result

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASeriesIsThinnedWithoutLosingASpike(t *testing.T) {
	var s Series
	for i := range 100_000 {
		s.Add(Point{At: time.Duration(i), TickGap: map[bool]float64{true: 900, false: 50}[i == 12345]})
	}
	assert.LessOrEqual(t, len(s.Points), maxPoints)
	assert.Greater(t, len(s.Points), maxPoints/2)
	spikes := 0
	for _, p := range s.Points {
		spikes += int(p.TickGap / 900)
	}
	assert.Equal(t, 1, spikes)
}
