package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/engine"
)

func (a *app) loadCommand() *cobra.Command {
	f := &swarmFlags{bots: 100, duration: 10 * time.Second}
	cmd := &cobra.Command{
		Use:   "load [URL]",
		Short: "Many bots: how does the server hold up?",
		Long: `Join a server with many bots, each of which verifies every hash, and measure how it
holds up. Without a URL, the reference server runs in this process.`,
		Example: `  trainbot load
  trainbot load ws://game:8080 --bots 1000 --spawn-rate 100 --duration 5m --out report
  trainbot load ws://game:8080 --stage 30s:500 --stage 2m:500 --threshold 'tick_gap:p(99)<100ms'
  trainbot load ws://game:8080 --find-capacity --max-bots 5000 --threshold 'tps:avg>19'
  trainbot load tcp://game:11564 --train-data mods/vanilla`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runSwarm(cmd, f, args) },
	}
	f.add(cmd)
	inGroup(cmd, groupGates, func(flags *pflag.FlagSet) {
		flags.BoolVar(&f.findCapacity, "find-capacity", false, "raise the number of bots in steps until a threshold fails; needs --threshold and --max-bots")
		flags.IntVar(&f.search.MaxBots, "max-bots", 0, "the most bots that --find-capacity tries")
		flags.IntVar(&f.search.StepBots, "step-bots", 0, "the bots that each step adds (default a tenth of --max-bots)")
		flags.DurationVar(&f.search.Hold, "step-duration", 10*time.Second, "how long each step holds once its bots have joined")
	})
	return cmd
}

// planSearch checks the flags of --find-capacity.
func (f *swarmFlags) planSearch(changed func(string) bool, spec *engine.Spec) error {
	if !f.findCapacity {
		if changed("max-bots") || changed("step-bots") || changed("step-duration") {
			return errors.New("--max-bots, --step-bots and --step-duration go with --find-capacity")
		}
		return nil
	}
	for _, name := range []string{"bots", "stage", "ticks"} {
		if changed(name) {
			return fmt.Errorf("--find-capacity sets the bots and the length itself, so it cannot go with --%s", name)
		}
	}
	search := f.search
	if len(spec.Thresholds) == 0 || search.MaxBots < 1 {
		return errors.New("--find-capacity needs --max-bots and a --threshold, as in --max-bots 2000 --threshold 'tick_gap:p(99)<100ms'")
	}
	if search.StepBots < 0 || search.Hold <= 0 {
		return errors.New("--step-bots and --step-duration must be above zero")
	}
	search.StepBots, search.SpawnRate = cmp.Or(search.StepBots, (search.MaxBots+9)/10), f.spawnRate
	spec.Search, spec.Shape = &search, nil
	return nil
}
