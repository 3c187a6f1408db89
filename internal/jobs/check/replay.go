package check

import (
	"fmt"
	"slices"
	"sync"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// replay is what a bot's replica makes of a connection's record.
type replay struct {
	*reconcile.Replica
	start reconcile.Snapshot
	// incident is what halted the replica, if anything did. unverified is set if it got too few hashes.
	incident     *reconcile.Incident
	unverified   bool
	lastVerified uint32
	// seen has the tick in which a train first did each of the motions.
	seen map[string]uint32
	// audits has an entry for each step whose snapshot was compared with the replica: nil, or how it differs.
	audits map[*step]*reconcile.Incident
	// auditing is the step that is being compared, and toAudit has those after it.
	auditing *step
	toAudit  []*step
}

func (r *replay) metGap() bool { return r.incident != nil && r.incident.Kind == reconcile.KindGap }

func (r *replay) failsFirstHash() bool {
	return r.incident != nil && !r.metGap() && r.Stats().Verified == 0
}

// motions are the things that a train can do. Only the first three show that it moved.
var motions = []string{"power", "coasting", "braking", "passing a node", "docking", "reversing"}

// verifiedMotion reports whether a hash has confirmed one of the motions.
func (r *replay) verifiedMotion(name string) bool {
	tick, seen := r.seen[name]
	return seen && tick <= r.lastVerified
}

// cursor stands before a client's events. A nil event marks their end.
func (j *judge) cursor(start reconcile.Snapshot, c *connection, report func(*reconcile.Incident)) *recording.Cursor {
	options := recording.Options{Data: j.data, OrderOnly: j.data == nil, Scheme: &j.scheme, OnIncident: report}
	return recording.NewCursor(recording.Stream(start, append(c.events(), nil)), options)
}

// replayOf follows a client from its own snapshot, which has to be whole.
func (j *judge) replayOf(c *connection) *replay { return j.replay(c.snapshot, c, nil) }

// replay follows a client's events from a snapshot, and on the way compares the replica with those of some steps.
func (j *judge) replay(start reconcile.Snapshot, c *connection, toAudit []*step) *replay {
	r := &replay{start: start, seen: map[string]uint32{}, audits: map[*step]*reconcile.Incident{}, toAudit: toAudit}
	cursor := j.cursor(start, c, r.noteIncident)
	cursor.Seek(start.Watermark())
	r.Replica = cursor.Replica()
	explain := sync.OnceFunc(func() {
		at := slices.IndexFunc(j.later, func(s *step) bool { return s.snapshot.Watermark() > r.Applied() })
		if at >= 0 {
			r.Explain(j.later[at].snapshot)
		}
	})
	for move := range cursor.Steps() {
		if move.Record == nil {
			r.noteStep(move.Step)
			continue
		}
		if r.Unexplained() {
			explain()
		}
		// The cursor would call an id that is missing at the end a gap, but it may only be late.
		if move.Record.Kind == recording.KindMessage && move.Record.Message == nil {
			break
		} else if j.data != nil {
			r.auditNext()
		}
	}
	r.Abandon("no snapshot was taken after it")
	if r.incident != nil && r.incident.Kind == reconcile.KindMismatch {
		r.incident.Evidence.Pairs = j.pairsAfter(r.incident.FirstBadTick, c)
	}
	return r
}

// pairsAfter makes evidence of the snapshots that the check has asked for anyway.
func (j *judge) pairsAfter(tick uint32, c *connection) []reconcile.Pair {
	var snapshots []reconcile.Snapshot
	for _, s := range ofKind(j.later, stepSnapshot) {
		if s.snapshot.Trains.ServerTick > tick {
			snapshots = append(snapshots, s.snapshot)
		}
	}
	return reconcile.PairsOf(snapshots, c.events())
}

// auditNext notes an audit that has ended with no finding, and begins the next.
func (r *replay) auditNext() {
	for !r.Halted() && !r.Auditing() && (r.auditing != nil || len(r.toAudit) > 0) {
		if r.auditing != nil {
			r.audits[r.auditing], r.auditing = nil, nil
			continue
		}
		next := r.toAudit[0]
		r.toAudit = r.toAudit[1:]
		if next.snapshot.Watermark() >= r.Applied() && !r.OfAnotherWorld(next.snapshot) {
			r.auditing = next
			r.Audit(next.snapshot)
		}
	}
}

func (r *replay) noteIncident(incident *reconcile.Incident) {
	switch {
	case incident.Audit:
		r.audits[r.auditing], r.auditing = incident, nil
	case incident.Kind == reconcile.KindUnverified:
		r.unverified, r.auditing, r.toAudit = true, nil, nil
	case incident.Kind != reconcile.KindProtocol: // other rules see that ticks go back
		r.incident = incident
	}
}

func (r *replay) noteStep(move reconcile.Step) {
	if move.Verified {
		r.lastVerified = move.ID.Tick()
	}
	bundle, isBundle := move.Event.(*protocol.TickDiffBundle)
	if !isBundle || r.World() == nil {
		return
	}
	saw := func(motion string, happened bool) {
		if happened && r.seen[motion] == 0 {
			r.seen[motion] = bundle.ServerTick
		}
	}
	for train := range r.World().Trains() {
		saw("power", train.Speed != 0 && train.Mascon > 0)
		saw("coasting", train.Speed != 0 && train.Mascon == 0)
		saw("braking", train.Speed != 0 && train.Mascon < 0)
	}
	for _, diff := range bundle.Diffs {
		saw("passing a node", diff.ApproachingNodeID != protocol.NoNode && !diff.IsNowDockingSpeedZero)
		saw("docking", diff.IsNowDockingSpeedZero)
		saw("reversing", diff.IsReversedThisTick)
	}
}

// cause is nil unless the search finds one.
func (j *judge) cause(incident *reconcile.Incident) *cause.Cause {
	if incident == nil {
		return nil
	}
	if found := cause.Find(incident, j.data); found.Known() {
		return found
	}
	return nil
}

// watcherHadHashAt reports whether the watcher's trains had some hash just after an id.
func (j *judge) watcherHadHashAt(id buffer.TickUnifiedID, hash uint32) bool {
	cursor := j.cursor(j.watched.start, j.watcher, nil)
	return cursor.Seek(id) && cursor.Replica().World() != nil && cursor.Replica().World().TrainsHash(j.scheme) == hash
}

// showing adds an incident's root difference to a failure that has its cause, or else the incident's hashes.
func (f *failure) showing(incident *reconcile.Incident) *failure {
	if len(incident.Diff) > 0 {
		root := rootDifference(incident.Diff, f.Cause)
		places := names.PlacesOf(&incident.Evidence.Reference.Rails.Snapshot)
		return f.at("%s of %s, at tick %d", root.Field, root.Subject(), *incident.DiffTick).want(places.Sides(root))
	}
	if field, hash := differingHash(incident.Symptom); hash.Differs() && !incident.Symptom.InSnapshot {
		return f.at("%s of the bundle of tick %d", field, incident.FirstBadTick+1).wantHash(hash)
	}
	return f.want("a state that a client can simulate", incident.Detail)
}

// rootDifference picks the one that a cause, which may be nil, is about: in its field, or else in its train.
func rootDifference(all []reconcile.Difference, found *cause.Cause) reconcile.Difference {
	if found == nil {
		return all[0]
	}
	inTrain := func(d reconcile.Difference) bool {
		return found.Train == nil || (d.Train != nil && *d.Train == *found.Train)
	}
	at := slices.IndexFunc(all, func(d reconcile.Difference) bool { return inTrain(d) && d.Field == found.Field })
	if at < 0 {
		at = slices.IndexFunc(all, inTrain)
	}
	return all[max(0, at)]
}

// differingHash picks the train hash if that differs, and otherwise the rail hash, with its field in a bundle.
func differingHash(s reconcile.Symptom) (field string, hash reconcile.HashPair) {
	if s.Trains.Differs() {
		return "unitsHash", s.Trains
	}
	return "railGraphHash", s.Rails
}

func (f *failure) wantHash(hash reconcile.HashPair) *failure {
	return f.want(describeHash(hash.Local), describeHash(hash.Server))
}

func describeHash(hash uint32) string { return fmt.Sprintf("0x%s (%d)", names.Hash(hash), hash) }
