package playback_test

import (
	"encoding/json"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture/recorded"
)

func liveMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func BenchmarkAnHourOf500Trains(b *testing.B) {
	path := recorded.Hour(b)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			timeline, err := playback.Input{Path: path}.Open(playback.Options{})
			require.NoError(b, err)
			require.NoError(b, timeline.Close())
		}
	})
	b.Run("seek", func(b *testing.B) {
		before := liveMiB()
		timeline, random := open(b, path), rand.New(rand.NewPCG(1, 1))
		require.GreaterOrEqual(b, timeline.MostTrains, 500)
		require.EqualValues(b, recorded.HourTicks, timeline.Stats.Ticks)
		var slowest time.Duration
		for b.Loop() {
			start := time.Now()
			frame, err := timeline.Frame(playback.Moment{Part: 1, Tick: random.Uint32N(recorded.HourTicks)})
			require.NoError(b, err)
			_, err = json.Marshal(frame)
			require.NoError(b, err)
			slowest = max(slowest, time.Since(start))
		}
		b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		b.ReportMetric(liveMiB()-before, "live-MiB")
		runtime.KeepAlive(timeline)
	})
}
