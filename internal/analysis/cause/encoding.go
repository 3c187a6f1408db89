package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// side is one of the two hashes, or both.
type side uint8

const (
	trainSide side = 1 << iota
	railSide
	bothSides = trainSide | railSide
)

func wrongSide(ours, theirs hashes) (wrong side) {
	if ours.trains != theirs.trains {
		wrong |= trainSide
	}
	if ours.rails != theirs.rails {
		wrong |= railSide
	}
	return wrong
}

func (s side) words() string {
	return [...]string{trainSide: "train hash", railSide: "rail hash", bothSides: "pair of hashes"}[s]
}

func (s side) rule() string {
	return ruleID(Encoding, [...]string{trainSide: "hash/trains", railSide: "hash/rails", bothSides: "hash"}[s])
}

func (h hashes) of(s side) uint32 {
	if s == railSide {
		return h.rails
	}
	return h.trains
}

// hashCase is a state that is known, with the hashes that the game gives for it and those that the server sent.
type hashCase struct {
	trains       []protocol.Train
	rails        *sim.Graph
	ours, theirs hashes
	tick         uint32
}

// maxHashCases bounds the wrong hashes that a form is held to.
const maxHashCases = 8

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

// badHashes are the bundles' wrong hashes in a stretch whose end agrees with the server.
func (s *stretch) badHashes() (cases []hashCase) {
	for n, state := range s.badStates {
		if c, ours := s.checks[s.firstBad+n], s.ours[s.firstBad+n]; ours != c.hashes && !s.statesDiffer() {
			cases = append(cases, hashCase{placed(state), s.graphs[c.point], ours, c.hashes, c.tick})
		}
	}
	return cases
}

func wrongSides(cases []hashCase) (wrong side) {
	for _, c := range cases {
		wrong |= wrongSide(c.ours, c.theirs)
	}
	return wrong
}

// wrongValues counts the different wrong hashes of some cases.
func wrongValues(cases []hashCase) int {
	values := map[uint32]bool{}
	for _, c := range cases {
		for _, side := range []side{trainSide, railSide} {
			if c.ours.of(side) != c.theirs.of(side) {
				values[c.theirs.of(side)] = true
			}
		}
	}
	return len(values)
}

// misfitSnapshot is for a snapshot that does not fit its own hash. Either the hash or the content is in a wrong form.
func (s *search) misfitSnapshot() *Cause {
	cases := s.misfits()
	if len(cases) == 0 {
		return nil
	}
	if c := s.mistimedSnapshotHash(cases); c != nil {
		return c
	}
	first, wrong := cases[0], wrongSides(cases)
	c := &Cause{Kind: Encoding, Rule: wrong.rule(), Tick: &first.tick}
	side := wrongSide(first.ours, first.theirs)
	c.Text = fmt.Sprintf("the snapshot of tick %d does not fit its own %s: %s", first.tick, side.words(), first.words())
	c.clarity, c.related = located, hashRules()
	form, garbled := s.garbledForm(cases)
	hashing := s.hashing(slices.Concat(cases, s.badHashes()))
	// A bot that stepped from a snapshot of the wrong content would not agree with the next one. Until a hash has been
	// right, that says nothing of the cars, on whose order no step depends.
	contentAgrees := !s.statesDiffer() && s.failure() == nil
	untested := s.good == 0 && form.field != sim.FieldNodes && (form.field == sim.FieldCars || s.reference == nil)
	switch {
	case garbled && (!contentAgrees || hashing == nil):
		c.asSnapshotForm(form.field)
		c.state(form.text, "the server's snapshots "+form.text, wrongValues(cases) > 1 || s.good > 0, s.earlier)
	case garbled && untested:
		either := fmt.Sprintf("either %s; or the server's snapshots %s", hashing.text, form.text)
		c.Field = form.field.Name()
		c.state(form.text, either, wrongValues(cases) > 1, s.earlier)
	case hashing != nil:
		s.stateHashing(c, hashing)
	default:
		s.describeContent(c, cases)
	}
	return c
}

func hashRules() []string { return []string{trainSide.rule(), railSide.rule(), bothSides.rule()} }

func (c *Cause) asSnapshotForm(field sim.Fields) {
	c.Rule, c.Field, c.fields = ruleID(Encoding, "snapshot", field.Name()), field.Name(), sim.AllFields
	c.had = events
}

func (c *hashCase) words() string {
	side := wrongSide(c.ours, c.theirs)
	if side == bothSides {
		side = trainSide
	}
	return fmt.Sprintf("the game's %s of that state is %s, and the server's %s",
		side.words(), names.Hash(c.ours.of(side)), names.Hash(c.theirs.of(side)))
}

// garbledForm finds a form of the trains that gives the hash of each case when it is undone.
func (s *search) garbledForm(cases []hashCase) (wrongForm, bool) {
	for _, form := range wrongForms {
		if !slices.ContainsFunc(cases, func(c hashCase) bool {
			return hashes{sim.HashTrains(s.scheme, form.undo.all(c.trains)), c.ours.rails} != c.theirs
		}) {
			return form, true
		}
	}
	return wrongForm{}, false
}

