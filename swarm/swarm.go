// Package swarm runs many bots against one server, and judges the run as trainbot load and trainbot soak do.
package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/reconcile"
)

// Config describes a run. It needs Bots, and an end: Duration, Bot.Ticks, or a context that will be cancelled.
type Config struct {
	// URL is the server. With "", the reference server runs in this process, with Trains trains.
	URL    string
	Trains int

	Bots int
	// SpawnRate is how many bots to start each second. Zero starts them all at once.
	SpawnRate float64
	// Duration counts from the first bot's start.
	Duration time.Duration

	// Bot is the options that every bot starts from. Its Name is the prefix of their names. If it has no Group, the
	// bots get one in which they share replicas. Its hooks are shared, so they run on many goroutines at once.
	Bot client.Options
	// Behaviour, if set, changes the options of each bot before it starts, most often to set OnTick. Bots are
	// numbered from 0. The run adds its own hooks afterwards, and keeps these and Dial. Events go to OnEvent only.
	Behaviour func(bot int, options *client.Options)

	// Actions makes the bots ride, drive, edit timetables and build.
	Actions bool
	// Churn makes bots leave and rejoin after this much game time on average. Audit compares the first bot with a
	// fresh snapshot this often, in game time.
	Churn, Audit time.Duration
	// Scenario gives the bots the roles of a scenario file, with Vars for its variables. It is read from
	// ScenarioFiles, such as scenarios.Bundled(), or if that is nil from the disk.
	Scenario      string
	ScenarioFiles fs.FS
	Vars          map[string]string

	// Flags are any other flags of trainbot load but those for its reports and its config file, as in
	// {"--stage=30s:500", "--net=3g"}. A field that is set wins over its flag. With a flag for connections, the run
	// dials for the bots, in place of their own Dial. No TRAINBOT_* variable is read.
	Flags []string

	// Thresholds are written as for --threshold, as in "tick_gap:p(99)<100ms".
	Thresholds []string
	// Known are the rules of bugs that have been filed, as for --known. Result.Incidents leaves theirs out.
	Known []string
	// Out, if set, is a folder for the reports and for a recording of each incident. What an earlier run left there
	// moves to earlier/N, and two runs at once cannot share it.
	Out string
}

// Result is how a run ended.
type Result struct {
	// Verdict is pass, failed, desync, broken or inconclusive, and Reason says why in one line.
	Verdict, Reason string
	// ExitCode is the one that the command would give.
	ExitCode int
	// Coverage is the share of the bots' time that was checked, from 0 to 1.
	Coverage float64
	// Joined counts the bots that joined at least once, and Stats sums what all bots applied and verified.
	Joined    int
	Stats     reconcile.Stats
	Incidents []reconcile.Incident
	// Warnings include all that the run planned and did not do.
	Warnings []string
	// Text is the report that the command prints, and Summary is all of the result, as its --json writes it.
	Text    string
	Summary []byte
}

// Run carries out a run and waits for its end. Cancelling the context ends it in good order, with a result. A
// verdict other than pass is no error: the result is nil only if the run could not start. With a result, an error
// means that a report could not be written to Config.Out.
func Run(ctx context.Context, config Config) (*Result, error) {
	spec, inputs, specErr := config.spec()
	// Even a run that cannot start leaves no old pass on top in Out.
	run := func(progress func(result.Result)) (result.Result, error) {
		if specErr != nil {
			return result.Result{}, fmt.Errorf("swarm: %w", secret.HideIn(specErr))
		}
		spec.Hooks.Progress = progress
		return engine.Do(ctx, spec)
	}
	summary, err := report.Gather("load", config.Out, inputs, run)
	if summary == nil {
		return nil, err
	}
	result := &Result{
		Verdict: string(summary.Verdict), Reason: summary.Reason, ExitCode: summary.Verdict.ExitCode(),
		Coverage: summary.Coverage.Share(), Joined: summary.Bots.Joined, Warnings: summary.Warnings,
		Text: summary.Text(),
		Stats: reconcile.Stats{
			Ticks: summary.Ticks, MovingTicks: summary.MovingTicks,
			Verified: summary.Verified, Mismatched: summary.Mismatched,
		},
	}
	for _, incident := range summary.Incidents {
		if !incident.Known {
			result.Incidents = append(result.Incidents, incident.Incident)
		}
	}
	var jsonErr error
	result.Summary, jsonErr = summary.JSON()
	return result, cmp.Or(err, jsonErr)
}

// spec returns the run, and the files that it reads.
func (c Config) spec() (spec engine.Spec, inputs []string, err error) {
	var load settings.Load
	flags := config.Bind(&load)
	if err := flags.Parse(c.Flags); err != nil {
		return spec, nil, err
	}
	if flags.NArg() > 0 {
		return spec, nil, errors.New("one of Flags is no flag; write each as --NAME=VALUE")
	}
	if c.Trains != 0 {
		_ = flags.Set("trains", strconv.Itoa(c.Trains)) // so that it counts as given even if it is the default
	}
	c.layOver(&load)
	if c.ScenarioFiles != nil {
		flags.Elsewhere["scenario"] = c.ScenarioFiles
	}
	load.OwnDial = !slices.ContainsFunc(flags.All, func(f *pflag.Flag) bool {
		return f.Changed && config.Tag(f, "heading") == "Connections"
	})
	spec, err = load.Spec()
	spec.OutDir = c.Out
	if c.Behaviour != nil {
		own := func(index int, options *client.Options) func() {
			c.Behaviour(index, options)
			return nil
		}
		spec.Behaviours = append([]behaviour.Behaviour{own}, spec.Behaviours...)
	}
	inputs = flags.Inputs()
	if c.ScenarioFiles != nil {
		inputs = append(inputs, filepath.Join(c.Out, filepath.Base(c.Scenario))) // they may be the folder itself
	}
	return spec, inputs, cmp.Or(flags.Check(), err)
}

func (c Config) layOver(load *settings.Load) {
	load.Base = c.Bot
	load.URL = cmp.Or(c.URL, load.URL)
	load.Bots = cmp.Or(c.Bots, load.Bots)
	load.SpawnRate = cmp.Or(c.SpawnRate, load.SpawnRate)
	load.Duration = cmp.Or(c.Duration, load.Duration)
	load.Ticks = cmp.Or(c.Bot.Ticks, load.Ticks)
	load.Actions = c.Actions || load.Actions
	load.Churn = cmp.Or(c.Churn, load.Churn)
	load.Audit = cmp.Or(c.Audit, load.Audit)
	load.Scenario = cmp.Or(c.Scenario, load.Scenario)
	load.Threshold = append(load.Threshold, c.Thresholds...)
	load.Known = append(load.Known, c.Known...)
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		load.Var = append(load.Var, name+"="+c.Vars[name])
	}
	// Here the seed and the number of trains are zero by default, unless a scenario has its own.
	if load.Scenario == "" && !load.Given("seed") {
		load.Seed = 0
	}
	if load.Scenario == "" && load.URL == "" && !load.Given("trains") {
		load.Trains = 0
	}
}
