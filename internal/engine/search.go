package engine

import (
	"context"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

// Search raises the number of bots in steps, until one does not hold.
type Search struct {
	MaxBots, StepBots int
	// Hold is how long each step lasts once its bots have joined.
	Hold      time.Duration
	SpawnRate float64
}

// decidingThresholds are those of the best step that held, or else of the one that did not.
func decidingThresholds(c *result.Capacity) []metrics.Outcome {
	for _, step := range slices.Backward(c.Steps) {
		if step.Held || c.Bots == 0 {
			return step.Thresholds
		}
	}
	return nil
}

func (r *Run) search(ctx context.Context) *result.Capacity {
	search, capacity := r.spec.Search, &result.Capacity{EndedBy: result.EndedByCeiling, Steps: []result.Step{}}
	for capacity.Bots < search.MaxBots && capacity.EndedBy == result.EndedByCeiling {
		bots := min(capacity.Bots+search.StepBots, search.MaxBots)
		completed := r.holdStep(ctx, Ramp(capacity.Bots, bots, search.SpawnRate))
		stalled := r.hasStalled()
		if !completed && !stalled {
			capacity.EndedBy = result.EndedByInterrupted
			break
		}
		r.bots.Sample(r.spec.Hooks.Interval)
		step := r.bots.EndStep(r.spec.Thresholds)
		withinThresholds := step.Held
		step.Bots, step.Served = bots, step.Served && !stalled
		step.Held = withinThresholds && step.Served
		switch {
		case step.Held:
			capacity.Bots = bots
		case step.ShortOf != "":
			capacity.EndedBy = result.EndedByTrainbot
		case stalled:
			capacity.EndedBy = result.EndedByStall
		case !step.Served:
			capacity.EndedBy = result.EndedByCoverage
		default:
			capacity.EndedBy = result.EndedByThreshold
		}
		capacity.Steps = append(capacity.Steps, step)
		call(r.spec.Hooks.Step, step)
	}
	return capacity
}

// holdStep lasts until every bot has been in for the step's time, with the server still ticking at its end.
func (r *Run) holdStep(ctx context.Context, ramp Shape) (completed bool) {
	var full *time.Duration
	var tickAtEnd *uint32
	return r.follow(ctx, ramp, func() bool {
		waiting, tick := r.bots.Progress()
		if full == nil && waiting == 0 && r.bots.Size() == ramp.Peak() {
			full = new(r.clock.Now())
		}
		if full == nil {
			return r.hasStalled()
		}
		overtime := r.clock.Now() - *full - r.spec.Search.Hold
		if tickAtEnd == nil && overtime >= 0 {
			tickAtEnd = &tick
		}
		return r.hasStalled() || (tickAtEnd != nil && (tick != *tickAtEnd || overtime > 2*r.spec.stallAfter()))
	})
}

func (r *Run) hasStalled() bool {
	incidents, _ := r.incidents.All()
	return slices.ContainsFunc(incidents, func(i result.Incident) bool {
		return i.Kind == reconcile.KindStall || i.Kind == reconcile.KindOutage
	})
}
