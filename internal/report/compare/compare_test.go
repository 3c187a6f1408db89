package compare_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/report/compare"
)

// summary loads a passed run with some more fields, of which the later win.
func summary(t *testing.T, fields string) *compare.Run {
	path := filepath.Join(t.TempDir(), "summary.json")
	require.NoError(t, os.WriteFile(path,
		[]byte(`{"format": 1, "verdict": "pass", "settings": {}, "bots": {"joined": 1}, `+fields+"}"), 0o600))
	run, err := compare.Load(filepath.Dir(path))
	require.NoError(t, err)
	return run
}

func gate(t *testing.T, before, after *compare.Run, text string) *compare.Comparison {
	rule, err := compare.ParseRule(text)
	require.NoError(t, err)
	return compare.Runs(before, after, compare.Options{Rules: []compare.Rule{rule}})
}

// measured makes the summary of ten bots whose ticks come after the given gaps, on a machine that holds everything
// up now and then. trainbot's timer sees only part of such a delay.
func measured(seed uint64, seconds int, gap func(tick int) time.Duration) *compare.Run {
	random := rand.New(rand.NewPCG(seed, 0))
	var total, second metrics.Window
	var intervals metrics.Intervals
	run := new(compare.Run)
	run.Seconds, run.Bots.Joined = float64(seconds), 10
	for s := range seconds {
		second.Reset()
		second.Elapsed = time.Second
		var own time.Duration
		for tick := s * 20; tick < s*20+20; tick++ {
			delay := time.Duration(random.ExpFloat64() * float64(time.Millisecond))
			if random.IntN(30) == 0 {
				delay *= 20
			}
			own = max(own, delay*time.Duration(90+random.IntN(11))/100)
			for range run.Bots.Joined {
				second.Time(metrics.TickGap, gap(tick)+delay)
			}
		}
		total.Add(&second)
		intervals.Add(&second, own)
		run.Self.MaxLatenessMS = max(run.Self.MaxLatenessMS, own.Seconds()*1000)
	}
	run.Metrics, run.Variation = total.Stats(), intervals.Variation()
	return run
}

func pausing(every int, pause time.Duration) func(int) time.Duration {
	return func(tick int) time.Duration {
		if tick%every == every-1 {
			return 50*time.Millisecond + pause
		}
		return 50 * time.Millisecond
	}
}

func TestTheGateTellsAPauseFromNoise(t *testing.T) {
	const rule = "tick_gap:p(99)>+20%"
	excused := 0
	for seed := range uint64(20) {
		before, same, paused := measured(seed, 5, pausing(1, 0)), measured(seed+100, 5, pausing(1, 0)),
			measured(seed+200, 5, pausing(40, 300*time.Millisecond))
		for range 2 {
			unchanged := gate(t, before, same, rule)
			assert.NotEqual(t, verdict.Failed, unchanged.Verdict, unchanged.Text())
			assert.Equal(t, !unchanged.Rules[0].WithinVariation, unchanged.Passed, "noise never makes a pass")
			assert.Equal(t, verdict.Failed, gate(t, before, paused, rule).Verdict, seed)
			assert.True(t, gate(t, paused, before, rule).Passed, seed)
			if unchanged.Rules[0].WithinVariation {
				excused++
			}
			before.Variation, same.Variation, paused.Variation = nil, nil, nil // as in the first release
		}
	}
	assert.Positive(t, excused, "the noise must be enough to break the bare limit")
}

func TestOneBadMomentOfTheOldRunExcusesNoLastingChange(t *testing.T) {
	before, after := measured(1, 10, pausing(150, time.Second)), measured(2, 10, pausing(10, 300*time.Millisecond))
	assert.Equal(t, verdict.Failed, gate(t, before, after, "tick_gap:p(95)>+20%").Verdict)
	assert.Equal(t, verdict.Failed, gate(t, before, after, "tick_gap:p(99)>+20%").Verdict)
}

func TestHiccupsOfTheOldRunNeverMakeAPass(t *testing.T) {
	before := measured(1, 20, pausing(150, 800*time.Millisecond))
	after := measured(2, 20, pausing(40, 500*time.Millisecond))
	c := gate(t, before, after, "tick_gap:p(99)>+20%")
	assert.False(t, c.Passed)
	assert.Contains(t, c.Text(), "inconclusive, on 1 of 1 rules")
}

