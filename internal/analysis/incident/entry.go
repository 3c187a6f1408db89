package incident

import (
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	// Stalls this close together are one, even if the bots had got to different ticks.
	sameStall = 5 * time.Second
	// maxTicks bounds the ticks that an incident lists. Half are the first, and half the latest.
	maxTicks = 100
)

// entry is an incident while bots may still join it.
type entry struct {
	result.Incident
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
	return &entry{Incident: i, bots: map[int]bool{}, allSoon: true, oldest: i.SnapshotTick}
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

// addTick counts one more time that it happened, unless other bots have reported that tick.
func (e *entry) addTick(tick uint32) {
	if slices.Contains(e.Ticks, tick) {
		return
	}
	e.Count++
	if len(e.Ticks) == maxTicks {
		e.Ticks = slices.Delete(slices.Clone(e.Ticks), maxTicks/2, maxTicks/2+1)
	}
	e.Ticks = append(slices.Clip(e.Ticks), tick) // results that were handed out share the old list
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
	with.Count, with.Ticks = e.Count, e.Ticks
	if with.Recording == "" {
		with.Recording = e.Recording
	}
	e.Incident = with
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
	var same []*entry
	for _, e := range l.entries {
		if e.Cause.Same(incident.Cause) && e.mayHold(incident) {
			same = append(same, e)
		}
	}
	if len(same) > 0 {
		exact := slices.IndexFunc(same, func(e *entry) bool { return e.Cause.Rule == incident.Cause.Rule })
		return same[max(0, exact)]
	}
	for _, e := range slices.Backward(l.entries) {
		bothKnown := e.Cause.Known() && incident.Cause.Known()
		if e.Kind == incident.Kind && !bothKnown && e.looksLike(p, incident) {
			return e
		}
	}
	return nil
}

// mayHold keeps an incident that counts from hiding in one that does not, on a mere likeness.
func (e *entry) mayHold(i *result.Incident) bool {
	switch {
	case slices.Contains(e.Ticks, i.FirstBadTick) && (e.Known == i.Known || !e.Cause.Known() || !i.Cause.Known()):
		return true
	case e.Expected != i.Expected:
		// A scenario that expects a lasting fault at one tick expects its repeats.
		return e.Expected && i.Cause.Lasting() && !i.Cause.Is(cause.SilentChange)
	case e.Known && !i.Known:
		return i.Cause.Known() && (e.Cause.Matches(i.Cause.Rule) || i.Cause.Clearer(e.Cause))
	case i.Known && !e.Known:
		return i.Cause.Includes(e.Cause)
	}
	return true
}

func (e *entry) looksLike(p *Pending, i *result.Incident) bool {
	newcomer := !e.bots[p.Bot.Index]
	sameTick := slices.Contains(e.Ticks, i.FirstBadTick) && e.Audit == i.Audit
	switch i.Kind {
	case reconcile.KindOutage:
		return newcomer && e.Time.After(p.AwaySince)
	case reconcile.KindStall:
		return newcomer && (sameTick || p.At.Sub(e.lastSeen) < sameStall)
	case reconcile.KindUnverified:
		return e.UnknownHash == i.UnknownHash
	}
	return sameTick && (newcomer || i.Kind.IsDesync()) || e.recursAs(i)
}

// recursAs reports whether an incident is this one again, where one of the two has no known cause.
func (e *entry) recursAs(i *result.Incident) bool {
	sameLook := looksSame(&e.Incident.Incident, &i.Incident)
	switch {
	case e.Known || i.Known:
		return false
	case !e.Cause.Known() && !i.Cause.Known():
		return sameLook && (e.Expected == i.Expected || e.Expected && isSoon(&i.Incident))
	case e.Cause.Is(cause.StaleSnapshot) && i.LastGoodTick == i.SnapshotTick:
		return true // one stale snapshot may have been compared with another, so the diff says little
	}
	// A lasting fault is met soon after each snapshot.
	return sameLook && isSoon(&i.Incident) && (e.Cause.Lasting() || i.Cause.Lasting())
}

// mergeSame takes in the entries that were kept apart until an entry's cause became clearer. It returns the recordings
// that are now unused.
func (l *List) mergeSame(into *entry) []string {
	var recordings []string
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool {
		isPart := e != into && into.Cause.Same(e.Cause) && (into.Cause.Clearer(e.Cause) || !e.Cause.Clearer(into.Cause))
		if !isPart || into.Expected != e.Expected || !into.mayHold(&e.Incident) {
			return false
		}
		into.Repeats += e.Repeats
		into.Count += e.Count - len(e.Ticks)
		for _, tick := range e.Ticks {
			into.addTick(tick)
		}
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

// soonTicks is how close to its snapshot a bot must fail for the snapshot, or the model, to be the suspect.
const soonTicks = 20

// Look is what can be seen of an incident whichever tick and train it hit. It stands in for an unknown cause.
type Look struct {
	kind reconcile.Kind
	// fields leaves out those of motion, which follow from almost any other.
	fields                   sim.Fields
	audit, inSnapshot, rails bool
}

// LookOf returns the look of an incident.
func LookOf(i *reconcile.Incident) Look {
	look := Look{kind: i.Kind, audit: i.Audit, inSnapshot: i.Symptom.InSnapshot, rails: i.Symptom.Rails.Differs()}
	for _, d := range i.Diff {
		look.fields |= sim.FieldNamed(d.Field) &^ sim.MotionFields
	}
	return look
}

// looksSame compares the text of an error whole, and never takes it apart.
func looksSame(a, b *reconcile.Incident) bool {
	isError := a.Kind != reconcile.KindMismatch && a.Kind != reconcile.KindGap
	return LookOf(a) == LookOf(b) && slices.Equal(a.UnknownTags, b.UnknownTags) && (!isError || a.Detail == b.Detail)
}

func isSoon(i *reconcile.Incident) bool { return i.FirstBadTick-i.SnapshotTick <= soonTicks }

// Alike reports whether an incident has the cause of one from an earlier run, whichever tick and train it hit. Where
// that had none, it goes by the symptom: the kind of incident, and for a mismatch a field that differs in both.
func Alike(earlier, i *result.Incident) bool {
	switch {
	case earlier.Cause.Is(cause.SilentChange) && i.Cause.Is(cause.Diff):
		// A missing diff passes for a silent change while other steps blur the evidence.
		return earlier.Cause.Field == i.Cause.Field
	case earlier.Cause.Known():
		return earlier.Cause.Alike(i.Cause)
	case earlier.Kind != i.Kind:
		return false
	case i.Kind == reconcile.KindOutage:
		return earlier.Detail == i.Detail // which tells a crash by its exit status
	case i.Kind != reconcile.KindMismatch, len(earlier.Diff) == 0, len(i.Diff) == 0:
		return earlier.UnknownHash == i.UnknownHash
	}
	return slices.ContainsFunc(earlier.Diff, func(a reconcile.Difference) bool {
		return slices.ContainsFunc(i.Diff, func(b reconcile.Difference) bool { return a.Field == b.Field })
	})
}
