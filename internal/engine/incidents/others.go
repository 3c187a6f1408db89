package incidents

import (
	"cmp"
	"slices"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/reconcile"
)

const (
	// maxAsked bounds the bots that are asked about another's incident, and those that are kept for it once they have ended.
	maxAsked = 8
	// maxWatermarks is how many of the latest snapshots are remembered.
	maxWatermarks = 256
)

// hearsay is what other bots' replicas hold that bears on one bot's incident.
type hearsay struct {
	// received are the events in the place of a gap.
	received []reconcile.Touch
	// older is the evidence of the oldest replica, which started at the tick olderFrom.
	older     *reconcile.Evidence
	olderFrom uint32
}

// everyBot includes a few that have ended, since a bot that is resyncing outlives those that are in order.
func (l *List) everyBot() []*Bot {
	all := slices.Clone(l.ended)
	for b := range l.bots {
		all = append(all, b)
	}
	return all
}

// askOthers starts at once, since a replica keeps its messages for only some hundred ticks.
func (l *List) askOthers(asking *Bot, incident *reconcile.Incident) chan hearsay {
	type replica struct {
		from  uint32
		index int
		view  func(func(*reconcile.Replica)) bool
	}
	isGap := incident.Kind == reconcile.KindGap
	if !isGap && (incident.Audit || incident.LastGoodTick != incident.SnapshotTick || incident.Evidence == nil) {
		return nil
	}
	var replicas []replica
	for _, b := range l.everyBot() {
		if from := span(b.verified.Load()).from(); b != asking && b.view != nil && !b.halted && from <= incident.FirstBadTick {
			replicas = append(replicas, replica{from, b.index, b.view})
		}
	}
	slices.SortFunc(replicas, func(a, b replica) int { return cmp.Or(cmp.Compare(a.from, b.from), a.index-b.index) })
	answer := make(chan hearsay, 1)
	go func() {
		var heard hearsay
		for _, other := range replicas[:min(len(replicas), maxAsked)] {
			var held *reconcile.Incident
			if !other.view(func(r *reconcile.Replica) { held = r.Report(incident.Kind, "") }) {
				continue
			}
			if isGap {
				heard.received = cause.Missed(incident, held.Evidence.Messages)
			} else if held.FirstBadTick > incident.SnapshotTick && held.Evidence.Data != nil {
				heard.older, heard.olderFrom = held.Evidence, held.SnapshotTick
			}
			if heard.older != nil || len(heard.received) > 0 {
				break
			}
		}
		answer <- heard
	}()
	return answer
}

// ripe reports whether the other bots have had their say on a sighting: each has verified its tick, or failed too.
func (l *List) ripe(s *sighting) bool {
	if !s.Kind.IsDesync() || s.Audit || !l.closedAt.IsZero() || time.Since(s.at) > othersPatience {
		return true
	}
	for b := range l.bots {
		if replica := span(b.verified.Load()); !b.halted && replica.from() < s.FirstBadTick && !replica.passed(s.FirstBadTick) {
			return false
		}
	}
	return true
}

func (l *List) othersOf(s *sighting) (others reconcile.Others) {
	if !s.Kind.IsDesync() || s.Audit {
		return others
	}
	for _, b := range l.everyBot() {
		l.notePasses(b)
	}
	// A replica that started after the last good hash may have been given the changed state to begin with.
	others.Verified = s.passedBy != nil && (*s.passedBy < s.LastGoodTick || *s.passedBy == 0)
	if s.Kind == reconcile.KindGap {
		others.AlsoMissed = len(s.witnesses) > 1 && s.passedBy == nil
		others.Watermark = slices.ContainsFunc(l.watermarks, func(id buffer.TickUnifiedID) bool { return missingID(s.Incident) == "id "+id.String()+" never came" })
		return others
	}
	explained := s.witnesses[0].explained
	others.SnapshotRight = !others.Verified && s.LastGoodTick == s.SnapshotTick && ((explained != nil && *explained == s.SnapshotTick) ||
		slices.ContainsFunc(s.witnesses, func(w witness) bool { return w.snapshotTick < s.SnapshotTick }))
	return others
}
