package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLimitsAreNamedWithTheirRemedy(t *testing.T) {
	assert.NoError(t, checkLimits(900, 0, false, 1024, 28232))
	assert.ErrorContains(t, checkLimits(900, 0, true, 1024, 28232), "ulimit -n 1832")
	assert.ErrorContains(t, checkLimits(30_000, 0, false, 1<<20, 28232), "--local-ips")
	assert.NoError(t, checkLimits(30_000, 2, false, 1<<20, 28232))
}

func TestLateTimersAndFullCoresAreAShortage(t *testing.T) {
	sample := func(late, cpu time.Duration) []string {
		w := &Watcher{since: time.Now().Add(-time.Minute), cpu: CPUTime() - cpu}
		w.NoteTimerDelay(late)
		return w.Sample(0).Short
	}
	assert.Empty(t, sample(time.Millisecond, time.Second))
	assert.Equal(t, []string{CPU}, sample(time.Second, time.Second))
	assert.Equal(t, []string{CPU}, sample(time.Millisecond, 1000*time.Minute))
}

func TestOneBadSecondDoesNotSpoilALongRun(t *testing.T) {
	var tally Tally
	tally.Add(Sample{Short: []string{CPU, Ports}})
	assert.Equal(t, "CPU and ports", tally.Short())
	for range 100 {
		tally.Add(Sample{})
	}
	assert.Equal(t, "ports", tally.Short())
}
