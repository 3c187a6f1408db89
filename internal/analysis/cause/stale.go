package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// staleRule takes all of the motion as one, since which part of it shows depends on the train.
func staleRule(changed sim.Fields) string {
	if changed&^(sim.MotionFields|sim.FieldMascon) == 0 {
		return ruleID(StaleSnapshot, "motion")
	}
	return ruleID(StaleSnapshot, changed.Name())
}

// asStale gives a cause the rules of the snapshot that some trials show to be wrong.
func (c *Cause) asStale(wrong []trial) {
	c.Kind, c.Rule, c.When, c.Example = StaleSnapshot, staleRule(wrong[0].differs), "", nil
	c.traits = traits{clarity: max(c.clarity, solved)}
	for _, t := range wrong {
		c.related = append(c.related, staleRule(t.differs))
	}
	c.related = distinct(c.related)
}

// staleSentence says how a snapshot of a tick has a train, beside how the server has it.
func staleSentence(tick uint32, id protocol.GUID, sent, right *protocol.Train, rails *sim.Graph) string {
	start, name := fmt.Sprintf("the snapshot of tick %d ", tick), trainName(id)
	switch {
	case sent == nil:
		return start + "lacks " + name + ", which the server has"
	case right == nil:
		return start + "holds " + name + ", which the server does not have"
	}
	values := worded(contrasts(sim.AllFields, sent, right, rails), "%s as %s where the server has %s")
	return start + "is wrong about " + name + ": it gives " + values
}

// auditedSnapshot explains a snapshot that differs from a replica whose hashes match. The replica is right, so what is
// left to find is how the snapshot is wrong.
func (s *search) auditedSnapshot() *Cause {
	if !s.incident.Audit || s.hashFailed() || !s.statesDiffer() {
		return nil
	}
	tick, wrong := s.reference.Trains.ServerTick, s.wrongTrials()
	c := &Cause{Evidence: "the bot's own state gives the server's hashes before and after the snapshot"}
	if len(wrong) == 0 {
		c.staleRails(tick, s.reference.rails, s.graphs[s.end])
		return c
	}
	first := &wrong[0]
	c.Tick, c.Field = &tick, first.differs.Name()
	c.setTrains(idsOf(wrong)...)
	c.asStale(wrong)
	c.clarity, c.Text = recurring, staleSentence(tick, first.train, first.server, first.game, s.graphs[s.end])
	if s.reversedEarly(wrong) {
		c.Kind, c.Rule = Diff, lateReversal
		c.Text = fmt.Sprintf("the server reversed %s at once in tick %d, as `trainAutoRun on` does, and reported that "+
			"only in the next tick's diff, so whoever joins in between turns it back", trainName(first.train), tick)
		c.asGame()
	} else if how := first.rounding(); how != "" {
		c.Kind, c.Text = Encoding, "the server's snapshots give each train's speed "+how+"; clients need all 64 bits"
		c.asSnapshotForm(sim.FieldSpeed)
	} else {
		c.Text = s.withAge(c.Text, first) + andOthers("; it is also wrong about ", len(wrong)-1)
	}
	return c
}

// rounding says how the server's speed is the game's rounded, if it is.
func (t *trial) rounding() string {
	if t.differs.Root() != sim.FieldSpeed {
		return ""
	}
	return roundingOf(t.game.Simulation.CurrentSpeed, t.server.Simulation.CurrentSpeed)
}

// withAge adds to a sentence about a stale train when it was last like that.
func (s *search) withAge(sentence string, w *trial) string {
	tick := s.reference.Trains.ServerTick
	if then, found := s.lastMatch(w, sim.AllFields); found && then < tick && w.differs&sim.MotionFields != 0 {
		return ageSentence(tick, trainName(w.train), int(tick-then))
	}
	if then, found := s.lastMatch(w, w.differs); found && then < tick && w.differs != sim.FieldMascon {
		return fmt.Sprintf("%s; that is as it was until tick %d", sentence, then)
	}
	return sentence
}

func idsOf(trials []trial) (ids []protocol.GUID) {
	for _, t := range trials {
		ids = append(ids, t.train)
	}
	return ids
}

// reversedEarly reports whether the reference differs only by the reversals of the next tick's diffs.
func (s *search) reversedEarly(wrong []trial) bool {
	return !slices.ContainsFunc(wrong, func(w trial) bool {
		t := s.atEnd[w.index].clone()
		t.applyDiff(reversal, s.graphs[s.end])
		reverses := s.diffAt(s.stepNear(s.end-1, 1), w.index).IsReversedThisTick
		return !reverses || s.differences(&t, w.server, s.graphs[s.end]) != 0
	})
}

