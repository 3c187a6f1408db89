package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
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

func TestAScenarioPassesOnlyForWhatWasChecked(t *testing.T) {
	const wait, watch = "wait: 1s", "{always: len(trains) == 0, for: 30s}"
	rare := harm{kind: noHashes, span: span{second / 2, 3 * second}}
	anyShare := func(spec *engine.Spec) { spec.Shape, spec.MinCoverage = nil, new(0.0) }
	plays := func(spec *engine.Spec) { spec.Shape = nil }
	for name, c := range map[string]struct {
		plan
		step string
		want verdict.Verdict
	}{
		"a late hash that matches": {plan{adjust: anyShare, harms: []harm{rare}}, wait, verdict.Pass},
		"a late hash that differs": {
			plan{adjust: anyShare, harms: []harm{rare, {kind: wrongHash, span: span{3 * second, forever}}}},
			wait, verdict.Desync,
		},
		"a cut before the hash": {
			plan{adjust: anyShare, harms: []harm{rare, {kind: cutOnce, span: span{2 * second, forever}}}},
			wait, verdict.Broken,
		},
		"an always that was watched": {plan{adjust: plays}, watch, verdict.Pass},
		"an always that was slept through": {
			plan{adjust: plays, latency: second, storms: []time.Duration{10 * second}}, watch, verdict.Inconclusive,
		},
		"a load that ends first": {
			plan{adjust: func(*engine.Spec) {}, duration: 5 * second}, watch, verdict.Inconclusive,
		},
	} {
		parsed, err := scenario.Parse("s", "name: s\nbots:\n  a:\n    - "+c.step+"\n")
		require.NoError(t, err)
		adjust := c.adjust
		c.bots, c.adjust = 1, func(spec *engine.Spec) {
			spec.Scenario = parsed
			adjust(spec)
		}
		o := c.play(t)
		assert.Equal(t, c.want, o.Verdict, "%s\n%s", name, o)
		assert.Equal(t, c.want == verdict.Pass, o.Scenarios[0].Passed, name)
	}
}

// straying is a connection whose tenth frame is an event for a tick that will never come.
type straying struct {
	wire.Conn
	frames int
}

func (s *straying) ReadFrame() ([]byte, error) {
	if s.frames++; s.frames == 10 {
		return protocol.CBOR.EncodeEvent(&protocol.RailNodeRemoved{ServerTick: 4e9, TickSequenceID: 2}), nil
	}
	return s.Conn.ReadFrame()
}

func TestAuditsThatAStrayEventHoldsOffAreMissed(t *testing.T) {
	stray := func(_ int, options *client.Options) func() {
		dial := options.Dial
		options.Dial = func(ctx context.Context, address wire.Address) (wire.Conn, error) {
			conn, err := dial(ctx, address)
			return &straying{Conn: conn}, err
		}
		return nil
	}
	adjust := func(spec *engine.Spec) { spec.Behaviours = append(spec.Behaviours, stray) }
	o := plan{bots: 1, duration: 8 * second, audit: 40, adjust: adjust}.play(t)
	assert.Equal(t, verdict.Broken, o.Verdict, o)
	assert.Contains(t, o.Reason, "audits checked: 0 of 3")
}