func TestARuleWithTooLittleToGoByIsInconclusive(t *testing.T) {
	whole := summary(t, `"seed": 1`)
	assert.Equal(t, verdict.Pass, gate(t, whole, whole, "cause").Verdict)
	assert.Equal(t, verdict.Inconclusive, gate(t, whole, whole, "scenario").Verdict)
	assert.Equal(t, verdict.Inconclusive, gate(t, whole, summary(t, `"cut_short": true`), "cause").Verdict)
	assert.Equal(t, verdict.Inconclusive, gate(t, whole, summary(t, `"running": true`), "cause").Verdict)
}

func TestAnotherPortAloneIsNoWarning(t *testing.T) {
	at := func(url string) *compare.Run { return summary(t, `"settings": {"url": "`+url+`"}`) }
	for url, warnings := range map[string]int{"ws://a:2/x": 0, "ws://a/x": 0, "ws://b:1/x": 1, "ws://a:1/y": 1} {
		assert.Len(t, compare.Runs(at("ws://a:1/x"), at(url), compare.Options{}).Warnings, warnings, url)
	}
}

func TestRules(t *testing.T) {
	trend := func(name, value string) string {
		return strings.ReplaceAll(`"`+name+`": {"count": 9000, "min": V, "avg": V, "med": V, "p90": V, "p95": V, `+
			`"p99": V, "max": V}`, "V", value)
	}
	before := summary(t, `"coverage": {"share": 1}, "capacity": {"bots": 500},
		"scenarios": [{"name": "a", "passed": true}],
		"metrics": {"errors": {"count": 0}, `+
		trend("tick_gap", "50")+","+trend("tps", "20")+","+trend("input_latency", "90")+"}")
	after := summary(t, `"verdict": "failed", "coverage": {"share": 0.9}, "capacity": {"bots": 400},
		"metrics": {"errors": {"count": 1}, "errors{refused}": {"count": 1}, `+
		trend("tick_gap", "60")+","+trend("tps", "18")+"}")
	for rule, passes := range map[string]bool{
		"tick_gap:p(99)>+20%": true, "tick_gap:p(99)>=+20%": false, "tick_gap:p(50)>+9ms": false,
		"tick_gap:max>+1s": true,
		"tick_gap:max<-1%": true, "tps:avg<-5%": false, "tps:avg<-2": true, "tps:min<-1.5": false,
		"errors:count>+0": false, "errors:count>+500%": false,
		"errors{refused}:count>+0": false, "errors{ports}:count>+0": true, "errors{ports}:count>=+0": true,
		"coverage:rate<-1%": false, "coverage<-0.2": true,
		"capacity:bots<-10%": false, "capacity<-100": true, "verdict": false, "causes": true, "scenario": false,
		"input_latency:max>+1s": false, "resync_time:max>+1s": false,
	} {
		assert.Equal(t, passes, gate(t, before, after, rule).Passed, rule)
	}
	assert.False(t, gate(t, before, after, " Tick_Gap : P99 > 19.9 % ").Passed)
	assert.Contains(t, gate(t, before, after, "input_latency:max>+1s").Text(),
		"cannot be checked, because the new run has no input_latency")
	for rule, cause := range map[string]string{
		"tick_gap": "a change such as", "tick_gap>+5%": "figures that a summary has",
		"lag:max>+5%": "no metric is called", "tick_gap:p(75)>+5%": "p(90)",
		"tick_gap:max>100ms": "give it a sign", "tps:avg>-5%": "has not changed", "tps:avg<5%": "has not changed",
		"tick_gap:max>+5": "a unit",
		"errors:max>+1":   "a counter", "errors{x}:count>+1": "no part", "coverage:max<-1%": "coverage:rate",
		"tps:avg<-1,5": "plain number",
	} {
		_, err := compare.ParseRule(rule)
		assert.ErrorContains(t, err, cause, rule)
	}
}

