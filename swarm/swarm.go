// Package swarm runs many bots against one server, and judges the run as trainbot load and trainbot soak do.
package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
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

	// Thresholds are written as for --threshold, as in "tick_gap:p(99)<100ms".
	Thresholds []string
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
	summary, err := report.Gather("load", config.Out, nil, func(progress func(result.Result)) (result.Result, error) {
		spec, err := config.spec()
		if err != nil {
			return result.Result{}, err
		}
		spec.Hooks.Progress = progress
		return engine.Do(ctx, spec)
	})
	if summary == nil {
		return nil, err
	}
	result := &Result{
		Verdict: string(summary.Verdict), Reason: summary.Reason, ExitCode: summary.Verdict.ExitCode(), Coverage: summary.Coverage.Share(),
		Joined: summary.Bots.Joined, Warnings: summary.Warnings, Text: summary.Text(),
		Stats: reconcile.Stats{Ticks: summary.Ticks, MovingTicks: summary.MovingTicks, Verified: summary.Hashes.Verified, Mismatched: summary.Hashes.Mismatched},
	}
	for _, incident := range summary.Incidents {
		result.Incidents = append(result.Incidents, incident.Incident)
	}
	var jsonErr error
	result.Summary, jsonErr = summary.JSON()
	return result, cmp.Or(err, jsonErr)
}

func (c Config) spec() (engine.Spec, error) {
	spec := engine.Spec{
		Target: engine.Target{URL: c.URL, TPS: protocol.TicksPerSecond, Server: refserver.Config{Seed: c.Bot.Seed, World: world.Config{Trains: c.Trains}}},
		Bot:    c.Bot, Group: client.GroupOptions{ShareReplicas: true},
		Shape: engine.Ramp(0, c.Bots, c.SpawnRate), Duration: c.Duration, OutDir: c.Out,
	}
	switch {
	case c.Bots < 1:
		return spec, errors.New("swarm: Bots must be at least 1")
	case c.Duration < 0 || c.Trains < 0 || !(c.SpawnRate >= 0):
		return spec, errors.New("swarm: Duration, Trains and SpawnRate cannot be negative")
	case c.URL != "" && c.Trains != 0:
		return spec, errors.New("swarm: Trains sets up the embedded server, so it cannot go with a URL")
	}
	for _, text := range c.Thresholds {
		threshold, err := metrics.ParseThreshold(text)
		if err != nil {
			return spec, fmt.Errorf("swarm: %w", err)
		}
		spec.Thresholds = append(spec.Thresholds, threshold)
	}
	if c.Behaviour != nil {
		spec.Behaviours = []behaviour.Behaviour{func(index int, options *client.Options) func() {
			c.Behaviour(index, options)
			return nil
		}}
	}
	return spec, nil
}