// describeContent is for snapshots that no form gives the hash of, as when they have lost digits or a field.
func (s *search) describeContent(c *Cause, cases []hashCase) {
	if wrongSides(cases) == trainSide {
		if field, how := lostDigits(cases[0].trains); field != 0 {
			c.asSnapshotForm(field)
			c.Evidence = "a simulated double is almost never that short; the lost digits keep the hash from fitting"
			c.state(how, "the server's snapshots give each train's "+how, true, s.earlier)
			return
		}
	}
	// The bot's own state is the true one if it has just given the server's hash.
	if wrong := s.wrongTrials(); len(wrong) > 0 && s.good > 0 {
		root, t := rootField(wrong), wrong[0]
		c.asSnapshotForm(root)
		if t.game != nil && t.server != nil {
			values := worded(contrasts(t.differs.Root(), t.server, t.game, s.graphs[s.end]),
				"%s as %s where clients have %s")
			c.Text += fmt.Sprintf("; for %s it gives %s", trainName(t.train), values)
		}
	}
}

// lostDigits finds a double that is rounded in every train, where simulating it would leave all of its digits in use.
func lostDigits(trains []protocol.Train) (sim.Fields, string) {
	const shortBits = 14
	for _, double := range []struct {
		field sim.Fields
		name  string
		of    func(*protocol.Simulation) float64
	}{
		{sim.FieldSpeed, "speed", func(s *protocol.Simulation) float64 { return s.CurrentSpeed }},
		{sim.FieldAccumulated, "accumulated distance", func(s *protocol.Simulation) float64 {
			return s.AccumulatedDistance
		}},
	} {
		var values []float64
		for i := range trains {
			if s := &trains[i].Simulation; s.CurrentSpeed != 0 {
				values = append(values, double.of(s))
			}
		}
		if len(values) > 1 && slices.Max(values) == 0 && slices.Min(values) == 0 {
			return double.field, double.name + " as 0"
		}
		// A round value would be short anyway.
		telling := countFunc(values, func(x float64) bool { return decimalBits(x) > shortBits })
		for _, r := range roundings[:10] {
			if (telling > 0 || len(values) > 2) &&
				!slices.ContainsFunc(values, func(x float64) bool { return r.of(x) != x }) {
				return double.field, double.name + " " + r.how + "; clients need all 64 bits"
			}
		}
	}
	return 0, ""
}

// wrongHash is for hashes that differ where the states agree. It is nil if a train may have differed for a while.
func (s *search) wrongHash() *Cause {
	cases := s.badHashes()
	if len(cases) == 0 || s.failure() != nil || (s.others.Verified && s.fromSnapshot()) {
		return s.staleByHash()
	}
	if c := s.mistimedHash(); c != nil {
		return c
	}
	own := len(cases)
	for _, p := range s.pairs {
		cases = append(cases, p.badHashes()...)
	}
	first := cases[0]
	side := wrongSide(first.ours, first.theirs)
	c := &Cause{Kind: Encoding, Rule: wrongSides(cases).rule(), Tick: &first.tick}
	c.Text = fmt.Sprintf("the %s of tick %d is wrong although the states agree: %s", side.words(), first.tick,
		first.words())
	c.clarity, c.related = located, hashRules()
	if hashing := s.hashing(cases[:min(len(cases), maxHashCases)]); hashing != nil {
		s.stateHashing(c, hashing)
		return c
	}
	if untrimmed := s.untrimmed(); untrimmed != nil {
		return untrimmed
	}
	if !s.hashStaysWrong(len(cases) - own) {
		return nil
	}
	if earlier := s.earlierOf(HashTiming); earlier != nil {
		return &Cause{Kind: Unknown, Text: c.Text, traits: traits{related: []string{earlier.Rule}}}
	}
	return c
}

// hashStaysWrong reports whether a hash is wrong for a state that the server has shown to be the game's.
func (s *search) hashStaysWrong(laterCases int) bool {
	if s.reference == nil {
		return false
	}
	last := len(s.checks) - 1
	if s.checks[last].point == s.end && s.checks[last].hashes != s.ours[last] {
		return true
	}
	// Two of every three later hashes are too many to be differences that pass by themselves.
	hashed := countFunc(s.pairs, func(p *stretch) bool { return len(p.checks) > 0 })
	return laterCases > 1 && 3*laterCases >= 2*hashed
}

// untrimmed is for a server that hashes more nodes of a train than a client keeps.
func (s *search) untrimmed() *Cause {
	for i := 0; s.reference != nil && i < len(s.ids); i++ {
		sent, kept := s.reference.trains[i], len(s.atEnd[i].Position.Nodes)
		if sent != nil && sent.RailPosition != nil && len(sent.RailPosition.RailNodes) > kept {
			c := &Cause{Kind: Encoding, Rule: ruleID(Encoding, "untrimmed-nodes"), Field: sim.FieldNodes.Name()}
			c.Text = fmt.Sprintf("the server keeps and hashes nodes that clients trim: it lists %d for %s, where %d "+
				"cover the train", len(sent.RailPosition.RailNodes), trainName(s.ids[i]), kept)
			c.Evidence = "the snapshot fits its own hash with the longer list, and agrees with the bot's state in " +
				"all else"
			c.Tick, c.clarity, c.related = new(s.tickAt(s.bad)), named, hashRules()
			return c
		}
	}
	return nil
}
