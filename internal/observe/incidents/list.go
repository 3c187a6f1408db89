// Package incidents merges what many bots report into one incident for each fault.
package incidents

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/observe/recorder"
	"example.com/trainbot/reconcile"
)

const (
	maxIncidents = 100
	maxTrackMaps = 5
	// Stalls this close together are one, even if the bots had got to different ticks.
	sameStall = 5 * time.Second
	// driftsToBlamePhysics is how many replicas in a row each bot must lose.
	driftsToBlamePhysics = 2
)

// entry is an incident while bots may still join it.
type entry struct {
	observe.Incident
	bots      map[int]bool
	signature string
	lastSeen  time.Time
	// allSoon is set while every bot in it failed soon after joining, and oldest is the earliest of their snapshots.
	allSoon bool
	oldest  uint32
	// passedBy is the earliest snapshot of a replica that verified the tick, if any did.
	passedBy *uint32
	merged   bool
}

// Config says what a List does with an incident.
type Config struct {
	Recorder *recorder.Recorder
	// Expected, if set, marks the incidents that do not count. They get recordings only with RecordExpected.
	Expected       func(*observe.Incident) bool
	RecordExpected bool
	// OnIncident runs once for each new incident, on any goroutine, and must not block.
	OnIncident func(observe.Incident)
}

// List is the incidents of one run. It is safe for concurrent use.
type List struct {
	config Config

	mu      sync.Mutex
	bots    map[*Bot]bool
	entries []*entry
	// omitted counts the reports past the limit, by kind.
	omitted map[reconcile.Kind]int
	physics *entry
}

// New returns an empty list.
func New(config Config) *List { return &List{config: config, bots: map[*Bot]bool{}} }

// Bot is what the list knows of one bot.
type Bot struct {
	// verified is the span of its replica: from the snapshot's tick to the last tick with a matching hash.
	verified atomic.Uint64

	list     *List
	index    int
	name     string
	recorder *recorder.Bot

	// These belong to the list's lock.
	earlier span
	drifts  int
}

// Bot returns the value through which one bot reports.
func (l *List) Bot(index int, name string, recorder *recorder.Bot) *Bot {
	return &Bot{list: l, index: index, name: name, recorder: recorder}
}

// Loaded notes that the bot has started a replica at a tick.
func (b *Bot) Loaded(tick uint32) {
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	b.list.notePasses(b)
	b.earlier, b.list.bots[b] = span(b.verified.Swap(uint64(tick)<<32|uint64(tick))), true
}

// Verified notes a tick whose hash matched. It takes no lock.
func (b *Bot) Verified(tick uint32) { b.verified.Store(b.verified.Load()>>32<<32 | uint64(tick)) }

// Ended notes that the bot has ended.
func (b *Bot) Ended() {
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	b.list.notePasses(b)
	delete(b.list.bots, b)
}

// Report is one bot's incident, with what the engine knows of its circumstances.
type Report struct {
	*reconcile.Incident
	// AwaySince is when the server's present absence began. It is zero if this bot is not part of one.
	AwaySince time.Time
	// Starved is set if a shortage of trainbot's own could explain it.
	Starved bool
}

// Report adds a bot's incident to the list, as a new one or as part of one that is there.
func (b *Bot) Report(report Report) {
	l := b.list
	l.mu.Lock()
	e, fresh := l.add(b, report)
	if e != nil && (fresh || (e.DiffTick == nil && report.DiffTick != nil && e.FirstBadTick == report.FirstBadTick)) {
		l.explain(e, b, report.Incident)
	}
	if l.blamePhysics(b, report.Incident) {
		e, fresh = l.physics, true
	}
	var announced observe.Incident
	if fresh {
		announced = e.Incident
	}
	l.mu.Unlock()
	if fresh && l.config.OnIncident != nil {
		l.config.OnIncident(announced)
	}
}

// All returns the incidents so far, and by kind how many reports came after the list was full.
func (l *List) All() ([]observe.Incident, map[reconcile.Kind]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	incidents := make([]observe.Incident, len(l.entries))
	for i, e := range l.entries {
		incidents[i] = e.Incident
		incidents[i].Scope = e.scope()
	}
	return incidents, maps.Clone(l.omitted)
}

// UpdateScopes looks at which incidents the bots have verified their way through. Call it about once a second.
func (l *List) UpdateScopes() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for b := range l.bots {
		l.notePasses(b)
	}
}

// Close waits for any work that is still being done on the incidents. No bot may report after it.
func (l *List) Close() { l.UpdateScopes() }

