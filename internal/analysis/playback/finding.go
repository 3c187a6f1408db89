package playback

import (
	"slices"
	"sync"
	"sync/atomic"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

const (
	// maxFindings bounds the incidents that are listed, and maxEvidence those that keep their evidence in memory.
	maxFindings = 1000
	maxEvidence = 10
	// pairsRecords is how many records after an incident its pairs may come.
	pairsRecords = 20_000
)

// Finding is an incident of the file.
type Finding struct {
	Moment
	Incident *reconcile.Incident

	// from is set if the evidence was dropped. Replaying that stretch up to the record end gives it again.
	from *stretch
	end  int

	search   sync.Mutex
	mistakes atomic.Pointer[[]cause.Finding]
}

func (x *indexer) noteIncident(incident *reconcile.Incident) {
	if n := len(x.Findings); n > 0 {
		x.Findings[n-1].end = min(x.Findings[n-1].end, x.file.records)
	}
	f := &Finding{Moment: Moment{x.now.Part, incident.FirstBadTick}, Incident: incident}
	f.end = x.file.records + pairsRecords
	if len(x.Findings) >= maxEvidence && incident.Evidence != nil && x.stretch != nil {
		incident.Evidence, f.from = nil, x.stretch
	}
	if len(x.Findings) < maxFindings {
		x.Findings = append(x.Findings, f)
	}
}

// Explain gives each mistake behind an incident, and always at least one, whose cause may be nil. The first call
// searches, which can take two seconds. From then on, frames show the server's state as the causes have it.
func (t *Timeline) Explain(f *Finding) ([]cause.Finding, error) {
	f.search.Lock()
	defer f.search.Unlock()
	if found := f.mistakes.Load(); found != nil {
		return *found, nil
	}
	incident, err := t.withEvidence(f)
	if err != nil {
		return nil, err
	}
	data := t.Data
	if incident.Evidence != nil {
		data = incident.Evidence.Data
	}
	found := cause.Explain(incident, data)
	for i := range found {
		found[i].Cause = t.confirmed(incident, found[i].Cause)
	}
	f.mistakes.Store(&found)
	return found, nil
}

// confirmed gives the run's account of a cause that one incident can only guess at, if later ones showed it.
func (t *Timeline) confirmed(seen *reconcile.Incident, own *cause.Cause) *cause.Cause {
	for _, live := range t.Options.Run {
		met := live.FirstBadTick == seen.FirstBadTick || slices.Contains(live.Ticks, seen.FirstBadTick)
		if met && own.Alike(live.Cause) && own.Guess != "" && live.Cause.Guess == "" {
			shown, run := *own, live.Cause // the tick, the example and the server's side stay those of this incident
			shown.Rule, shown.Text, shown.When, shown.Guess = run.Rule, run.Text, run.When, ""
			shown.Evidence, shown.Next = run.Evidence, run.Next
			return &shown
		}
	}
	return own
}

func (t *Timeline) withEvidence(f *Finding) (*reconcile.Incident, error) {
	if f.from == nil {
		return f.Incident, nil
	}
	records, err := t.file.read(f.from.starts[0].record, min(f.end, t.file.records))
	if err != nil {
		return nil, err
	}
	incident := f.Incident
	keep := func(again *reconcile.Incident) {
		if again.Kind == incident.Kind && again.FirstBadTick == f.Tick && incident.Evidence == nil {
			incident = again
		}
	}
	cursor := t.cursorAt(f.from, f.from.starts[0], records, recording.Options{OnIncident: keep})
	for range cursor.Steps() { // the hook does the work
	}
	_, err = cursor.Result()
	return incident, err
}
