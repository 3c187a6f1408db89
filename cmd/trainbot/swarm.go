package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/observe/host"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/server"
	"example.com/trainbot/internal/swarm"
)

const summaryInterval = time.Minute

// swarmRun is one load test or soak run.
type swarmRun struct {
	*swarmFlags
	command  string
	console  *report.Console
	config   swarm.Config
	plan     swarm.Plan
	warnings []string

	script   *script.Scenario
	cast     *script.Cast
	embedded *server.Server
	metrics  net.Listener
	swarm    *swarm.Swarm

	saving    sync.WaitGroup
	lastSaved time.Duration
}

func (a *app) runSwarm(cmd *cobra.Command, f *swarmFlags, args []string) error {
	r := &swarmRun{swarmFlags: f, command: cmd.Name(), console: report.NewConsole(a.stderr)}
	summary, err := r.run(cmd.Context(), cmd.Flags().Changed, args)
	if r.console.Close(); err == nil {
		a.conclude(summary, f.output)
	}
	return err
}

func (r *swarmRun) run(ctx context.Context, changed func(string) bool, args []string) (*report.Summary, error) {
	defer r.release()
	err := r.prepare(changed, args)
	if err == nil {
		r.swarm, err = swarm.New(r.config)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range r.warnings {
		r.swarm.Warn(warning)
	}
	if r.metrics != nil {
		defer report.ServeMetrics(r.metrics, r.swarm)()
		r.console.Log("metrics at http://" + r.metrics.Addr().String() + "/metrics")
	}
	stopServer := r.startServer(ctx)
	finishing := context.AfterFunc(ctx, func() { r.console.Log("finishing; interrupt again to quit without a report") })
	result, err := r.swarm.Run(ctx, r.plan)
	finishing()
	stopServer()
	if r.saving.Wait(); err != nil {
		return nil, err
	}
	r.addClosingWarnings(&result)
	return r.summary(result), nil
}

func (r *swarmRun) prepare(changed func(string) bool, args []string) (err error) {
	if r.plan, err = r.swarmFlags.plan(changed); err != nil {
		return err
	}
	if r.config, err = r.bot.config(); err != nil {
		return err
	}
	attach(&r.config, r.console, r.output)
	r.config.RecordTo, r.plan.OnSample, r.warnings = r.record, r.onSample, dataWarnings(r.config)
	if r.plan.Search != nil {
		r.plan.Search.OnStep = r.onStep
	}
	embedded := len(args) == 0
	if r.config.Behaviours, err = r.behaviours(changed, embedded, func(text string) { r.swarm.Warn(text) }); err != nil {
		return err
	}
	if err := r.castScenario(changed, embedded); err != nil {
		return err
	}
	if err := host.CheckLimits(r.plan.Shape.Peak(), len(r.config.LocalIPs), embedded); err != nil {
		return err
	}
	if r.metricsAddr != "" {
		if r.metrics, err = report.ListenMetrics(r.metricsAddr); err != nil {
			return err
		}
	}
	if embedded {
		return r.embed()
	}
	warnings, err := aim(&r.config, args[0])
	r.warnings = append(r.warnings, warnings...)
	return cmp.Or(err, r.server.refuseWithURL())
}

func (r *swarmRun) castScenario(changed func(string) bool, embedded bool) (err error) {
	if r.scenario == "" {
		return nil
	}
	if r.script, err = loadScenario(r.scenario, r.vars); err != nil {
		return err
	}
	if r.script.NeedsWorld && r.config.Bot.OrderOnly {
		return script.ErrNeedsWorld
	}
	if !changed("seed") {
		r.config.Bot.Seed = r.script.Seed
	}
	if r.script.HasWorld && !embedded {
		r.console.Log(worldSkipped(r.script))
	}
	r.cast = r.script.Swarm()
	r.config.Behaviours, r.config.Expected = append(r.config.Behaviours, r.cast.Behaviour), r.script.Expects
	return nil
}

func (r *swarmRun) embed() error {
	config, err := r.server.config(r.config.Bot.Seed, r.script, r.console.Log)
	if err == nil {
		r.embedded, err = server.New(config)
	}
	if err == nil {
		r.config.Address, err = r.embedded.Listen(r.server.wire + "://127.0.0.1:0")
	}
	if r.server.wire == "tcp" {
		r.config.Bot.TrainData = cmp.Or(r.config.Bot.TrainData, server.TrainData())
	}
	return err
}

// startServer outlives an interrupt, since finishing bots need the server.
func (r *swarmRun) startServer(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	if r.embedded != nil {
		first := max(1, r.plan.Shape.At(0))
		if r.plan.Search != nil {
			first = 1
		}
		serving.Go(func() { r.embedded.RunWhenJoined(ctx, r.server.tps, first) })
	}
	return func() { cancel(); serving.Wait() }
}

func (r *swarmRun) release() {
	if r.embedded != nil {
		_ = r.embedded.Close()
	}
	if r.metrics != nil {
		_ = r.metrics.Close()
	}
}

func (r *swarmRun) onSample(swarm.Point) {
	result := r.swarm.Result()
	progress := report.Progress{Command: r.command, Result: result, Done: -1}
	if r.plan.Duration > 0 {
		progress.Done = result.Elapsed.Seconds() / r.plan.Duration.Seconds()
	}
	if ticks := r.config.Bot.Ticks; ticks > 0 {
		progress.Done = max(progress.Done, float64(result.Stats.Ticks)/float64(ticks)/float64(max(result.Bots.Joined, 1)))
	}
	r.console.Show(progress)
	if r.output.out != "" && (r.lastSaved == 0 || result.Elapsed-r.lastSaved >= summaryInterval) {
		r.lastSaved, result.Thresholds = result.Elapsed, r.swarm.Judge(r.plan.Thresholds)
		summary := r.summary(result)
		summary.Running = true
		r.saving.Go(func() {
			if err := summary.SaveSummary(r.output.out); err != nil {
				r.swarm.Warn(err.Error())
			}
		})
	}
}

func (r *swarmRun) onStep(step swarm.Step) {
	r.console.Log(fmt.Sprintf("%d bots: %s", step.Bots, map[bool]string{true: "held", false: "did not hold"}[step.Held]))
}

func (r *swarmRun) addClosingWarnings(result *swarm.Result) {
	if result.Stats.Ticks > 0 && result.Stats.MovingTicks == 0 && !result.OrderOnly {
		r.swarm.Warn("no train moved in this run, so its hashes say little about the simulation; start a train, or pass --actions")
	}
	if missing := result.Bots.Started - result.Bots.Joined; missing > 0 && len(result.Incidents) == 0 {
		r.swarm.Warn(fmt.Sprintf("%d bots had not joined when the run ended", missing))
	}
	if away := result.Away; len(away) > 0 && away[len(away)-1].To == nil && len(result.Incidents) == 0 {
		r.swarm.Warn("some bots had lost their connection and were not back when the run ended")
	}
	if r.embedded != nil {
		if unfired := r.embedded.UnfiredFaults(); len(unfired) > 0 {
			r.swarm.Warn("the run ended before these faults could act: " + strings.Join(unfired, ", "))
		}
	}
	result.Warnings = r.swarm.Result().Warnings
}

func (r *swarmRun) summary(result swarm.Result) *report.Summary {
	var scenarios []script.Outcome
	if r.cast != nil {
		scenarios = append(scenarios, r.cast.Conclude(result.Incidents))
	}
	summary := report.New(r.command, r.config.Bot.Seed, result, scenarios)
	summary.Faults = r.server.faultsInjected()
	return summary
}
