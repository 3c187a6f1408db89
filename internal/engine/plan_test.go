package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
)

const forever = time.Hour

// plan is a run against the mock server.
type plan struct {
	bots       int
	duration   time.Duration
	harms      []harm
	thresholds []string
	// asks makes each bot send a request twice a second.
	asks bool

	// These are not the server's doing. The latency is each way, and the pauses are in order.
	latency      time.Duration
	pauses       []span
	storms       []time.Duration
	churn, audit int

	// interruptAt, if set, is when the user presses Ctrl-C.
	interruptAt time.Duration
	adjust      func(*engine.Spec)
}

type outcome struct {
	*report.Summary
	result result.Result
	did    deeds
}

func (o outcome) says(shortfalls ...verdict.Shortfall) bool {
	return slices.ContainsFunc(o.NotChecked, func(n report.NotChecked) bool {
		return slices.Contains(shortfalls, n.What)
	})
}

func (o outcome) String() string {
	return fmt.Sprintf("%s\nthe server did %+v", o.Text(), o.did)
}

// play carries out a plan in virtual time.
func (p plan) play(t *testing.T) (o outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &mockServer{plan: &p, started: time.Now(), tick: 5000, did: deeds{newestTick: map[int]uint32{}}}
		serving, stop := context.WithCancel(t.Context())
		var ticking sync.WaitGroup
		ticking.Go(func() { s.run(serving) })
		ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(p.interruptAt, forever))
		defer cancel()
		result, err := engine.Do(ctx, p.spec(t, s))
		stop()
		ticking.Wait()
		require.NoError(t, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		o = outcome{report.New("load", result), result, s.did}
	})
	return o
}

func (p plan) spec(t *testing.T, s *mockServer) engine.Spec {
	spec := engine.Spec{
		Target: engine.Target{URL: "ws://127.0.0.1:1"}, Shape: engine.Ramp(0, p.bots, 0),
		Duration: p.duration, Storms: p.storms,
		Bot: client.Options{Sleep: s.sleepWithPauses}, Sleep: s.sleepWithPauses,
		Behaviours: []behaviour.Behaviour{func(index int, options *client.Options) func() {
			options.Dial = s.dialer(index)
			options.Observe(client.Observer{Tick: func(tick client.Tick) {
				if p.asks && tick.Number%10 == 0 {
					tick.Bot.Send(new(protocol.GetTrainSnapshots))
				}
			}})
			return nil
		}},
	}
	if p.churn > 0 {
		spec.Behaviours = append(spec.Behaviours, behaviour.Churn(p.churn, 2))
	}
	if p.audit > 0 {
		spec.Behaviours = append(spec.Behaviours, behaviour.Audit(uint32(p.audit)))
	}
	for _, text := range p.thresholds {
		threshold, err := metrics.ParseThreshold(text)
		require.NoError(t, err)
		spec.Thresholds = append(spec.Thresholds, threshold)
	}
	if p.adjust != nil {
		p.adjust(&spec)
	}
	return spec
}
