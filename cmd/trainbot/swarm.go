package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/report/live"
)

// runSwarm is both load and soak.
func (a *app) runSwarm(cmd *cobra.Command, f *swarmFlags, args []string) error {
	s := a.startSession(cmd.Name(), f.output)
	return s.end(s.runSwarm(cmd.Context(), f, cmd.Flags().Changed, append(args, "")[0]))
}

func (s *session) runSwarm(ctx context.Context, f *swarmFlags, changed func(string) bool, url string) error {
	spec, err := f.spec(changed, url)
	if err == nil {
		err = s.approve(ctx, spec)
	}
	if err == nil && f.metricsAddr != "" {
		s.metrics, err = live.ListenMetrics(f.metricsAddr)
	}
	if err != nil {
		return err
	}
	behaviour.Chain(&spec.Hooks.Progress, func(r result.Result) {
		progress := live.Progress{Command: s.command, Result: r, Done: -1}
		if spec.Duration > 0 {
			progress.Done = r.Elapsed.Seconds() / spec.Duration.Seconds()
		}
		if ticks := spec.Bot.Ticks; ticks > 0 {
			progress.Done = max(progress.Done, float64(r.Stats.Ticks)/float64(ticks)/float64(max(r.Bots.Joined, 1)))
		}
		s.console.Show(progress)
	})
	behaviour.Chain(&spec.Hooks.Step, func(step result.Step) {
		s.console.Log(fmt.Sprintf("%d bots: %s", step.Bots, map[bool]string{true: "held", false: "did not hold"}[step.Held]))
	})
	_, err = s.run(ctx, spec)
	return err
}
