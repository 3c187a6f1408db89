package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/compare"
	"example.com/trainbot/internal/report/viewer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

type replayFlags struct {
	Train string      `rivals:"json out against" help:"print a table of the train with this [ID], or the start"`
	_     config.More `help:"of it, tick by tick"`
	Ticks string      `rivals:"json out against" help:"print a table of the ticks [FIRST:LAST]"`
	_     config.More `help:"(default with --train: those around the first incident, or all)"`

	PrintTrace bool        `rivals:"json out against train ticks" help:"print the file as a trace in JSON Lines"`
	WorldAt    uint32      `rivals:"json out against train ticks print-trace" help:"print the trains, bogies,"`
	_          config.More `help:"routes and rails at the end of this [TICK], as JSON"`

	Against string `is:"input" help:"compare the states that a client or a server dumped to this [FILE]"`

	offlineFlags
	outputFlags
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	cmd := a.define(&cobra.Command{
		Use:   "replay PATH",
		Short: "Check a recording, a trace, a capture or a run's folder offline",
		Long: `Feed a recording (.tbrec), a trace (JSON Lines, gzipped or not), each recording of a
folder or each of the game's connections in a capture (pcap or pcapng) to the replica that
a live bot uses, and report the first incident of each. FILE.pcap#2 is one connection.
--train and --ticks print a table instead, and --world-at and --print-trace print JSON.`,
		Example: `  trainbot replay trainbot-out
  trainbot replay trainbot-out/incident-1.tbrec --train-data other/train.json
  trainbot replay night.tbrec --train 65e848f2 --ticks 48380:48410
  trainbot replay playtest.pcap --train-data train.json --out report
  trainbot replay trainbot-out/session-1.tbrec --against client-states.jsonl
  trainbot replay night.tbrec --print-trace > night.jsonl`,
		Args: onePath,
		RunE: func(_ *cobra.Command, args []string) error { return a.replay(&f, args[0]) },
	}, &f)
	cmd.Flag("out").Usage = "write the reports, and the viewer's page of each file, to this `DIR`"
	return cmd
}

func (a *app) replay(f *replayFlags, path string) error {
	inputs, options, err := f.open(path)
	if err != nil {
		return err
	}
	defer playback.CloseInputs(inputs)
	switch {
	case f.Given("train") || f.Given("ticks"):
		return a.printTables(inputs, options, f)
	case !f.PrintTrace && !f.Given("world-at"):
		return a.checkFiles(inputs, options, f, path)
	case f.Given("world-at"):
		return a.printWorld(inputs, options, f.WorldAt)
	}
	input, err := a.oneInput(inputs)
	if err != nil {
		return err
	}
	return withSource(input, options, func(source recording.Source) error {
		warnings, err := playback.PrintTrace(source, a.stdout)
		a.warn(warnings...)
		return err
	})
}

// oneFile refuses a folder of several recordings.
func oneFile(inputs []playback.Input) error {
	if len(inputs) > 1 && inputs[0].Connection == nil {
		return fmt.Errorf("the folder has %d recordings, and this takes one, such as %s", len(inputs), inputs[0].Path)
	}
	return nil
}

// oneInput picks the first connection of a capture that has a world.
func (a *app) oneInput(inputs []playback.Input) (playback.Input, error) {
	if err := oneFile(inputs); err != nil {
		return playback.Input{}, err
	}
	first := inputs[max(0, slices.IndexFunc(inputs, func(input playback.Input) bool { return !input.Empty() }))]
	if len(inputs) > 1 {
		a.note(fmt.Sprintf("the capture has %d connections, and this is %s", len(inputs), text.Line(first.Path)))
	}
	return first, nil
}

