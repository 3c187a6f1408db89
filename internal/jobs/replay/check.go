// Package replay checks recordings, traces and captures offline, and plays them to real clients.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim/lane"
)

// Check gathers the replays of some inputs into one result. Set its fields, and then call Add.
type Check struct {
	// With Known bugs among the Options, an input is replayed to its end.
	Options playback.Options
	// Several is set if there is more than one input, and Pages if each gets a page in the viewer.
	Several, Pages bool
	// Notes are remarks that are no part of the result.
	Notes []string

	total result.Result
	// ofCapture has the incidents of a capture's connections, which are the bots of one run.
	ofCapture *incident.List
	anyWorld  bool
}

// replayed is what an input has shown.
type replayed struct {
	recording.Result
	blame session.Blame
	// damage is why it ended early.
	damage error
}

// Add replays an input up to its first desync. An error means that it could not be used.
func (c *Check) Add(input playback.Input) error {
	c.total.Started = cmp.Or(c.total.Started, time.Now().UTC())
	goal := result.Goal{What: "recordings", Planned: 1, Checked: 1, All: true}
	list := incident.NewList(incident.Config{Known: c.Options.Known})
	if input.Connection != nil {
		c.ofCapture = cmp.Or(c.ofCapture, list)
		goal.What, list = "connections", c.ofCapture
	}
	var r replayed
	err := input.Read(c.Options.Skips, func(source recording.Source) error { return c.replay(&r, input, source, list) })
	if err != nil {
		err = fmt.Errorf("%s: %w", input.Path, err)
	}
	if why := cmp.Or(input.Unchecked(), err, r.damage); why != nil {
		goal.Checked, goal.Why = 0, fmt.Sprintf("%s: %v", input.Name, why)
	}
	c.total.Goals = c.total.Goals.With(goal)
	if input.Connection == nil {
		incidents, _ := list.All()
		c.total.Incidents = append(c.total.Incidents, slices.DeleteFunc(incidents, c.hasListed)...)
	}
	switch {
	case input.Empty():
		c.total.Warnings = append(c.total.Warnings, "nothing was checked of "+goal.Why)
	case err != nil:
		c.total.Warnings = append(c.total.Warnings, err.Error())
		return err
	default:
		c.count(input, r.Result)
		c.addBlame(input, &r)
	}
	return nil
}

// hasListed is true of an incident that an earlier file held too, as an incident's own file and a whole session do.
func (c *Check) hasListed(i result.Incident) bool {
	return slices.ContainsFunc(c.total.Incidents, func(listed result.Incident) bool {
		return listed.Bot == i.Bot && listed.Kind == i.Kind && listed.FirstBadTick == i.FirstBadTick &&
			listed.Detail == i.Detail
	})
}

// Result is that of all the inputs so far.
func (c *Check) Result() result.Result {
	total := c.total
	total.Target, total.Plan.Known = result.TargetRecording, c.Options.Known
	total.OrderOnly = c.Options.OrderOnly || (!c.anyWorld && total.Bots.Started > 0)
	total.Elapsed = time.Since(total.Started)
	if c.ofCapture != nil {
		var incidents []result.Incident
		incidents, total.Omitted = c.ofCapture.All()
		total.Incidents = slices.Concat(incidents, total.Incidents)
	}
	return total
}

// addBlame needs the whole session of a real client.
func (c *Check) addBlame(input playback.Input, r *replayed) {
	captured := input.Connection != nil
	if captured && input.Connection.MissedRequests {
		c.warn(input, "the capture missed a packet that the client sent, so what it did from then on is not known")
	} else if (captured && input.Unchecked() == nil) || (r.Header.Tapped && r.Header.Incident == nil) {
		c.total.Clients = append(c.total.Clients, r.blame.Findings(r.Header.Bot, input.Path)...)
	}
}

func (c *Check) count(input playback.Input, r recording.Result) {
	total := &c.total
	total.Bots.Started++
	if r.Incident == nil || r.Incident.SnapshotTick != 0 || r.Stats.Ticks > 0 || r.Data != nil {
		total.Bots.Joined++
	}
	c.anyWorld = c.anyWorld || r.Data != nil || r.Header.Scheme != nil
	total.URL = cmp.Or(total.URL, r.Header.URL)
	total.Data, total.Scheme = cmp.Or(total.Data, r.Data), cmp.Or(total.Scheme, r.Scheme)
	total.Stats = total.Stats.Add(result.StatsOf(r.Stats))
	total.Skipped = slices.Compact(slices.Sorted(slices.Values(append(total.Skipped, r.Skipped...))))
	for _, warning := range r.Warnings {
		c.warn(input, warning)
	}
	for _, route := range r.Routes {
		if route.Owner.State.Has(lane.Stuck | lane.Failed) {
			train := names.Train(route.Train)
			note := fmt.Sprintf("at the checkpoint, the route of %s was %s", train, route.Owner.State)
			c.Notes = append(c.Notes, note)
		}
	}
}

