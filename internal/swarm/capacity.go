package swarm

import (
	"context"
	"slices"
	"time"

	"example.com/trainbot/internal/observe/host"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/reconcile"
)

// Search raises the number of bots in steps, until one does not hold.
type Search struct {
	MaxBots, StepBots int
	// Hold is how long each step lasts once its bots have joined.
	Hold      time.Duration
	SpawnRate float64
	// OnStep runs as each step is judged.
	OnStep func(Step)
}

// What can end a search.
const (
	EndedByThreshold   = "threshold"
	EndedByStall       = "stall"
	EndedByCeiling     = "ceiling"
	EndedByTrainbot    = "trainbot"
	EndedByInterrupted = "interrupted"
)

// Capacity is the outcome of a search. Its JSON form is part of the summary.
type Capacity struct {
	// Bots is the highest count that held, or 0.
	Bots    int    `json:"bots"`
	EndedBy string `json:"ended_by"`
	Steps   []Step `json:"steps"`
}

// Step is one count of bots, judged on its own samples.
type Step struct {
	Bots       int               `json:"bots"`
	Held       bool              `json:"held"`
	Thresholds []metrics.Outcome `json:"thresholds"`
	// ShortOf is what trainbot lacked during the step.
	ShortOf string `json:"trainbot_short_of,omitempty"`
}

// decidingThresholds are those of the best step that held, or else of the one that did not.
func (c *Capacity) decidingThresholds() []metrics.Outcome {
	for _, step := range slices.Backward(c.Steps) {
		if step.Held || c.Bots == 0 {
			return step.Thresholds
		}
	}
	return []metrics.Outcome{}
}

func (r *runner) search(ctx context.Context) *Capacity {
	search, capacity := r.plan.Search, &Capacity{EndedBy: EndedByCeiling, Steps: []Step{}}
	for capacity.Bots < search.MaxBots && capacity.EndedBy == EndedByCeiling {
		step := Step{Bots: min(capacity.Bots+search.StepBots, search.MaxBots)}
		completed, stalled := r.holdStep(ctx, Ramp(capacity.Bots, step.Bots, search.SpawnRate))
		if !completed && !stalled {
			capacity.EndedBy = EndedByInterrupted
			break
		}
		r.judgeStep(&step)
		switch step.Held = step.Held && !stalled; {
		case step.Held:
			capacity.Bots = step.Bots
		case step.ShortOf != "":
			capacity.EndedBy = EndedByTrainbot
		case stalled:
			capacity.EndedBy = EndedByStall
		default:
			capacity.EndedBy = EndedByThreshold
		}
		if capacity.Steps = append(capacity.Steps, step); search.OnStep != nil {
			search.OnStep(step)
		}
	}
	return capacity
}

// holdStep lasts until every bot has been in for the step's time, with the server still ticking at its end.
func (r *runner) holdStep(ctx context.Context, ramp Shape) (completed, stalled bool) {
	var full time.Time
	var ticksAtEnd *int64
	completed = r.follow(ctx, ramp, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if stalled = r.ledger.has(reconcile.KindStall, reconcile.KindOutage); stalled {
			return true
		}
		if full.IsZero() && r.counts.Joined >= ramp.Peak() {
			full = time.Now()
		}
		if ticksAtEnd == nil && !full.IsZero() && time.Since(full) >= r.plan.Search.Hold {
			ticksAtEnd = new(r.arrivals.ticks.Load())
		}
		return ticksAtEnd != nil && r.arrivals.ticks.Load() > *ticksAtEnd
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	return completed, r.ledger.has(reconcile.KindStall, reconcile.KindOutage)
}

func (l *ledger) has(kinds ...reconcile.Kind) bool {
	return slices.ContainsFunc(l.entries, func(e *entry) bool { return slices.Contains(kinds, e.Kind) })
}

func (r *runner) judgeStep(step *Step) {
	r.Sample(nil)
	r.sampling.Lock()
	defer r.sampling.Unlock()
	step.Thresholds, step.Held = metrics.JudgeAll(r.plan.Thresholds, &r.samples.step)
	step.ShortOf = r.samples.stepSelf.Short()
	r.samples.step.Reset()
	r.samples.stepSelf = host.Tally{}
}
