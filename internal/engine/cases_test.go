package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/reconcile"
)

const second = time.Second

var always = span{0, forever}

func botsFrom(first, end int) (bots []int) {
	for bot := first; bot < end; bot++ {
		bots = append(bots, bot)
	}
	return bots
}

func (o outcome) kinds() (kinds []reconcile.Kind) {
	for _, incident := range o.Incidents {
		kinds = append(kinds, incident.Kind)
	}
	return kinds
}

func TestAHealthyServerEarnsAFullPass(t *testing.T) {
	o := plan{bots: 5, duration: 10 * second, asks: true}.play(t)
	assert.Equal(t, verdict.Pass, o.Verdict, o)
	assert.Equal(t, 1.0, o.Coverage.Share())
	assert.Equal(t, 50*second, o.Coverage.Total())
	assert.InDelta(t, 20, o.Metrics[metrics.TPS].Avg, 0.01)
	require.Len(t, o.NotChecked, 1, o)
	assert.True(t, o.says("nothing_moved"), "the mock's world is empty")
}

func TestServersThatRaiseNoIncidentDoNotPass(t *testing.T) {
	for name, c := range map[string]struct {
		plan
		share  float64
		reason string
	}{
		"dead for 18 s of 20": {plan{bots: 5, duration: 20 * second,
			harms: []harm{{kind: dead, span: span{second, 19 * second}}}}, 0.1, "refused, cut off"},
		"frozen, and serving": {plan{bots: 5, duration: 4 * second,
			harms: []harm{{kind: freeze, span: span{second, forever}}}}, 0.25, ""},
		"cuts after six ticks": {plan{bots: 10, duration: 10 * second,
			harms: []harm{{kind: cutAfter, span: always, n: 6}}}, 0.22, "refused, cut off"},
		"real hashes stop": {plan{bots: 5, duration: 9 * second,
			harms: []harm{{kind: noHashes, span: span{second / 4, forever}}}}, 0.04, "no real hash"},
		"no request answered": {plan{bots: 2, duration: 8 * second, asks: true,
			harms: []harm{{kind: noReplies, span: always}}}, 1, "answered no request"},
	} {
		t.Run(name, func(t *testing.T) {
			o := c.play(t)
			assert.Equal(t, verdict.Broken, o.Verdict, o)
			assert.InDelta(t, c.share, o.Coverage.Share(), 0.07)
			assert.Contains(t, o.Reason, c.reason)
		})
	}
}

func TestAJoinThatIsStillOpenGetsItsTimeAndCountsWithItsAge(t *testing.T) {
	o := plan{
		bots: 20, duration: 3 * second, thresholds: []string{"join_time:max<1s"},
		harms:  []harm{{kind: noHandshakes, span: always, bots: botsFrom(1, 20)}},
		adjust: func(spec *engine.Spec) { spec.Bot.JoinTimeout = 20 * second },
	}.play(t)
	assert.Equal(t, verdict.Broken, o.Verdict, o)
	assert.Equal(t, result.Bots{Started: 20, Joined: 1}, o.Bots)
	assert.True(t, o.says("bots_not_joined"))
	assert.False(t, o.Thresholds[0].Passed)
	assert.InDelta(t, 0.05, o.Coverage.Share(), 0.01)
}

func TestAHoleIsAGapThoughItsConnectionIsCut(t *testing.T) {
	o := plan{bots: 5, duration: 6 * second,
		harms: []harm{{kind: hole, span: always, n: 10}, {kind: cutAfter, span: always, n: 25}}}.play(t)
	assert.Equal(t, verdict.Desync, o.Verdict, o)
	assert.Contains(t, o.kinds(), reconcile.KindGap)
}

func TestAHoleThatOurOwnStormCutsIsSaidAndNotBlamed(t *testing.T) {
	o := plan{bots: 1, duration: 6 * second, storms: []time.Duration{second},
		harms: []harm{{kind: hole, span: span{0, second}, n: 15}}}.play(t)
	assert.Equal(t, verdict.Pass, o.Verdict, o)
	assert.True(t, o.says("checks_missed"), o)
	assert.Contains(t, o.Text(), "it is not known whether that id would have come")
}

func TestThresholdsSeeAnOutage(t *testing.T) {
	o := plan{
		bots: 10, duration: 14 * second, harms: []harm{{kind: dead, span: span{2 * second, 10 * second}}},
		thresholds: []string{"tps:avg>15", "tick_gap:max<1s", "coverage:rate>0.9"},
	}.play(t)
	for _, threshold := range o.Thresholds {
		assert.False(t, threshold.Passed, threshold.Threshold)
	}
	assert.GreaterOrEqual(t, o.Metrics[metrics.TickGap].Max, 8000.0)
	assert.InDelta(t, 20*o.Coverage.Share(), o.Metrics[metrics.TPS].Avg, 0.5)
}

