package server

import (
	"slices"

	"example.com/trainbot/protocol"
)

const seatsPerCar = 2

type player struct {
	protocol.Player
	connected bool
	// push is the held direction, relative to the ridden car, until the tick pushUntil.
	push      int32
	pushUntil uint32
}

// players is everyone who has ever joined, and the seats of those who are connected.
type players struct {
	byIdentity map[string]*player
	seats      map[protocol.CarID]*[seatsPerCar]*player
	drivers    []*player
}

func (ps *players) connect(identity string, w *world) *player {
	if ps.byIdentity == nil {
		ps.byIdentity, ps.seats = map[string]*player{}, map[protocol.CarID]*[seatsPerCar]*player{}
	}
	p := ps.byIdentity[identity]
	if p == nil {
		p = &player{Player: protocol.Player{ID: int32(len(ps.byIdentity) + 1), Seat: -1}}
		ps.byIdentity[identity] = p
	}
	p.connected = true
	// A seat outlives a disconnect, unless its car is gone or someone else has taken it.
	if p.Riding != nil {
		if seats := ps.seats[p.Riding.Car]; w.byCar[p.Riding.Car] != nil && (seats == nil || seats[p.Seat] == nil) {
			ps.occupy(p)
		} else {
			p.Riding, p.Seat = nil, -1
		}
	}
	return p
}

func (ps *players) disconnect(p *player) {
	p.connected = false
	ps.vacate(p)
}

func (ps *players) occupy(p *player) {
	if ps.seats[p.Riding.Car] == nil {
		ps.seats[p.Riding.Car] = new([seatsPerCar]*player)
	}
	ps.seats[p.Riding.Car][p.Seat] = p
}

func (ps *players) vacate(p *player) {
	if p.push = 0; p.Riding == nil {
		return
	}
	seats := ps.seats[p.Riding.Car]
	if seats[p.Seat] = nil; *seats == ([seatsPerCar]*player{}) {
		delete(ps.seats, p.Riding.Car)
	}
}

func (ps *players) ride(p *player, request *protocol.Ride, w *world) *protocol.RideReply {
	refused := func(reason protocol.RideError) *protocol.RideReply {
		return &protocol.RideReply{Result: reason, Seat: -1}
	}
	switch {
	case request.Action == protocol.ActionDismount && p.Riding == nil:
		return refused(protocol.ErrNotRiding)
	case request.Action == protocol.ActionDismount:
		ps.dismount(p, w)
		return &protocol.RideReply{Seat: -1}
	case p.Riding != nil:
		return refused(protocol.ErrAlreadyRiding)
	case request.Target == nil || *request.Target != *protocol.RidableCar(request.Target.Car) || w.byCar[request.Target.Car] == nil:
		return refused(protocol.ErrCarNotFound)
	}
	seat := 0
	if seats := ps.seats[request.Target.Car]; seats != nil {
		if seat = slices.Index(seats[:], nil); seat < 0 {
			return refused(protocol.ErrNoSeat)
		}
	}
	p.Riding, p.Seat = request.Target, int32(seat)
	ps.occupy(p)
	w.stream.broadcast(&protocol.RidingState{PlayerID: p.ID, Action: protocol.ActionRide, Target: p.Riding, Seat: p.Seat})
	return &protocol.RideReply{Seat: p.Seat}
}

func (ps *players) dismount(p *player, w *world) {
	ps.vacate(p)
	p.Riding, p.Seat = nil, -1
	w.stream.broadcast(&protocol.RidingState{PlayerID: p.ID, Action: protocol.ActionDismount, Seat: -1})
}

// evict empties a car that is about to go.
func (ps *players) evict(car protocol.CarID, w *world) {
	if seats := ps.seats[car]; seats != nil {
		for _, p := range *seats {
			if p != nil {
				ps.dismount(p, w)
			}
		}
	}
}

func (ps *players) aboard(t *train) bool {
	return slices.ContainsFunc(t.cars, func(car protocol.Car) bool { return ps.seats[car.ID] != nil })
}

func (ps *players) input(p *player, input *protocol.RidingInput, w *world) {
	if p.Riding == nil {
		return
	}
	p.push, p.pushUntil = bit(input.Forward)-bit(input.Backward), w.stream.tick+protocol.InputLifetime
	w.byCar[p.Riding.Car].branchInput += bit(input.PreviousBranch) - bit(input.NextBranch)
	if p.push != 0 && !slices.Contains(ps.drivers, p) {
		ps.drivers = append(ps.drivers, p)
	}
}

// vote sums the held directions for each train, along its own heading.
func (ps *players) vote(w *world, tick uint32) {
	ps.drivers = slices.DeleteFunc(ps.drivers, func(p *player) bool { return p.push == 0 || tick > p.pushUntil })
	for _, p := range ps.drivers {
		t := w.byCar[p.Riding.Car]
		if t.cars[t.carIndex(p.Riding.Car)].IsFacingForward {
			t.votes += p.push
		} else {
			t.votes -= p.push
		}
	}
}
