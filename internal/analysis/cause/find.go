package cause

import (
	"cmp"
	"slices"

	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// The work that each part of the search may take, in steps of one train. Work is counted, and not timed, so that a
// search always ends with the same result.
const (
	workForHashes = 4_000_000
	workForRules  = 2_500_000
	workForEvents = 2_500_000
	workForCases  = 800_000
)

// Find searches for the cause of an incident, from its Evidence and what it says of other bots. data is the train
// data that the replica ran on, or nil if it checked order only.
//
// The result is nil for an incident that is no disagreement, such as a stall, and has the kind Unknown if the evidence
// cannot locate it. Find changes nothing that it is given, and the same input gives the same result. Its work is
// bounded, to under 2 s with 500 trains, which is still too long for a bot's goroutine.
//
// earlier are causes that were found in the same run. This incident may confirm their guesses, or refute their names.
func Find(incident *reconcile.Incident, data *sim.TrainData, earlier ...*Cause) *Cause {
	first := withAdvice(find(incident, data, server, earlier))
	for _, c := range first.withAlso() {
		c.atJoin = incident.Audit || incident.LastGoodTick == incident.SnapshotTick
		c.blameEarlier(earlier)
	}
	return first
}

// FindInProgram is Find for the states of any program, which the incident has in the place of a server's. Only a cause
// of the kind Physics is worded for that.
func FindInProgram(incident *reconcile.Incident, data *sim.TrainData) *Cause {
	return withAdvice(find(incident, data, program, nil))
}

func withAdvice(first *Cause) *Cause {
	for _, c := range first.withAlso() {
		c.Next = cmp.Or(c.Next, nextSteps[c.Kind])
	}
	return first
}

func (c *Cause) withAlso() []*Cause {
	if c == nil {
		return nil
	}
	return append([]*Cause{c}, c.Also...)
}

// Applies reports whether an incident is of a kind that can have a cause.
func Applies(incident *reconcile.Incident) bool {
	return incident.Kind.IsDesync() || incident.UnknownHash || incident.Kind == reconcile.KindProtocol
}

func find(incident *reconcile.Incident, data *sim.TrainData, who party, earlier []*Cause) *Cause {
	if incident.Kind == reconcile.KindProtocol {
		return OfFrame(incident.Refused)
	}
	if !Applies(incident) {
		return nil
	}
	start, err := readStart(incident, data)
	switch {
	case err != nil:
		return &Cause{Kind: Unknown, Text: err.Error()}
	case incident.Kind == reconcile.KindGap:
		return newGap(start, incident).cause(earlier)
	case start.rails == nil:
		return &Cause{Kind: Unknown, Text: "the search needs the train data"}
	}
	return newSearch(start, incident, who, earlier).cause()
}

// search is the evidence of one mismatch.
type search struct {
	// stretch runs from the bot's last good hash to the snapshot that it was compared with.
	*stretch
	// pairs each run from one of the server's later snapshots to the next. later are their wrong trials.
	pairs    []*stretch
	later    []trial
	incident *reconcile.Incident
	others   reconcile.Others
	who      party
	earlier  []*Cause
}

func newSearch(from *start, incident *reconcile.Incident, who party, earlier []*Cause) *search {
	s := &search{incident: incident, who: who, earlier: earlier}
	s.stretch = newStretch(from, from.byID(), incident.Evidence.Reference)
	if incident.Others != nil {
		s.others = *incident.Others
	}
	for _, pair := range incident.Evidence.Pairs {
		if first := from.at(pair.From, pair.Messages); first.fitsItself(pair.From) && first.fitsItself(pair.To) {
			if p := newStretch(first, first.byID(), &pair.To); p.reference != nil {
				p.excuseUnloadable()
				s.pairs, s.later = append(s.pairs, p), append(s.later, p.wrongTrials()...)
			}
		}
	}
	return s
}

// cause asks the questions in order. The first that has an answer gives the kind.
func (s *search) cause() *Cause {
	for _, question := range []func() *Cause{
		s.misorderedEvents,
		s.snapshotOfOthers,
		s.twinTrains,
		s.misfitSnapshot,
		s.laggingSnapshots,
		s.backwardNodes,
		s.auditedSnapshot,
		s.edgeOrder,
		s.wrongHash,
		s.wrongState,
	} {
		if c := question(); c != nil {
			return c
		}
	}
	return &Cause{Kind: Unknown, Text: "the evidence does not reproduce the incident"}
}

// fromSnapshot reports whether the bot failed before any hash had confirmed its snapshot.
func (s *search) fromSnapshot() bool { return s.sent != nil && s.firstBad == 0 }

// mayBeStale reports whether the bot's snapshot could be what was wrong. At tick 0 there is no past to be left over,
// and a bug that keeps changing the trains fails after every snapshot.
func (s *search) mayBeStale() bool {
	keepsFailing := slices.ContainsFunc(s.earlier, func(c *Cause) bool {
		return c.Is(Physics) || (c.Lasting() && (c.Is(SilentChange) || c.Is(Diff)))
	})
	if failing := count(s.pairs, (*stretch).statesDiffer); failing > 1 && 2*failing > len(s.pairs) {
		keepsFailing = keepsFailing || s.earlierOf(StaleSnapshot) == nil
	}
	excused := s.others.SnapshotRight || s.id.Tick() == 0 || (keepsFailing && !s.others.Verified)
	return s.fromSnapshot() && !excused
}

// earlierOf returns the first earlier cause of a kind, or nil.
func (s *search) earlierOf(kind Kind) *Cause {
	if at := slices.IndexFunc(s.earlier, func(c *Cause) bool { return c.Is(kind) }); at >= 0 {
		return s.earlier[at]
	}
	return nil
}

// hasMet reports whether an earlier cause has a rule.
func (s *search) hasMet(rule string) bool {
	return slices.ContainsFunc(s.earlier, func(c *Cause) bool { return c.Rule == rule })
}

// state gives a cause the words of an explanation: as its text if that is shown, or if the same one fitted an earlier
// incident too, and otherwise as its guess. It reports which.
func (c *Cause) state(name, text string, shown bool, earlier []*Cause) bool {
	c.name = name
	if shown || slices.ContainsFunc(earlier, func(e *Cause) bool { return e.name == name }) {
		c.Text, c.clarity = text, named
		return true
	}
	c.Guess = text
	return false
}
