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
	{"give the train's length in metres; it belongs in units of 1/1024 m", sim.FieldLength,
		func(_ *protocol.Simulation, p *protocol.RailPosition) { p.TrainLength *= sim.UnitsPerMetre }},
}

// tryGarbledEvents reads the trains of the server's events in other ways.
func (r *ruleSearch) tryGarbledEvents() {
	for _, form := range wrongForms {
		r.consider(explanation{
			hypothesis: hypothesis{readEvents: form.undo}, cost: 4, kind: Encoding, field: form.field,
			text: "the server's trainUnitSnapshot events " + form.text,
		})
	}
}
