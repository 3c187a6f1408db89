package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/playback"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim/lane"
)

type replayFlags struct {
	check   checkFlags
	output  outputFlags
	trace   bool
	worldAt uint32
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Check a trace or a recording offline, up to its first incident",
		Long: `Feed a recording (.tbrec) or a trace (JSON Lines, gzipped or not) to the replica that a live
bot uses, and report its first incident. --print-trace and --world-at print instead.`,
		Example: `  trainbot replay trainbot-out/incident-1.tbrec
  trainbot replay trainbot-out/incident-1.tbrec --train-data other/train.json
  trainbot replay night.tbrec --world-at 48400
  trainbot replay night.tbrec --print-trace > night.jsonl`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("replay takes one FILE: a recording or a trace")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.replay(&f, cmd.Flags().Changed, args[0]) },
	}
	f.check.add(cmd)
	f.output.addJSON(cmd.Flags())
	cmd.Flags().BoolVar(&f.trace, "print-trace", false, "print the file as a trace in JSON Lines")
	cmd.Flags().Uint32Var(&f.worldAt, "world-at", 0, "print the trains, bogies, routes and rails at the end of this `TICK`, as JSON")
	cmd.MarkFlagsMutuallyExclusive("print-trace", "world-at", "json")
	return cmd
}

func (a *app) replay(f *replayFlags, changed func(string) bool, path string) error {
	checks, err := f.check.read()
	if err != nil {
		return err
	}
	options := recording.Options{Data: checks.data, OrderOnly: checks.orderOnly}
	if changed("gap-window") {
		options.GapWindow = f.check.gapWindow
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	source, err := recording.Open(file, checks.skips)
	switch {
	case err != nil:
	case f.trace:
		var warnings []string
		warnings, err = playback.PrintTrace(source, a.stdout)
		a.warn(warnings)
	case changed("world-at"):
		err = a.printWorld(source, options, f.worldAt)
	default:
		err = a.checkFile(source, options, path, f.output)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.note("warning: " + warning)
	}
}

func (a *app) printWorld(source recording.Source, options recording.Options, tick uint32) error {
	world, err := playback.WorldAt(source, options, tick)
	if err != nil {
		return err
	}
	out := json.NewEncoder(a.stdout)
	out.SetIndent("", "  ")
	return out.Encode(world)
}

func (a *app) checkFile(source recording.Source, options recording.Options, path string, output outputFlags) error {
	started := time.Now().UTC()
	r, err := recording.Replay(source, options)
	if err != nil {
		return err
	}
	result := observe.Result{
		URL: r.Header.URL, Started: started, Elapsed: time.Since(started), Bots: observe.Bots{Started: 1, Joined: 1},
		Stats: observe.Stats{Stats: r.Stats}, OrderOnly: r.Data == nil && r.Header.Scheme == nil || options.OrderOnly,
		Data: r.Data, Scheme: r.Scheme, Skipped: r.Skipped, Warnings: r.Warnings,
	}
	if r.Incident != nil {
		incident := observe.Incident{Incident: *r.Incident, Time: started, Bots: 1, Bot: r.Header.Bot}
		if r.Header.Incident != nil {
			incident.Time, incident.Recording = r.Header.Time, path
		}
		result.Incidents = append(result.Incidents, incident)
	}
	a.warn(r.Warnings)
	for _, route := range r.Routes {
		if route.Owner.State.Has(lane.Stuck | lane.Failed) {
			a.note(fmt.Sprintf("at the checkpoint, the route of train %s was %s", route.Train, route.Owner.State))
		}
	}
	a.conclude(a.summarise("replay", result), output)
	return nil
}
