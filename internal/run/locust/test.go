package locust

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/run"
	"example.com/trainbot/internal/verdict"
)

// test is the bots of one Locust test, and what the master has been told of them.
type test struct {
	run  *run.Run
	host string

	since    time.Time
	cpu      float64
	reported observe.Stats
	// told is how many bots the master knows of, for each failure.
	told map[string]int

	mu sync.Mutex
	// unreported is the metrics since the last report.
	unreported metrics.Window
}

func (t *test) addInterval(interval *metrics.Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unreported.Add(interval)
}

// report adds what is new since the last one.
func (t *test) report(into object, finished bool) (exitCode int, checked bool) {
	result := t.run.Snapshot()
	if finished {
		result, _ = t.run.Wait() // Resize has reported any bot that could not start
	}
	var stats statistics
	t.mu.Lock()
	stats.addMetrics(&t.unreported)
	t.unreported.Reset()
	t.mu.Unlock()
	if len(result.Series) > 0 {
		t.cpu = result.Series[len(result.Series)-1].CPU
	}
	stats.addCount("ticks", int64(result.Stats.Ticks-t.reported.Ticks))
	stats.addCount("hashes_verified", int64(result.Stats.Verified-t.reported.Verified))
	t.reported = result.Stats

	fail := func(kind, name, key, account string, bots int) {
		if more := bots - t.told[key]; more > 0 {
			t.told[key] = bots
			stats.addFailure(kind, name, key, strings.Join(strings.Fields(account), " "), more)
		}
	}
	for _, incident := range result.Incidents {
		if !incident.Expected {
			account := strings.ReplaceAll(report.Account(&incident), "\n", " | ")
			fail("incident", string(incident.Kind), fmt.Sprint(incident.Kind, incident.FirstBadTick), account, incident.Bots)
		}
	}
	for _, scenario := range result.Scenarios {
		for _, failure := range scenario.Failures {
			fail("scenario", failure.At, failure.At, report.FailureText(failure), failure.Bots)
		}
	}
	now := time.Now()
	stats.into(into, t.since, now)
	t.since = now

	checked = result.Stats.Verified+result.Stats.Mismatched > 0 || (result.OrderOnly && result.Stats.Ticks > 0)
	if d := verdict.Decide(&result); d.Rule != verdict.StillRunning && (checked || len(result.Incidents) > 0) {
		exitCode = d.Verdict.ExitCode()
	}
	return exitCode, checked
}
