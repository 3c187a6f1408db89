package script

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/safe"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/protocol"
)

// Failure is a step or an expectation that was not met. Its JSON form is part of the summary.
type Failure struct {
	// At is file:line:column, and Source that line.
	At      string `json:"at"`
	Source  string `json:"source"`
	Message string `json:"message"`
	Bot     string `json:"bot,omitempty"`
	// Tick is the server's.
	Tick uint32 `json:"tick"`
	Seen []Seen `json:"seen,omitempty"`
	// Bots counts those of a swarm that failed at this step. The rest describes the first.
	Bots int `json:"bots"`
}

// Seen is the value of one part of a failed condition.
type Seen struct {
	Expression string `json:"expression"`
	Value      string `json:"value"`
}

// Error gives the failure over several lines, safe for a terminal.
func (f Failure) Error() string {
	who := ""
	if f.Bots > 1 {
		who = fmt.Sprintf("%s and %d more, at tick %d: ", f.Bot, f.Bots-1, f.Tick)
	} else if f.Bot != "" {
		who = fmt.Sprintf("%s, at tick %d: ", f.Bot, f.Tick)
	}
	lines := []string{safe.Line(f.At + ": " + who + f.Message), "    " + safe.Line(safe.Clip(f.Source, 200))}
	for _, seen := range f.Seen {
		lines = append(lines, safe.Line("    saw "+seen.Expression+" = "+seen.Value))
	}
	return strings.Join(lines, "\n")
}

// Drivers counts the bots that came to a ride step, and those of them that got a seat.
type Drivers struct {
	Wanted int `json:"wanted"`
	Seated int `json:"seated"`
}

// Cast gives a scenario's roles to the bots of one run. It is safe for concurrent use.
type Cast struct {
	scenario *Scenario
	// swarming mixes the roles by weight among any number of bots, which retry what is refused.
	swarming bool
	// stepped leaves the ticks of disconnected bots to the runner, where they would otherwise go by the wall clock.
	stepped bool
	// start is the first snapshot's tick plus one, so that zero means none yet.
	start  atomic.Uint64
	ready  atomic.Bool
	latest atomic.Uint32

	mu       sync.Mutex
	actors   []*actor
	present  map[*actor]bool
	signals  map[string]int
	failures []Failure
	finished int
	drivers  Drivers
}

// Swarm returns a cast for a load test or a soak run.
func (s *Scenario) Swarm() *Cast {
	c := s.cast()
	c.swarming = true
	c.ready.Store(true)
	return c
}

func (s *Scenario) cast() *Cast {
	return &Cast{scenario: s, present: map[*actor]bool{}, signals: map[string]int{}}
}

// roleOf returns a bot's role, and which copy of it the bot is.
func (c *Cast) roleOf(index int) (*role, int) {
	roles := c.scenario.roles
	if !c.swarming {
		for ; index >= roles[0].count; roles = roles[1:] {
			index -= roles[0].count
		}
		return roles[0], index
	}
	// Each bot takes the role that is furthest behind its share, so that any number of them is mixed evenly.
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

// Behaviour is the swarm.Behaviour that plays the scenario.
func (c *Cast) Behaviour(index int, options *client.Options) func() {
	a := &actor{cast: c, variables: maps.Clone(c.scenario.constants), random: rand.New(rand.NewPCG(options.Seed, uint64(index)))}
	a.role, a.copy = c.roleOf(index)
	if a.name = a.role.name; c.swarming || a.role.count > 1 {
		a.name = fmt.Sprintf("%s[%d]", a.role.name, a.copy)
	}
	if !c.swarming {
		c.mu.Lock()
		c.actors = append(c.actors, a)
		c.mu.Unlock()
	}
	swarm.OnTick(options, a.onTick)
	swarm.OnEvent(options, a.onEvent)
	return a.end
}

// joined starts a play's steps once all its bots are in.
func (c *Cast) joined(a *actor, tick uint32) {
	if c.start.CompareAndSwap(0, uint64(tick)+1); c.ready.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.present[a] = true; len(c.present) == c.scenario.Bots() {
		c.start.Store(uint64(tick) + 1)
		c.ready.Store(true)
	}
}

func (c *Cast) sawTick(tick uint32) (start uint32, ready bool) {
	if c.latest.Load() < tick {
		c.latest.Store(tick)
	}
	ready = c.ready.Load()
	return uint32(c.start.Load() - 1), ready
}

// wentOffline keeps a disconnected bot's time: by the ticks that other bots see, or failing that by the wall clock.
func (c *Cast) wentOffline(a *actor) {
	if c.stepped {
		return
	}
	go func() {
		for offline := true; offline; {
			before := c.latest.Load()
			time.Sleep(time.Second / protocol.TicksPerSecond)
			for range max(1, min(c.latest.Load()-before, 10_000)) {
				a.offlineTick()
			}
			a.mu.Lock()
			offline = a.offline
			a.mu.Unlock()
		}
	}()
}

func (c *Cast) countOnce(counted *bool, count *int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !*counted {
		*counted = true
		*count++
	}
}

func (c *Cast) raise(name string, clock int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first, raised := c.signals[name]; !raised || clock < first {
		c.signals[name] = clock
	}
}

// raisedBefore hides a signal during its own tick, when seeing it would depend on which bot ran first.
func (c *Cast) raisedBefore(name string, clock int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first, raised := c.signals[name]
	return raised && first < clock
}

func (c *Cast) fail(a *actor, at place, err error) {
	failure := Failure{At: at.String(), Source: strings.TrimSpace(at.text()), Message: strings.ReplaceAll(err.Error(), "\n", "; "), Bot: a.name, Tick: a.serverTick, Bots: 1}
	if check, ok := errors.AsType[*unmet](err); ok {
		failure.Seen = check.seen
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	same := slices.IndexFunc(c.failures, func(f Failure) bool { return f.At == failure.At })
	if same < 0 {
		c.failures = append(c.failures, failure)
		return
	}
	earlier := &c.failures[same]
	if earlier.Bots++; earlier.Tick == failure.Tick && failure.Bot < earlier.Bot {
		failure.Bots = earlier.Bots
		*earlier = failure
	}
}

// Failures returns the failed steps so far.
func (c *Cast) Failures() []Failure {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(slices.Values(c.failures), func(a, b Failure) int {
		if a.Tick != b.Tick {
			return int(int32(a.Tick - b.Tick))
		}
		return strings.Compare(a.At, b.At)
	})
}

// Conclude returns what became of the scenario, given the run's incidents.
func (c *Cast) Conclude(incidents []swarm.Incident) Outcome {
	s := c.scenario
	outcome := Outcome{Name: s.Name, File: s.Path, Failures: append([]Failure{}, c.Failures()...)}
	for _, e := range s.expected {
		if !slices.ContainsFunc(incidents, func(i swarm.Incident) bool { return e.matches(&i) }) {
			outcome.Failures = append(outcome.Failures, Failure{
				At: e.at.String(), Source: strings.TrimSpace(e.at.text()), Tick: c.latest.Load(),
				Message: fmt.Sprintf("the expected %s incident did not happen", e.kind),
			})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if outcome.Passed = len(outcome.Failures) == 0; c.drivers.Wanted > 0 {
		outcome.Drivers = new(c.drivers)
	}
	return outcome
}
