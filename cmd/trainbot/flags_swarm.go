package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/protocol"
)

// swarmFlags are those of load and soak, which differ only in the defaults that they start from.
type swarmFlags struct {
	bot    botFlags
	server serverFlags
	output outputFlags

	soak       bool
	churnEvery int

	bots                   int
	duration, churn, audit time.Duration
	spawnRate              float64
	storms                 []time.Duration
	stages, thresholds     []string
	vars                   []string
	actions, abortOnFail   bool
	scenario, railTool     string
	record, metricsAddr    string
	findCapacity           bool
	search                 swarm.Search
}

func (f *swarmFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&f.bots, "bots", f.bots, "the number of bots")
	flags.DurationVar(&f.duration, "duration", f.duration, "how long to run; 0 is until interrupted")
	flags.Uint32Var(&f.bot.options.Ticks, "ticks", 0, "stop each bot this many ticks past the run's first snapshot")
	flags.Float64Var(&f.spawnRate, "spawn-rate", 0, "bots to start per second (default all at once)")
	flags.StringArrayVar(&f.stages, "stage", nil, "move steadily to a number of bots over a time: `DURATION:BOTS` (repeatable)")
	flags.DurationVar(&f.churn, "churn", f.churn, "bots leave and rejoin after this much game time on average; 0 is never")
	flags.DurationSliceVar(&f.storms, "storm-at", nil, "cut every connection at these `times`, to see them all come back")
	flags.DurationVar(&f.audit, "audit", f.audit, "compare the first bot with a fresh snapshot this often, in game time; 0 is never")
	flags.BoolVar(&f.actions, "actions", false, "bots ride, drive, edit timetables and build (the default only for soak on the embedded server)")
	flags.StringVar(&f.railTool, "rail-tool", "", "the `GUID` of the connect tool that --actions lays rails with")
	flags.StringVar(&f.scenario, "scenario", "", "give the bots the roles of a scenario `FILE`, or of a bundled one")
	addVars(cmd, &f.vars)
	flags.StringArrayVar(&f.thresholds, "threshold", nil, "fail the run unless `'METRIC:STAT<LIMIT'` holds, as in 'tick_gap:p(99)<100ms' (repeatable)")
	flags.BoolVar(&f.abortOnFail, "abort-on-fail", false, "stop as soon as a threshold fails")
	f.output.add(flags)
	flags.StringVar(&f.record, "record", "", "record all that the first bot receives to this `FILE`")
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve Prometheus metrics at this `HOST:PORT`")
	f.bot.add(cmd)
	f.server.addEmbedded(cmd)
}

func (f *swarmFlags) plan(changed func(string) bool) (plan swarm.Plan, err error) {
	switch {
	case f.bots < 1:
		return plan, errors.New("--bots must be at least 1")
	case min(f.duration, f.churn, f.audit) < 0 || f.spawnRate < 0 || math.IsNaN(f.spawnRate):
		return plan, errors.New("--duration, --churn, --audit and --spawn-rate cannot be negative")
	case changed("ticks") && f.bot.options.Ticks == 0:
		return plan, errors.New("--ticks must be at least 1")
	case len(f.stages) > 0 && (changed("bots") || changed("spawn-rate")):
		return plan, errors.New("--stage sets the number of bots itself, so it cannot go with --bots or --spawn-rate")
	case len(f.vars) > 0 && f.scenario == "":
		return plan, errors.New("--var goes with --scenario")
	}
	plan = swarm.Plan{Shape: swarm.Ramp(0, f.bots, f.spawnRate), Duration: f.duration, Storms: f.storms, AbortOnFail: f.abortOnFail}
	if plan.Thresholds, err = parseEach("--threshold", f.thresholds, metrics.ParseThreshold); err != nil {
		return plan, err
	}
	if len(f.stages) > 0 {
		if plan.Shape, err = parseEach("--stage", f.stages, swarm.ParseStage); err != nil {
			return plan, err
		}
		if plan.Shape.Peak() == 0 || (plan.Shape.Length() == 0 && !changed("duration")) {
			return plan, errors.New("the stages must start some bots and take some time")
		}
	}
	if err := f.planSearch(changed, &plan); err != nil {
		return plan, err
	}
	switch {
	case changed("duration"):
	case changed("ticks") || plan.Search != nil:
		plan.Duration = 0
	case len(f.stages) > 0:
		plan.Duration = plan.Shape.Length()
	case plan.Duration > 0:
		plan.Duration += plan.Shape.Length() // the default leaves time for the ramp
	}
	return plan, nil
}

// behaviours are all but the scenario's. warn is for what the route watch finds.
func (f *swarmFlags) behaviours(changed func(string) bool, embedded bool, warn func(string)) (all []swarm.Behaviour, err error) {
	simulates := f.bot.verify != "order"
	if !changed("actions") {
		f.actions = f.soak && embedded && simulates && f.scenario == ""
	}
	if f.actions {
		var tool protocol.GUID
		if !simulates {
			return nil, errors.New("--actions needs the world, which --verify order does not simulate")
		}
		if f.railTool != "" {
			if tool, err = protocol.ParseGUID(f.railTool); err != nil {
				return nil, fmt.Errorf("--rail-tool: %w", err)
			}
		}
		all = append(all, swarm.Actions(tool))
	}
	// A scenario says for itself when its bots leave, and a rejoin would cut across its steps.
	if f.churn > 0 && (f.scenario == "" || changed("churn")) {
		all = append(all, swarm.Churn(inTicks(f.churn), f.churnEvery))
	}
	if f.audit > 0 {
		all = append(all, swarm.Audit(uint32(max(inTicks(f.audit), 1))))
	}
	if f.soak {
		all = append(all, swarm.WatchRoutes(warn))
	}
	return all, nil
}
