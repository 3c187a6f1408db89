package incidents

import (
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

const (
	// Stalls this close together are one, even if the bots had got to different ticks.
	sameStall = 5 * time.Second
	// soonTicks is how close to its snapshot a bot must fail for the snapshot, or the model, to be the suspect.
	soonTicks = 20
	// driftsToBlamePhysics is how many replicas in a row each bot must lose.
	driftsToBlamePhysics = 2
)

// match finds the entry that an incident is part of. Causes decide where both are known, and symptoms otherwise.
func (l *List) match(s *sighting, incident *result.Incident) *entry {
	for _, e := range l.entries {
		if e.Cause.Same(incident.Cause) && !slices.Contains(s.entries, e) {
			return e
		}
	}
	if l.physics != nil && !incident.Cause.Known() && onlyMotion(&incident.Incident) {
		return l.physics.current()
	}
	for _, e := range slices.Backward(l.entries) {
		if e.Kind == incident.Kind && (!e.Cause.Known() || !incident.Cause.Known()) && e.looksLike(s, incident) {
			return e
		}
	}
	return nil
}

func (e *entry) looksLike(s *sighting, incident *result.Incident) bool {
	report := &incident.Incident
	newcomer, sameTick := !e.bots[s.witnesses[0].index], e.FirstBadTick == report.FirstBadTick && e.Audit == report.Audit
	switch report.Kind {
	case reconcile.KindOutage:
		return newcomer && e.Time.After(s.AwaySince)
	case reconcile.KindStall:
		return newcomer && (sameTick || s.at.Sub(e.lastSeen) < sameStall)
	case reconcile.KindUnverified:
		return e.UnknownHash == report.UnknownHash
	}
	if newcomer && sameTick {
		return true
	}
	// What is known to have happened once cannot be what a bot meets again after each snapshot.
	once := func(c *cause.Cause) bool { return c.Known() && c.Rule == "" }
	if !isSoon(report) || once(e.Cause) || once(incident.Cause) {
		return false
	}
	if report.Kind == reconcile.KindGap {
		return e.signature == signature(report) && (len(report.UnknownTags) > 0 || e.Cause.Known() || incident.Cause.Known())
	}
	if e.Cause.Is(cause.StaleSnapshot) && report.LastGoodTick == report.SnapshotTick {
		return true // one stale snapshot may have been compared with another, so the diff says little
	}
	return e.signature == signature(report) || ((e.Physics || incident.Physics) && onlyMotion(report) && onlyMotion(&e.Incident.Incident))
}

func isSoon(i *reconcile.Incident) bool { return i.FirstBadTick-i.SnapshotTick <= soonTicks }

// motionFields are those that a wrong formula or constant changes.
var motionFields = []string{"speed", "accumulated_distance", "distance_to_next", "nodes"}

// onlyMotion is also true of an empty diff, as when the train had stopped by the time of the comparison.
func onlyMotion(i *reconcile.Incident) bool {
	return i.Kind == reconcile.KindMismatch && !i.Audit &&
		!slices.ContainsFunc(i.Diff, func(d reconcile.Difference) bool { return !slices.Contains(motionFields, d.Field) })
}

// signature is what stays the same when a lasting fault hits a bot again.
func signature(i *reconcile.Incident) string {
	parts := []string{string(i.Kind)}
	switch {
	case i.Kind == reconcile.KindGap:
		parts = append(parts, slices.Sorted(slices.Values(i.UnknownTags))...)
	case i.Kind != reconcile.KindMismatch:
		parts = append(parts, i.Detail)
	case len(i.Diff) == 0:
		for _, hash := range []string{"its own", "train hash", "rail hash"} {
			if strings.Contains(i.Detail, hash) {
				parts = append(parts, hash)
			}
		}
	}
	for _, d := range i.Diff {
		if parts = append(parts, d.Subject()); !slices.Contains(motionFields, d.Field) {
			parts = append(parts, d.Field)
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "|")
}

// mergeSame takes in the entries that were kept apart until an entry's cause became known as a rule.
func (l *List) mergeSame(e *entry) {
	if e.Cause.Known() && e.Cause.Rule != "" {
		l.merge(e, func(other *entry) bool {
			return e.Cause.Same(other.Cause) && (!other.Cause.Known() || other.Cause.Rule == "" && other.Expected == e.Expected)
		})
	}
}

func (l *List) merge(into *entry, belongs func(*entry) bool) {
	var recordings []string
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool {
		if e == into || !belongs(e) {
			return false
		}
		into.Repeats += e.Repeats
		for index := range e.bots {
			into.addWitness(witness{Bot: &Bot{index: index}, snapshotTick: e.oldest, soon: e.allSoon}, into.lastSeen)
		}
		e.mergedInto, recordings = into, append(recordings, e.Recording)
		return true
	})
	l.discardUnused(recordings...)
}

func (e *entry) current() *entry {
	for e.mergedInto != nil {
		e = e.mergedInto
	}
	return e
}

// blamePhysics merges the motion mismatches of unknown cause into one, the first time that every bot is seen to keep drifting.
func (l *List) blamePhysics(s *sighting, c *cause.Cause) {
	if l.physics != nil || s.Kind != reconcile.KindMismatch {
		return
	}
	for _, w := range s.witnesses {
		if w.drifts++; c.Known() || !onlyMotion(s.Incident) || !w.soon {
			w.drifts = 0
		}
	}
	for b := range l.bots {
		if b.drifts < driftsToBlamePhysics {
			return
		}
	}
	drifted := func(e *entry) bool { return !e.Cause.Known() && onlyMotion(&e.Incident.Incident) }
	first := slices.IndexFunc(l.entries, func(e *entry) bool { return drifted(e) && len(e.Diff) > 0 })
	if first < 0 || s.witnesses[0].drifts < driftsToBlamePhysics {
		return
	}
	l.physics = l.entries[first]
	l.physics.Physics, l.physics.Hint, l.fresh = true, physicsHint, append(l.fresh, l.physics)
	l.merge(l.physics, drifted)
}

const physicsHint = "every bot diverges on moving trains soon after each resync, so the physics or the train data " +
	"probably differ from the game version that trainbot models. Check that --train-data is the train.json that the " +
	"server loaded; try other values with `trainbot replay RECORDING --train-data FILE`; or load-test with --verify order"
