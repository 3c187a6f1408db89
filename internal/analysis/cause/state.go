package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/sim"
)

// wrongState is for a server whose rails or trains are not the game's, or were not at some hash.
func (s *search) wrongState() *Cause {
	if s.agrees() {
		return nil
	}
	// A stream that the bot's train data cannot simulate says nothing about the server.
	if t := s.failure(); t != nil {
		if _, err := s.data.Body(t.Cars()); err != nil {
			return &Cause{Kind: Unknown, Text: err.Error()}
		}
	}
	var causes []*Cause
	if s.railsDiffer {
		// Trains that differ too may only follow from the rails, unless an event of their own explains them.
		causes = append(s.solveEvents().causes(), s.railCause())
	} else {
		causes = s.trainCauses()
	}
	for _, c := range causes[1:] {
		if !c.Same(causes[0]) && !slices.ContainsFunc(causes[0].Also, c.Same) {
			causes[0].Also = append(causes[0].Also, c)
		}
	}
	return causes[0]
}

// trainCauses prefers the explanation that takes the least to state, since it had the least freedom to fit by chance.
func (s *search) trainCauses() (causes []*Cause) {
	rule, wrong := s.bestRule(), slices.Concat(s.wrongTrials(), s.later)
	rounding := s.isRounding(wrong)
	var events *solution
	if !rounding && (rule == nil || rule.cost > onceCost) {
		events = s.solveEvents()
	}
	switch {
	case rule != nil && (events == nil || rule.cost <= events.cost):
		causes = []*Cause{s.ruleCause(rule)}
	case events != nil:
		causes = events.causes()
	case len(wrong) == 0:
		return []*Cause{s.unlocated()}
	case rounding:
		causes = []*Cause{s.locate(s.wrongTrials(), Physics)}
	default:
		causes = []*Cause{s.locate(s.wrongTrials(), "")}
	}
	s.refuteNames(causes[0])
	for _, c := range causes {
		c.seen = s.seenOf(c)
	}
	return causes
}

// unlocated is for a bad hash that no snapshot shows the reason for.
func (s *search) unlocated() *Cause {
	c := &Cause{Kind: Unknown}
	if t := s.failure(); t != nil {
		c.Text = fmt.Sprintf("clients cannot simulate %s: %v", trainName(t.ID), t.failed)
		c.Next = "replay the recording in the viewer, and look at the events just before"
		c.Field = sim.FieldNodes.Name()
		c.setTrains(t.ID)
		for _, kind := range []Kind{Physics, SilentChange} {
			c.related = append(c.related, ruleID(kind, sim.FieldDistance.Name())) // a misplaced train can come to this
		}
		return c
	}
	bad := s.checks[s.firstBad]
	c.Text = fmt.Sprintf("the %s of tick %d is wrong", wrongSide(s.ours[s.firstBad], bad.hashes).words(), bad.tick)
	if s.reference == nil {
		c.Text += ", and there is no later snapshot to compare with"
		c.Next = "a snapshot from the ticks after it would show what differs; let the run go on past the desync"
		return c
	}
	c.Text += fmt.Sprintf(", but the server's snapshot of tick %d agrees with the bot", s.tickAt(max(0, s.end-1)))
	c.Next = "either a state differed for a moment, or the hash did; a snapshot from that very tick would tell"
	c.related = []string{ruleID(HashTiming)}
	var replaced []string
	for i, id := range s.ids {
		if s.replacedAt(i, s.good) >= 0 {
			replaced = append(replaced, trainName(id))
		}
	}
	inTrains := s.ours[s.firstBad].rails == bad.rails
	if !s.solveHash(c, s.badHashes(), s.moments(s.bad)) && inTrains && len(replaced) > 0 {
		c.Guess = "there was a difference in " + listed(replaced, " or ") + ", and a snapshot event erased it"
	}
	return c
}
