package result

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASeriesIsThinnedWithoutLosingASpike(t *testing.T) {
	var s Series
	for i := range 100_000 {
		point := Point{At: time.Duration(i) * time.Second, TickGap: 50}
		if i == 12345 {
			point.TickGap = 900
		}
		s.Add(point)
	}
	assert.LessOrEqual(t, len(s.Points), maxPoints)
	assert.Greater(t, len(s.Points), maxPoints/2)
	spikes := 0
	for _, p := range s.Points {
		spikes += int(p.TickGap / 900)
	}
	assert.Equal(t, 1, spikes)
}

func TestThinningKeepsADipAndMakesUpNone(t *testing.T) {
	idle, served, away := Point{}, Point{Bots: 5, TPS: 20, HasTPS: true}, Point{HasTPS: true}
	for _, merged := range []Point{idle.merge(served), served.merge(idle)} {
		assert.Equal(t, Point{TPS: 20, HasTPS: true}, merged)
	}
	assert.Equal(t, idle, idle.merge(idle))
	assert.Equal(t, away, served.merge(away).merge(served))
}

func TestASliverAddsOnlyItsSpikes(t *testing.T) {
	var s Series
	s.Add(Point{At: time.Second, Bots: 5, TPS: 20, HasTPS: true, TickGap: 50})
	s.Add(Point{At: time.Second + 30*time.Millisecond, TPS: 7, HasTPS: true, TickGap: 900})
	assert.Equal(t, []Point{{At: time.Second, Bots: 5, TPS: 20, HasTPS: true, TickGap: 900}}, s.Points)
}
