package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/report/live"
	"example.com/trainbot/scenarios"
)

// swarmFlags are what load and soak have beside the settings of their run.
type swarmFlags struct {
	outputFlags
	_ config.Heading `help:"Reports"`

	Record string `writes:"recording" help:"record all that the first bot receives to this [FILE]"`
	metricsFlags
	runFlags
	joinFlags
}

func (a *app) loadCommand() *cobra.Command {
	var f struct {
		settings.Load
		swarmFlags
	}
	f.Bots, f.Duration, f.Bundled = 100, 10*time.Second, scenarios.Bundled()
	return a.define(&cobra.Command{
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inSession(f.outputFlags, func(s *session) error {
				return s.runSwarm(cmd.Context(), &f.swarmFlags, f.Spec)
			})
		},
	}, &f)
}

func (a *app) soakCommand() *cobra.Command {
	var f struct {
		settings.Swarm
		swarmFlags
	}
	f.Soak, f.Bots, f.Bundled = true, 8, scenarios.Bundled()
	f.Churn, f.Audit = 10*time.Second, 10*time.Second
	return a.define(&cobra.Command{
		Use:   "soak [URL]",
		Short: "Few bots for long: does anything desync, and why?",
		Long: `Keep a few bots on a server until interrupted. Every second bot leaves and rejoins, and
the first is audited against fresh snapshots. A desync is reported with its tick, train and
field, and saved as a recording that trainbot replay reproduces.

Without a URL, the reference server runs in this process, and the bots play.`,
		Example: `  trainbot soak --fault speed@60 --duration 5s
  trainbot soak ws://game:8080 --duration 8h --out soak-report
  trainbot soak --server-cmd './my-server --port 0' --actions --duration 10m
  trainbot soak tcp://game:11564 --train-data train.json --actions --record night.tbrec`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inSession(f.outputFlags, func(s *session) error {
				err := s.runSwarm(cmd.Context(), &f.swarmFlags, f.Spec)
				s.offerScenario(f.ActionLog, cmd.Flags())
				return err
			})
		},
	}, &f)
}

func (s *session) runSwarm(ctx context.Context, f *swarmFlags, makeSpec func() (engine.Spec, error)) error {
	spec, err := makeSpec()
	if err := cmp.Or(err, f.checkMetrics()); err != nil {
		return err
	}
	if err := s.approve(ctx, spec); err != nil {
		return err
	}
	spec.RecordTo = f.Record
	spec.Hooks.Progress = func(r result.Result) {
		progress := live.Progress{Command: s.command, Result: r, Done: -1}
		if spec.Duration > 0 {
			progress.Done = r.Elapsed.Seconds() / spec.Duration.Seconds()
		}
		if ticks := spec.Bot.Ticks; ticks > 0 {
			progress.Done = max(progress.Done, float64(r.Ticks)/float64(ticks)/float64(max(r.Bots.Joined, 1)))
		}
		s.console.Show(progress)
	}
	spec.Hooks.Step = func(step result.Step) {
		outcome := "did not hold"
		if step.Held {
			outcome = "held"
		}
		s.console.Log(fmt.Sprintf("%d bots: %s", step.Bots, outcome))
	}
	result, err := s.run(ctx, spec, f.metricsFlags)
	if len(result.Incidents) > 0 {
		s.keepServerOutput(s.command)
	}
	return err
}
