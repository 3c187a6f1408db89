package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// existenceSentence is for a train that only one side has from a point on. If an event has just said otherwise, the
// server may have changed nothing.
func (s *stretch) existenceSentence(index, point int, when string, onServer bool) string {
	name, told := trainName(s.ids[index]), -1
	for at := s.replacedAt(index, s.good); at >= 0 && at < point; at = s.replacedAt(index, at+1) {
		told = at
	}
	switch other := s.withItsCars(index); {
	case told < 0 && other >= 0 && onServer:
		return fmt.Sprintf("the server put %s in the place of %s %s, and no event said so", name,
			trainName(s.ids[other]), when)
	case told < 0 && other >= 0:
		return fmt.Sprintf("the server put %s in the place of %s %s, and no event said so", trainName(s.ids[other]),
			name, when)
	case told >= 0 && onServer:
		return fmt.Sprintf("the last event for %s, in tick %d, deletes it, and the server has it", name, s.tickAt(told))
	case told >= 0:
		return fmt.Sprintf("the last event for %s, in tick %d, gives its state, and the server does not have it", name,
			s.tickAt(told))
	case onServer:
		return fmt.Sprintf("the server created %s %s, and no event said so", name, when)
	}
	return fmt.Sprintf("the server deleted %s %s, and no event said so", name, when)
}

// withItsCars returns the train that only the other side has, and that has the cars of one that only one side has. It
// is -1 if there is none.
func (s *stretch) withItsCars(index int) int {
	carsOf := func(i int) (cars []protocol.Car, onServer bool) {
		if sent := s.reference.trains[i]; sent != nil {
			return sent.Simulation.Cars, true
		}
		return s.atEnd[i].Cars(), false
	}
	if s.differing[index]&sim.FieldExists == 0 {
		return -1
	}
	own, onServer := carsOf(index)
	for _, i := range s.differingTrains() {
		cars, side := carsOf(i)
		if s.differing[i]&sim.FieldExists != 0 && side != onServer && slices.Equal(cars, own) {
			return i
		}
	}
	return -1
}
