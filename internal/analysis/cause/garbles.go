package cause

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// garble changes a train in place.
type garble func(*protocol.Simulation, *protocol.RailPosition)

// of returns a changed copy of a train. A nil garble returns the train itself.
func (g garble) of(train *protocol.Train) *protocol.Train {
	if g == nil || train == nil || train.RailPosition == nil {
		return train
	}
	s, p := train.Simulation, *train.RailPosition
	s.Cars, p.RailNodes = slices.Clone(s.Cars), slices.Clone(p.RailNodes)
	g(&s, &p)
	return &protocol.Train{Simulation: s, RailPosition: &p}
}

func (g garble) all(trains []protocol.Train) []protocol.Train {
	changed := make([]protocol.Train, len(trains))
	for i := range trains {
		changed[i] = *g.of(&trains[i])
	}
	return changed
}

func nodesTailFirst(_ *protocol.Simulation, p *protocol.RailPosition) { slices.Reverse(p.RailNodes) }
func carsTailFirst(s *protocol.Simulation, _ *protocol.RailPosition)  { slices.Reverse(s.Cars) }

// wrongForm is a way in which a server may garble the trains that it sends. undo gives the true train back.
type wrongForm struct {
	// text follows the words "the server's snapshots".
	text  string
	field sim.Fields
	undo  garble
}

var wrongForms = []wrongForm{
	{"list a train's nodes tail first; they belong head first", sim.FieldNodes, nodesTailFirst},
	{"list a train's cars tail first; they belong head first", sim.FieldCars, carsTailFirst},
	{"have each car's IsFacingForward inverted", sim.FieldCars, func(s *protocol.Simulation, _ *protocol.RailPosition) {
		s.Cars = turned(s.Cars)
		slices.Reverse(s.Cars)
	}},
	{"have the speed and the accumulated distance in each other's place", sim.FieldSpeed,
		func(s *protocol.Simulation, _ *protocol.RailPosition) {
			s.CurrentSpeed, s.AccumulatedDistance = s.AccumulatedDistance, s.CurrentSpeed
		}},
	{"have the mascon and the branch index in each other's place", sim.FieldMascon,
		func(s *protocol.Simulation, _ *protocol.RailPosition) {
			s.MasconLevel, s.ManualBranchSelectionIndex = s.ManualBranchSelectionIndex, s.MasconLevel
		}},
	{"have the train's length and the distance to the next node in each other's place", sim.FieldLength,
		func(_ *protocol.Simulation, p *protocol.RailPosition) {
			p.TrainLength, p.DistanceToNextNode = p.DistanceToNextNode, p.TrainLength
		}},
	{"give the train's length in metres; it belongs in units of 1/1024 m", sim.FieldLength,
		func(_ *protocol.Simulation, p *protocol.RailPosition) { p.TrainLength *= sim.UnitsPerMetre }},
}

// tryGarbledTrains reads the trains that the server sent in other ways: those in events, or in full snapshots too. The
// snapshots fit their own hashes here, so if they are garbled, the hashes cover the garbled form.
func (r *ruleSearch) tryGarbledTrains() {
	for _, form := range wrongForms {
		e := explanation{cost: 4, kind: Encoding, id: ruleID(Encoding, "snapshot", form.field.Name()),
			field: form.field}
		e.readEvents, e.text = form.undo, "the server's trainUnitSnapshot events "+form.text
		if r.consider(e) || (!r.statesDiffer() && r.failure() == nil) {
			continue
		}
		e.readSnapshots, e.unhashed = form.undo, true
		e.text = "the server's snapshots " + form.text + ", and its hash takes them in that form"
		r.consider(e)
	}
}
