package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine/botset"
	"example.com/trainbot/internal/engine/incidents"
	"example.com/trainbot/internal/engine/stepper"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

const maxWarnings = 50

// Run is a run under way. Its methods are safe for concurrent use.
type Run struct {
	spec      Spec
	address   wire.Address
	clock     *clock.Run
	bots      *botset.Set
	incidents *incidents.List
	recorder  *recorder.Recorder
	// These are nil without an embedded server, a stepped one and a scenario.
	server  *embedded
	stepper *stepper.Stepper
	roles   *scenario.Roles

	stopWanted, newIncident atomic.Bool
	// resizing keeps Resize apart from itself and from the end of the run.
	resizing sync.Mutex

	mu            sync.Mutex
	groups        []*client.Group
	warnings      []client.Warning
	otherWarnings int

	// These belong to the engine's goroutine.
	storms     []time.Duration
	nextSample time.Duration
	ending     ending
	// steady is the metrics since the number of bots last rose, for AbortOnFail.
	steady metrics.Window

	done   chan struct{}
	result result.Result
	err    error
}

// ending is what only the end of a run can say.
type ending struct {
	cutShort bool
	capacity *result.Capacity
	// brokenEarly is the thresholds as they stood when one of them stopped the run.
	brokenEarly []metrics.Outcome
	tick        uint32
	hash        string
}

// Do starts a run and waits for its result.
func Do(ctx context.Context, spec Spec) (result.Result, error) {
	r, err := Start(ctx, spec)
	if err != nil {
		return result.Result{}, err
	}
	return r.Wait()
}

// Resize sets the number of bots of a steered run: it starts more, or finishes the newest.
func (r *Run) Resize(bots int) error {
	r.resizing.Lock()
	defer r.resizing.Unlock()
	if err := r.spec.admit(bots); err != nil || r.stopWanted.Load() {
		return err
	}
	return r.bots.Resize(bots, r.clock.Now())
}

// Stop ends the run as if its planned time were over, and returns at once.
func (r *Run) Stop() {
	r.resizing.Lock()
	defer r.resizing.Unlock()
	r.stopWanted.Store(true)
}

// Abort ends the run without waiting for its bots to see out what is in doubt.
func (r *Run) Abort() {
	r.Stop()
	r.bots.Abort()
}

// Done is closed when the run has ended.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result once the run has ended. An error means that a bot could not be started.
func (r *Run) Wait() (result.Result, error) {
	<-r.done
	return r.result, r.err
}

// Snapshot returns what the run has seen, as of the last second.
func (r *Run) Snapshot() result.Result { return r.observe(true, ending{}) }

// Metrics shows read the metrics of the whole run so far.
func (r *Run) Metrics(read func(total *metrics.Window)) {
	r.bots.Metrics(func(total func(string) *metrics.Window) { read(total("")) })
}

// Warn tells the user something, unless it has been said before.
func (r *Run) Warn(text string) { r.warn(client.Warning{Text: text}) }

func (r *Run) warn(warning client.Warning) {
	r.mu.Lock()
	fresh := !slices.Contains(r.warnings, warning)
	if fresh && len(r.warnings) == maxWarnings {
		fresh, r.otherWarnings = false, r.otherWarnings+1
	} else if fresh {
		r.warnings = append(r.warnings, warning)
	}
	r.mu.Unlock()
	if fresh {
		call(r.spec.Hooks.Warning, warning.Text)
	}
}

func (r *Run) announce(incident result.Incident) {
	r.newIncident.Store(true)
	call(r.spec.Hooks.Incident, incident)
}

// scheme is nil until it is known. The bots of a stepped run each have a group of their own.
func (r *Run) scheme() *sim.Scheme {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, group := range r.groups {
		if scheme, known := group.Scheme(); known {
			return &scheme
		}
	}
	return nil
}

func (r *Run) peakReplicas() (peak int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, group := range r.groups {
		peak += group.PeakReplicas()
	}
	return peak
}

func (r *Run) observe(running bool, end ending) result.Result {
	spec, started := &r.spec, r.clock.Started()
	res := result.Result{
		URL: r.address.String(), Seed: spec.Bot.Seed, Started: started.UTC(), Elapsed: time.Since(started),
		OrderOnly: spec.Bot.OrderOnly, Target: spec.Target.kind(), Running: running,
		CutShort: end.cutShort, Capacity: end.capacity, Scheme: r.scheme(), Stepped: r.stepper != nil,
		Plan: result.Plan{
			Bots: spec.plannedBots(), Duration: spec.Duration, TPS: spec.Target.intendedTPS(),
			StallAfter: spec.stallAfter(), MinCoverage: spec.MinCoverage, Known: spec.Known,
		},
	}
	if server := spec.Target.started; server != nil {
		res.Program = secret.Program(server.command.Text)
	}
	r.bots.Fill(&res)
	res.Replicas = r.peakReplicas()
	res.Incidents, res.Omitted = r.incidents.All()
	res.ExcuseKnown()
	res.Thresholds = r.judgeThresholds(end)
	if r.server != nil {
		r.server.fill(&res)
	}
	if r.roles != nil {
		res.Scenarios = []result.Scenario{r.scenarioOutcome(&res, end)}
	}
	res.Network = res.Network.Plus(connections.Counts{}) // its lists are never null, whoever starts the run
	for _, observer := range spec.Observers {
		observer(&res)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var warnings []string
	for _, warning := range r.warnings {
		if warning.Unchecked {
			res.Unchecked = append(res.Unchecked, warning.Text)
		} else {
			warnings = append(warnings, warning.Text)
		}
	}
	res.Warnings = slices.Concat(warnings, res.Warnings)
	if r.otherWarnings > 0 {
		res.Warnings = append(res.Warnings,
			fmt.Sprintf("%d more warnings came after the limit of %d", r.otherWarnings, maxWarnings))
	}
	return res
}

func (r *Run) judgeThresholds(end ending) (outcomes []metrics.Outcome) {
	switch {
	case end.capacity != nil:
		return decidingThresholds(end.capacity)
	case end.brokenEarly != nil:
		return end.brokenEarly // the last samples must not talk a run back into passing
	}
	r.bots.Metrics(func(total func(string) *metrics.Window) {
		outcomes, _ = metrics.JudgeAll(r.spec.Thresholds, total)
	})
	return outcomes
}
