package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/protocol"
)

// activityFlags say what a crowd of bots does beside watching.
type activityFlags struct {
	soak       bool
	churnEvery int

	churn, audit       time.Duration
	actions            bool
	scenario, railTool string
	vars               []string
	players            playerFlags
}

func (f *activityFlags) add(cmd *cobra.Command) {
	inGroup(cmd, groupBehaviour, func(flags *pflag.FlagSet) {
		flags.DurationVar(&f.churn, "churn", f.churn, "bots leave and rejoin after this much game time on average; 0 is never")
		flags.DurationVar(&f.audit, "audit", f.audit, "compare the first bot with a fresh snapshot this often, in game time; 0 is never")
		flags.BoolVar(&f.actions, "actions", false, "bots ride, drive, edit timetables and build (the default only for soak on the embedded server)")
		flags.StringVar(&f.railTool, "rail-tool", "", "the `GUID` of the connect tool that --actions lays rails with")
		flags.StringVar(&f.scenario, "scenario", "", "give the bots the roles of a scenario `FILE`, or of a bundled one")
		addVars(cmd, &f.vars)
	})
	f.players.add(cmd)
}

// apply gives a spec its scenario and its behaviours.
func (f *activityFlags) apply(changed func(string) bool, spec *engine.Spec) (err error) {
	switch {
	case min(f.churn, f.audit) < 0:
		return errors.New("--churn and --audit cannot be negative")
	case len(f.vars) > 0 && f.scenario == "":
		return errors.New("--var goes with --scenario")
	case f.scenario != "":
		if err := useScenario(spec, f.scenario, f.vars, changed("seed")); err != nil {
			return err
		}
	}
	if !changed("actions") {
		f.actions = f.soak && spec.Target.URL == "" && !spec.Bot.OrderOnly && f.scenario == ""
	}
	if f.actions {
		var tool protocol.GUID
		if spec.Bot.OrderOnly {
			return errors.New("--actions needs the world, which --verify order does not simulate")
		}
		if f.railTool != "" {
			if tool, err = protocol.ParseGUID(f.railTool); err != nil {
				return fmt.Errorf("--rail-tool: %w", err)
			}
		}
		spec.Behaviours = append(spec.Behaviours, behaviour.Actions(tool))
	}
	// A scenario says for itself when its bots leave, and a rejoin would cut across its steps.
	if f.churn > 0 && (f.scenario == "" || changed("churn")) {
		spec.Behaviours = append(spec.Behaviours, behaviour.Churn(inTicks(f.churn), max(f.churnEvery, 1)))
	}
	if f.audit > 0 {
		spec.Behaviours = append(spec.Behaviours, behaviour.Audit(uint32(max(inTicks(f.audit), 1))))
	}
	if f.soak {
		spec.Behaviours = append(spec.Behaviours, behaviour.WatchRoutes())
	}
	return f.players.apply(spec)
}

func useScenario(spec *engine.Spec, name string, vars []string, keepSeed bool) (err error) {
	if spec.Scenario, err = loadScenario(name, vars); err == nil && !keepSeed {
		spec.Bot.Seed = spec.Scenario.Seed
	}
	return err
}

func inTicks(d time.Duration) int { return int(min(d/(time.Second/protocol.TicksPerSecond), 1<<30)) }
