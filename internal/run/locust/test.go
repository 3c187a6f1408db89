package locust

import (
	"fmt"
	"strings"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/swarm"
)

// test is the bots of one Locust test, and what the master has been told of them.
type test struct {
	swarm *swarm.Swarm
	// cast is nil with no scenario.
	cast *script.Cast
	host string

	since    time.Time
	cpu      float64
	reported client.Stats
	// told is how many bots the master knows of, for each failure.
	told map[string]int
}

// report adds what is new since the last one.
func (t *test) report(into object) (exitCode int, checked bool) {
	var stats statistics
	t.cpu = t.swarm.Sample(stats.addMetrics).CPU
	result := t.swarm.Result()
	stats.addCount("ticks", int64(result.Stats.Ticks-t.reported.Ticks))
	stats.addCount("hashes_verified", int64(result.Stats.Verified-t.reported.Verified))
	t.reported = result.Stats

	fail := func(kind, name, key, account string, bots int) {
		if more := bots - t.told[key]; more > 0 {
			t.told[key] = bots
			stats.addFailure(kind, name, key, account, more)
		}
	}
	for _, incident := range result.Incidents {
		if !incident.Expected {
			account := strings.Join(strings.Fields(strings.ReplaceAll(report.Account(&incident), "\n", " | ")), " ")
			fail("incident", string(incident.Kind), fmt.Sprint(incident.Kind, incident.FirstBadTick), account, incident.Bots)
		}
	}
	var scenarios []script.Outcome
	if t.cast != nil {
		// Whether an expected incident came is not for one worker to say.
		scenarios = append(scenarios, script.Outcome{Failures: t.cast.Failures()})
		for _, failure := range scenarios[0].Failures {
			fail("scenario", failure.At, failure.At, strings.Join(strings.Fields(failure.Error()), " "), failure.Bots)
		}
	}
	now := time.Now()
	stats.into(into, t.since, now)
	t.since = now

	checked = result.Stats.Verified+result.Stats.Mismatched > 0 || (result.OrderOnly && result.Stats.Ticks > 0)
	if checked || len(result.Incidents) > 0 {
		exitCode = report.New("worker", 0, result, scenarios).Verdict.ExitCode()
	}
	return exitCode, checked
}
