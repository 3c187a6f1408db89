package incident

import (
	"iter"
	"reflect"
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// Search is all that the search for one cause needs. It may run while the list goes on being used.
type Search struct {
	incident reconcile.Incident
	data     *sim.TrainData
	others   reconcile.Others
	passed   passed
	earlier  []*cause.Cause
}

// Outcome is what a search found, for Place.
type Outcome struct {
	incident *reconcile.Incident
	findings []cause.Finding
}

// BeginSearch gathers what the list knows that bears on a report, and the pairs that were fetched after it.
func (l *List) BeginSearch(p *Pending, pairs ...reconcile.Pair) Search {
	p.settled = true
	s := Search{incident: *p.Incident}
	if len(pairs) > 0 && p.Evidence != nil {
		s.incident.Evidence = new(*p.Evidence)
		s.incident.Evidence.Pairs = pairs
	}
	if p.Evidence != nil {
		s.data = p.Evidence.Data
	}
	if halts(p.Incident) {
		l.UpdateScopes()
		s.others, s.passed = l.othersOf(p), p.passed
	}
	for _, e := range l.entries {
		if e.Cause != nil {
			s.earlier = append(s.earlier, e.Cause)
		}
	}
	return s
}

// Run searches for the cause, which can take seconds.
func (s Search) Run(peers PeerEvidence) Outcome {
	s.others.Received = peers.received
	s.incident.Evidence = withoutOtherWorlds(s.incident.Evidence)
	if s.others.Verified && peers.older.Evidence != nil && peers.older.SnapshotTick == s.passed.from {
		s.others.Snapshot = cause.CompareSnapshot(&s.incident, peers.older.Evidence)
	}
	// A replayed incident comes with what its run knew of the other bots.
	if !reflect.ValueOf(s.others).IsZero() {
		s.incident.Others = &s.others
	}
	return Outcome{&s.incident, cause.Explain(&s.incident, s.data, s.earlier...)}
}

// withoutOtherWorlds drops the pairs that a load balancer, or a restart, has brought from another server.
func withoutOtherWorlds(evidence *reconcile.Evidence) *reconcile.Evidence {
	if evidence == nil || len(evidence.Pairs) == 0 {
		return evidence
	}
	cursor := recording.NewCursor(recording.FromEvidence(evidence), recording.Options{})
	for range cursor.Steps() {
		if own := cursor.Replica(); own != nil {
			kept := *evidence
			kept.Pairs = slices.DeleteFunc(slices.Clone(kept.Pairs), func(p reconcile.Pair) bool {
				return own.OfAnotherWorld(p.From) || own.OfAnotherWorld(p.To)
			})
			return &kept
		}
	}
	return evidence
}

// SkipSearch is the outcome of no search. why completes "it was not searched for, since".
func (p *Pending) SkipSearch(why string) Outcome {
	var unknown *cause.Cause
	if p.NeedsSearch() && p.Kind != reconcile.KindProtocol {
		text := "it was not searched for, since " + why + "; a replay of the recording searches for it"
		unknown = &cause.Cause{Kind: cause.Unknown, Text: text}
	}
	return Outcome{p.Incident, cause.Findings(p.Incident, unknown)}
}

// Peer is a copy of what another bot's replica holds: where it started, where it stands, and its latest messages.
type Peer struct {
	SnapshotTick, Tick uint32
	Evidence           *reconcile.Evidence
}

// PeerEvidence is the part of what peers hold that bears on one incident.
type PeerEvidence struct {
	// received are the events in the place of a gap.
	received []reconcile.Touch
	// older had the world from before the incident's snapshot.
	older Peer
}

// needsPeers is true of a gap, and of a desync before the first hash that matched.
func needsPeers(i *reconcile.Incident) bool {
	return i.Kind == reconcile.KindGap || !i.Audit && i.LastGoodTick == i.SnapshotTick && i.Evidence != nil
}

// AskPeers goes through peers, the oldest replica first, until one has something to say on an incident.
func AskPeers(i *reconcile.Incident, peers iter.Seq[Peer]) PeerEvidence {
	if !needsPeers(i) {
		return PeerEvidence{}
	}
	for peer := range peers {
		if i.Kind == reconcile.KindGap {
			if missed := cause.Missed(i, peer.Evidence.Messages); len(missed) > 0 {
				return PeerEvidence{received: missed}
			}
		} else if peer.Tick > i.SnapshotTick && peer.Evidence.Data != nil {
			return PeerEvidence{older: peer}
		}
	}
	return PeerEvidence{}
}
