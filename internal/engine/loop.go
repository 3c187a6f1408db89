package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/clock"
)

const (
	// pace is how often the engine wakes. While bots are being started, it wakes at rampPace.
	pace     = 50 * time.Millisecond
	rampPace = 5 * time.Millisecond
	// abortGrace keeps the first joins from ending a run before its percentiles mean anything.
	abortGrace = 3 * time.Second
)

// run is the engine's goroutine.
func (r *Run) run(ctx context.Context) {
	defer close(r.done)
	stopWatching := func() {}
	if r.spec.Sleep == nil {
		r.spec.Sleep = clock.Sleep
	}
	if r.stepper == nil {
		stopWatching = r.clock.Watch(pace, r.spec.Sleep, r.bots.NoteTimerDelay)
	}
	r.nextSample = time.Second
	switch spec := &r.spec; {
	case spec.Search != nil:
		r.ending.capacity = r.search(ctx)
	case spec.plays():
		r.follow(ctx, Ramp(0, spec.Scenario.Bots(), 0), r.scenarioIsOver())
	default:
		r.follow(ctx, spec.Shape, func() bool { return r.ending.brokenEarly != nil })
	}
	r.stopBots()
	stopWatching()
	r.incidents.Close()
	lostOutput := r.recorder.Close()
	r.bots.Sample(r.spec.Hooks.Interval)
	r.result = r.observe(false, r.ending)
	r.closeServer()
	r.result.LostOutput = lostOutput
	r.stopCommand(&r.result)
}

// follow adjusts the number of bots to a shape, if there is one, until stop returns true. It returns false if the
// whole run is over first.
func (r *Run) follow(ctx context.Context, shape Shape, stop func() bool) bool {
	start, before := r.clock.Now(), time.Duration(0)
	for {
		elapsed := r.clock.Now() - start
		r.err = r.keepTo(shape, start, before, elapsed)
		if r.err != nil {
			return false
		}
		before = elapsed
		for len(r.storms) > 0 && r.clock.Now() >= r.storms[0] {
			r.storms = r.storms[1:]
			r.bots.Storm()
		}
		if r.stepper != nil {
			r.stepper.Serve(ctx)
		}
		if r.isOver(ctx, elapsed >= shape.Length()) {
			return false
		}
		if stop() {
			return true
		}
		wait := pace
		if shape != nil && shape.At(r.clock.Now()-start+pace) != r.bots.Size() {
			wait = rampPace
		}
		if left := r.spec.Duration - r.clock.Now(); r.spec.Duration > 0 {
			wait = min(wait, left)
		}
		r.pass(ctx, wait)
		r.sampleIfDue()
	}
}

func (r *Run) keepTo(shape Shape, start, before, now time.Duration) error {
	if shape == nil {
		return nil
	}
	target := shape.At(now)
	for size := r.bots.Size(); size < target; size++ {
		if err := r.bots.Resize(size+1, start+shape.reached(size, before, now)); err != nil {
			return err
		}
	}
	return r.bots.Resize(target, start)
}

func (r *Run) isOver(ctx context.Context, allStarted bool) bool {
	spec := &r.spec
	timeIsUp := spec.Duration > 0 && r.clock.Now() >= spec.Duration
	if r.stopWanted.Load() || timeIsUp || (!spec.Steered && r.bots.IsOver(allStarted)) {
		return true
	}
	// A run with no set end is meant to be interrupted.
	hasEnd := spec.Duration > 0 || spec.Bot.Ticks > 0 || spec.Search != nil || spec.plays()
	r.ending.cutShort = ctx.Err() != nil && (hasEnd || !allStarted)
	return ctx.Err() != nil
}

// pass lets some time go by: on a stepped server, one tick.
func (r *Run) pass(ctx context.Context, d time.Duration) {
	if r.stepper != nil {
		r.step(ctx)
	} else {
		clock.Sleep(ctx, d)
	}
}

func (r *Run) sampleIfDue() {
	now := time.Since(r.clock.Started()) // by the wall, which spares a stepped run most of the cost
	due := now >= r.nextSample
	if due {
		r.nextSample = now.Truncate(time.Second) + time.Second
		r.bots.Sample(r.noteInterval)
		r.incidents.UpdateScopes()
	}
	if due && r.spec.AbortOnFail && r.spec.Search == nil && now >= abortGrace && !r.stopWanted.Load() {
		r.abortIfBroken()
	}
	if (r.newIncident.Swap(false) || due) && r.spec.Hooks.Progress != nil {
		r.spec.Hooks.Progress(r.Snapshot())
	}
}

func (r *Run) noteInterval(interval *metrics.Window) {
	if r.spec.AbortOnFail && r.clock.Now()-interval.Elapsed > r.spec.Shape.risen() {
		r.steady.Add(interval)
	}
	call(r.spec.Hooks.Interval, interval)
}

func (r *Run) abortIfBroken() {
	progress := metrics.Progress{Length: r.spec.Duration}
	if r.steady.Elapsed >= abortGrace {
		progress.Steady = &r.steady
	}
	r.bots.Metrics(func(total func(string) *metrics.Window) {
		fails := func(t metrics.Threshold) bool { return t.FailsEarly(total(t.Group()), progress) }
		if slices.ContainsFunc(r.spec.Thresholds, fails) {
			r.ending.brokenEarly, _ = metrics.JudgeAll(r.spec.Thresholds, total)
		}
	})
	if r.ending.brokenEarly != nil {
		r.Warn("the run was stopped early because a threshold failed")
	}
}

// stopBots lets each bot finish any open gap, stall or diff check, then waits for it to exit.
func (r *Run) stopBots() {
	r.Stop()
	r.incidents.Finish()
	_, r.ending.tick = r.bots.Progress()
	if r.stepper != nil {
		r.ending.tick, r.ending.hash = max(r.ending.tick, r.stepper.Now()), r.stepper.Hash()
	}
	if r.spec.Target.Stepped() {
		tick, trains, rails := r.server.State()
		r.ending.tick, r.ending.hash = tick, fmt.Sprintf("%08x%08x", trains, rails)
	}
	if r.roles != nil {
		r.roles.Stop()
	}
	finishing, finished := context.WithCancel(context.Background())
	ended := r.bots.Finish()
	go func() { <-ended; finished() }()
	for r.stepper == nil && finishing.Err() == nil {
		clock.Sleep(finishing, pace)
		r.sampleIfDue()
	}
	for r.stepper != nil && !r.stepper.AllEnded() {
		r.step(context.Background())
		r.sampleIfDue()
	}
	<-finishing.Done()
}