// printWorld takes the first input that has the tick.
func (a *app) printWorld(inputs []playback.Input, options playback.Options, tick uint32) (failures error) {
	if err := oneFile(inputs); err != nil {
		return err
	}
	for _, input := range inputs {
		var world *playback.World
		err := withSource(input, options, func(source recording.Source) (err error) {
			world, err = playback.WorldAt(source, options.ForReplay(), tick)
			return err
		})
		if err == nil {
			out := json.NewEncoder(a.stdout)
			out.SetIndent("", "  ")
			return out.Encode(world)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func withSource(input playback.Input, options playback.Options, use func(recording.Source) error) error {
	if err := input.Read(options.Skips, use); err != nil {
		return fmt.Errorf("%s: %w", input.Path, err)
	}
	return nil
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
		if err := a.printTable(input, heading, options, f.Train, ticks); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", input.Path, err))
		}
	}
	if len(failures) == len(inputs) {
		return errors.Join(failures...)
	}
	for _, failure := range failures {
		a.warn(failure.Error())
	}
	return nil
}

func (a *app) printTable(
	input playback.Input, heading string, options playback.Options, train string, ticks *playback.Range,
) error {
	timeline, err := input.Open(options)
	if err != nil {
		return err
	}
	defer func() { _ = timeline.Close() }()
	a.warn(timeline.Warnings...)
	if timeline.Damage != "" {
		a.warn(timeline.Damage)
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

// checkFiles gives one verdict on some files. A file that cannot be read does not hide the incidents of the others,
// but it rules out a pass.
func (a *app) checkFiles(inputs []playback.Input, options playback.Options, f *replayFlags, path string) error {
	if err := a.planPages(inputs, f.Out); err != nil {
		return err
	}
	check := replay.Check{Options: options, Several: len(inputs) > 1, Pages: f.Out != ""}
	var checked []playback.Input
	var unreadable error
	for _, input := range inputs {
		if err := check.Add(input); err != nil {
			unreadable = errors.Join(unreadable, err)
		} else if !input.Empty() {
			checked = append(checked, input)
		}
	}
	for _, note := range check.Notes {
		a.note(note)
	}
	result := check.Result()
	if unreadable != nil && len(result.Incidents) == 0 {
		return unreadable
	}
	if run, err := compare.Load(filepath.Join(path, "summary.json")); err == nil && run.Command != "replay" {
		replay.AgreeWithRun(&result, &run.Summary)
	}
	if f.Given("against") {
		if err := errors.Join(oneFile(inputs), replay.Against(f.Against, checked, options, &result)); err != nil {
			return fmt.Errorf("--against: %w", err)
		}
	}
	a.warn(result.Warnings...)
	summary := a.summarise(result)
	summary.ReplayFlags = replayFlagsOf(a.flags)
	if f.Out != "" {
		a.savePages(summary, checked, options, f.Out)
	}
	a.conclude(summary, f.outputFlags)
	return nil
}

// replayFlagsOf writes out the flags that decide what a replay finds. Files are named in full, so that the command
// works in any folder.
func replayFlagsOf(flags *config.Flags) string {
	var words []string
	for _, name := range []string{"train-data", "against", "skip-event", "verify", "gap-window", "known"} {
		flag := flags.Lookup(name)
		if !flag.Changed {
			continue
		}
		for _, value := range config.Texts(flag) {
			if config.IsPath(flag) {
				value = absolute(value)
			}
			words = append(words, "--"+name, text.ShellWord(value))
		}
	}
	return strings.Join(words, " ")
}

func pageName(input playback.Input) string {
	name := viewer.PageName(strings.ReplaceAll(input.Name, "/", "-"))
	if input.Connection != nil {
		return fmt.Sprintf("session-%d.html", input.Connection.Number)
	} else if name == "report.html" {
		return "report-viewer.html"
	}
	return name
}

// planPages adds the outputs whose names come from the files.
func (a *app) planPages(inputs []playback.Input, dir string) (err error) {
	if dir == "" {
		return nil
	}
	for _, input := range inputs {
		page := userfile.Output{Flag: "--out", Path: filepath.Join(dir, pageName(input)), Kind: userfile.Page}
		err = errors.Join(err, a.outputs.Add(page))
	}
	return err
}

// savePages gives every file a page, with or without an incident, and under the flags of this replay.
func (a *app) savePages(summary *report.Summary, inputs []playback.Input, options playback.Options, dir string) {
	for _, input := range inputs {
		if err := viewer.WritePage(input, options, filepath.Join(dir, pageName(input))); a.complain(err) {
			summary.LostOutput("", err)
		} else {
			summary.LinkPage(input.Path, pageName(input))
		}
	}
}
