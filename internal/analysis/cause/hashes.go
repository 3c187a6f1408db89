package cause

import (
	"fmt"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// The rules for a hash, and for the trains of snapshots and their events, that are in a wrong form.
// eitherFormRule is for a snapshot and a hash that disagree, where nothing shows which is wrong.
const hashFormRule, snapshotFormRule, eitherFormRule = "encoding/hash", "encoding/snapshot", "encoding/snapshot-or-hash"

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

// cause takes a format for the tick's number and the name of the wrong hash.
func (c *hashCase) cause(format string) *Cause {
	wrong := wrongSide(c.ours, c.theirs)
	shown := wrong & -wrong
	text := fmt.Sprintf(format, c.tick, wrong.words()) + fmt.Sprintf(": the game's %s of that state is %s, and the "+
		"server's %s", shown.words(), names.Hash(c.ours.of(shown)), names.Hash(c.theirs.of(shown)))
	return &Cause{Kind: Encoding, Rule: hashFormRule, Tick: &c.tick, Text: text, traits: traits{clarity: located}}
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

// wrongHash is for hashes that differ where the states agree. It is nil if a train may have differed for a while.
func (s *search) wrongHash() *Cause {
	cases := s.badHashes()
	if s.others.Verified && s.fromSnapshot() && s.hashFailed() && !s.statesDiffer() {
		return s.staleByElimination() // its later snapshot is just as wrong
	}
	if len(cases) == 0 || s.failure() != nil {
		return nil
	}
	if c := s.mistimedHash(); c != nil {
		return c
	}
	own := len(cases)
	for _, p := range s.pairs {
		cases = append(cases, p.badHashes()...)
	}
	c := cases[0].cause("the %[2]s of tick %[1]d differs, although the server's snapshot agrees with the bot")
	switch earlier, repeated := s.earlierOf(HashTiming), repeatedHash(cases); {
	case s.nameHashForm(c, cases[:min(len(cases), maxHashCases)]), s.nameUntrimmed(c):
		return c
	case !s.hashStaysWrong(len(cases) - own):
		return nil
	case repeated != nil:
		return repeated
	case s.solveHash(c, cases, s.moments(s.bad)):
		return c
	case earlier != nil:
		return &Cause{Kind: Unknown, Text: c.Text, traits: traits{related: []string{earlier.Rule}}}
	}
	// It may yet be the hash of a moment that lies outside the evidence.
	c.clarity, c.related = blurred, []string{ruleID(HashTiming), hashFormRule, eitherFormRule}
	c.Next = "each snapshot fits its own hash, so compare what a snapshot holds with what the hash of a bundle " +
		"takes in, and when it is taken"
	if s.fromSnapshot() {
		c.Rule = eitherFormRule
	}
	return c
}

// hashStaysWrong reports whether a hash is wrong for a state that the server has shown to be the game's.
func (s *search) hashStaysWrong(laterCases int) bool {
	last := len(s.checks) - 1
	atReference := s.checks[last].point == s.end && s.checks[last].hashes != s.ours[last]
	// Two of every three later hashes are too many to be differences that pass by themselves.
	hashed := count(s.pairs, func(p *stretch) bool { return len(p.checks) > 0 })
	return s.reference != nil && (atReference || (laterCases > 1 && 3*laterCases >= 2*hashed))
}

// nameUntrimmed is for a server that hashes more nodes of a train than a client keeps.
func (s *search) nameUntrimmed(c *Cause) bool {
	for i := 0; s.reference != nil && i < len(s.ids); i++ {
		sent, kept := s.reference.trains[i], len(s.atEnd[i].Position.Nodes)
		if sent != nil && len(nodesOf(sent)) > kept {
			c.Text = fmt.Sprintf("the server keeps and hashes nodes that clients trim: it lists %d for %s, where %d "+
				"cover the train", len(nodesOf(sent)), trainName(s.ids[i]), kept)
			c.Evidence = "the snapshot fits its own hash with the longer list, and agrees with the bot in all else"
			c.Field, c.clarity = sim.FieldNodes.Name(), named
			return true
		}
	}
	return false
}

// nameHashForm reports whether some form gives every wrong hash of some cases, and tells it in the cause.
func (s *search) nameHashForm(c *Cause, cases []hashCase) bool {
	trains, trainsFit := s.formOf(trainSide, cases)
	rails, railsFit := s.formOf(railSide, cases)
	var text string
	switch {
	case !trainsFit || !railsFit:
		return false
	case trains.text == rails.text:
		text = "each of the server's two hashes " + trains.text
	case rails.text == "":
		text = "the server's train hash " + trains.text
	case trains.text == "":
		text = "the server's rail hash " + rails.text
	default:
		text = fmt.Sprintf("the server's train hash %s; and its rail hash %s", trains.text, rails.text)
	}
	c.Field, c.Evidence = trains.field.Name(), "hashing the state in that way gives the server's one wrong hash"
	if n := wrongValues(cases); n > 1 {
		c.Evidence = fmt.Sprintf("hashing the states in that way gives all %d of the server's wrong hashes", n)
	}
	c.state(text, text, wrongValues(cases) > 1, s.earlier)
	return true
}

// formOf returns the simplest form that gives all the wrong values of one hash. It is empty if there are none.
func (s *search) formOf(one side, cases []hashCase) (hashForm, bool) {
	cases = filter(cases, func(c hashCase) bool { return c.ours.of(one) != c.theirs.of(one) })
	if len(cases) == 0 {
		return hashForm{}, true
	}
	s.allow(workForHashes / 2)
	fits := func(form hashForm, scheme sim.Scheme) bool {
		form.rules.Scheme = scheme
		return !s.spent() && all(cases, func(c hashCase) bool { return s.hashBy(&form, one, &c) == c.theirs.of(one) })
	}
	other := sim.FNV - s.scheme
	if form := (hashForm{text: "follows the " + other.String() + " scheme"}); fits(form, other) {
		return form, true
	}
	for _, form := range hashForms() {
		if fits(form, s.scheme) || (s.incident.UnknownHash && fits(form, other)) {
			return form, true
		}
	}
	return hashForm{}, false
}

func (s *search) hashBy(form *hashForm, one side, c *hashCase) uint32 {
	switch {
	case form.send != nil:
		return form.send(c.ours.of(one), c.ours.of(bothSides&^one))
	case one == railSide:
		s.work += 2 * workPerHash * int(c.rails.Slots())
		return form.rules.Rails(c.rails)
	}
	s.work += 2 * workPerHash * len(c.trains)
	return form.rules.Trains(form.garble.all(c.trains))
}
