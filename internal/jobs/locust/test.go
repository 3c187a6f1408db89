package locust

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/report"
)

// test is the bots of one Locust test, and what the master has been told of them.
type test struct {
	run      *engine.Run
	scenario *scenario.Scenario
	// numbers holds the number of each bot, by its index.
	numbers sync.Map
	// ended must be called once the run is over.
	ended func()

	since    time.Time
	cpu      float64
	reported result.Stats
	// told is how many bots the master knows of, for each failure.
	told map[string]int

	mu sync.Mutex
	// unreported is the metrics since the last report.
	unreported metrics.Window
}

func startTest(w Worker, job Job) (*test, error) {
	t := &test{since: time.Now(), told: map[string]int{}}
	job.BotNumber = func(index int) int {
		number, _ := t.numbers.LoadOrStore(index, index) // the run checks a bot's row before it has its number
		return number.(int)
	}
	spec, started, err := w.Prepare(job)
	if err != nil {
		return nil, err
	}
	spec.Steered, t.scenario = true, spec.Scenario
	behaviour.Chain(&spec.Hooks.Interval, t.addInterval)
	if t.run, err = engine.Start(context.Background(), spec); err != nil {
		return nil, err
	}
	t.ended = started(t.run)
	return t, nil
}

func (t *test) addInterval(interval *metrics.Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unreported.Add(interval)
}

// report adds to Locust's statistics what is new since the last one, and to ours how the test stands.
func (t *test) report(locusts, ours object, finished bool) (exitCode, forMaster int) {
	result := t.run.Snapshot()
	if finished {
		result, _ = t.run.Wait() // Resize has reported any bot that could not start
	}
	stats := newStatistics(t.since)
	t.mu.Lock()
	stats.addMetrics(&t.unreported)
	t.unreported.Reset()
	t.mu.Unlock()
	if len(result.Series) > 0 {
		t.cpu = result.Series[len(result.Series)-1].CPU
	}
	stats.addCount("ticks", int64(result.Ticks-t.reported.Ticks))
	stats.addCount("hashes_verified", int64(result.Verified-t.reported.Verified))
	t.reported = result.Stats
	for key, f := range failures(&result) {
		if more := f.bots - t.told[key]; more > 0 {
			t.told[key], f.bots = f.bots, more
			stats.addFailure(key, f)
		}
	}
	stats.into(locusts)
	t.since = stats.to

	checked := result.Verified+result.Mismatched > 0 || (result.OrderOnly && result.Ticks > 0)
	if d := verdict.Decide(&result); d.Rule != verdict.StillRunning && (checked || len(result.Incidents) > 0) {
		exitCode, forMaster = d.Verdict.ExitCode(), apartFromCoverage(result).ExitCode()
	}
	ours["checked"], ours["min_coverage"] = truth(checked), number(verdict.MinCoverage(&result))
	if c := verdict.JudgedCoverage(&result); c != nil {
		ours["checked_seconds"], ours["lost_seconds"] = number(c.Checked.Seconds()), number(c.Lost().Seconds())
	}
	if finished && result.Bots.Started > 0 {
		t.conclude(ours, result)
	}
	return exitCode, forMaster
}

// apartFromCoverage leaves the share of checked time to the master, which judges that of the whole test. A worker's own
// says little: after a cut link, the server refuses its bots for as long as it holds their dead connections.
func apartFromCoverage(r result.Result) verdict.Verdict {
	if verdict.Decide(&r).Rule == verdict.LowCoverage {
		r.Plan.MinCoverage = new(float64)
	}
	return verdict.Decide(&r).Verdict
}

// conclude gives the master the words of the worker's verdict, and the expected incidents that this worker missed.
func (t *test) conclude(ours object, result result.Result) {
	summary := report.New("worker", result)
	var warnings, missing [][]byte
	for _, warning := range summary.Warnings {
		warnings = append(warnings, str(warning))
	}
	if t.scenario != nil {
		for _, failure := range t.scenario.Roles(scenario.Mode{Mixed: true}).MissingIncidents(result.Incidents) {
			missing = append(missing, str(failure.At+": "+failure.Message))
		}
	}
	ours["reason"], ours["warnings"], ours["missing"] = str(summary.Reason), array(warnings), array(missing)
}

// failures are keyed by what they are, so that all workers' bots that met one add up in one line.
func failures(result *result.Result) map[string]failure {
	all := map[string]failure{}
	add := func(key string, f failure) {
		f.account = strings.Join(strings.Fields(f.account), " ")
		if earlier, repeated := all[key]; repeated {
			f.account, f.bots = earlier.account, earlier.bots+f.bots
		}
		all[key] = f
	}
	for _, i := range result.Incidents {
		if weight, _ := verdict.Weigh(result, &i); weight == verdict.Pass {
			continue
		}
		account := strings.ReplaceAll(report.Account(&i), "\n", " | ")
		add(fmt.Sprint(i.Kind, i.FirstBadTick), failure{"incident", string(i.Kind), account, i.Bots})
		if c := i.Cause; c.Known() { // workers meet one rule at different ticks
			key := fmt.Sprint(kindCause, c.Kind, cmp.Or(c.Rule, c.Text))
			add(key, failure{kindCause, string(c.Kind), text.Line(c.Text), i.Bots})
		}
	}
	for _, scenario := range result.Scenarios {
		for _, f := range scenario.Failures {
			add(f.At, failure{"scenario", f.At, report.FailureText(f), f.Bots})
		}
	}
	for _, t := range result.Thresholds {
		if !t.Passed && !result.Running && result.Bots.Started > 0 {
			add("threshold "+t.Threshold, failure{"threshold", t.Threshold, "it did not hold on a worker", 1})
		}
	}
	return all
}
