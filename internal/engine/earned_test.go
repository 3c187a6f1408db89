package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/protocol"
)

// impairFrom puts the bots from an index on into a group whose link holds each up for a time at every 100th frame.
func impairFrom(first int, freeze time.Duration) func(*engine.Spec) {
	return func(spec *engine.Spec) {
		spec.GroupOf = func(index int) string { return map[bool]string{true: "bad"}[index >= first] }
		spec.Behaviours = append(spec.Behaviours, func(index int, options *client.Options) func() {
			ticks := 0
			options.Observe(client.Observer{Received: func(protocol.Message, int, time.Time) {
				if ticks++; ticks%100 == 0 && index >= first && freeze > 0 {
					options.Clock.Hold(true)
					time.Sleep(freeze)
					options.Clock.Hold(false)
				}
			}})
			return nil
		})
	}
}

func TestAPassIsEarned(t *testing.T) {
	outage := []harm{{kind: dead, span: span{3 * second, 7 * second}}}
	half := func(spec *engine.Spec) { spec.MinCoverage = new(0.5) }
	toLast := func(kind harmKind, from time.Duration, n int) []harm {
		return []harm{{kind: kind, span: span{from, forever}, n: n, bots: []int{1}}}
	}
	for name, c := range map[string]struct {
		plan
		want verdict.Verdict
	}{
		"nobody served for a quarter": {plan{harms: outage}, verdict.Broken},
		"the same, on purpose":        {plan{harms: outage, adjust: half}, verdict.Pass},
		"slow rejoins after cuts": {
			plan{latency: second, harms: []harm{{kind: cutAfter, span: always, n: 80}}}, verdict.Broken,
		},
		"a mild link, refused":   {plan{adjust: impairFrom(1, 0), harms: toLast(dead, 0, 0)}, verdict.Broken},
		"a mild link, cut":       {plan{adjust: impairFrom(1, 0), harms: toLast(cutAfter, 0, 5)}, verdict.Broken},
		"only mild links, stall": {plan{adjust: impairFrom(0, 0), harms: toLast(hang, second, 0)}, verdict.Broken},
		"a frozen reader, dropped": {
			plan{adjust: impairFrom(1, 2*second), harms: toLast(cutAfter, 0, 100)}, verdict.Pass,
		},
		"frozen for most of the run": {plan{adjust: impairFrom(0, 11*second)}, verdict.Inconclusive},
		"audits":                     {plan{audit: 40}, verdict.Pass},
		"no witness gets in": {
			plan{audit: 40, harms: []harm{{kind: noHandshakes, span: span{second, forever}}}}, verdict.Broken,
		},
	} {
		c.bots, c.duration = 2, 16*second
		o := c.play(t)
		assert.Equal(t, c.want, o.Verdict, "%s\n%s", name, o)
	}
}

func TestRejoinsDoNotPutOffAudits(t *testing.T) {
	storms := []time.Duration{4 * second, 8 * second, 12 * second}
	o := plan{bots: 1, duration: 16 * second, audit: 100, storms: storms}.play(t)
	assert.Equal(t, verdict.Pass, o.Verdict, o)
	assert.Equal(t, result.Goals{{What: "audits", Planned: 3, Checked: 3}}, o.Goals)
}