func (c *Check) warn(input playback.Input, warning string) {
	if c.Several {
		warning = input.Name + ": " + warning
	}
	c.total.Warnings = append(c.total.Warnings, warning)
}

func (c *Check) replay(r *replayed, input playback.Input, source recording.Source, list *incident.List) (err error) {
	options := c.Options.ForReplay()
	options.OnRecord = func(record recording.Record, replica *reconcile.Replica) bool {
		r.blame.Note(record, replica)
		return true
	}
	header := new(recording.Header)
	noteHeader := func() (recording.Record, error) {
		record, err := source.Next()
		header = cmp.Or(record.Header, header)
		if _, cutOff := errors.AsType[*recording.CutOff](err); cutOff {
			r.damage = err
		}
		return record, err
	}
	// The pairs of an incident come after it in the file, so each waits for the next.
	var waiting *reconcile.Incident
	next := func(seen *reconcile.Incident) {
		if waiting != nil && waiting.Absence {
			c.warn(input, waiting.Detail+"; that alone is no incident")
		} else if waiting != nil {
			list.Add(c.reportOf(waiting, header, input))
		}
		waiting = seen
	}
	if len(c.Options.Known) > 0 {
		options.OnIncident = next
	}
	r.Result, err = recording.Replay(recording.SourceFunc(noteHeader), options)
	waiting = cmp.Or(waiting, r.Incident)
	next(nil)
	return err
}

func (c *Check) reportOf(seen *reconcile.Incident, header *recording.Header, input playback.Input) incident.Report {
	report := incident.Report{Incident: seen, Name: header.Bot, At: c.total.Started}
	if header.Incident != nil {
		report.At = header.Time
	}
	if input.Connection != nil {
		report.Bot.Index, report.At = input.Connection.Number, header.Time
	}
	if header.Incident != nil || c.Several || c.Pages {
		report.Recording = input.Path
	}
	return report
}

// AgreeWithRun gives the replay of a run's folder what only that run could know: which incidents it expected or
// doubted, and what it found that no recording shows. A desync still has to be reproduced.
func AgreeWithRun(r *result.Result, run *report.Summary) {
	r.Capacity = run.Capacity
	r.Incidents = slices.DeleteFunc(r.Incidents, func(i result.Incident) bool {
		ofAbsence := func(a result.Absence) bool { return sameFile(a.Recording, i.Recording) }
		return !i.Kind.IsDesync() && slices.ContainsFunc(run.Away, ofAbsence) // older files do not say so themselves
	})
	for i := range r.Incidents {
		replayed := &r.Incidents[i]
		for _, live := range run.Incidents {
			if live.Kind == replayed.Kind && sameFile(live.Recording, replayed.Recording) {
				replayed.Expected, replayed.Starved = live.Expected, live.Starved
				replayed.Known = replayed.Known || live.Known
			}
		}
	}
	if r.Verified+r.Mismatched == 0 && run.Verified > 0 && run.Verdict != verdict.Desync {
		r.Hashes = run.Hashes
		r.Warnings = append(r.Warnings, "the recordings hold no real hash, so the counts of hashes are the run's")
	}
	if run.Verdict == verdict.Pass || run.Verdict == verdict.Desync {
		return
	}
	r.Thresholds, r.Scenarios = run.Thresholds, run.Scenarios
	if verdict.Decide(r).Verdict != run.Verdict {
		unshown := result.Goal{What: "findings of the run", Planned: 1, All: true}
		unshown.Why = "no recording can show why it was " + string(run.Verdict) + ": " + run.Reason
		if run.Verdict == verdict.Broken {
			unshown.Withheld = 1
		}
		r.Goals, r.Thresholds, r.Scenarios = r.Goals.With(unshown), nil, nil
	}
}

// sameFile goes by the name, since the folder may have moved.
func sameFile(a, b string) bool { return a != "" && filepath.Base(a) == filepath.Base(b) }
