// Package incident turns what bots report into one incident for each cause. It has no clock, lock, goroutine or file,
// so a run, a replay and a test get the same list from the same reports.
//
// List.Add does it all in one call. A live run, which must not wait for a search, takes the steps one by one: Open,
// BeginSearch, Search.Run and Place.
package incident

import (
	"maps"
	"slices"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

const (
	// Past maxIncidents only a new cause is listed, so that none is lost to a flood of stalls or errors.
	maxIncidents, maxCauses = 100, 1000
	// Incidents that do not count have a limit of their own, past which they are left out.
	maxExpected  = 1000
	maxTrackMaps = 5
)

// BotID tells the bots of one list apart. A bot that takes over the Index of an earlier one has a new Serial, and the
// two count as one among the bots that met an incident.
type BotID struct{ Index, Serial int }

// Report is one bot's incident, with its circumstances.
type Report struct {
	*reconcile.Incident
	Bot  BotID
	Name string
	At   time.Time
	// Recording is the file that the report was read from, if any.
	Recording string
	// AwaySince is when the server's present absence began. It is zero if this bot is not part of one.
	AwaySince time.Time
	// Starved is set if a shortage of trainbot's own could explain it.
	Starved bool
}

// Config says which incidents count.
type Config struct {
	// Expected, if set, marks the incidents that do not count. They get recordings only with RecordExpected.
	Expected       func(*result.Incident) bool
	RecordExpected bool
	// Known marks the incidents of bugs that have been filed. They do not count either.
	Known result.KnownRules
}

// List is the incidents of one run. It is not safe for concurrent use.
type List struct {
	config  Config
	entries []*entry
	// omitted counts the reports past the limit, by kind.
	omitted map[reconcile.Kind]int
	// waiting have yet to be placed, and recent are those that a slow bot can still join.
	waiting, recent []*Pending

	// bots are those that run, and the ended ones: the latest few that ended in good order.
	bots  map[BotID]*bot
	ended []BotID
	// watermarks are those of the latest snapshots.
	watermarks []buffer.TickUnifiedID
}

// NewList returns an empty list.
func NewList(config Config) *List {
	return &List{config: config, omitted: map[reconcile.Kind]int{}, bots: map[BotID]*bot{}}
}

// Explain gives the incidents of one report: one for each mistake that it shows, and always at least one.
func Explain(report Report) []result.Incident {
	l := NewList(Config{})
	l.Add(report)
	incidents, _ := l.All()
	return incidents
}

// Add searches for the cause of a report, and makes it a new incident or part of one that is there.
func (l *List) Add(report Report, peers ...Peer) Changes {
	p, role := l.Open(report)
	if role != First {
		return Changes{}
	}
	return l.Place(p, l.BeginSearch(p).Run(AskPeers(report.Incident, slices.Values(peers))))
}

// All returns the incidents so far, and by kind how many reports came after the list was full. A report that waits
// for its search may be a repeat, so it is listed only if the run would otherwise seem to be in order, and
// no bug is known.
func (l *List) All() ([]result.Incident, map[reconcile.Kind]int) {
	incidents := make([]result.Incident, len(l.entries))
	for i, e := range l.entries {
		incidents[i] = e.Incident
		if l.followsReplicas() {
			incidents[i].Scope = e.scope()
		}
	}
	if len(l.waiting) > 0 && l.count(true) == 0 && len(l.config.Known) == 0 {
		first := l.waiting[0]
		incidents = append(incidents, l.incidentOf(first, cause.Finding{Incident: *first.Incident}))
	}
	if len(l.omitted) == 0 {
		return incidents, nil
	}
	return incidents, maps.Clone(l.omitted)
}

func (l *List) count(counting bool) (n int) {
	for _, e := range l.entries {
		if e.Counts() == counting {
			n++
		}
	}
	return n
}

// Changes is what the list's owner has to do once a report has been placed.
type Changes struct {
	// Announce are the incidents that are new, or whose cause is.
	Announce []result.Incident
	// Save, if set, is worth a recording. Give its path to SetRecording.
	Save *reconcile.Incident
	// Unused are the recordings that no incident refers to any more.
	Unused []string
}

// Place makes each finding of a search a new incident, or part of the one that has its cause.
func (l *List) Place(p *Pending, found Outcome) (changes Changes) {
	l.waiting = slices.DeleteFunc(l.waiting, func(other *Pending) bool { return other == p })
	for _, finding := range found.findings {
		e, isNews := l.entryFor(p, l.incidentOf(p, finding))
		if e == nil {
			continue
		}
		e.addTick(p.FirstBadTick)
		if !slices.Contains(p.entries, e) {
			p.entries = append(p.entries, e)
			for _, r := range p.reporters {
				e.addReporter(r, p.At)
			}
		}
		if e.FirstBadTick == p.FirstBadTick {
			e.passed.merge(p.passed)
		}
		changes.Unused = append(changes.Unused, l.mergeSame(e)...)
		if isNews {
			changes.Announce = append(changes.Announce, e.Incident)
		}
	}
	if slices.ContainsFunc(p.accountOf, func(e *entry) bool { return !e.Expected || l.config.RecordExpected }) {
		changes.Save = found.incident
	}
	for _, r := range p.reporters {
		l.noteExplained(r, found.findings[0].Cause)
	}
	p.finish()
	return changes
}

func (l *List) incidentOf(p *Pending, found cause.Finding) result.Incident {
	i := result.Incident{
		Incident: found.Incident, Cause: found.Cause, Physics: found.Cause.Is(cause.Physics),
		Time: p.At.UTC(), Bots: len(p.reporters), Bot: p.Name, Recording: p.Recording, Starved: p.Starved,
	}
	if evidence := i.Evidence; evidence != nil && evidence.Reference != nil && len(l.entries) < maxTrackMaps {
		i.Rails = &evidence.Reference.Rails.Snapshot
	}
	i.Evidence, i.Known = nil, l.config.Known.Accept(i.Cause)
	i.Expected = l.config.Expected != nil && l.config.Expected(&i)
	return i
}

// entryFor finds or makes the entry of an incident. It is nil if the list is full. isNews is set if the entry or its
// cause is new.
func (l *List) entryFor(p *Pending, incident result.Incident) (e *entry, isNews bool) {
	if e = l.match(p, &incident); e != nil {
		was := e.Cause
		if e.improve(incident) {
			p.accountOf = append(p.accountOf, e)
		} else {
			e.Cause = e.Cause.CountedAs(incident.Cause)
		}
		return e, e.Cause.Known() && (!was.Known() || was.Rule != e.Cause.Rule)
	}
	switch n := l.count(incident.Counts()); {
	case !incident.Counts() && n >= maxExpected:
		return nil, false
	case incident.Counts() && (n >= maxCauses || n >= maxIncidents && !incident.Cause.Known()):
		l.omitted[incident.Kind] += len(p.reporters)
		p.omitted = true
		return nil, false
	}
	e = newEntry(incident)
	l.entries = append(l.entries, e)
	p.accountOf = append(p.accountOf, e)
	return e, true
}

// SetRecording names the file that Changes.Save was written to. It returns the recordings that are now unused.
func (l *List) SetRecording(p *Pending, path string) (unused []string) {
	paths := []string{path}
	for _, e := range p.accountOf {
		paths = append(paths, e.Recording)
		e.Recording = path
	}
	return l.unused(paths)
}

func (l *List) unused(paths []string) []string {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		return path == "" || slices.ContainsFunc(l.entries, func(e *entry) bool { return e.Recording == path })
	})
}

func keepLast[T any](list []T, item T, most int) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-most)), item)
}
