package cause

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// movingParts are the parts of a train that a tick changes, each with the way to take it from another state.
var movingParts = []struct {
	name  string
	field sim.Fields
	take  func(to, from *protocol.Train)
}{
	{"the mascon", sim.FieldMascon, func(to, from *protocol.Train) {
		to.Simulation.MasconLevel = from.Simulation.MasconLevel
	}},
	{"the branch index", sim.FieldBranch, func(to, from *protocol.Train) {
		to.Simulation.ManualBranchSelectionIndex = from.Simulation.ManualBranchSelectionIndex
	}},
	{"the speed", sim.FieldSpeed, func(to, from *protocol.Train) {
		to.Simulation.CurrentSpeed = from.Simulation.CurrentSpeed
	}},
	{"the accumulated distance", sim.FieldAccumulated, func(to, from *protocol.Train) {
		to.Simulation.AccumulatedDistance = from.Simulation.AccumulatedDistance
	}},
	{"the place", sim.FieldDistance, func(to, from *protocol.Train) { to.RailPosition = from.RailPosition }},
}

// mixedFields is for the first bad hash, if it has some fields as they were at another moment: of one train, or of all.
func (s *search) mixedFields(one *hashCase, moments []moment) *hashLead {
	if moments == nil {
		return nil
	}
	unstopped := s.worldAt(moment{point: s.bad})
	for i := range unstopped {
		if unstopped[i].did&(docking|atDeadEnd) != 0 {
			unstopped[i].Motion = unstopped[i].unstopped
		}
	}
	lead := s.mixedWith(one, snapshots(unstopped), "before a docking or a dead end stops the train")
	for _, m := range moments[:nearMoments] {
		if lead == nil && m.point >= 0 {
			lead = s.mixedWith(one, s.trainsAt(m), m.text)
		}
	}
	return lead
}

// mixedWith tries each set of parts, the smaller ones first. others has the trains by index.
func (s *search) mixedWith(one *hashCase, others []protocol.Train, when string) *hashLead {
	const chance = 1e-7 // for each train
	terms := sim.HashTerms(s.scheme, one.trains, one.theirs.trains)
	for set := 1; set < 1<<len(movingParts) && !s.spent(); set++ {
		mixed, names, fields := s.mix(one.trains, others, set)
		lead := &hashLead{chance: chance * float64(len(mixed)), name: names + when, field: fields.Root()}
		s.work += workPerHash * len(mixed)
		fits := func(t protocol.Train) bool { return terms[t.Simulation.TrainID].Fits(&t) }
		if at := slices.IndexFunc(mixed, fits); at >= 0 {
			lead.trains = []protocol.GUID{mixed[at].Simulation.TrainID}
			lead.text = fmt.Sprintf("takes %s of %s %s", names, trainNames(lead.trains), when)
			return lead
		}
		if s.hashTrains(mixed) == one.theirs.trains {
			lead.kind, lead.rule = HashTiming, ruleID(HashTiming)
			lead.text = fmt.Sprintf("takes %s of each train %s", names, when)
			return lead
		}
	}
	return nil
}

// mix takes the movingParts that are a set's bits from other states of some trains.
func (s *search) mix(trains, others []protocol.Train, set int) (mixed []protocol.Train, names string, in sim.Fields) {
	mixed = slices.Clone(trains)
	var taken []string
	for bit, part := range movingParts {
		if set&(1<<bit) == 0 {
			continue
		}
		taken, in = append(taken, part.name), in|part.field
		for i := range mixed {
			if other := &others[s.index[mixed[i].Simulation.TrainID]]; other.RailPosition != nil {
				part.take(&mixed[i], other)
			}
		}
	}
	return mixed, strings.Join(taken, " and "), in
}
