package sharedworld_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/swarm"
)

// firstTick is late enough for the trains to have gathered speed, before which the bundles have no diffs.
const firstTick = 600

// leverChange changes one byte of one bundle: the lowest of a train's change of lever.
type leverChange struct {
	tick         uint32
	train        protocol.GUID
	changedBytes int
}

func (c *leverChange) deliver(encoding protocol.Encoding, frame []byte) [][]byte {
	envelope, _ := encoding.Decode(frame, nil)
	bundle, isBundle := envelope.Event.(*protocol.TickDiffBundle)
	if c.tick != 0 || !isBundle || bundle.ServerTick < firstTick+30 || len(bundle.Diffs) == 0 {
		return [][]byte{frame}
	}
	c.tick, c.train = bundle.ServerTick, bundle.Diffs[0].TrainID
	bundle.Diffs[0].MasconLevelDiff ^= 1
	changed := encoding.EncodeEvent(bundle)
	for i := range max(len(frame), len(changed)) {
		if i >= min(len(frame), len(changed)) || frame[i] != changed[i] {
			c.changedBytes++
		}
	}
	return [][]byte{changed}
}

func TestABotThatReachesItsLastTickInABatchReportsNoGap(t *testing.T) {
	const bots = 40
	synctest.Test(t, func(t *testing.T) {
		s, err := refserver.New(refserver.Config{World: world.Config{Trains: 2}, Seed: 1})
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		serving.Go(func() { s.RunWhenJoined(ctx, protocol.TicksPerSecond, bots) })
		parkedBefore := parkedFrames.Load()
		r, err := swarm.Run(ctx, swarm.Config{
			URL: urls[0], Bots: bots, Bot: client.Options{Ticks: 65},
			Behaviour: func(_ int, options *client.Options) { dialInMemory(options, s, unchanged) },
		})
		stop()
		serving.Wait()
		require.NoError(t, s.Close())
		require.NoError(t, err)
		require.Greater(t, parkedFrames.Load(), parkedBefore)
		var summary report.Summary
		require.NoError(t, json.Unmarshal(r.Summary, &summary))
		assert.Equal(t, "pass", r.Verdict)
		assert.InDelta(t, 50, summary.Metrics["tick_gap"].Max, 1)
		assert.InDelta(t, 20, summary.Metrics["tps"].Avg, 0.1)
	})
}

func TestOneChangedByteOnOneConnectionOfAThousandIsThatBotsDesync(t *testing.T) {
	const bots, victim = 1000, 617
	for _, url := range urls {
		synctest.Test(t, func(t *testing.T) {
			s, err := refserver.New(refserver.Config{World: world.Config{Trains: 20}, Seed: 1})
			require.NoError(t, err)
			for range firstTick {
				s.Tick()
			}
			ctx, stop := context.WithCancel(t.Context())
			var serving sync.WaitGroup
			serving.Go(func() { s.RunWhenJoined(ctx, protocol.TicksPerSecond, bots) })
			var change leverChange
			parkedBefore := parkedFrames.Load()
			r, err := swarm.Run(ctx, swarm.Config{
				URL: url, Bots: bots, Duration: 4 * time.Second,
				Bot: client.Options{TrainData: world.TrainData()},
				Behaviour: func(bot int, options *client.Options) {
					deliver := unchanged
					if bot == victim {
						deliver = change.deliver
					}
					dialInMemory(options, s, deliver)
				},
			})
			stop()
			serving.Wait()
			require.NoError(t, s.Close())
			require.NoError(t, err)
			require.Equal(t, 1, change.changedBytes, r.Text)
			require.Greater(t, parkedFrames.Load()-parkedBefore, int64(30*bots), "the bots were parked by then")

			var summary report.Summary
			require.NoError(t, json.Unmarshal(r.Summary, &summary))
			assert.Equal(t, "desync", r.Verdict)
			assert.Equal(t, bots, r.Joined)
			assert.EqualValues(t, 1, r.Stats.Mismatched)
			assert.EqualValues(t, 1, summary.Resyncs)
			assert.Equal(t, 2, summary.Replicas)
			assert.InDelta(t, 50, summary.Metrics["tick_gap"].P99, 1, "a batch keeps the times of its ticks")
			assert.Zero(t, summary.Metrics["tick_spread"].P99)
			require.Len(t, summary.Incidents, 1)
			incident := summary.Incidents[0]
			assert.Equal(t, result.ScopeOne, incident.Scope)
			assert.Equal(t, "trainbot-617", incident.Bot)
			assert.Equal(t, reconcile.KindMismatch, incident.Kind)
			assert.True(t, incident.LastGoodTick < change.tick && change.tick <= incident.FirstBadTick)
			var fields []string
			for _, difference := range incident.Diff {
				assert.Equal(t, &change.train, difference.Train)
				fields = append(fields, difference.Field)
			}
			assert.Contains(t, fields, "mascon")
		})
	}
}
