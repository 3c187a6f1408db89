package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/protocol"
)

// Mode says how a scenario's roles are played.
type Mode struct {
	// NoTurns lets the bots of one tick act at once.
	NoTurns bool
	// Mixed deals the roles by weight to any number of bots, which retry what is refused.
	Mixed bool
	// Stepped leaves the ticks of disconnected bots to TickOffline, where they would otherwise go by the wall clock.
	Stepped bool
}

// Roles gives a scenario's roles to the bots of one run. It is safe for concurrent use.
type Roles struct {
	scenario *Scenario
	mode     Mode
	// start is the first snapshot's tick plus one, so that zero means none yet.
	start   atomic.Uint64
	ready   atomic.Bool
	latest  atomic.Uint32
	reached []atomic.Bool // by milestone
	// nextTick is closed when latest next changes, for as long as some bots are offline.
	nextTick atomic.Pointer[chan struct{}]
	offline  atomic.Int32
	// refused is set once the scenario has let a refusal pass.
	refused atomic.Bool
	ending  ending

	mu sync.Mutex
	// actors are those of the bots that have not ended.
	actors            []*actor
	signals           map[string]int
	failures          []result.Failure
	present, finished int
	drivers           result.Drivers
	// watched has the ticks of each always step.
	watched result.Goals
}

// Roles returns the roles for one run.
func (s *Scenario) Roles(mode Mode) *Roles {
	rs := &Roles{scenario: s, mode: mode, signals: map[string]int{}}
	rs.reached = make([]atomic.Bool, s.milestones)
	rs.ready.Store(mode.Mixed)
	rs.nextTick.Store(new(make(chan struct{})))
	return rs
}

// roleOf returns a bot's role, and which copy of it the bot is.
func (s *Scenario) roleOf(index int) (*role, int) {
	roles := s.roles
	for ; index >= roles[0].count; roles = roles[1:] {
		index -= roles[0].count
	}
	return roles[0], index
}

// mixedRoleOf gives each bot the role that is furthest behind its share, so that any number of them is mixed evenly.
func (s *Scenario) mixedRoleOf(index int) (*role, int) {
	roles := s.roles
	total, given, pick := 0, make([]int, len(roles)), 0
	for _, r := range roles {
		total += r.weight
	}
	for n := range index%total + 1 {
		behind := func(i int) int { return roles[i].weight*(n+1) - given[i]*total }
		for i := range roles {
			if i == 0 || behind(i) > behind(pick) {
				pick = i
			}
		}
		given[pick]++
	}
	return roles[pick], index/total*roles[pick].weight + given[pick] - 1
}

// Behaviour is the behaviour.Behaviour that plays the scenario.
func (rs *Roles) Behaviour(index int, options *client.Options) func() {
	a := &actor{roles: rs, random: rand.New(rand.NewPCG(options.Seed, uint64(index)))}
	a.Player = action.NewPlayer(a.playRole)
	a.Index, a.Log = index, rs.scenario.Log
	a.Mod, a.variables = rs.scenario.mod, maps.Clone(rs.scenario.constants)
	if rs.mode.Mixed {
		a.role, a.copy = rs.scenario.mixedRoleOf(index)
	} else {
		a.role, a.copy = rs.scenario.roleOf(index)
	}
	a.name = a.role.name
	if rs.mode.Mixed || a.role.count > 1 {
		a.name = fmt.Sprintf("%s[%d]", a.role.name, a.copy)
	}
	rs.mu.Lock()
	rs.actors = append(rs.actors, a)
	rs.mu.Unlock()
	options.Observe(client.Observer{Tick: a.onTick, Event: a.onEvent})
	return func() {
		a.end()
		// Not sooner, since a warning also reaches the actor, whose steps hold its lock.
		for _, text := range a.warnings {
			behaviour.Warn(options, text)
		}
		rs.mu.Lock()
		defer rs.mu.Unlock()
		rs.actors = slices.DeleteFunc(rs.actors, func(other *actor) bool { return other == a })
	}
}

// longestStartWait is how far ahead a start_tick may lie. One beyond it was meant for another server.
const longestStartWait = 60 * protocol.TicksPerSecond

// joined starts a play's steps once all its bots are in.
func (rs *Roles) joined(a *actor, tick uint32) {
	rs.start.CompareAndSwap(0, uint64(tick)+1)
	if !rs.ready.Load() && rs.countOnce(&a.present, &rs.present) == rs.scenario.Bots() {
		if wanted := rs.scenario.StartTick; wanted > tick && wanted-tick <= longestStartWait {
			tick = wanted
		}
		rs.start.Store(uint64(tick) + 1)
		rs.ready.Store(true)
	}
}

