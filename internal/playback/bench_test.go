package playback_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/fixture/recorded"
	"example.com/trainbot/internal/playback"
	"example.com/trainbot/protocol"
)

const hourTicks = 60 * 60 * protocol.TicksPerSecond

// anHour records an hour of 500 trains. TRAINBOT_HOUR names a file to keep it in, between runs of the benchmark.
func anHour(b *testing.B) string {
	spec := recorded.Spec(b, 500, hourTicks)
	if kept := os.Getenv("TRAINBOT_HOUR"); kept != "" {
		spec.RecordTo = kept
	}
	if _, err := os.Stat(spec.RecordTo); err != nil {
		require.Empty(b, recorded.Run(b, spec).Incidents)
	}
	return spec.RecordTo
}

func liveMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func BenchmarkAnHourOf500Trains(b *testing.B) {
	path := anHour(b)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			timeline, err := playback.Open(path, playback.Options{})
			require.NoError(b, err)
			require.NoError(b, timeline.Close())
		}
	})
	b.Run("seek", func(b *testing.B) {
		before := liveMiB()
		timeline, random := open(b, path), rand.New(rand.NewPCG(1, 1))
		require.GreaterOrEqual(b, timeline.MostTrains, 500)
		require.EqualValues(b, hourTicks, timeline.Stats.Ticks)
		var slowest time.Duration
		for b.Loop() {
			start := time.Now()
			frame, err := timeline.Frame(playback.Moment{Part: 1, Tick: random.Uint32N(hourTicks)})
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