func TestCausesAreMatchedBySortAndNotByTick(t *testing.T) {
	weight := `{"kind": "mismatch", "cause": {"kind": "silent_change", "field": "cars", "tick": 7, "text": "a car | ` +
		`<b> got heavier"}}`
	before := summary(t, `"incidents": [`+weight+`, {"kind": "stall", "detail": "no ticks"}]`)
	after := summary(t, `"incidents": [`+strings.Replace(weight, "7", "90", 1)+`, {"kind": "gap", "expected": true},
		{"kind": "mismatch", "cause": {"kind": "physics", "rule": "friction", "text": "less drag"}}]`)
	c := gate(t, before, after, "cause")
	assert.Contains(t, c.Text(), "new cause physics (friction): less drag\nstill     silent_change (cars): a car | "+
		"<b> got heavier\ngone      stall: no ticks\n")
	assert.Equal(t, "physics (friction) is new", c.Rules[0].Detail)
	markdown, _ := c.Markdown()
	assert.Contains(t, string(markdown), `a car \| &lt;b&gt; got heavier`)
	assert.True(t, gate(t, summary(t, `"incidents": [{"kind": "mismatch"}]`), before, "verdict").Passed)
	assert.NotContains(t, gate(t, summary(t, `"incidents": [{"kind": "mismatch"}]`), after, "cause").Text(),
		"new cause", "the old run looked for none")
}

func TestItListsTheChecksWhoseResultChanged(t *testing.T) {
	before := summary(t, `"checks": [{"rule": "frames", "result": "passed"}, {"rule": "ids", "result": "passed"}, `+
		`{"rule": "ride", "result": "failed"}]`)
	after := summary(t, `"checks": [{"rule": "frames", "result": "passed"}, {"rule": "ids", "result": "failed"}, `+
		`{"rule": "ride", "result": "skipped"}]`)
	text := compare.Runs(before, after, compare.Options{}).Text()
	assert.Regexp(t, `check ids +passed +failed +worse\ncheck ride +failed +none +changed`, text)
	assert.NotContains(t, text, "frames")
}

func TestItWarnsOfAPoorPair(t *testing.T) {
	before := summary(t, `"settings": {"bots": 10, "out": "a", "var": {"a": "1", "b": "2"}}, "labels": {"build": "1"}`)
	after := summary(t, `"settings": {"bots": 20, "out": "b", "var": {"b": "2", "a": "1"}, "actions": true}, `+
		`"labels": {"build": "2"}, "cut_short": true`)
	assert.Equal(t, []string{
		"the new run was cut short", "the runs' settings differ: actions was not set, and is true",
		"the runs' settings differ: bots was 10, and is 20",
	}, compare.Runs(before, after, compare.Options{}).Warnings)
}

func TestItWarnsOfWorkersThatLoadedDifferentServers(t *testing.T) {
	before, after := summary(t, `"command": "worker", "url": "ws://a"`),
		summary(t, `"command": "worker", "url": "ws://b"`)
	assert.Equal(t, []string{"the runs' settings differ: the host was ws://a, and is ws://b"},
		compare.Runs(before, after, compare.Options{}).Warnings)
	assert.Empty(t, compare.Runs(before, before, compare.Options{}).Warnings)
}

func TestEveryReleasedSummaryOpens(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(fixture.Root(), "testdata", "*", "v1", "*.summary.json"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	first, err := compare.Load(paths[0])
	require.NoError(t, err)
	for _, path := range paths {
		run, err := compare.Load(path)
		require.NoError(t, err)
		for _, change := range compare.Runs(run, run, compare.Options{}).Changes {
			assert.Equal(t, "same", change.Direction, change.Name)
		}
		text, err := compare.Runs(first, run, compare.Options{}).JSON()
		require.NoError(t, err)
		assert.True(t, json.Valid(text))
	}
}

func TestWhatIsNoSummaryIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"<html>": "not the JSON summary", `{"format": 1}`: `lacks "format" or "verdict"`, "null": "lacks",
		`{"format": 2, "verdict": 1}`: "a later release",
	} {
		path := filepath.Join(t.TempDir(), "x")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := compare.Load(path)
		assert.ErrorContains(t, err, cause)
	}
}
