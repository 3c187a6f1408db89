// Package incidents merges what many bots report into one incident for each cause.
package incidents

import (
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/reconcile"
)

const (
	maxIncidents = 100
	// Expected incidents have a limit of their own, past which they are left out and count for nothing.
	maxExpected  = 1000
	maxTrackMaps = 5
)

// entry is an incident while bots may still join it.
type entry struct {
	result.Incident
	bots      map[int]bool
	signature string
	lastSeen  time.Time
	// allSoon is set while every bot in it failed soon after joining, and oldest is the earliest of their snapshots.
	allSoon bool
	oldest  uint32
	// passedBy is the earliest snapshot of a replica that verified the tick, if any did.
	passedBy *uint32
	// mergedInto is set once the entry has left the list, to become part of another.
	mergedInto *entry
}

// Config says what a List does with an incident.
type Config struct {
	Recorder *recorder.Recorder
	// Expected, if set, marks the incidents that do not count. They get recordings only with RecordExpected.
	Expected       func(*result.Incident) bool
	RecordExpected bool
	// OnIncident runs once for each new incident, when its cause has been searched for. It may run on any goroutine,
	// and must not block.
	OnIncident func(result.Incident)
}

// List is the incidents of one run. It is safe for concurrent use.
type List struct {
	config Config

	mu   sync.Mutex
	bots map[*Bot]bool
	// ended are the latest bots that ended in good order, and watermarks those of the latest snapshots.
	ended      []*Bot
	watermarks []buffer.TickUnifiedID
	entries    []*entry
	// omitted counts the reports past the limit, by kind.
	omitted map[reconcile.Kind]int
	physics *entry
	// fresh are the entries that have yet to be announced.
	fresh []*entry
	searches
}

// New returns an empty list.
func New(config Config) *List {
	l := &List{config: config, bots: map[*Bot]bool{}, omitted: map[reconcile.Kind]int{}}
	l.searched.L = &l.mu
	return l
}

// Report is one bot's incident, with what the engine knows of its circumstances.
type Report struct {
	*reconcile.Incident
	// AwaySince is when the server's present absence began. It is zero if this bot is not part of one.
	AwaySince time.Time
	// Starved is set if a shortage of trainbot's own could explain it.
	Starved bool
}

// Report adds a bot's incident to the list, as a new one or as part of one that is there. It does not wait for the
// search for a cause.
func (b *Bot) Report(report Report) {
	l := b.list
	l.mu.Lock()
	defer l.unlockAndAnnounce()
	if report.Kind.IsDesync() && !report.Audit {
		b.halted = true
	}
	if cause.Applies(report.Incident) {
		l.queue(b, report)
		return
	}
	s := newSighting(b, report)
	l.place(s, cause.Findings(s.Incident, nil))
}

func (l *List) unlockAndAnnounce() {
	var fresh []result.Incident
	for _, e := range l.fresh {
		fresh = append(fresh, e.Incident)
	}
	l.fresh = nil
	l.mu.Unlock()
	for i := 0; i < len(fresh) && l.config.OnIncident != nil; i++ {
		l.config.OnIncident(fresh[i])
	}
}

// All returns the incidents so far, and by kind how many reports came after the list was full. A report that waits
// for its search may be a repeat, so it is listed only if the run would otherwise seem to be in order.
func (l *List) All() ([]result.Incident, map[reconcile.Kind]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	incidents := make([]result.Incident, len(l.entries))
	for i, e := range l.entries {
		incidents[i] = e.Incident
		incidents[i].Scope = e.scope()
	}
	if len(l.waiting) > 0 && l.count(false) == 0 {
		incidents = append(incidents, l.incidentOf(l.waiting[0], cause.Finding{Incident: *l.waiting[0].Incident}))
	}
	if len(l.omitted) == 0 {
		return incidents, nil
	}
	return incidents, maps.Clone(l.omitted)
}

func (l *List) count(expected bool) (n int) {
	for _, e := range l.entries {
		if e.Expected == expected {
			n++
		}
	}
	return n
}

// UpdateScopes looks at which incidents the bots have verified their way through. Call it about once a second.
func (l *List) UpdateScopes() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for b := range l.bots {
		l.notePasses(b)
	}
}

