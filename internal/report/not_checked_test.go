package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

const second = time.Second

type change = func(*result.Result)

// shortfallsOf changes a healthy run of two bots for five seconds.
func shortfallsOf(change change) (names []string) {
	r := &result.Result{
		Elapsed: 5 * second, Plan: result.Plan{Bots: 2, TPS: 20}, Bots: result.Bots{Started: 2, Joined: 2},
		Stats:    result.StatsOf(reconcile.Stats{Ticks: 200, MovingTicks: 200, Verified: 50}),
		Metrics:  map[string]metrics.Stat{},
		Coverage: &result.Coverage{Checked: 10 * second},
	}
	change(r)
	for _, shortfall := range notChecked(r) {
		names = append(names, shortfall.What)
	}
	return names
}

func TestEachShortfallIsSaidFromItsLimitOn(t *testing.T) {
	covered := func(c result.Coverage) change { return func(r *result.Result) { r.Coverage = &c } }
	requested := func(q result.Requests) change { return func(r *result.Result) { r.Requests = q } }
	tps := func(got, intended float64, elapsed time.Duration) change {
		return func(r *result.Result) {
			r.Metrics[metrics.TPS], r.Plan.TPS, r.Elapsed = metrics.Stat{Spread: &metrics.Spread{Avg: got}}, intended,
				elapsed
		}
	}
	for want, changes := range map[string][]change{
		"cut_short": {func(r *result.Result) { r.CutShort = true }},
		"coverage": {
			covered(result.Coverage{Checked: 989 * second, Unchecked: 11 * second}),
			// Time that the server lost is not called joining.
			covered(result.Coverage{Checked: 2 * second, Away: 2 * second, Joining: 3 * second}),
		},
		"mostly_unjoined": {covered(result.Coverage{Checked: second, Joining: 2 * second, Own: second}),
			covered(result.Coverage{Own: 4 * second})},
		"bots_not_started":    {func(r *result.Result) { r.Plan.Bots++ }},
		"bots_not_joined":     {func(r *result.Result) { r.Bots.Joined-- }},
		"server_away":         {func(r *result.Result) { r.Away = []result.Absence{{}} }},
		"server_restarted":    {func(r *result.Result) { r.Restarts = 1 }},
		"slow_server":         {tps(17.9, 20, 2*second), tps(8.9, 10, 2*second)},
		"requests_unanswered": {requested(result.Requests{Unanswered: 1}), requested(result.Requests{Open: 1})},
		"checks_missed":       {func(r *result.Result) { r.Unchecked = []string{"an audit"} }},
		"steps_not_reached": {func(r *result.Result) {
			r.Scenarios = []result.Scenario{{},
				{NotReached: []result.Unreached{{}}}}
		}},
		"faults_unfired": {func(r *result.Result) { r.UnfiredFaults = []string{"speed@60"} }},
		"nothing_moved":  {func(r *result.Result) { r.MovingTicks = 0 }},
		"": {
			covered(result.Coverage{Checked: 99 * second, Away: second}),
			covered(result.Coverage{Checked: second, Joining: 2 * second}),
			covered(result.Coverage{Checked: 2 * second, Joining: 2 * second}), tps(18, 20, time.Minute),
			tps(18, 1000, time.Minute),
			tps(1, 20, second), func(r *result.Result) { r.OrderOnly, r.Verified, r.MovingTicks = true, 0, 0 },
			func(r *result.Result) { r.Stats = result.Stats{} },
			func(r *result.Result) { r.Running, r.CutShort = true, true },
			func(r *result.Result) { r.Coverage, r.MovingTicks = nil, 0 },
		},
	} {
		for i, change := range changes {
			if found := shortfallsOf(change); want == "" {
				assert.Empty(t, found, "change %d", i)
			} else {
				assert.Equal(t, []string{want}, found, "change %d", i)
			}
		}
	}
}

func TestAGroupWithoutBotsOrTicksIsUntested(t *testing.T) {
	r := result.Result{Groups: map[string]result.Group{
		"stuck": {Bots: result.Bots{Started: 1}}, "fine": {Coverage: result.Coverage{Checked: second}},
	}}
	r.Network.Links = map[string]string{"empty": "", "stuck": "", "fine": ""}
	found := notChecked(&r)
	require.Len(t, found, 2)
	assert.Equal(t, "group_untested", found[0].What)
	assert.Contains(t, found[0].Text, "empty got no bot")
	assert.Contains(t, found[1].Text, "stuck applied no tick")
}
