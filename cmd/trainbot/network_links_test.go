package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
)

func TestSlowReadersHurtTheRestOnlyOnAServerThatWaitsForThem(t *testing.T) {
	// The snapshot of so many trains fills a slow reader's socket at once.
	const load = "load --bots 10 --trains 200 --duration 4s --net slow-reader,share=10% --threshold tick_gap:max<2s " +
		"--wire %s"
	for _, wire := range []string{"ws", "tcp"} {
		t.Run(wire+", the reference server", func(t *testing.T) {
			o := simulated(t, load, wire).requirePass(t)
			assert.Equal(t, 9, o.Groups[result.Unimpaired].Bots.Joined)
			assert.Equal(t, 1, o.Groups["slow-reader"].Bots.Started)
		})
		t.Run(wire+", a server that waits", func(t *testing.T) {
			o := simulated(t, load+" --fault slowest-client", wire)
			assert.NotEqual(t, verdict.Pass, o.Verdict)
			require.NotNil(t, o.Thresholds[0].Value, o.stderr)
			assert.False(t, o.Thresholds[0].Passed, o.stderr)
		})
	}
}

func TestOnlyAThresholdThatNamesAGroupJudgesIt(t *testing.T) {
	o := simulated(t, "load --bots 4 --trains 2 --duration 2s --net name=cut,share=50%,cut=700ms "+
		"--threshold reconnects:count==0 --threshold reconnects{group=cut}:count==0 "+
		"--threshold errors{group=cut}:count==0")
	assert.Equal(t, []bool{true, false, true},
		[]bool{o.Thresholds[0].Passed, o.Thresholds[1].Passed, o.Thresholds[2].Passed}, o.stderr)
	assert.Empty(t, o.Away)
	assert.Regexp(t, `(?m)^cut +2 of 2 `, o.stderr)
	assert.Regexp(t, `(?m)^unimpaired +2 of 2 `, o.stderr)
}

func TestAFreezeIsNoStallAndNoTimeOut(t *testing.T) {
	o := simulated(t, "load --bots 2 --trains 2 --duration 9s --net freeze=3s/9s --stall-after 2s "+
		"--request-timeout 2s --join-timeout 2s").requirePass(t)
	assert.Zero(t, o.Metrics["errors"].Count)
	assert.Positive(t, o.Coverage.Own)
}

func TestADesyncCountsOnAnImpairedLink(t *testing.T) {
	o := simulated(t, "load --bots 1 --trains 2 --ticks 40 --net latency=20ms --fault speed@25")
	assert.Equal(t, verdict.Desync, o.Verdict, o.stderr)
}

func TestAScenarioPlaysOverABadLink(t *testing.T) {
	o := simulated(t, "play coupling --net latency=30ms,jitter=10ms").requirePass(t)
	assert.True(t, o.Scenarios[0].Passed)
	// The handshake alone takes a round trip.
	assert.GreaterOrEqual(t, o.Groups["net1"].Metrics["join_time"].Min, 40.0)
}

func TestTheEmbeddedServerDoesNotWaitForASlowLinkToJoin(t *testing.T) {
	o := simulated(t,
		"load --bots 4 --trains 2 --duration 2s --net latency=400ms,share=25% --threshold tick_gap:max<900ms")
	assert.True(t, o.Thresholds[0].Passed, o.stderr)
}
