package playback

import (
	"cmp"
	"slices"
	"sort"

	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// maxPlacing bounds the requests to place a car that wait for their train.
const maxPlacing = 64

// subjects knows the train of each record that names only a car, a player or a place.
type subjects struct {
	// runs are in order. Each lasts until the next.
	runs []subject
	// placed has the train that each request to place a car made, by the request's record.
	placed map[int]protocol.GUID
}

type subject struct {
	from  int
	train protocol.GUID
}

// seat is the car that a player rides, and the train that it was last seen in.
type seat struct {
	car   protocol.CarID
	train protocol.GUID
}

// placing is a request to place a car. Its reply does not name the new train.
type placing struct {
	*protocol.PlaceCar
	id     int32
	record int
}

func (s *subjects) at(record int) protocol.GUID {
	after := sort.Search(len(s.runs), func(i int) bool { return s.runs[i].from > record })
	if after == 0 {
		return protocol.GUID{}
	}
	return s.runs[after-1].train
}

// noteSeat makes a seat's train the subject of the current record. The car may be gone, which is why one leaves it.
func (x *indexer) noteSeat(s seat) seat {
	if x.world() != nil {
		if train, _ := x.world().FindCar(s.car); train != nil {
			s.train = train.ID
		}
	}
	if runs := x.subjects.runs; len(runs) == 0 || runs[len(runs)-1].train != s.train {
		x.subjects.runs = append(x.subjects.runs, subject{x.number(), s.train})
	}
	return s
}

func (x *indexer) noteRider(event *protocol.RidingState) {
	s := x.seats[event.PlayerID]
	if event.Target != nil && event.Target.Car != s.car {
		s = seat{car: event.Target.Car}
	}
	x.seats[event.PlayerID] = x.noteSeat(s)
	if event.Action != protocol.ActionRide {
		delete(x.seats, event.PlayerID)
	}
}

// noteCall finds the train of a request, and learns of stations from timetables.
func (x *indexer) noteCall(record *recording.Record) {
	message, _ := decodeCall(record)
	id := record.Frame.ID
	switch call := message.(type) {
	case *protocol.TimetableReply:
		for _, stop := range cmp.Or(call.Timetable, new(protocol.Timetable)).Stops {
			x.stations[stop.Station] = true
		}
	case *protocol.Ride:
		if call.Target != nil {
			x.ownSeat = seat{car: call.Target.Car}
		}
		x.ownSeat = x.noteSeat(x.ownSeat)
	case *protocol.RidingInput:
		x.ownSeat = x.noteSeat(x.ownSeat)
	case *protocol.RemoveCar:
		x.noteSeat(seat{car: call.Car})
	case *protocol.PlaceCar:
		x.placing = append(x.placing[max(0, len(x.placing)-maxPlacing):], placing{call, id, x.number()})
	case *protocol.PlaceReply:
		for _, p := range slices.Backward(x.placing) {
			if p.id == id && !call.OK { // whatever has appeared there is another player's
				x.subjects.placed[p.record] = protocol.GUID{}
				break
			}
		}
	}
}

// noteNewTrain gives a train to the oldest open request that asked for such a car in that place.
func (x *indexer) noteNewTrain(train *protocol.Train) {
	cars, position := train.Simulation.Cars, train.RailPosition
	if len(cars) != 1 || position == nil || len(position.RailNodes) == 0 {
		return
	}
	for _, p := range x.placing {
		_, settled := x.subjects.placed[p.record]
		if !settled && p.CarType == cars[0].TypeID && slices.Contains(p.Position.RailNodes, position.RailNodes[0]) {
			x.subjects.placed[p.record] = train.Simulation.TrainID
			return
		}
	}
}
