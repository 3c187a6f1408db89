package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/reconcile"
)

func TestTheFirstRowThatAppliesDecides(t *testing.T) {
	type change = func(*observe.Result)
	incident := func(kind reconcile.Kind, starved, expected bool) change {
		return func(r *observe.Result) {
			r.Incidents = append(r.Incidents, observe.Incident{Incident: reconcile.Incident{Kind: kind}, Starved: starved, Expected: expected})
		}
	}
	threshold := func(r *observe.Result) { r.Thresholds = []metrics.Outcome{{}} }
	short := func(r *observe.Result) { r.Self.ShortOf = []string{"CPU"} }
	held := func(r *observe.Result) { r.Capacity = &observe.Capacity{Bots: 1} }
	unchecked := func(r *observe.Result) { r.Stats.Verified = 0 }
	omitted := func(r *observe.Result) { r.Omitted = map[reconcile.Kind]int{reconcile.KindGap: 1} }
	for i, c := range []struct {
		code    int
		changes []change
	}{
		{0, nil}, {0, []change{short}}, {1, []change{threshold}}, {5, []change{threshold, short}},
		{4, []change{unchecked}}, {4, []change{threshold, incident(reconcile.KindStall, false, false)}}, {5, []change{incident(reconcile.KindStall, true, false)}},
		{4, []change{incident(reconcile.KindStall, true, false), incident(reconcile.KindProtocol, true, false)}},
		{3, []change{incident(reconcile.KindOutage, false, false), incident(reconcile.KindSimulation, false, false)}}, {3, []change{omitted}},
		{0, []change{incident(reconcile.KindMismatch, false, true)}},
		{0, []change{held, incident(reconcile.KindStall, false, false)}}, {3, []change{held, incident(reconcile.KindGap, false, false)}},
	} {
		var r observe.Result
		r.Stats.Verified = 1
		for _, change := range c.changes {
			change(&r)
		}
		assert.Equal(t, c.code, Decide(&r).Verdict.ExitCode(), "case %d", i)
	}
	var r observe.Result
	r.Stats.Verified = 1
	r.Scenarios = []observe.Scenario{{Failures: []observe.Failure{{}}}}
	assert.Equal(t, Failed, Decide(&r).Verdict)
}
