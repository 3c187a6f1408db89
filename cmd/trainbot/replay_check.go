package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/viewer"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim/lane"
)

// checkFiles gives one verdict on some files. A file that cannot be read does not hide the incidents of the others,
// but it rules out a pass.
func (a *app) checkFiles(inputs []playback.Input, options playback.Options, output outputFlags) error {
	result := result.Result{Started: time.Now().UTC(), OrderOnly: true}
	if err := a.planPages(inputs, output.Out); err != nil {
		return err
	}
	var checked []playback.Input
	var unreadable error
	for _, input := range inputs {
		err := withSource(input.Path, options, func(source recording.Source) error {
			r, err := recording.Replay(source, options.ForReplay())
			if err == nil {
				a.addReplay(&result, r, input, len(inputs) > 1, output.Out != "")
				result.OrderOnly = options.OrderOnly || (result.OrderOnly && r.Data == nil && r.Header.Scheme == nil)
				checked = append(checked, input)
			}
			return err
		})
		if err != nil {
			unreadable = errors.Join(unreadable, err)
			result.Warnings = append(result.Warnings, err.Error())
		}
	}
	if unreadable != nil && len(result.Incidents) == 0 {
		return unreadable
	}
	a.warn(result.Warnings)
	result.Elapsed = time.Since(result.Started)
	summary := a.summarise("replay", result)
	if output.Out != "" {
		a.savePages(summary, checked, options, output.Out)
	}
	a.conclude(summary, output)
	return nil
}

func (a *app) addReplay(res *result.Result, r recording.Result, input playback.Input, oneOfSeveral, getsPage bool) {
	res.Bots.Started++
	if r.Incident == nil || r.Incident.SnapshotTick != 0 || r.Stats.Ticks > 0 || r.Data != nil {
		res.Bots.Joined++
	}
	res.Target = result.TargetRecording
	res.URL = cmp.Or(res.URL, r.Header.URL)
	res.Data, res.Scheme = cmp.Or(res.Data, r.Data), cmp.Or(res.Scheme, r.Scheme)
	res.Stats = res.Stats.Add(result.StatsOf(r.Stats))
	res.Skipped = slices.Compact(slices.Sorted(slices.Values(append(res.Skipped, r.Skipped...))))
	for _, warning := range r.Warnings {
		if oneOfSeveral {
			warning = input.Name + ": " + warning
		}
		res.Warnings = append(res.Warnings, warning)
	}
	if r.Incident != nil {
		seen := incident.Report{Incident: r.Incident, Name: r.Header.Bot, At: res.Started, Data: r.Data}
		if r.Header.Incident != nil {
			seen.At = r.Header.Time
		}
		if r.Header.Incident != nil || oneOfSeveral || getsPage {
			seen.Recording = input.Path
		}
		res.Incidents = append(res.Incidents, incident.Explain(seen)...)
	}
	for _, route := range r.Routes {
		if route.Owner.State.Has(lane.Stuck | lane.Failed) {
			train := names.Train(route.Train)
			a.note(fmt.Sprintf("at the checkpoint, the route of %s was %s", train, route.Owner.State))
		}
	}
}

func pageName(input playback.Input) string {
	name := viewer.PageName(strings.ReplaceAll(input.Name, "/", "-"))
	if name == "report.html" {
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
		if err := viewer.WritePage(input.Path, options, filepath.Join(dir, pageName(input))); err != nil {
			a.note("trainbot: " + err.Error())
			summary.LostOutput("", err)
		} else {
			summary.LinkPage(input.Path, pageName(input))
		}
	}
}
