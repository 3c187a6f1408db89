package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const twinsRule = "encoding/train-id"

// misfits are the snapshots that do not fit their own hashes.
func (s *search) misfits() (cases []hashCase) {
	evidence := s.incident.Evidence
	snapshots := []*reconcile.Snapshot{evidence.Join, evidence.Reference}
	for _, pair := range evidence.Pairs[:min(len(evidence.Pairs), maxHashCases-len(snapshots))] {
		snapshots = append(snapshots, &pair.To)
	}
	for _, snapshot := range snapshots {
		if snapshot != nil && !s.fitsItself(*snapshot) {
			ours, trains := s.contentHashes(*snapshot, s.scheme), snapshot.Trains
			cases = append(cases,
				hashCase{trains.Snapshots, s.graphOf(*snapshot), ours, sentHashes(*snapshot), trains.ServerTick})
		}
	}
	return cases
}

// misfitSnapshot is for a snapshot that does not fit its own hash. Either the hash or the content is in a wrong form.
func (s *search) misfitSnapshot() *Cause {
	cases := s.misfits()
	if len(cases) == 0 {
		return nil
	}
	if c := s.mistimedSnapshotHash(); c != nil {
		return c
	}
	c := cases[0].cause("the snapshot of tick %d does not fit its own %s")
	c.related = []string{hashFormRule, snapshotFormRule, eitherFormRule}
	asHash, shown := *c, wrongValues(cases) > 1
	hashFits := s.nameHashForm(&asHash, slices.Concat(cases, s.badHashes()))
	at := slices.IndexFunc(wrongForms, func(form wrongForm) bool {
		return all(cases, func(c hashCase) bool {
			return hashes{sim.HashTrains(s.scheme, form.undo.all(c.trains)), c.ours.rails} == c.theirs
		})
	})
	if at < 0 && (!hashFits || s.hashedOurState()) {
		return s.describeContent(c, cases)
	} else if at < 0 {
		return &asHash
	}
	// A bot that stepped from a snapshot of the wrong content would not agree with the next one. Until a hash has been
	// right, that says nothing of the cars, on whose order no step depends.
	form := wrongForms[at]
	says := "the server's snapshots " + form.text
	switch {
	case !hashFits || s.statesDiffer() || s.failure() != nil:
		c.Rule, shown = snapshotFormRule, shown || s.good > 0
	case s.good == 0 && form.field != sim.FieldNodes && (form.field == sim.FieldCars || s.reference == nil):
		says = fmt.Sprintf("either %s; or %s", asHash.name, says)
	default:
		return &asHash
	}
	c.Field = form.field.Name()
	c.state(form.text, says, shown, s.earlier)
	return c
}

// hashedOurState reports whether the reference differs from the bot's state, and has that state's hash all the same.
func (s *search) hashedOurState() bool {
	return len(s.differingTrains()) > 0 && s.hashTrains(snapshots(s.atEnd)) == s.reference.Trains.UnitsHash
}

// describeContent is for snapshots that no form gives the hash of, as when they have lost digits or a field.
func (s *search) describeContent(c *Cause, cases []hashCase) *Cause {
	wrong := s.wrongTrials()
	c.Rule = eitherFormRule
	if speed := shortSpeed(cases[0].trains); speed != 0 && cases[0].ours.rails == cases[0].theirs.rails {
		c.Evidence = "a simulated double is almost never that short; the lost digits keep the hash from fitting"
		c.asRoundedSpeed(speed)
	} else if len(wrong) > 0 && s.hashedOurState() {
		t := wrong[0]
		c.Rule, c.Field = snapshotFormRule, t.differs.Name()
		if t.game != nil && t.server != nil {
			values := contrasts(t.differs.Root(), t.server, t.game, s.graphs[s.end])
			c.Text += "; for " + trainName(t.train()) + " it gives " + worded(values, "%s as %s where clients have %s")
		}
		c.setTrains(trainsOf(wrong)...)
		c.clarity = solved
		c.Next = "build a snapshot from the live state, which its hash has, and as docs/spec/wire.md says"
	} else {
		s.solveMisfit(c, cases)
	}
	return c
}