func TestAbortOnFailWaitsForARampBeforeItJudgesARate(t *testing.T) {
	run := func(threshold string) outcome {
		return plan{duration: 30 * second, thresholds: []string{threshold}, adjust: func(spec *engine.Spec) {
			spec.Shape, spec.AbortOnFail = engine.Shape{{Over: 6 * second, Bots: 8}}, true
		}}.play(t)
	}
	assert.Equal(t, verdict.Pass, run("tick_gap:rate>135").Verdict)
	hopeless := run("tick_gap:rate>170")
	assert.Equal(t, verdict.Failed, hopeless.Verdict)
	assert.Less(t, hopeless.Elapsed, 12*second)
}

func TestOneRestartInALongRunIsAWarning(t *testing.T) {
	o := plan{bots: 3, duration: 120 * second,
		harms: []harm{{kind: restart, span: span{30 * second, 32 * second}}}}.play(t)
	assert.Equal(t, verdict.Pass, o.Verdict, o)
	assert.Equal(t, 1, o.Restarts)
	assert.True(t, o.says("server_restarted") && o.says("server_away"), o)
}

func TestAServerAtHalfRateIsAWarning(t *testing.T) {
	o := plan{bots: 2, duration: 10 * second, harms: []harm{{kind: slow, span: always, n: 2}}}.play(t)
	assert.Equal(t, verdict.Pass, o.Verdict, o)
	assert.True(t, o.says("slow_server"), o)
	assert.InDelta(t, 10, o.Metrics[metrics.TPS].Avg, 0.1)
}

func TestAPercentilesRankRoundsUp(t *testing.T) {
	pause := func(from time.Duration) harm {
		return harm{kind: freeze, span: span{from, from + 1500*time.Millisecond}}
	}
	o := plan{bots: 1, duration: 11 * second, harms: []harm{pause(2 * second), pause(6 * second)},
		thresholds: []string{"tick_gap:p(99)<1s"}, adjust: func(spec *engine.Spec) { spec.MinCoverage = new(0.5) },
	}.play(t)
	require.InDelta(t, 160, o.Metrics[metrics.TickGap].Count, 5)
	assert.Equal(t, verdict.Failed, o.Verdict, "2 gaps of 160 are more than 1%")
}

func TestAStepOfASearchHoldsOnlyIfItsBotsWereServed(t *testing.T) {
	search := func(kept int) outcome {
		return plan{
			harms:      []harm{{kind: cutAfter, span: always, bots: botsFrom(kept, 41)}},
			thresholds: []string{"tick_gap:p(99)<1h"},
			adjust: func(spec *engine.Spec) {
				spec.Search = &engine.Search{MaxBots: 40, StepBots: 10, Hold: 2 * second}
			},
		}.play(t)
	}
	for kept, held := range map[int]int{5: 0, 25: 20, 40: 40} {
		o := search(kept)
		assert.Equal(t, held, o.Capacity.Bots, o)
		assert.Equal(t, held > 0, o.Verdict == verdict.Pass, o)
	}
}

func TestAnAuditsPauseIsNotTheServersTime(t *testing.T) {
	// An audit's join takes 0.8 s on this link, and a request 0.4 s.
	o := plan{bots: 1, duration: 20 * second, asks: true, audit: 40, latency: 200 * time.Millisecond}.play(t)
	assert.Equal(t, verdict.Pass, o.Verdict, o)
	assert.Greater(t, o.Coverage.Own, 4*second)
	assert.Less(t, o.Metrics[metrics.RequestTime].Max, 450.0)
	assert.Less(t, o.Metrics[metrics.TickGap].Max, 100.0)
}

func TestAJoinThatTrainbotSleptThroughIsNotTheServersFault(t *testing.T) {
	o := plan{
		bots: 2, duration: 8 * second, latency: 200 * time.Millisecond,
		pauses: []span{{300 * time.Millisecond, 3300 * time.Millisecond}},
		adjust: func(spec *engine.Spec) { spec.Bot.JoinTimeout = 2 * second },
	}.play(t)
	assert.Equal(t, verdict.Inconclusive, o.Verdict, o)
	assert.Empty(t, o.Incidents)
	assert.Less(t, o.Metrics[metrics.JoinTime].Max, 1000.0)
}

func TestARunThatIsInterruptedSaysSoInEveryReport(t *testing.T) {
	o := plan{bots: 2, duration: 5 * time.Minute, interruptAt: 2 * second}.play(t)
	assert.Equal(t, verdict.Pass, o.Verdict, "the verdict so far stands")
	assert.True(t, o.CutShort)
	assert.Contains(t, o.Text(), "cut short")
	for _, form := range []func() ([]byte, error){o.JSON, o.JUnit, o.HTML, o.Markdown} {
		content, err := form()
		require.NoError(t, err)
		assert.Contains(t, string(content), "cut short")
	}
}
