package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/compare"
	"example.com/trainbot/internal/report/viewer"
)

// checkFiles gives one verdict on some files. A file that cannot be read does not hide the incidents of the others,
// but it rules out a pass.
func (a *app) checkFiles(inputs []playback.Input, options playback.Options, f *replayFlags, path string) error {
	output := f.outputFlags
	if err := a.planPages(inputs, output.Out); err != nil {
		return err
	}
	check := replay.Check{Options: options, Several: len(inputs) > 1, Pages: output.Out != ""}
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
	if output.Out != "" {
		a.savePages(summary, checked, options, output.Out)
	}
	a.conclude(summary, output)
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
