package swarm

import (
	"context"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/observe/metrics"
)

const (
	// Pace is how often a swarm's owner should wake to call Woke. While bots are being started, it wakes at rampPace.
	Pace     = 50 * time.Millisecond
	rampPace = 5 * time.Millisecond
	// abortGrace keeps the first joins from ending a run before its percentiles mean anything.
	abortGrace = 3 * time.Second
)

// Plan says how a run goes and when it ends.
type Plan struct {
	Shape Shape
	// Duration ends the run. With zero, it ends when the bots have, or the context does.
	Duration time.Duration
	// Storms are the times at which every connection is cut.
	Storms     []time.Duration
	Thresholds []metrics.Threshold
	// AbortOnFail ends the run at the first threshold that fails.
	AbortOnFail bool
	// Search, if set, takes the place of Shape.
	Search *Search
	// OnSample runs once a second.
	OnSample func(Point)
}

// Run carries out a plan, closes the swarm, and returns the result. Ending the context ends the run in good order.
func (s *Swarm) Run(ctx context.Context, plan Plan) (Result, error) {
	r := &runner{Swarm: s, plan: plan, begun: time.Now(), storms: slices.Sorted(slices.Values(plan.Storms))}
	r.nextSample = r.begun.Add(time.Second)
	var capacity *Capacity
	if plan.Search != nil {
		capacity = r.search(ctx)
	} else {
		r.follow(ctx, plan.Shape, func() bool { return r.aborted })
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		s.Finish()
	}()
	r.watchUntil(finished)

	result := s.Result()
	if result.Capacity = capacity; capacity != nil {
		result.Thresholds = capacity.decidingThresholds()
	} else {
		result.Thresholds = s.Judge(plan.Thresholds)
	}
	if r.aborted && len(r.brokenEarly) > 0 {
		// The last samples must not talk a run back into passing once it has been cut short.
		result.Thresholds = r.brokenEarly
	}
	return result, r.err
}

// Judge holds the whole run so far against thresholds.
func (s *Swarm) Judge(thresholds []metrics.Threshold) (outcomes []metrics.Outcome) {
	s.Metrics(func(total *metrics.Window) { outcomes, _ = metrics.JudgeAll(thresholds, total) })
	return outcomes
}

type runner struct {
	*Swarm
	plan              Plan
	begun, nextSample time.Time
	storms            []time.Duration
	aborted           bool
	brokenEarly       []metrics.Outcome
	err               error
}

// follow keeps to a shape until enough says so. It returns false if the whole run is over first.
func (r *runner) follow(ctx context.Context, shape Shape, enough func() bool) bool {
	start, before := time.Now(), time.Duration(0)
	for {
		elapsed := time.Since(start)
		if r.err = r.keepTo(shape, start, before, elapsed); r.err != nil {
			return false
		}
		before = elapsed
		for len(r.storms) > 0 && time.Since(r.begun) >= r.storms[0] {
			r.storms = r.storms[1:]
			r.Storm()
		}
		if ctx.Err() != nil || (r.plan.Duration > 0 && time.Since(r.begun) >= r.plan.Duration) || r.isOver(elapsed >= shape.Length()) {
			return false
		}
		if enough() {
			return true
		}
		pace := Pace
		if elapsed = time.Since(start); shape.At(elapsed+Pace) != r.Size() {
			pace = rampPace
		}
		if r.nap(pace, nil); !time.Now().Before(r.nextSample) {
			r.sample()
		}
	}
}

func (r *runner) keepTo(shape Shape, start time.Time, before, now time.Duration) error {
	target := shape.At(now)
	for size := r.Size(); size < target; size++ {
		if err := r.Scale(size+1, start.Add(shape.reached(size, before, now))); err != nil {
			return err
		}
	}
	return r.Scale(target, start)
}

func (r *runner) nap(pace time.Duration, until <-chan struct{}) bool {
	due := time.Now().Add(pace)
	select {
	case <-until:
		return false
	case <-time.After(pace):
		r.Woke(time.Since(due))
		return true
	}
}

// watchUntil goes on measuring trainbot's own lateness, since a stall may be seen while the bots finish.
func (r *runner) watchUntil(finished <-chan struct{}) {
	for r.nap(Pace, finished) {
	}
}

func (r *runner) sample() {
	point := r.Sample(nil)
	r.nextSample = time.Now().Add(time.Second).Add(-time.Since(r.begun) % time.Second)
	if r.plan.AbortOnFail && r.plan.Search == nil && time.Since(r.begun) >= abortGrace {
		r.Metrics(func(total *metrics.Window) {
			if r.aborted = slices.ContainsFunc(r.plan.Thresholds, func(t metrics.Threshold) bool { return t.FailsEarly(total) }); r.aborted {
				r.brokenEarly, _ = metrics.JudgeAll(r.plan.Thresholds, total)
			}
		})
		if r.aborted {
			r.Warn("the run was stopped early because a threshold failed")
		}
	}
	if r.plan.OnSample != nil {
		r.plan.OnSample(point)
	}
}

func (s *Swarm) isOver(shapeDone bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.arrived {
		// The last tick has gone by, so a bot that is between connections has nothing to come back for.
		for m := range s.alive {
			if m.everJoined && !m.joined && m.bot.State() != client.StateJoined {
				m.bot.Finish()
			}
		}
	}
	return s.over || (len(s.alive) == 0 && (s.arrived || (shapeDone && len(s.active) > 0)))
}
