package check

import (
	"context"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
)

// stepPlan has single steps and long ones, with and without a client, and joins and leaves in one tick.
const stepPlan = `
bots:
  early: [wait: 20 ticks, disconnect, wait: 10 ticks, rejoin, wait: 200 ticks]
  late: [wait: 20 ticks, disconnect, wait: 20 ticks, rejoin]
`

// Step judges the rule "step", after the others. It plays one plan on two fresh servers of a spec's command.
func Step(ctx context.Context, spec engine.Spec, others result.Checks) result.Check {
	check := result.Check{Rule: "step", Manual: "docs/spec/wire.md#stepped-time"}
	check.Result, check.Text = result.RuleSkipped, "it could not be judged; mend the failures above first"
	if others.Count(result.RuleFailed) == 0 {
		check.Result, check.Text = judgeStep(ctx, spec)
	}
	return check
}

func judgeStep(ctx context.Context, spec engine.Spec) (outcome result.Outcome, text string) {
	spec.Target.Command.Stepped = true
	spec.Scenario, _ = scenario.Parse("step", stepPlan) // it is a constant
	var ends [2]result.Scenario
	for i := range ends {
		r, err := playStepped(ctx, spec)
		switch {
		case ctx.Err() != nil:
			return result.RuleSkipped, "the check was interrupted"
		case err != nil:
			return result.RuleFailed, "with TRAINBOT_STEPPED=1, " + err.Error()
		case !r.Stepped:
			return result.RuleSkipped, "the server keeps its own time; with tb:step, play and hunt are fast and exact"
		case len(r.Incidents) > 0:
			return result.RuleFailed, "stepped, it gave a " + string(r.Incidents[0].Kind) + ": " + r.Incidents[0].Detail
		}
		ends[i] = r.Scenarios[0]
	}
	if differ := result.TwoResults(ends[0], ends[1]); differ != "" {
		return result.RuleFailed, differ
	}
	return result.RulePassed, "two stepped servers came to the same tick and hashes, through joins and leaves"
}

// playStepped does not sit out the plan on a server that keeps its own time.
func playStepped(ctx context.Context, spec engine.Spec) (result.Result, error) {
	run, err := engine.Start(ctx, spec)
	if err != nil {
		return result.Result{}, err
	}
	if !run.Snapshot().Stepped {
		run.Abort()
	}
	return run.Wait()
}
