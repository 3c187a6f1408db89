package cause

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// CompareSnapshot holds the snapshot that an incident's bot started from against the evidence of an older replica, which
// has verified the first bad tick. It is nil if they agree or cannot be compared. The result belongs in the incident's Others.
func CompareSnapshot(incident *reconcile.Incident, older *reconcile.Evidence) *reconcile.SnapshotFault {
	own, err := readStart(incident, older.Data)
	if err != nil || own.sent == nil || own.rails == nil {
		return nil
	}
	audit := &reconcile.Incident{Kind: reconcile.KindMismatch, Audit: true, Evidence: new(*older)}
	if audit.Evidence.Reference = incident.Evidence.Join; incident.Evidence.Join == nil {
		audit.Evidence.Reference = own.snapshot()
	}
	c := Find(audit, older.Data)
	if !c.Known() {
		return nil
	}
	fault := &reconcile.SnapshotFault{Kind: string(c.Kind), Tick: own.id.Tick(), Node: c.Node, Field: c.Field, Text: c.Text, Rules: []string{c.Rule}}
	if len(c.trains) <= maxListed {
		fault.Trains = c.trains
	}
	fault.Rules = append(fault.Rules, slices.DeleteFunc(c.rules, func(rule string) bool { return rule == c.Rule })...)
	return fault
}

// snapshot puts together again a snapshot that fitted its own hashes.
func (s *start) snapshot() *reconcile.Snapshot {
	rails := s.rails.Snapshot()
	rails.GraphHash = s.rails.Hash(s.scheme)
	return &reconcile.Snapshot{
		Rails: &protocol.RailFullSnapshot{Snapshot: rails},
		Trains: &protocol.TrainFullSnapshot{
			Snapshots: s.sent, ServerTick: s.id.Tick(), WatermarkTickSequenceID: s.id.Seq(), UnitsHash: sim.HashTrains(s.scheme, s.sent),
		},
	}
}

func snapshotCause(fault *reconcile.SnapshotFault) *Cause {
	c := &Cause{
		Kind: Kind(fault.Kind), Tick: &fault.Tick, Node: fault.Node, Field: fault.Field, Text: fault.Text, trains: fault.Trains, rules: fault.Rules,
		Evidence: "compared with another bot's state at the snapshot's watermark, which reproduces the server's hashes before and after it",
	}
	if len(fault.Rules) > 0 {
		c.Rule = fault.Rules[0]
	}
	if len(fault.Trains) == 1 {
		c.Train = &fault.Trains[0]
	}
	return c
}
