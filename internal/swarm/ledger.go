package swarm

import (
	"slices"
	"time"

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
	Incident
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

// ledger merges what the bots report into incidents.
type ledger struct {
	entries []*entry
	// omitted counts the reports past the limit, by kind.
	omitted map[reconcile.Kind]int
	physics *entry
}

func (s *Swarm) file(m *member, report *reconcile.Incident) {
	s.mu.Lock()
	e, fresh := s.ledger.file(m, report)
	explains := e != nil && (fresh || (e.DiffTick == nil && report.DiffTick != nil && e.FirstBadTick == report.FirstBadTick))
	if explains {
		s.explain(e, m, report)
	}
	s.over = s.over || report.UnknownHash || (report.Kind == reconcile.KindOutage && (s.counts.Joined == 0 || s.config.Bot.Ticks != 0))
	if s.ledger.blamePhysics(m, report, s.alive, s.archive) {
		e, fresh = s.ledger.physics, true
	}
	var announced Incident
	if fresh {
		announced = e.Incident
	}
	s.mu.Unlock()
	if fresh && s.config.OnIncident != nil {
		s.config.OnIncident(announced)
	}
}

// explain makes one bot's report the account of an incident.
func (s *Swarm) explain(e *entry, m *member, report *reconcile.Incident) {
	e.Incident.Incident, e.Bot, e.signature = *report, m.name, signature(report)
	e.Evidence = nil
	e.Expected = s.config.Expected != nil && s.config.Expected(&e.Incident)
	if evidence := report.Evidence; evidence != nil {
		if evidence.Reference != nil && len(s.ledger.entries) <= maxTrackMaps {
			e.Rails = &evidence.Reference.Rails.Snapshot
		}
		if !e.Expected || s.config.RecordExpected {
			s.archive.save(e, report, m.data)
		}
	}
}

func (l *ledger) file(m *member, report *reconcile.Incident) (e *entry, fresh bool) {
	now := time.Now()
	if e = l.match(m, report, now); e == nil {
		if len(l.entries) >= maxIncidents {
			if l.omitted == nil {
				l.omitted = map[reconcile.Kind]int{}
			}
			l.omitted[report.Kind]++
			return nil, false
		}
		e, fresh = &entry{Incident: Incident{Time: now.UTC()}, bots: map[int]bool{}, allSoon: true, oldest: report.SnapshotTick}, true
		l.entries = append(l.entries, e)
	}
	if e.bots[m.index] {
		e.Repeats++
	}
	e.bots[m.index], e.lastSeen = true, now
	e.Bots, e.allSoon, e.oldest = len(e.bots), e.allSoon && isSoon(report), min(e.oldest, report.SnapshotTick)
	return e, fresh
}

func (l *ledger) match(m *member, report *reconcile.Incident, now time.Time) *entry {
	if l.physics != nil && onlyMotion(report) {
		return l.physics
	}
	sign := signature(report)
	for _, e := range slices.Backward(l.entries) {
		if e.Kind != report.Kind {
			continue
		}
		newcomer, sameTick := !e.bots[m.index], e.FirstBadTick == report.FirstBadTick && e.Audit == report.Audit
		var same bool
		switch report.Kind {
		case reconcile.KindOutage:
			same = newcomer && m.swarm.sameAbsence(e.Time, m)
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

// sameAbsence reports whether an outage at that time belongs to the spell that a bot is out in.
func (s *Swarm) sameAbsence(outage time.Time, m *member) bool {
	return !m.out || outage.After(s.away.list[len(s.away.list)-1].From)
}

// blamePhysics merges the motion mismatches into one, the first time that every bot is seen to keep drifting.
func (l *ledger) blamePhysics(m *member, report *reconcile.Incident, alive map[*member]bool, files *archive) bool {
	if l.physics != nil || report.Kind != reconcile.KindMismatch {
		return false
	}
	if m.drifts++; !onlyMotion(report) || !isSoon(report) {
		m.drifts = 0
	}
	if m.drifts < driftsToBlamePhysics {
		return false
	}
	for other := range alive {
		if other.everJoined && other.drifts < driftsToBlamePhysics {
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
			files.discard(e.Recording)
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
func (l *ledger) notePasses(m *member) {
	for _, e := range l.entries {
		for _, s := range [...]span{m.earlier, span(m.verified.Load())} {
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
		return ScopeLateJoiners
	case e.Physics || e.passedBy == nil || *e.passedBy > e.oldest && *e.passedBy >= e.LastGoodTick:
		// A bot that joined after the fault, and before its hash, had no chance to meet it.
		return ScopeAll
	case *e.passedBy < e.oldest && (e.allSoon || e.Bots > 1):
		return ScopeLateJoiners
	case e.Bots == 1:
		return ScopeOne
	}
	return ScopeSome
}