// solveMisfit is for snapshots that the bot has no true state to hold against.
func (s *search) solveMisfit(c *Cause, cases []hashCase) {
	c.clarity = blurred
	c.Next = "compare what the snapshot holds, and what its hash takes in, with docs/spec/wire.md and hashes.md"
	if s.solveHash(c, cases, nil) && c.Field != "" {
		c.Next = "the snapshot and its hash have two values for this; make both take the one that the step uses"
	} else if c.clarity == blurred {
		c.related = append(c.related, ruleID(HashTiming)) // the hash may be of a moment outside the evidence
	}
}

// asRoundedSpeed takes a speed that a snapshot has. Which rounding it is cannot be told from the digits of a few.
func (c *Cause) asRoundedSpeed(speed float64) {
	how := "with too few digits, such as " + number(speed)
	if digits(speed) > shortDigits && narrow(speed) == speed {
		how = "as a float32"
	}
	c.Kind, c.Rule, c.Field, c.clarity = Encoding, snapshotFormRule, sim.FieldSpeed.Name(), named
	c.Text = "the server's snapshots give each train's speed " + how + "; clients need all 64 bits"
}

// shortDigits is far fewer than a simulated double has.
const shortDigits = 12

// shortSpeed returns the speed with the most digits, if every train's is short or a float32, and otherwise 0.
func shortSpeed(trains []protocol.Train) float64 {
	const roundDigits, fewestRound = 4, 3
	speeds := []float64{0}
	for _, t := range trains {
		speeds = append(speeds, t.Simulation.CurrentSpeed)
	}
	longest := slices.MaxFunc(speeds, func(a, b float64) int { return digits(a) - digits(b) })
	switch {
	case digits(longest) <= roundDigits && len(distinct(speeds)) <= fewestRound:
		return 0 // a round value, such as a limit, would be short anyway
	case digits(longest) <= shortDigits, all(speeds, func(v float64) bool { return narrow(v) == v }):
		return longest
	}
	return 0
}

// twinTrains is for a snapshot in which two trains have one id, so that clients keep only one of them.
func (s *search) twinTrains() *Cause {
	for _, snapshot := range []*reconcile.Snapshot{s.incident.Evidence.Join, s.incident.Evidence.Reference} {
		seen := map[protocol.GUID]bool{}
		for i := 0; snapshot != nil && i < len(snapshot.Trains.Snapshots); i++ {
			id, tick := snapshot.Trains.Snapshots[i].Simulation.TrainID, snapshot.Trains.ServerTick
			if seen[id] && !id.IsZero() {
				c := &Cause{Kind: Encoding, Rule: twinsRule, Field: sim.FieldExists.Name(), Tick: &tick}
				c.Text = fmt.Sprintf("the snapshot of tick %d has two trains with the id of %s", tick, trainName(id))
				c.Next, c.clarity = "give each train an id of its own", named
				c.setTrains(id)
				return c
			}
			seen[id] = true
		}
	}
	return nil
}

// backwardNodes is for a snapshot that fits its own hash, and whose trains lie on the rails only if read tail first.
func (s *search) backwardNodes() *Cause {
	liesOnRails := func(t *protocol.Train) bool {
		var loaded train
		loaded.load(t, s.rails, s.data)
		return loaded.failed == nil && sim.Compare(loaded.sent(), t) == 0
	}
	form := wrongForms[0]
	backward := func(t protocol.Train) bool { return !liesOnRails(&t) && liesOnRails(form.undo.of(&t)) }
	if s.agrees() || 2*count(s.sent, backward) <= len(s.sent) {
		return nil
	}
	return &Cause{
		Kind: Encoding, Rule: snapshotFormRule, Field: form.field.Name(), Tick: new(s.id.Tick()),
		Text:     "the server's snapshots " + form.text + ", and its hash takes them in that form",
		Evidence: "only in the other order do they follow the edges", traits: traits{clarity: named},
	}
}