// lastMatch finds the last tick in which some fields of a train were as the reference has them.
func (s *search) lastMatch(w *trial, fields sim.Fields) (tick uint32, found bool) {
	t := s.initial()[w.index]
	for point := range s.end {
		differs := s.differences(&t, w.server, s.graphs[point])
		if s.entries[point].isHash && differs&(fields|sim.FieldExists) == 0 {
			tick, found = s.tickAt(point), true
		}
		s.advance(&t, w.index, point, new(hypothesis))
	}
	return tick, found
}

// staleByElimination is for a bot's snapshot whose wrong values could not be solved for.
func (s *search) staleByElimination(c *Cause) *Cause {
	tick := s.id.Tick()
	c.setTicks(tick, tick)
	c.Text = fmt.Sprintf("the snapshot of tick %d is not the state that the server went on from", tick)
	c.Evidence = "the trains differ from the first hash after it, and later steps are right"
	if s.others.Verified {
		c.Evidence = fmt.Sprintf("a bot with an older snapshot verified tick %d", s.tickAt(s.bad))
	}
	c.Kind, c.Rule = StaleSnapshot, ruleID(StaleSnapshot)
	if wrong := s.wrongTrials(); len(wrong) > 0 {
		c.asStale(wrong)
	}
	c.Field, c.clarity = "", blurred
	if earlier := s.earlierOf(StaleSnapshot); earlier != nil {
		c.related = append(c.related, earlier.Rule) // one stale snapshot may have been compared with another
	}
	return c
}

// staleByHash is for a bot that fails a hash which older ones pass, and whose later snapshot is just as wrong.
func (s *search) staleByHash() *Cause {
	if !s.hashFailed() || !s.fromSnapshot() || !s.others.Verified || s.statesDiffer() {
		return nil
	}
	return s.staleByElimination(new(Cause))
}

// CompareSnapshot holds the snapshot that an incident's bot started from against the evidence of an older replica,
// which has verified the first bad tick. It is nil if they agree or cannot be compared. The result belongs in the
// incident's Others.
func CompareSnapshot(incident *reconcile.Incident, older *reconcile.Evidence) *reconcile.SnapshotFault {
	own, err := readStart(incident, older.Data)
	if err != nil || own.sent == nil || own.rails == nil {
		return nil
	}
	audit := &reconcile.Incident{Kind: reconcile.KindMismatch, Audit: true, Evidence: new(*older)}
	audit.Evidence.Reference, audit.Evidence.Pairs = cmp.Or(incident.Evidence.Join, own.snapshot()), nil
	c := Find(audit, older.Data)
	if !c.Is(StaleSnapshot) && !c.Matches(ruleID(Encoding, "snapshot")) {
		return nil // the bot's own evidence tells as much
	}
	const mostTrains = 8
	fault := &reconcile.SnapshotFault{
		Kind: string(c.Kind), Tick: own.id.Tick(), Node: c.Node, Field: c.Field, Text: cmp.Or(c.Guess, c.Text),
		Rules: distinct(append([]string{c.Rule}, c.related...)),
	}
	if len(c.trains) <= mostTrains {
		fault.Trains = c.trains
	}
	return fault
}

// snapshot puts together again a snapshot that fitted its own hashes.
func (s *start) snapshot() *reconcile.Snapshot {
	rails := s.rails.Snapshot()
	rails.GraphHash = s.rails.Hash(s.scheme)
	return &reconcile.Snapshot{
		Rails: &protocol.RailFullSnapshot{Snapshot: rails},
		Trains: &protocol.TrainFullSnapshot{
			Snapshots: s.sent, UnitsHash: sim.HashTrains(s.scheme, s.sent),
			ServerTick: s.id.Tick(), WatermarkTickSequenceID: s.id.Seq(),
		},
	}
}

// snapshotOfOthers is the cause that CompareSnapshot found.
func (s *search) snapshotOfOthers() *Cause {
	fault := s.others.Snapshot
	if fault == nil {
		return nil
	}
	c := &Cause{Kind: Kind(fault.Kind), Tick: &fault.Tick, Node: fault.Node, Field: fault.Field, Text: fault.Text}
	c.Evidence = "compared with another bot's state at the snapshot's watermark, which gives the server's hashes " +
		"before and after it"
	c.setTrains(fault.Trains...)
	// Recordings of earlier releases have words in the place of rules.
	c.Rule, c.clarity, c.related = staleRule(sim.FieldNamed(c.Field)), recurring, fault.Rules
	if c.Node != nil {
		c.Rule = staleRailsRule
	} else if c.Kind == Encoding {
		c.asSnapshotForm(sim.FieldNamed(c.Field))
	}
	s.blameEarlier(c)
	return c
}
