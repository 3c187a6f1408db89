package incidents

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/reconcile"
)

const (
	// maxWaiting bounds the evidence that is held for searches, and maxRecent the sightings that a slow bot can still join.
	maxWaiting = 64
	maxRecent  = 256
	// A search waits this long for the other bots to get to the bad tick, and looks at them every othersPoll.
	othersPatience = time.Second
	othersPoll     = 2 * time.Millisecond
	// closePatience is how long the end of a run waits before it starts no more searches.
	closePatience = 10 * time.Second
)

// sighting is one disagreement at one tick. The bots that saw exactly the same share one search.
type sighting struct {
	// Report is that of the first witness.
	Report
	at        time.Time
	witnesses []witness
	save      recorder.SaveFunc
	// passedBy is the earliest snapshot of a replica that verified the tick, if any did.
	passedBy *uint32
	// hearsay is what other bots hold that bears on it. It is nil if none was asked.
	hearsay chan hearsay

	// entries are the incidents that it has become part of, once it is placed.
	searching, placed, omitted bool
	entries                    []*entry
}

// witness is one bot's part in a sighting.
type witness struct {
	*Bot
	snapshotTick  uint32
	diffTick      *uint32
	soon, starved bool
}

// searches is the queue of sightings. One goroutine works through it, so searches never take more than one core.
type searches struct {
	waiting, recent []*sighting
	working         bool
	// searched is signalled after each search, and whenever the next has to wait for other bots.
	searched sync.Cond
	closedAt time.Time
}

func newWitness(b *Bot, report Report) witness {
	return witness{b, report.SnapshotTick, report.DiffTick, isSoon(report.Incident), report.Starved}
}

func newSighting(b *Bot, report Report) *sighting {
	return &sighting{Report: report, at: time.Now(), witnesses: []witness{newWitness(b, report)}, save: b.recorder.Capture(report.Incident)}
}

// sameAs goes by the detail, which holds both sides' hashes or the missing id.
func (s *sighting) sameAs(b *Bot, report *reconcile.Incident) bool {
	sameDetail := s.Detail == report.Detail || (s.Kind == reconcile.KindGap && missingID(s.Incident) == missingID(report))
	return s.Kind == report.Kind && s.Audit == report.Audit && s.FirstBadTick == report.FirstBadTick && sameDetail &&
		(s.DiffTick != nil || report.DiffTick == nil) && !slices.ContainsFunc(s.witnesses, func(w witness) bool { return w.Bot == b })
}

// missingID is the start of a gap's detail, without how the bot came to give up on the id.
func missingID(gap *reconcile.Incident) string {
	id, _, _ := strings.Cut(gap.Detail, ":")
	return id
}

func (l *List) queue(b *Bot, report Report) {
	for _, s := range slices.Backward(l.recent) {
		if s.sameAs(b, report.Incident) {
			l.join(s, b, report)
			return
		}
	}
	s := newSighting(b, report)
	l.recent = keepLast(l.recent, s, maxRecent)
	if len(l.waiting) >= maxWaiting {
		l.place(s, notSearched(s, "too many others were waiting"))
		return
	}
	s.hearsay = l.askOthers(b, s.Incident)
	if l.waiting = append(l.waiting, s); !l.working {
		l.working = true
		go l.work()
	}
}

func (l *List) join(s *sighting, b *Bot, report Report) {
	w := newWitness(b, report)
	if s.witnesses = append(s.witnesses, w); !s.placed && !s.searching && w.snapshotTick < s.SnapshotTick && w.diffTick != nil {
		// An older replica has more verified ticks behind it, and a snapshot that is beyond doubt.
		s.Report, s.save = report, b.recorder.Capture(report.Incident)
		s.witnesses[0], s.witnesses[len(s.witnesses)-1] = w, s.witnesses[0]
	}
	if s.omitted {
		l.omitted[s.Kind]++
	}
	for _, e := range s.entries {
		e.current().addWitness(w, time.Now())
	}
	if len(s.entries) > 0 {
		w.noteExplained(s.entries[0].Cause)
	}
}

// noteExplained clears the snapshot that a bot goes on from, if a cause accounts for all that differed in it.
func (w witness) noteExplained(c *cause.Cause) {
	if c.Is(cause.SilentChange) || c.Is(cause.Diff) || c.Is(cause.Physics) {
		w.explained = w.diffTick
	}
}

func notSearched(s *sighting, why string) []cause.Finding {
	if s.Kind == reconcile.KindProtocol {
		return cause.Findings(s.Incident, nil)
	}
	return cause.Findings(s.Incident, &cause.Cause{Kind: cause.Unknown, Text: "it was not searched for, since " + why + "; a replay of the recording searches for it"})
}

func (l *List) work() {
	l.mu.Lock()
	for len(l.waiting) > 0 {
		if s := l.waiting[0]; l.ripe(s) {
			l.place(s, l.search(s))
			l.unlockAndAnnounce()
			l.mu.Lock()
			l.waiting = slices.Delete(l.waiting, 0, 1)
		} else {
			l.searched.Broadcast()
			l.mu.Unlock()
			time.Sleep(othersPoll)
			l.mu.Lock()
		}
	}
	l.working = false
	l.searched.Broadcast()
	l.mu.Unlock()
}

// search lets go of the lock while it runs.
func (l *List) search(s *sighting) (findings []cause.Finding) {
	if !l.closedAt.IsZero() && time.Since(l.closedAt) > closePatience {
		return notSearched(s, "the run had ended")
	}
	incident, others := *s.Incident, l.othersOf(s)
	var earlier []*cause.Cause
	for _, e := range l.entries {
		if e.Cause != nil {
			earlier = append(earlier, e.Cause)
		}
	}
	passedBy := s.passedBy
	s.searching = true
	l.mu.Unlock()
	if s.hearsay != nil {
		heard := <-s.hearsay
		if others.Received = heard.received; others.Verified && heard.older != nil && heard.olderFrom == *passedBy {
			others.Snapshot = cause.CompareSnapshot(&incident, heard.older)
		}
	}
	if !reflect.ValueOf(others).IsZero() {
		incident.Others = &others
	}
	findings = cause.Explain(&incident, cmp.Or(incident.Evidence, new(reconcile.Evidence)).Data, earlier...)
	l.mu.Lock()
	s.Incident = &incident
	for _, w := range s.witnesses {
		w.noteExplained(findings[0].Cause)
	}
	return findings
}

// Settle waits for the searches that can be made now. A stepped run calls it between ticks, so that nothing depends on
// how long they take.
func (l *List) Settle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.working && (len(l.waiting) == 0 || l.waiting[0].searching || l.ripe(l.waiting[0])) {
		l.searched.Wait()
	}
}

// Close waits for the searches that are left. No bot may report after it.
func (l *List) Close() {
	l.mu.Lock()
	l.closedAt = time.Now()
	l.mu.Unlock()
	l.Settle()
	l.UpdateScopes()
}