func (l *List) incidentOf(s *sighting, found cause.Finding) result.Incident {
	i := result.Incident{
		Incident: found.Incident, Cause: found.Cause, Time: s.at.UTC(), Bots: len(s.witnesses), Bot: s.witnesses[0].name,
		Starved: s.Starved, Physics: found.Cause.Is(cause.Physics),
	}
	if evidence := i.Evidence; evidence != nil && evidence.Reference != nil && len(l.entries) < maxTrackMaps {
		i.Rails = &evidence.Reference.Rails.Snapshot
	}
	i.Evidence = nil
	i.Expected = l.config.Expected != nil && l.config.Expected(&i)
	return i
}

// place makes each finding of a sighting a new incident, or part of the one that has its cause.
func (l *List) place(s *sighting, findings []cause.Finding) {
	var recorded []*entry
	for _, found := range findings {
		incident := l.incidentOf(s, found)
		e := l.match(s, &incident)
		if e == nil {
			if e = l.add(s, incident); e == nil {
				continue
			}
			recorded = append(recorded, e)
		} else if l.improve(e, incident) {
			recorded = append(recorded, e)
		}
		s.entries = append(s.entries, e)
		for _, w := range s.witnesses {
			e.addWitness(w, s.at)
		}
		if s.passedBy != nil && e.FirstBadTick == s.FirstBadTick {
			e.notePass(*s.passedBy)
		}
		l.mergeSame(e)
	}
	l.record(s, recorded)
	l.blamePhysics(s, findings[0].Cause)
	// The evidence is large, and has served.
	bare := *s.Incident
	bare.Evidence = nil
	s.Incident, s.save, s.placed = &bare, nil, true
}

func (l *List) add(s *sighting, incident result.Incident) *entry {
	switch n := l.count(incident.Expected); {
	case incident.Expected && n >= maxExpected:
		return nil
	case !incident.Expected && n >= maxIncidents:
		l.omitted[incident.Kind] += len(s.witnesses)
		s.omitted = true
		return nil
	}
	e := &entry{Incident: incident, bots: map[int]bool{}, signature: signature(&incident.Incident), allSoon: true, oldest: s.SnapshotTick}
	l.entries, l.fresh = append(l.entries, e), append(l.fresh, e)
	return e
}

// improve takes a later account of an incident in the place of one that says less.
func (l *List) improve(e *entry, with result.Incident) bool {
	hasDiff := e.DiffTick == nil && with.DiffTick != nil && e.FirstBadTick == with.FirstBadTick && !e.Cause.Clearer(with.Cause)
	if !hasDiff && !with.Cause.Clearer(e.Cause) {
		return false
	}
	if e.FirstBadTick != with.FirstBadTick {
		with.Cause, with.Expected, e.passedBy = with.Cause.Since(e.Cause), e.Expected, nil
	}
	if !e.Cause.Known() && with.Cause.Known() {
		l.fresh = append(l.fresh, e)
	}
	with.Time, with.Bots, with.Repeats, with.Recording, with.Starved = e.Time, e.Bots, e.Repeats, e.Recording, e.Starved
	e.Incident, e.signature = with, signature(&with.Incident)
	return true
}

func (e *entry) addWitness(w witness, at time.Time) {
	if e.bots[w.index] {
		e.Repeats++
	}
	e.bots[w.index], e.lastSeen, e.Starved = true, at, e.Starved && w.starved
	e.Bots, e.allSoon, e.oldest = len(e.bots), e.allSoon && w.soon, min(e.oldest, w.snapshotTick)
}

// record writes one file for the incidents whose account a sighting has become.
func (l *List) record(s *sighting, entries []*entry) {
	if !slices.ContainsFunc(entries, func(e *entry) bool { return !e.Expected || l.config.RecordExpected }) {
		return
	}
	s.save(s.Incident, func(path string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		unused := []string{path}
		for _, e := range entries {
			unused, e.Recording = append(unused, e.Recording), path
		}
		l.discardUnused(unused...)
	})
}

func (l *List) discardUnused(paths ...string) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if !slices.ContainsFunc(l.entries, func(e *entry) bool { return e.Recording == path }) {
			l.config.Recorder.Discard(path)
		}
	}
}
