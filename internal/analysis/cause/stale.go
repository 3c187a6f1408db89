package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Which field of a stale train differs depends on the train, so the rule leaves that out.
const staleTrainsRule, staleRailsRule = "stale_snapshot/trains", "stale_snapshot/rails"

// asStale makes a cause one of a snapshot, which has no steps to count or to show.
func (c *Cause) asStale(field sim.Fields) {
	c.Kind, c.Rule, c.Field = StaleSnapshot, staleTrainsRule, field.Name()
	c.When, c.Example, c.traits = "", nil, traits{clarity: max(c.clarity, solved)}
}

// staleSentence says how a snapshot of a tick has a train, beside how the server has it.
func staleSentence(tick uint32, name string, sent, right *protocol.Train, rails *sim.Graph) string {
	start := fmt.Sprintf("the snapshot of tick %d ", tick)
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
	if all(wrong, s.replacedBeforeHash) {
		c = staleOrChanged(&wrong[0], party{"the snapshot", "in the snapshot", "on clients"})
		c.Tick = &tick
		c.Next = "either the snapshot is wrong or the train changed with no event; it was sent anew before a hash " +
			"could tell, so let the run go on"
		return c
	}
	wrong = slices.DeleteFunc(wrong, s.replacedBeforeHash)
	first, name := &wrong[0], trainName(wrong[0].train())
	c.Tick, c.clarity = &tick, recurring
	c.setTrains(trainsOf(wrong)...)
	c.asStale(first.differs)
	switch {
	case s.reversedEarly(wrong):
		c.Kind, c.Text = Diff, lateReversalSentence(name, tick)+", so whoever joins in between turns it back"
		c.asGame(lateReversal)
	case speedRounding(first.game, first.server) != "":
		c.asRoundedSpeed(first.server.Simulation.CurrentSpeed)
	default:
		c.Text = s.withAge(first) + andOthers("; it is also wrong about ", len(wrong)-1)
	}
	return c
}

// replacedBeforeHash reports whether a train is sent anew between the reference and the next real hash, which then says
// nothing of how the server had it.
func (s *search) replacedBeforeHash(t trial) bool {
	for point := s.end; point < len(s.entries); point++ {
		e := &s.entries[point]
		if bundle, _ := e.event.(*protocol.TickDiffBundle); e.isHash && bundle.UnitsHash != protocol.DummyHash {
			return false
		}
		if s.justReplaced(t.index, point+1) {
			return true
		}
	}
	return false
}

func staleOrChanged(t *trial, who party) *Cause {
	c := &Cause{Kind: Unknown, Field: t.differs.Root().Name(), Text: t.sentence(who, Unknown, t.differs.Root())}
	c.setTrains(t.train())
	c.related = []string{staleTrainsRule}
	for _, kind := range []Kind{SilentChange, Physics, Diff} {
		c.related = append(c.related, ruleID(kind, c.Field))
	}
	return c
}

// speedRounding says how the speed of one train is that of another rounded, if it is.
func speedRounding(exact, short *protocol.Train) string {
	if sim.Compare(exact, short).Root() != sim.FieldSpeed {
		return ""
	}
	return roundingOf(exact.Simulation.CurrentSpeed, short.Simulation.CurrentSpeed)
}

// withAge words how the reference has a train, and when the train was last like that, if it was.
func (s *search) withAge(w *trial) string {
	t, now, name := s.initial()[w.index], s.reference.Trains.ServerTick, trainName(w.train())
	plain := staleSentence(now, name, w.server, w.game, s.graphs[s.end])
	sentence := plain
	for point := 0; point < s.end && s.tickAt(point) < now && w.differs != sim.FieldMascon; point++ {
		switch differs := s.differences(&t, w.server, s.graphs[point]); {
		case !s.entries[point].isHash:
		case differs == 0 && w.differs&sim.MotionFields != 0:
			age := text.Plural(int(now-s.tickAt(point)), "tick")
			sentence = fmt.Sprintf("the snapshot of tick %d holds %s as of %s earlier", now, name, age)
		case differs&(w.differs|sim.FieldExists) == 0:
			sentence = fmt.Sprintf("%s; that is as it was until tick %d", plain, s.tickAt(point))
		}
		s.advance(&t, w.index, point, new(hypothesis))
	}
	return sentence
}

// reversedEarly reports whether the reference differs only by the reversals of the next tick's diffs.
func (s *search) reversedEarly(wrong []trial) bool {
	return all(wrong, func(w trial) bool {
		t := s.atEnd[w.index].clone()
		t.applyDiff(reversal, s.graphs[s.end])
		reverses := s.diffAt(s.stepNear(s.end-1, 1), w.index).IsReversedThisTick
		return reverses && s.differences(&t, w.server, s.graphs[s.end]) == 0
	})
}

// sinceSnapshot is for trains that differ from the moment of the bot's snapshot, where no later step does. It is nil
// for any others.
func (s *search) sinceSnapshot(own []trial) *Cause {
	switch {
	case !s.mayBeStale() || len(own) == 0 || own[0].workedOut || own[0].from > 0:
		return nil
	case s.others.Verified, s.earlierOf(StaleSnapshot) != nil && len(s.later) == 0:
		return s.staleByElimination()
	case len(s.later) > 0 || len(s.pairs) < 2 || all(own, func(t trial) bool { return t.lastBits }):
		return nil
	}
	// Many trains do not go wrong at once, and then get the like steps right, unless they were wrong to begin with.
	if cases := s.tallyOf(own); len(own) > 2 && 2*count(cases.wrong, cases.hasLikeSteps) > len(own) {
		return s.staleByElimination()
	}
	c := staleOrChanged(&own[0], s.who)
	c.setTicks(own[0].ticks())
	c.Next = fmt.Sprintf("either the snapshot of tick %d was wrong, or the train went wrong since; let the run go on, "+
		"so that a bot with an older snapshot can tell", s.id.Tick())
	return c
}

// staleByElimination is for a bot's snapshot whose wrong values could not be solved for.
func (s *search) staleByElimination() *Cause {
	c := &Cause{Kind: StaleSnapshot, Rule: staleTrainsRule, Tick: new(s.id.Tick()), traits: traits{clarity: blurred}}
	c.Text = fmt.Sprintf("the snapshot of tick %d is not the state that the server went on from", *c.Tick)
	c.Evidence = "the trains differ from the first hash after it, and later steps are right"
	if s.others.Verified {
		c.Evidence = fmt.Sprintf("a bot with an older snapshot verified tick %d", s.tickAt(s.bad))
	}
	c.setTrains(trainsOf(s.wrongTrials())...)
	if earlier := s.earlierOf(StaleSnapshot); earlier != nil {
		c.related = []string{earlier.Rule} // one stale snapshot may have been compared with another
	}
	return c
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
	if !c.Is(StaleSnapshot) && (c == nil || c.Rule != snapshotFormRule) {
		return nil // the bot's own evidence tells as much
	}
	const mostTrains = 8
	fault := &reconcile.SnapshotFault{
		Kind: string(c.Kind), Tick: own.id.Tick(), Node: c.Node, Field: c.Field, Text: cmp.Or(c.Guess, c.Text),
		Rules: []string{c.Rule},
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
	c.Rule, c.clarity = staleTrainsRule, recurring
	if c.Node != nil {
		c.Rule = staleRailsRule
	} else if c.Kind == Encoding {
		c.Rule, c.related = snapshotFormRule, []string{hashFormRule}
	}
	return c
}