func (rs *Roles) sawTick(tick uint32) (start uint32, ready bool) {
	if rs.latest.Load() < tick {
		rs.latest.Store(tick)
		if rs.offline.Load() > 0 {
			close(*rs.nextTick.Swap(new(make(chan struct{}))))
		}
	}
	ready = rs.ready.Load()
	return uint32(rs.start.Load() - 1), ready
}

// wentOffline keeps a disconnected bot's time: by the ticks that other bots see, or failing that by the wall clock.
func (rs *Roles) wentOffline(a *actor) {
	if rs.mode.Stepped {
		return
	}
	rs.mu.Lock()
	everyone := int32(len(rs.actors))
	rs.mu.Unlock()
	rs.offline.Add(1)
	go func() {
		defer rs.offline.Add(-1)
		for {
			next := *rs.nextTick.Load()
			a.mu.Lock()
			offline, behind := a.offline, int32(rs.latest.Load()-a.ServerTick)
			a.mu.Unlock()
			patience := gameTick
			if rs.offline.Load() < everyone {
				patience *= 5 // another bot should see the next tick, even if it is late
			}
			switch {
			case !offline:
				return
			case behind > 0:
				for range min(behind, 10_000) {
					a.offlineTick()
				}
				continue
			}
			select {
			case <-next:
			case <-time.After(patience):
				a.offlineTick()
			}
		}
	}()
}

// countOnce returns the new count, or 0 if this had been counted before.
func (rs *Roles) countOnce(counted *bool, count *int) int {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if *counted {
		return 0
	}
	*counted = true
	*count++
	return *count
}

func (rs *Roles) raise(name string, clock int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if first, raised := rs.signals[name]; !raised || clock < first {
		rs.signals[name] = clock
	}
}

// raisedBefore hides a signal during its own tick, when seeing it would depend on which bot ran first.
func (rs *Roles) raisedBefore(name string, clock int) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	first, raised := rs.signals[name]
	return raised && first < clock
}

func (rs *Roles) fail(failure result.Failure) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	same := slices.IndexFunc(rs.failures, func(f result.Failure) bool { return f.At == failure.At })
	if same < 0 {
		rs.failures = append(rs.failures, failure)
		return
	}
	earlier := &rs.failures[same]
	earlier.Bots++
	if earlier.Tick == failure.Tick && failure.Bot < earlier.Bot {
		failure.Bots = earlier.Bots
		*earlier = failure
	}
}

// Failures returns the failed steps so far.
func (rs *Roles) Failures() []result.Failure {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.SortedFunc(slices.Values(rs.failures), func(a, b result.Failure) int {
		return cmp.Or(int(int32(a.Tick-b.Tick)), strings.Compare(a.At, b.At))
	})
}

// MissingIncidents returns a failure for each expected incident that is not among a run's.
func (rs *Roles) MissingIncidents(incidents []result.Incident) (failures []result.Failure) {
	for _, e := range rs.scenario.expected {
		if !slices.ContainsFunc(incidents, func(i result.Incident) bool { return e.matches(&i) }) {
			failures = append(failures, result.Failure{
				At: e.at.place(), Source: e.at.source(), Tick: rs.Tick(),
				Message: fmt.Sprintf("the expected %s incident did not happen", e.kind),
			})
		}
	}
	return failures
}

// Drivers returns nil if no bot has come to a ride step.
func (rs *Roles) Drivers() *result.Drivers {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.drivers.Wanted == 0 {
		return nil
	}
	return new(rs.drivers)
}

// Tick returns the latest tick that any bot has closed.
func (rs *Roles) Tick() uint32 { return rs.latest.Load() }

// Finished reports whether as many bots as the scenario has have done their last step.
func (rs *Roles) Finished() bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.finished >= rs.scenario.Bots()
}

func (rs *Roles) eachActor(do func(*actor)) {
	rs.mu.Lock()
	actors := slices.Clone(rs.actors)
	rs.mu.Unlock()
	for _, a := range actors {
		do(a)
	}
}

// Quiet returns for how many ticks a stepped server need not wait for any role.
func (rs *Roles) Quiet() int {
	// The last ticks of a wait go one by one, so that a bot's own requests meanwhile have their answers by its end.
	const margin = 2
	if rs.Finished() || len(rs.Failures()) > 0 || len(rs.scenario.expected) > 0 {
		return 0
	}
	quiet := math.MaxInt
	rs.eachActor(func(a *actor) {
		a.mu.Lock()
		defer a.mu.Unlock()
		quiet = min(quiet, a.Quiet())
	})
	return max(0, quiet-margin)
}

// TickOffline lets one tick of a stepped server pass for the bots that have disconnected.
func (rs *Roles) TickOffline() { rs.eachActor((*actor).offlineTick) }

// Stop ends every bot's steps. The bots go on watching.
func (rs *Roles) Stop() { rs.eachActor((*actor).end) }
