package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// The work that each sort of explanation may take, in steps of one train, and that all may take together.
const (
	workForRepeats   = 1_000_000
	workForTiming    = 2_000_000
	workForEncodings = 4_000_000
	workForDiffRules = 1_000_000
	workForFormulas  = 6_000_000
	workForConstants = 3_000_000
	workForEvents    = 2_500_000
	workForGuesses   = 5_000_000
	workForAll       = 16_000_000
)

// Find searches for the cause of an incident, from its Evidence and what it says of other bots. data is the train
// data that the replica ran on, or nil if it checked order only.
//
// The result is nil for an incident that is no disagreement, such as a stall, and has the kind Unknown if nothing was
// shown. Find changes nothing that it is given, and the same input gives the same result. Its work is bounded, to
// under 2 s with 500 trains, which is still too long for a bot's goroutine.
//
// earlier are causes that were found in the same run. A rule among them that reproduces this incident ends the search.
func Find(incident *reconcile.Incident, data *sim.TrainData, earlier ...*Cause) *Cause {
	return joinRepeats(find(incident, data, earlier), earlier)
}

func find(incident *reconcile.Incident, data *sim.TrainData, earlier []*Cause) *Cause {
	switch {
	case incident.Kind == reconcile.KindProtocol:
		return OfFrame(incident.Refused)
	case !Applies(incident):
		return nil
	case incident.Others != nil && incident.Others.Snapshot != nil:
		return snapshotCause(incident.Others.Snapshot)
	}
	start, err := readStart(incident, data)
	switch {
	case err != nil:
		return &Cause{Kind: Unknown, Text: err.Error()}
	case incident.Kind == reconcile.KindGap:
		return newGap(start, incident, data).cause(earlier)
	case start.rails == nil:
		return &Cause{Kind: Unknown, Text: "the search needs the train data"}
	}
	line, join := newTimeline(start, start.byID(), incident.Evidence.Reference), incident.Evidence.Join
	misfit := join != nil && !fitsItself(*join, start.rails, start.scheme)
	if misfit {
		line.checks = slices.Insert(line.checks, 0, check{0, start.id.Tick(), sentHashes(*join), true})
	}
	s := newSearch(line, incident, data)
	switch s.earlier = earlier; {
	case incident.Audit:
		return s.auditCause()
	case misfit:
		s.try("the form of the hash and of the snapshot", workForEncodings, func() { s.trySnapshotEncodings(*join, start.rails) })
		if len(s.fits) > 0 {
			return s.choose()
		}
	case s.agrees():
		return &Cause{Kind: Unknown, Text: "the evidence does not reproduce the incident"}
	}
	if cause := s.earlierRule(); cause != nil {
		return cause
	}
	if cause := s.reorderedCause(); cause != nil {
		return cause
	}
	if cause := s.watermarkCause(); cause != nil {
		return cause
	}
	s.ruledOut = append(s.ruledOut, "ids")
	s.tryEverything(misfit)
	if cause := s.choose(); cause != nil {
		return cause
	}
	return s.orUnknown(cmp.Or(s.untrimmedCause(), s.staleByOthers()))
}

// Applies reports whether an incident is of a kind that can have a cause.
func Applies(incident *reconcile.Incident) bool {
	return incident.Kind.IsDesync() || incident.UnknownHash || incident.Kind == reconcile.KindProtocol
}

// earlierRule spares the search for each repeat of a lasting mistake, and narrows down the rules that fit it.
func (s *search) earlierRule() *Cause {
	s.limit = s.work + workForRepeats
	quick := s.quickTest()
	for _, c := range s.earlier {
		for _, e := range c.again {
			if e.from = 0; !s.spent() && quick(&e.hypothesis) {
				s.consider(e)
			}
		}
	}
	if s.spent() {
		s.fits = nil
	}
	return s.choose()
}

// tryEverything goes from the explanations with the fewest guesses to those with the most, since each guess makes a
// later match of a single hash mean less.
func (s *search) tryEverything(misfit bool) {
	stateAgrees := s.hashFailed() && !s.statesDiffer()
	s.try("when the hash is taken", workForTiming, func() {
		if stateAgrees {
			s.tryTiming()
		}
	})
	if !misfit {
		s.try("the form of the hash and of snapshots", workForEncodings, func() {
			if s.tryReadings(); stateAgrees && len(s.fits) == 0 {
				s.tryHashEncodings()
			}
			if s.others.Verified && s.fromSnapshot() {
				s.tryNarrowed(s.sent, s.id.Tick())
			}
		})
		s.try("what a diff means and when it applies", workForDiffRules, s.tryDiffRules)
	}
	if stateAgrees && len(s.fits) > 0 && slices.ContainsFunc(s.fits, func(e explanation) bool { return e.claims[0].kind == Encoding }) {
		return // no change of state gives the hash of another form
	}
	if motion := s.couldBeMotion() && !s.others.Verified && !misfit; motion {
		s.try("the motion's formulas", workForFormulas, s.tryFormulas)
		s.try("the motion's constants", workForConstants, func() { s.tryConstants(); s.tryLastBits() })
	} else {
		s.ruledOut = append(s.ruledOut, "the motion's formulas and constants")
	}
	work := workForEvents
	switch {
	case s.mayBeStale() && slices.ContainsFunc(s.earlier, func(c *Cause) bool { return c.Is(StaleSnapshot) }):
		work = workForRepeats / 2 // every join may bring one of these
	case !s.statesDiffer():
		work = workForGuesses // there is nothing to solve from
	}
	s.try("a single wrong diff, silent change or stale value", work, func() {
		if s.railsDiffer {
			s.tryRails()
		}
		found := len(s.fits)
		if s.tryOldWorld(); len(s.fits) == found {
			s.tryEvents()
		}
	})
}

// staleByOthers is for a snapshot whose fault could not be solved for, but which other bots show to be at fault.
func (s *search) staleByOthers() *Cause {
	if !s.others.Verified || !s.fromSnapshot() || !s.hashFailed() {
		return nil
	}
	var changed sim.Fields
	for _, f := range s.differing {
		changed |= f
	}
	c := claim{kind: StaleSnapshot, rule: staleRule(changed), trains: s.differingTrains()}.at(s.id.Tick())
	c.text = fmt.Sprintf("the snapshot of tick %d is not the state that the server went on from; which of its values are wrong could not be worked out", s.id.Tick())
	cause := c.cause(s.timeline)
	cause.rivals = maxListed
	cause.Evidence = fmt.Sprintf("a bot with an older snapshot verified tick %d; %s", s.checks[s.firstBad].tick, s.observations())
	return cause
}
