package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

type replayFlags struct {
	Train      string      `help:"print a table of the train with this [ID], or the start of it, tick by tick"`
	Ticks      string      `help:"print a table of the ticks [FIRST:LAST]"`
	_          config.More `help:"(default with --train: those around the first incident, or all)"`
	PrintTrace bool        `help:"print the file as a trace in JSON Lines"`
	WorldAt    uint32      `help:"print the trains, bogies, routes and rails at the end of this [TICK], as JSON"`

	settings.Checks
	outputFlags
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	cmd := a.define(&cobra.Command{
		Use:   "replay PATH",
		Short: "Check a recording, a trace or a run's folder offline",
		Long: `Feed a recording (.tbrec), a trace (JSON Lines, gzipped or not) or each recording of a
folder to the replica that a live bot uses, and report the first incident of each.
--train and --ticks print a table instead, and --world-at and --print-trace print JSON.`,
		Example: `  trainbot replay trainbot-out
  trainbot replay trainbot-out/incident-1.tbrec --train-data other/train.json
  trainbot replay night.tbrec --train 65e848f2 --ticks 48380:48410
  trainbot replay night.tbrec --out report
  trainbot replay night.tbrec --print-trace > night.jsonl`,
		Args: onePath,
		RunE: func(cmd *cobra.Command, args []string) error { return a.replay(&f, args[0]) },
	}, &f)
	cmd.Flag("out").Usage = "write the reports, and the viewer's page of each file, to this `DIR`"
	for _, pair := range [][]string{{"json", "train"}, {"json", "ticks"}, {"out", "train"}, {"out", "ticks"}} {
		cmd.MarkFlagsMutuallyExclusive(append(pair, "print-trace", "world-at")...)
	}
	return cmd
}

func (a *app) replay(f *replayFlags, path string) error {
	options, err := playbackOptions(&f.Checks)
	if err != nil {
		return err
	}
	inputs, err := playback.Inputs(path)
	if err != nil {
		return err
	}
	switch {
	case f.Given("train") || f.Given("ticks"):
		return a.printTables(inputs, options, f)
	case !f.PrintTrace && !f.Given("world-at"):
		return a.checkFiles(inputs, options, f.outputFlags)
	case len(inputs) > 1:
		return fmt.Errorf("%s has %d recordings, and --print-trace and --world-at take one, such as %s",
			path, len(inputs), inputs[0].Path)
	}
	return withSource(inputs[0].Path, options, func(source recording.Source) error {
		if f.PrintTrace {
			warnings, err := playback.PrintTrace(source, a.stdout)
			a.warn(warnings)
			return err
		}
		world, err := playback.WorldAt(source, options.ForReplay(), f.WorldAt)
		if err != nil {
			return err
		}
		out := json.NewEncoder(a.stdout)
		out.SetIndent("", "  ")
		return out.Encode(world)
	})
}

func withSource(path string, options playback.Options, use func(recording.Source) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	source, err := recording.Open(file, options.Skips)
	if err == nil {
		err = use(source)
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

// printTables fails only if no file has a table to show, since the files of a folder cover different ticks.
func (a *app) printTables(inputs []playback.Input, options playback.Options, f *replayFlags) error {
	ticks, err := parseTicks(f.Ticks)
	if err != nil {
		return err
	}
	var failures []error
	for _, input := range inputs {
		var heading string
		if len(inputs) > 1 {
			heading = "\n" + text.Line(input.Path) + "\n"
		}
		if err := a.printTable(input.Path, heading, options, f.Train, ticks); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", input.Path, err))
		}
	}
	if len(failures) == len(inputs) {
		return errors.Join(failures...)
	}
	for _, failure := range failures {
		a.note("warning: " + failure.Error())
	}
	return nil
}

func (a *app) printTable(path, heading string, options playback.Options, train string, ticks *playback.Range) error {
	timeline, err := playback.Open(path, options)
	if err != nil {
		return err
	}
	defer func() { _ = timeline.Close() }()
	a.warn(timeline.Warnings)
	if timeline.Damage != "" {
		a.warn([]string{timeline.Damage})
	}
	var only *protocol.GUID
	if train != "" {
		if timeline.Data == nil {
			return errors.New("it has no world, so it has no trains: only order was checked, or the bot never joined")
		}
		only = new(protocol.GUID)
		*only, err = timeline.FindTrain(train)
		if err != nil {
			return fmt.Errorf("--train: %w", err)
		}
	}
	wanted := timeline.TableTicks()
	if ticks != nil {
		wanted = []playback.Range{*ticks}
	}
	ranges, err := timeline.Pick(wanted...)
	if err != nil {
		return err
	}
	if ticks == nil && !slices.Equal(ranges, timeline.Ranges) {
		a.note(fmt.Sprintf("showing %s, around the first incident; --ticks picks from %s",
			playback.Ticks(ranges), playback.Ticks(timeline.Ranges)))
	}
	if _, err := io.WriteString(a.stdout, heading); err != nil {
		return err
	}
	return timeline.PrintTable(a.stdout, ranges, only)
}
