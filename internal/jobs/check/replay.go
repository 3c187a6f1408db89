package check

import (
	"fmt"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// replay is what a bot's replica makes of a connection's record.
type replay struct {
	start   reconcile.Snapshot
	replica *reconcile.Replica
	// incident is what halted the replica, and unverified its complaint of too few hashes. Either may be nil.
	incident, unverified *reconcile.Incident
	// hashes are the replica's own at the moment that it halted.
	trainsHash, railsHash uint32
	lastVerified          uint32
	// seen is what trains have done, and verified the part of it that a hash has confirmed.
	seen, verified motions
	// audits has an entry for each snapshot that was compared with the replica: nil, or how it differs.
	audits map[*laterSnapshot]*reconcile.Incident
}

// motions is a set of things that a train can do, in the order of motionNames.
type motions uint8

const (
	powered motions = 1 << iota
	coasted
	braked
	crossed
	docked
	reversed
)

var motionNames = []string{"power", "coasting", "braking", "passing a node", "docking", "reversing"}

func (m motions) names() (list []string) {
	for i, name := range motionNames {
		if m&(1<<i) != 0 {
			list = append(list, name)
		}
	}
	return list
}

func (m *motions) add(what motions, happened bool) {
	if happened {
		*m |= what
	}
}

func (j *judge) replicaOptions() reconcile.Options {
	return reconcile.Options{Data: j.data, Shared: reconcile.SharedWithScheme(j.scheme)}
}

// replay follows events from a snapshot, and on the way compares the replica with each of audits.
func (j *judge) replay(start reconcile.Snapshot, events []protocol.Message, audits []*laterSnapshot) *replay {
	r := &replay{start: start, audits: map[*laterSnapshot]*reconcile.Incident{}}
	if !start.Complete() {
		return r
	}
	var auditing *laterSnapshot
	options := j.replicaOptions()
	options.OnApplied = r.noteMotions
	options.OnTick = func(tick reconcile.Tick) {
		if tick.Verified {
			r.lastVerified, r.verified = tick.Number, r.seen
		}
	}
	options.OnIncident = func(incident *reconcile.Incident) {
		switch {
		case incident.Audit:
			r.audits[auditing], auditing = incident, nil
		case incident.Kind == reconcile.KindUnverified:
			r.unverified, auditing, audits = incident, nil, nil
		default:
			r.incident = incident
		}
	}
	r.replica, _ = reconcile.Load(start, options) // it fails only if it has to find the scheme
	explain := true
	for _, event := range events {
		for !r.replica.Halted() && !r.replica.Auditing() && j.data != nil && (auditing != nil || len(audits) > 0) {
			switch {
			case auditing != nil:
				r.audits[auditing], auditing = nil, nil
			case audits[0].Watermark() >= r.replica.Applied():
				auditing, audits = audits[0], audits[1:]
				r.replica.Audit(auditing.Snapshot)
			default:
				audits = audits[1:]
			}
		}
		if r.replica.Unexplained() && explain {
			explain = false
			j.explain(r)
		}
		r.replica.Receive(event)
	}
	if r.replica.Unexplained() && explain {
		j.explain(r)
	}
	r.replica.Abandon("no snapshot was taken after it")
	return r
}

// explain gives a replica that has just halted the next snapshot to compare with.
func (j *judge) explain(r *replay) {
	if world := r.replica.World(); world != nil {
		r.trainsHash, r.railsHash = world.TrainsHash(j.scheme), world.Rails().Hash(j.scheme)
	}
	if at := slices.IndexFunc(j.later, func(s *laterSnapshot) bool { return s.Watermark() > r.replica.Applied() }); at >= 0 {
		r.replica.Explain(j.later[at].Snapshot)
	}
}

func (r *replay) noteMotions(event protocol.Ordered) {
	bundle, isBundle := event.(*protocol.TickDiffBundle)
	world := r.replica.World()
	if !isBundle || world == nil {
		return
	}
	for train := range world.Trains() {
		if train.Speed != 0 {
			r.seen.add(powered, train.Mascon > 0)
			r.seen.add(coasted, train.Mascon == 0)
			r.seen.add(braked, train.Mascon < 0)
		}
	}
	for _, diff := range bundle.Diffs {
		r.seen.add(crossed, diff.ApproachingNodeID != protocol.NoNode && !diff.IsNowDockingSpeedZero)
		r.seen.add(docked, diff.IsNowDockingSpeedZero)
		r.seen.add(reversed, diff.IsReversedThisTick)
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

// mismatch words an incident by its root difference, or else by its hashes. r is nil for an audit.
func (j *judge) mismatch(text string, incident *reconcile.Incident, found *cause.Cause, r *replay) failure {
	f := failure{Text: text, Cause: found, Expected: "a state that a client can simulate", Received: incident.Detail}
	if len(incident.Diff) > 0 {
		root := rootDifference(incident.Diff, found)
		f.Path = fmt.Sprintf("%s of %s, at tick %d", root.Field, root.Subject(), *incident.DiffTick)
		f.Expected, f.Received = names.PlacesOf(&incident.Evidence.Reference.Rails.Snapshot).Sides(root)
	} else if r != nil && incident.Kind == reconcile.KindMismatch {
		for _, event := range incident.Evidence.Messages {
			if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick == incident.FirstBadTick+1 {
				f.Path, f.Expected, f.Received = "unitsHash", describeHash(r.trainsHash), describeHash(bundle.UnitsHash)
				if r.trainsHash == bundle.UnitsHash {
					f.Path, f.Expected, f.Received = "railGraphHash", describeHash(r.railsHash), describeHash(bundle.RailGraphHash)
				}
				f.Path += fmt.Sprint(" of the bundle of tick ", bundle.ServerTick)
			}
		}
	}
	return f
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

// trainsHashAt returns the watcher's train hash just after an id, if it got that far.
func (j *judge) trainsHashAt(id buffer.TickUnifiedID) (hash uint32, found bool) {
	var replica *reconcile.Replica
	options := j.replicaOptions()
	options.OnApplied = func(protocol.Ordered) {
		if world := replica.World(); replica.Applied() == id && world != nil {
			hash, found = world.TrainsHash(j.scheme), true
		}
	}
	replica, _ = reconcile.Load(j.watched.start, options) // it fails only if it has to find the scheme
	for _, event := range j.watcher.stream() {
		replica.Receive(event)
	}
	return hash, found
}

func idOf(event protocol.Ordered) buffer.TickUnifiedID { return buffer.NewTickUnifiedID(event.Order()) }
