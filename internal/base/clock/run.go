// Package clock tells the server's time from trainbot's own, so that a server is never blamed for a delay of ours.
//
// A Run knows when the whole process got no CPU. A Bot adds the times at which trainbot held one bot up, and is the
// one clock that its time-outs and its coverage go by. Both are safe for concurrent use.
package clock

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Slack is how late a timer may be before trainbot counts as paused.
	Slack = 50 * time.Millisecond

	forever = math.MaxInt64 / 2
	// keptPauses reach back further than a parked bot's frames wait.
	keptPauses = 32
)

// Run is the time of a run, from its start.
type Run struct {
	started time.Time
	step    time.Duration
	steps   atomic.Int64
	timer   atomic.Pointer[watchedTimer]
}

// watchedTimer is when a timer should next fire. paused sums the pauses before it.
type watchedTimer struct {
	due, paused time.Duration
	latest      []pause // newest first
}

type pause struct{ length, ended time.Duration }

// Start returns a clock that goes by the wall.
func Start() *Run { return StartStepped(0) }

// StartStepped returns a clock that moves only on Step, so that a run's figures do not depend on the machine.
func StartStepped(step time.Duration) *Run {
	r := &Run{started: time.Now(), step: step}
	r.timer.Store(&watchedTimer{due: forever})
	return r
}

// Started returns when the run began.
func (r *Run) Started() time.Time { return r.started }

// Stepped reports whether the clock moves only on Step.
func (r *Run) Stepped() bool { return r.step != 0 }

// Step moves a stepped clock on.
func (r *Run) Step() { r.steps.Add(1) }

// Now returns the time since the start.
func (r *Run) Now() time.Duration { return r.At(time.Now()) }

// At is Now for a moment that has just gone by.
func (r *Run) At(t time.Time) time.Duration {
	if r.Stepped() {
		return time.Duration(r.steps.Load()) * r.step
	}
	return t.Sub(r.started)
}

// Paused returns for how long trainbot has been paused so far, by the wall.
func (r *Run) Paused() time.Duration {
	_, paused := r.byTheWall(time.Now())
	return paused
}

// byTheWall returns the time from the start to a recent moment, and how much of it was pauses. An overdue timer counts
// at once, since a bot may wake from a pause before it.
func (r *Run) byTheWall(t time.Time) (now, paused time.Duration) {
	timer := r.timer.Load()
	now = t.Sub(r.started)
	paused = timer.paused + max(0, now-timer.due-Slack)
	for _, p := range timer.latest {
		if p.ended <= now {
			break
		}
		paused -= min(p.length, p.ended-now)
	}
	return now, paused
}

// expect says that a timer has just fired, and should fire again after d.
func (r *Run) expect(d time.Duration) {
	last := r.timer.Load()
	now, paused := r.byTheWall(time.Now())
	next := &watchedTimer{due: now + d, paused: paused, latest: last.latest}
	if paused > last.paused {
		next.latest = append([]pause{{paused - last.paused, now}}, last.latest[:min(len(last.latest), keptPauses)]...)
	}
	r.timer.Store(next)
}

// Pause counts a wait of a stepped run, during which its server cannot tick, as a pause of trainbot.
func (r *Run) Pause(wait func()) {
	r.expect(0)
	wait()
	r.expect(forever)
}

// Watch finds pauses, by sleeping for an interval again and again on a goroutine that only a lack of CPU can delay.
// sleep is Sleep, except in a simulation. woke, unless nil, hears how late each sleep ended.
func (r *Run) Watch(
	interval time.Duration, sleep func(context.Context, time.Duration), woke func(late time.Duration),
) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		defer r.expect(forever)
		for ctx.Err() == nil {
			due := time.Now().Add(interval)
			r.expect(interval)
			sleep(ctx, interval)
			if woke != nil {
				woke(max(0, time.Since(due)))
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// Sleep waits by the wall, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
