package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/server"
	"example.com/trainbot/internal/server/stepped"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// epilogueTicks follow the last step, so that a real hash covers all that the scenario did.
const epilogueTicks = 6

// Stage says where and how a scenario is played.
type Stage struct {
	// Swarm sets up the bots. With no Address, the scenario gets an embedded server.
	Swarm swarm.Config
	// Server is that server, and Wire the URL scheme that it listens on.
	Server server.Config
	Wire   string
	// TPS, unless zero, makes it tick by the wall clock, where it would otherwise be stepped.
	TPS float64
}

// Outcome is what became of a scenario. Its JSON form is part of the summary.
type Outcome struct {
	Name     string    `json:"name"`
	File     string    `json:"file"`
	Passed   bool      `json:"passed"`
	Failures []Failure `json:"failures"`
	Drivers  *Drivers  `json:"drivers,omitempty"`
	// The rest is set only by Play. EndHash is the train hash and the rail hash of a stepped server.
	Seed    uint64  `json:"seed,omitempty"`
	EndTick uint32  `json:"end_tick,omitempty"`
	EndHash string  `json:"end_hash,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// ErrNeedsWorld is why a scenario cannot run with order checked alone.
var ErrNeedsWorld = errors.New("the scenario reads trains or rails, which --verify order does not simulate")

type performance struct {
	*Cast
	swarm *swarm.Swarm
	clock *stepped.Clock
	// endAt is the tick at which the run is over, once that is known.
	endAt      *uint32
	lastSample time.Time
}

// Play runs a scenario to its end, or to its first failure. An error means that it could not start.
func (s *Scenario) Play(ctx context.Context, stage Stage) (Outcome, swarm.Result, error) {
	if stage.Swarm.Bot.OrderOnly && s.NeedsWorld {
		return Outcome{}, swarm.Result{}, ErrNeedsWorld
	}
	p, config := &performance{Cast: s.cast(), lastSample: time.Now()}, stage.Swarm
	config.Expected, config.Behaviours = s.Expects, append(slices.Clip(config.Behaviours), p.Behaviour)
	var seats []*stepped.Seat
	if config.Address == "" {
		var err error
		if p.clock, err = stepped.New(stage.Server); err != nil {
			return Outcome{}, swarm.Result{}, err
		}
		defer func() { _ = p.clock.Server.Close() }()
		if config.Address, err = p.clock.Server.Listen(cmp.Or(stage.Wire, "ws") + "://127.0.0.1:0"); err != nil {
			return Outcome{}, swarm.Result{}, err
		}
		config.Bot.TrainData = cmp.Or(config.Bot.TrainData, server.TrainData())
		if p.stepped = stage.TPS == 0; p.stepped {
			config.Behaviours = append(config.Behaviours, func(_ int, options *client.Options) func() {
				seats = append(seats, p.clock.Seat(options))
				return nil
			})
		}
	}
	var err error
	if p.swarm, err = swarm.New(config); err != nil {
		return Outcome{}, swarm.Result{}, err
	}
	if err := p.swarm.Scale(s.Bots(), time.Now()); err != nil {
		p.swarm.Close()
		return Outcome{}, swarm.Result{}, err
	}
	for i, seat := range seats {
		seat.Started(p.swarm.Bot(i))
	}
	var endTick uint32
	var endHash string
	if p.stepped {
		endTick, endHash = p.playStepped(ctx)
	} else {
		endTick = p.playLive(ctx, stage.TPS)
	}
	result := p.swarm.Result()
	outcome := p.conclude(ctx, result.Incidents)
	outcome.Seed, outcome.EndTick, outcome.EndHash, outcome.Seconds = config.Bot.Seed, endTick, endHash, result.Elapsed.Seconds()
	return outcome, result, nil
}

func (p *performance) conclude(ctx context.Context, incidents []swarm.Incident) Outcome {
	outcome := p.Conclude(incidents)
	if !p.allFinished() && len(p.Failures()) == 0 {
		why := "an incident"
		if ctx.Err() != nil {
			why = "an interrupt"
		}
		outcome.Failures = append(outcome.Failures, Failure{At: p.scenario.Path, Tick: p.latest.Load(), Message: why + " ended the scenario before its last step"})
	}
	outcome.Passed = len(outcome.Failures) == 0 && !slices.ContainsFunc(incidents, func(i swarm.Incident) bool { return !i.Expected })
	return outcome
}

func (p *performance) allFinished() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.finished == p.scenario.Bots()
}

// over reports whether the run has nothing left to show. It is also the watchdog: no step can end while the server
// is silent or gone, so such an incident ends the run.
func (p *performance) over(tick uint32) bool {
	if time.Since(p.lastSample) >= time.Second {
		p.lastSample = time.Now()
		p.swarm.Sample(nil)
	}
	if p.endAt == nil && (p.allFinished() || len(p.Failures()) > 0) {
		p.endAt = new(tick + epilogueTicks)
	}
	hopeless := slices.ContainsFunc(p.swarm.Incidents(), func(i swarm.Incident) bool {
		return i.UnknownHash || i.Kind == reconcile.KindOutage || (!i.Expected && (i.Kind == reconcile.KindStall || i.Repeats >= hopelessRepeats))
	})
	states := map[client.State]int{}
	for i := range p.scenario.Bots() {
		states[p.swarm.Bot(i).State()]++
	}
	return hopeless || states[client.StateEnded] > 0 || (p.endAt != nil && (tick >= *p.endAt || states[client.StateAway] == p.scenario.Bots()))
}

// hopelessRepeats ends a run whose bots fail again after every resync, and so may never close another tick.
const hopelessRepeats = 5

func (p *performance) step(ctx context.Context) error {
	for _, a := range p.actors {
		a.offlineTick()
	}
	err := p.clock.Tick(ctx)
	return cmp.Or(err, p.clock.Serve(ctx))
}

func (p *performance) playStepped(ctx context.Context) (endTick uint32, endHash string) {
	for err := p.clock.Serve(ctx); err == nil && !p.over(p.clock.Server.CurrentTick()); {
		err = p.step(ctx)
	}
	tick, trains, rails := p.clock.Server.State()
	p.halt()
	// The bots still need ticks to see out what is in doubt, and the end state has been taken, so any pace will do.
	stepping, stop := context.WithCancel(context.WithoutCancel(ctx))
	var stepper sync.WaitGroup
	p.finishBots()
	stepper.Go(func() {
		for !p.allEnded() && p.step(stepping) == nil {
		}
	})
	p.swarm.Finish()
	stop()
	stepper.Wait()
	return tick, fmt.Sprintf("%08x%08x", trains, rails)
}

func (p *performance) finishBots() {
	for i := range p.scenario.Bots() {
		p.swarm.Bot(i).Finish()
	}
}

func (p *performance) allEnded() bool {
	for i := range p.scenario.Bots() {
		if p.swarm.Bot(i).State() != client.StateEnded {
			return false
		}
	}
	return true
}

func (p *performance) halt() {
	for _, a := range p.actors {
		a.end()
	}
}

func (p *performance) playLive(ctx context.Context, tps float64) uint32 {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var embedded sync.WaitGroup
	if p.clock != nil {
		embedded.Go(func() { p.clock.Server.RunWhenJoined(serving, cmp.Or(tps, protocol.TicksPerSecond), p.scenario.Bots()) })
	}
	for ctx.Err() == nil && !p.over(p.latest.Load()) {
		due := time.Now().Add(swarm.Pace)
		time.Sleep(swarm.Pace)
		p.swarm.Woke(time.Since(due))
	}
	tick := p.latest.Load()
	p.halt()
	p.swarm.Finish()
	stop()
	embedded.Wait()
	return tick
}
