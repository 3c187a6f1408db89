package incident

import (
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

// Stalls this close together are one, even if the bots had got to different ticks.
const sameStall = 5 * time.Second

// entry is an incident while bots may still join it.
type entry struct {
	result.Incident
	key      key
	bots     map[int]bool
	lastSeen time.Time
	// allSoon is set while every bot in it failed soon after joining, and oldest is the earliest of their snapshots.
	allSoon bool
	oldest  uint32
	passed  passed
	// mergedInto is set once the entry has left the list, to become part of another.
	mergedInto *entry
}

func newEntry(i result.Incident) *entry {
	return &entry{Incident: i, key: keyOf(&i.Incident), bots: map[int]bool{}, allSoon: true, oldest: i.SnapshotTick}
}

func (e *entry) addReporter(r reporter, at time.Time) {
	if e.bots[r.bot.Index] {
		e.Repeats++
	}
	e.bots[r.bot.Index] = true
	e.Bots, e.lastSeen = len(e.bots), at
	e.Starved = e.Starved && r.starved
	e.allSoon = e.allSoon && r.soon
	e.oldest = min(e.oldest, r.snapshotTick)
}

// improve takes a later account of an incident in the place of one that says less.
func (e *entry) improve(with result.Incident) bool {
	sameTick := e.FirstBadTick == with.FirstBadTick
	addsDiff := sameTick && e.DiffTick == nil && with.DiffTick != nil && !e.Cause.Clearer(with.Cause)
	if !addsDiff && !with.Cause.Clearer(e.Cause) {
		return false
	}
	if !sameTick {
		with.Cause, with.Expected = with.Cause.Since(e.Cause), e.Expected
		e.passed = passed{}
	}
	with.Time, with.Bots, with.Repeats, with.Starved = e.Time, e.Bots, e.Repeats, e.Starved
	if with.Recording == "" {
		with.Recording = e.Recording
	}
	e.Incident, e.key = with, keyOf(&with.Incident)
	return true
}

func (e *entry) scope() string {
	switch {
	case !e.Kind.IsDesync():
		return ""
	case e.Audit:
		return result.ScopeLateJoiners
	case e.Physics || !e.passed.ok || e.passed.from > e.oldest && e.passed.from >= e.LastGoodTick:
		// A bot that joined after the fault, and before its hash, had no chance to meet it.
		return result.ScopeAll
	case e.passed.from < e.oldest && (e.allSoon || e.Bots > 1):
		return result.ScopeLateJoiners
	case e.Bots == 1:
		return result.ScopeOne
	}
	return result.ScopeSome
}

// match finds the entry that an incident is part of. Causes decide where both are known, and symptoms otherwise.
func (l *List) match(p *Pending, incident *result.Incident) *entry {
	for _, e := range l.entries {
		if e.Cause.Same(incident.Cause) && !slices.Contains(p.entries, e) {
			return e
		}
	}
	for _, e := range slices.Backward(l.entries) {
		bothKnown := e.Cause.Known() && incident.Cause.Known()
		if e.Kind == incident.Kind && !bothKnown && e.looksLike(p, incident) {
			return e
		}
	}
	return nil
}

func (e *entry) looksLike(p *Pending, i *result.Incident) bool {
	newcomer := !e.bots[p.Bot.Index]
	sameTick := e.FirstBadTick == i.FirstBadTick && e.Audit == i.Audit
	switch i.Kind {
	case reconcile.KindOutage:
		return newcomer && e.Time.After(p.AwaySince)
	case reconcile.KindStall:
		return newcomer && (sameTick || p.At.Sub(e.lastSeen) < sameStall)
	case reconcile.KindUnverified:
		return e.UnknownHash == i.UnknownHash
	}
	couldRecur := isSoon(&i.Incident) && !happenedOnce(e.Cause) && !happenedOnce(i.Cause)
	return newcomer && sameTick || couldRecur && e.recursAs(i)
}

// recursAs reports whether an incident is this one again, as a lasting fault is met soon after each snapshot.
func (e *entry) recursAs(i *result.Incident) bool {
	sameKey := e.key.equal(keyOf(&i.Incident))
	anyKnown := e.Cause.Known() || i.Cause.Known()
	switch {
	case i.Kind == reconcile.KindGap:
		return sameKey && (len(i.UnknownTags) > 0 || anyKnown)
	case e.Cause.Is(cause.StaleSnapshot) && i.LastGoodTick == i.SnapshotTick:
		return true // one stale snapshot may have been compared with another, so the diff says little
	case onlyMotion(&e.Incident.Incident) && onlyMotion(&i.Incident):
		// A fault in the motion step hits whichever trains are moving.
		return sameKey || e.Physics || i.Physics || !anyKnown && e.allSoon
	}
	return sameKey
}

func happenedOnce(c *cause.Cause) bool { return c.Known() && !c.Lasting() }

// mergeSame takes in the entries that were kept apart until an entry's cause became known as a lasting one. It returns
// the recordings that are now unused.
func (l *List) mergeSame(into *entry) []string {
	if !into.Cause.Lasting() {
		return nil
	}
	var recordings []string
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool {
		couldBePart := !e.Cause.Known() || happenedOnce(e.Cause) && e.Expected == into.Expected
		if !couldBePart || !into.Cause.Same(e.Cause) {
			return false
		}
		into.Repeats += e.Repeats
		for index := range e.bots {
			r := reporter{bot: BotID{Index: index}, snapshotTick: e.oldest, soon: e.allSoon}
			into.addReporter(r, into.lastSeen)
		}
		e.mergedInto = into
		recordings = append(recordings, e.Recording)
		return true
	})
	return l.unused(recordings)
}

func (e *entry) current() *entry {
	for e.mergedInto != nil {
		e = e.mergedInto
	}
	return e
}