// explain makes one bot's report the account of an incident.
func (l *List) explain(e *entry, b *Bot, report *reconcile.Incident) {
	e.Incident.Incident, e.Bot, e.signature = *report, b.name, signature(report)
	e.Evidence = nil
	e.Expected = l.config.Expected != nil && l.config.Expected(&e.Incident)
	if evidence := report.Evidence; evidence != nil && evidence.Reference != nil && len(l.entries) <= maxTrackMaps {
		e.Rails = &evidence.Reference.Rails.Snapshot
	}
	if e.Expected && !l.config.RecordExpected {
		return
	}
	b.recorder.Save(report, func(path string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !e.merged {
			e.Recording, path = path, e.Recording
		}
		l.config.Recorder.Discard(path)
	})
}

func (l *List) add(b *Bot, report Report) (e *entry, fresh bool) {
	now := time.Now()
	if e = l.match(b, report, now); e == nil {
		if len(l.entries) >= maxIncidents {
			if l.omitted == nil {
				l.omitted = map[reconcile.Kind]int{}
			}
			l.omitted[report.Kind]++
			return nil, false
		}
		e, fresh = &entry{Incident: observe.Incident{Time: now.UTC(), Starved: true}, bots: map[int]bool{}, allSoon: true, oldest: report.SnapshotTick}, true
		l.entries = append(l.entries, e)
	}
	if e.bots[b.index] {
		e.Repeats++
	}
	e.bots[b.index], e.lastSeen, e.Starved = true, now, e.Starved && report.Starved
	e.Bots, e.allSoon, e.oldest = len(e.bots), e.allSoon && isSoon(report.Incident), min(e.oldest, report.SnapshotTick)
	return e, fresh
}

func (l *List) match(b *Bot, with Report, now time.Time) *entry {
	report := with.Incident
	if l.physics != nil && onlyMotion(report) {
		return l.physics
	}
	sign := signature(report)
	for _, e := range slices.Backward(l.entries) {
		if e.Kind != report.Kind {
			continue
		}
		newcomer, sameTick := !e.bots[b.index], e.FirstBadTick == report.FirstBadTick && e.Audit == report.Audit
		var same bool
		switch report.Kind {
		case reconcile.KindOutage:
			same = newcomer && e.Time.After(with.AwaySince)
		case reconcile.KindStall:
			same = newcomer && (sameTick || now.Sub(e.lastSeen) < sameStall)
		case reconcile.KindUnverified:
			same = e.signature == sign
		case reconcile.KindGap:
			same = (newcomer && sameTick) || (isSoon(report) && len(report.UnknownTags) > 0 && e.signature == sign)
		default:
			same = (newcomer && sameTick) || (isSoon(report) && e.signature == sign)
		}
		if same {
			return e
		}
	}
	return nil
}

// blamePhysics merges the motion mismatches into one, the first time that every bot is seen to keep drifting.
func (l *List) blamePhysics(b *Bot, report *reconcile.Incident) bool {
	if l.physics != nil || report.Kind != reconcile.KindMismatch {
		return false
	}
	if b.drifts++; !onlyMotion(report) || !isSoon(report) {
		b.drifts = 0
	}
	if b.drifts < driftsToBlamePhysics {
		return false
	}
	for other := range l.bots {
		if other.drifts < driftsToBlamePhysics {
			return false
		}
	}
	first := slices.IndexFunc(l.entries, func(e *entry) bool { return onlyMotion(&e.Incident.Incident) && len(e.Diff) > 0 })
	if first < 0 {
		return false
	}
	l.physics = l.entries[first]
	l.physics.Physics, l.physics.Hint = true, physicsHint
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool {
		if e.merged = e != l.physics && onlyMotion(&e.Incident.Incident); e.merged {
			l.physics.absorb(e)
			l.config.Recorder.Discard(e.Recording)
		}
		return e.merged
	})
	return true
}

func (e *entry) absorb(other *entry) {
	e.Repeats += other.Repeats
	for index := range other.bots {
		if e.bots[index] {
			e.Repeats++
		}
		e.bots[index] = true
	}
	e.Bots = len(e.bots)
}

// notePasses records which incidents a bot's replicas have verified their way through.
func (l *List) notePasses(b *Bot) {
	for _, e := range l.entries {
		for _, s := range [...]span{b.earlier, span(b.verified.Load())} {
			if e.Kind.IsDesync() && s.passed(e.FirstBadTick) && (e.passedBy == nil || s.from() < *e.passedBy) {
				e.passedBy = new(s.from())
			}
		}
	}
}

func (e *entry) scope() string {
	switch {
	case !e.Kind.IsDesync():
		return ""
	case e.Audit:
		return observe.ScopeLateJoiners
	case e.Physics || e.passedBy == nil || *e.passedBy > e.oldest && *e.passedBy >= e.LastGoodTick:
		// A bot that joined after the fault, and before its hash, had no chance to meet it.
		return observe.ScopeAll
	case *e.passedBy < e.oldest && (e.allSoon || e.Bots > 1):
		return observe.ScopeLateJoiners
	case e.Bots == 1:
		return observe.ScopeOne
	}
	return observe.ScopeSome
}
