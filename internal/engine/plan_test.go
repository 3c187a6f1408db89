package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/jobs/check"
	"example.com/trainbot/internal/jobs/hunt"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

const forever = time.Hour

// plan is a run against the mock server.
type plan struct {
	// command is load if it is empty. A soak is a load with churn and audits.
	command    string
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
	links        []link.Spec

	// interruptAt, if set, is when the user presses Ctrl-C.
	interruptAt time.Duration
	adjust      func(*engine.Spec)
}

type outcome struct {
	*report.Summary
	result result.Result
	did    deeds
	// recording is of all that the first bot got, if the command is replay.
	recording string
}

func (o outcome) says(shortfalls ...string) bool {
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
	if p.command == "replay" {
		o.recording = filepath.Join(t.TempDir(), "whole.tbrec")
	}
	if p.command == "replay" || p.command == "hunt" {
		// Two collections empty the pool of compressors, whose channels belong to the virtual time that made them.
		defer runtime.GC()
		defer runtime.GC()
	}
	synctest.Test(t, func(t *testing.T) {
		s := &mockServer{plan: &p, started: time.Now(), tick: 5000, did: deeds{
			firstTick: map[int]uint32{}, newestTick: map[int]uint32{}, hashedTick: map[int]uint32{},
			wrongHashFor: map[int]bool{}, desynced: map[int]bool{},
		}}
		serving, stop := context.WithCancel(t.Context())
		var ticking sync.WaitGroup
		ticking.Go(func() { s.run(serving) })
		ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(p.interruptAt, forever))
		defer cancel()
		result, err := p.run(ctx, t, s, o.recording)
		stop()
		ticking.Wait()
		require.NoError(t, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		o.Summary, o.result, o.did = report.New(cmp.Or(p.command, "load"), result), result, s.did
	})
	return o
}

func (p plan) run(ctx context.Context, t *testing.T, s *mockServer, recordTo string) (result.Result, error) {
	playing := func(played *scenario.Scenario) (engine.Spec, error) {
		spec := p.spec(t, s)
		spec.Scenario, spec.Shape, spec.Duration, spec.NoTurns = played, nil, 0, true
		return spec, nil
	}
	switch p.command {
	case "check":
		connect := func(ctx context.Context, c check.Client) (wire.Conn, error) {
			return s.dialer(c.Number, c.Name)(ctx, wire.Address{})
		}
		config := check.Config{Encoding: p.encoding(), Dial: connect, NamePrefix: "check", TicksPerSecond: 20}
		return check.Run(ctx, config), nil
	case "hunt":
		return hunt.Run(ctx, hunt.Config{
			Spec: playing, Duration: p.duration, MaxFindings: 1, Jobs: 1, OutDir: t.TempDir(),
			Progress: func(result.Result) {}, Found: func(*result.Finding) {},
			Note: func(string) {}, Warning: func(string) {},
		})
	case "play":
		const steps = "  bot%d:\n    - {always: tick >= 0, for: %d ticks}\n    - expect: bot.connected\n"
		text := "bots:\n"
		for bot := range p.bots {
			text += fmt.Sprintf(steps, bot, p.duration/tickTime)
		}
		played, err := scenario.Load(fstest.MapFS{"s.yaml": {Data: []byte(text)}}, "s.yaml", nil)
		require.NoError(t, err)
		spec, _ := playing(played)
		return engine.Do(ctx, spec)
	}
	spec := p.spec(t, s)
	spec.RecordTo = recordTo
	return engine.Do(ctx, spec)
}

// encoding is the game's under --net, since its framing is the simpler to mock.
func (p plan) encoding() protocol.Encoding {
	if p.links != nil {
		return protocol.MessagePack
	}
	return protocol.CBOR
}

func (p plan) spec(t *testing.T, s *mockServer) engine.Spec {
	spec := engine.Spec{
		Target: engine.Target{URL: "ws://127.0.0.1:1"}, Shape: engine.Ramp(0, p.bots, 0),
		Duration: p.duration, Storms: p.storms,
		Bot: client.Options{Sleep: s.sleepWithPauses, Dial: s.dialer(0, "")}, Sleep: s.sleepWithPauses,
		Behaviours: []behaviour.Behaviour{func(index int, options *client.Options) func() {
			options.Dial = s.dialer(index, options.Name)
			options.Observe(client.Observer{Tick: func(tick client.Tick) {
				if p.asks && tick.Number%10 == 0 {
					tick.Bot.Send(new(protocol.GetTrainSnapshots))
				}
			}})
			return nil
		}},
	}
	if p.links != nil {
		spec.Target.URL, spec.Bot.TrainData = "tcp://127.0.0.1:1", world.TrainData()
		s.impair(t, &spec)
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
