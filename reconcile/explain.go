package reconcile

import (
	"fmt"
	"slices"

	"example.com/trainbot/sim"
)

// fault is why a replica has halted, and how far the explanation has come.
type fault struct {
	incident  *Incident
	reference *Snapshot
	reported  bool
}

func (r *Replica) halt(kind Kind, firstBad uint32, detail string) {
	r.fault, r.audit = &fault{incident: r.newIncident(kind, firstBad, detail)}, nil
}

// Halted reports whether the replica has met a gap, a mismatch or a simulation failure.
func (r *Replica) Halted() bool { return r.fault != nil }

// Unexplained reports whether the replica has halted and has yet to report its incident. Call Explain and keep
// feeding it, or call Abandon.
func (r *Replica) Unexplained() bool { return r.fault != nil && !r.fault.reported }

// Explain gives a halted replica a later snapshot to compare with. The replica steps on past its closed gate, and
// reports its incident on reaching the snapshot's watermark, which may take further messages.
func (r *Replica) Explain(reference Snapshot) {
	if r.Unexplained() && r.OfAnotherWorld(reference) {
		r.Abandon("the snapshot to compare with is of another world")
	} else if r.Unexplained() {
		r.fault.reference = &reference
		r.pursue(nil)
	}
}

// Abandon reports a halted replica's incident without a diff, and says why there is none.
func (r *Replica) Abandon(why string) {
	if r.Unexplained() {
		r.fault.incident.DiffNote = "no diff: " + why
		r.conclude()
	}
}

func (r *Replica) pursue(overflow error) {
	if r.Unexplained() && r.fault.reference != nil {
		r.runTo(*r.fault.reference)
	}
	if overflow != nil {
		r.Abandon(overflow.Error())
	}
}

// runTo steps on whatever the hashes say, as far as what has arrived allows, and compares if it gets there.
func (r *Replica) runTo(reference Snapshot) {
	for r.Applied() < reference.Watermark() {
		switch id, event, hash := r.next(); {
		case event != nil:
			_, _ = r.mutate(event) // the world is known to be wrong
		case hash != nil:
			r.buffer.AdvanceTick()
		case r.pastGapWindow():
			r.Abandon(fmt.Sprintf("id %s, on the way to the server's snapshot, never came", id))
			return
		default:
			return
		}
	}
	if r.Applied() > reference.Watermark() {
		r.Abandon("the server's snapshot is older than the fault")
		return
	}
	r.compare(r.fault.incident, reference)
	r.conclude()
}

func (r *Replica) conclude() {
	r.fault.reported = true
	r.finish(r.fault.incident, r.fault.reference)
}

func (r *Replica) finish(incident *Incident, reference *Snapshot) {
	incident.Evidence = r.evidence(reference)
	incident.addContext()
	r.emit(incident)
}

// audit is a fresh snapshot that a healthy replica is to be compared with.
type audit struct {
	reference Snapshot
	finding   *Incident
}

// Audit compares the replica with a fresh snapshot as it passes that snapshot's watermark. A difference is reported
// after the next real hash has matched: the stream is then right, and what late joiners get is wrong.
func (r *Replica) Audit(reference Snapshot) {
	verifying := r.fault == nil && r.World() != nil && r.at.HashDue != 0
	if verifying && r.audit == nil && reference.Watermark() >= r.Applied() && !r.OfAnotherWorld(reference) {
		r.audit = &audit{reference: reference}
		r.checkAudit()
	}
}

// Auditing reports whether an Audit is under way.
func (r *Replica) Auditing() bool { return r.audit != nil }

func (r *Replica) checkAudit() {
	reference := r.audit.reference
	if r.audit.finding != nil || r.Applied() < reference.Watermark() {
		return
	}
	const detail = "a fresh snapshot differs from a replica whose hashes match"
	finding := r.newIncident(KindMismatch, r.Applied().Tick(), detail)
	finding.Audit = true
	if r.Applied() == reference.Watermark() {
		restored := r.compare(finding, reference)
		if seen := reference.ownHashes(r.scheme, restored.Rails()); seen.hashesDiffer() {
			finding.Symptom, finding.Detail = seen, r.describeMismatch(seen)
			r.audit.finding = finding
		} else if len(finding.Diff) > 0 && !r.sameHashes(restored) {
			// A node list that was sent untrimmed differs as sent, yet leaves a joiner in the same state.
			r.audit.finding = finding
		} else if at := slices.IndexFunc(finding.Diff, isEdgeOrder); at >= 0 {
			finding.Detail = "a fresh snapshot has the edges of " + finding.Diff[at].Subject() + " in another order"
			r.audit.finding = finding
		}
	}
	if r.audit.finding == nil {
		r.audit = nil
		if r.Applied() == reference.Watermark() {
			r.stats.Audits++
		}
	}
}

func (r *Replica) sameHashes(other *sim.World) bool {
	trains, rails := r.hashes()
	return other.TrainsHash(r.scheme) == trains && other.Rails().Hash(r.scheme) == rails
}

func (r *Replica) concludeAudit() {
	if done := r.audit; done.finding != nil {
		r.audit = nil
		r.stats.Audits++
		r.finish(done.finding, &done.reference)
	}
}
