package engine_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/scenarios"
)

// rushHour runs that scenario for 400 ticks of virtual time, against the reference server, and expects a pass.
func rushHour(t *testing.T, bots, trains int, planted ...string) (o *report.Summary) {
	scenario, err := scenario.Load(scenarios.Bundled(), "rush-hour.yaml", nil)
	require.NoError(t, err)
	config := refserver.Config{World: scenario.World}
	config.World.Trains = trains
	for _, text := range planted {
		fault, err := faults.Parse(text)
		require.NoError(t, err)
		config.Faults = append(config.Faults, fault)
	}
	synctest.Test(t, func(t *testing.T) {
		s, err := refserver.New(config)
		require.NoError(t, err)
		serving, stop := context.WithCancel(t.Context())
		var ticking sync.WaitGroup
		ticking.Go(func() { s.Run(serving, protocol.TicksPerSecond) })
		result, err := engine.Do(t.Context(), engine.Spec{
			Target: engine.Target{URL: "ws://127.0.0.1:1"}, Shape: engine.Ramp(0, bots, 0), Scenario: scenario,
			Bot: client.Options{Ticks: 400, Dial: func(context.Context, wire.Address) (wire.Conn, error) {
				near, far := fixture.Pipe(protocol.CBOR, 256, 256)
				s.Accept(far)
				return near, nil
			}},
		})
		stop()
		ticking.Wait()
		require.NoError(t, s.Close())
		require.NoError(t, err)
		o = report.New("load", result)
	})
	require.Equal(t, verdict.Pass, o.Verdict, o.Text())
	return o
}

func TestAKnownDelayAndAKnownPauseShowInTheRightMetrics(t *testing.T) {
	o := rushHour(t, 10, 20, "delay@1:150ms", "pause@300:900ms")
	assert.Equal(t, 2, o.Scenarios[0].Drivers.Seated)
	for _, name := range []string{"request_time{rideAction}", metrics.InputLatency} {
		assert.GreaterOrEqual(t, o.Metrics[name].Min, 150.0, name)
		assert.Less(t, o.Metrics[name].Min, 300.0, name)
	}
	assert.InDelta(t, 950, o.Metrics[metrics.TickGap].Max, 10, "the pause and one tick")
	assert.InDelta(t, 50, o.Metrics[metrics.TickGap].P99, 1)
	assert.Less(t, o.Metrics[metrics.TickSpread].P99, 1.0)
}

func TestRefusedDriversKeepWatching(t *testing.T) {
	o := rushHour(t, 30, 1)
	assert.Equal(t, [2]int{6, 4}, [2]int{o.Scenarios[0].Drivers.Wanted, o.Scenarios[0].Drivers.Seated})
	assert.EqualValues(t, 30*400, o.Ticks)
	assert.Greater(t, o.Metrics["errors{request_refused}"].Count, int64(10))
}
