package replay

import (
	"path/filepath"
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/report"
)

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
