package world

import (
	"slices"

	"example.com/trainbot/protocol"
)

const seatsPerCar = 2

// Player is someone who has joined, now or earlier.
type Player struct {
	protocol.Player
	connected bool
	// Push is the held direction, relative to the ridden car, until the tick pushUntil.
	Push      int32
	pushUntil uint32
}

// players is everyone who has ever joined, and the seats of those who are connected.
type players struct {
	byIdentity map[string]*Player
	seats      map[protocol.CarID]*[seatsPerCar]*Player
	drivers    []*Player
}

// connect finds or makes the player of an identity.
func (w *World) connect(identity string) *Player {
	p := w.byIdentity[identity]
	if p == nil {
		p = &Player{Player: protocol.Player{ID: int32(len(w.byIdentity) + 1), Seat: -1}}
		w.byIdentity[identity] = p
	}
	p.connected = true
	// A seat outlives a disconnect, unless its car is gone or someone else has taken it.
	if p.Riding != nil {
		if seats := w.seats[p.Riding.Car]; w.ByCar[p.Riding.Car] != nil && (seats == nil || seats[p.Seat] == nil) {
			w.occupy(p)
		} else {
			p.Riding, p.Seat = nil, -1
		}
	}
	return p
}

// Leave takes out a client that has joined.
func (w *World) Leave(c *Client) {
	w.Stream.leave(c)
	c.Player.connected = false
	w.vacate(c.Player)
}

// IsConnected reports whether the player of an identity is connected.
func (w *World) IsConnected(identity string) bool {
	p := w.byIdentity[identity]
	return p != nil && p.connected
}

// KnownPlayers returns how many players have ever joined.
func (w *World) KnownPlayers() int { return len(w.byIdentity) }

func (w *World) occupy(p *Player) {
	if w.seats[p.Riding.Car] == nil {
		w.seats[p.Riding.Car] = new([seatsPerCar]*Player)
	}
	w.seats[p.Riding.Car][p.Seat] = p
}

func (w *World) vacate(p *Player) {
	p.Push = 0
	if p.Riding == nil {
		return
	}
	seats := w.seats[p.Riding.Car]
	seats[p.Seat] = nil
	if *seats == ([seatsPerCar]*Player{}) {
		delete(w.seats, p.Riding.Car)
	}
}

func (w *World) ride(p *Player, request *protocol.Ride) *protocol.RideReply {
	refused := func(reason protocol.RideError) *protocol.RideReply {
		return &protocol.RideReply{Result: reason, Seat: -1}
	}
	switch {
	case request.Action == protocol.ActionDismount && p.Riding == nil:
		return refused(protocol.ErrNotRiding)
	case request.Action == protocol.ActionDismount:
		w.dismount(p)
		return &protocol.RideReply{Seat: -1}
	case p.Riding != nil:
		return refused(protocol.ErrAlreadyRiding)
	case request.Target == nil, *request.Target != *protocol.RidableCar(request.Target.Car),
		w.ByCar[request.Target.Car] == nil:
		return refused(protocol.ErrCarNotFound)
	}
	seat := 0
	if seats := w.seats[request.Target.Car]; seats != nil {
		seat = slices.Index(seats[:], nil)
		if seat < 0 {
			return refused(protocol.ErrNoSeat)
		}
	}
	p.Riding, p.Seat = request.Target, int32(seat)
	w.occupy(p)
	event := &protocol.RidingState{PlayerID: p.ID, Action: protocol.ActionRide, Target: p.Riding, Seat: p.Seat}
	w.Stream.broadcast(event)
	return &protocol.RideReply{Seat: p.Seat}
}

func (w *World) dismount(p *Player) {
	w.vacate(p)
	p.Riding, p.Seat = nil, -1
	w.Stream.broadcast(&protocol.RidingState{PlayerID: p.ID, Action: protocol.ActionDismount, Seat: -1})
}

// Evict empties a car that is about to go.
func (w *World) Evict(car protocol.CarID) {
	if seats := w.seats[car]; seats != nil {
		for _, p := range *seats {
			if p != nil {
				w.dismount(p)
			}
		}
	}
}

// Aboard reports whether a connected player rides a train.
func (w *World) Aboard(t *Train) bool {
	return slices.ContainsFunc(t.Cars, func(car protocol.Car) bool { return w.seats[car.ID] != nil })
}

func (w *World) input(p *Player, input *protocol.RidingInput) {
	if p.Riding == nil {
		return
	}
	p.Push, p.pushUntil = bit(input.Forward)-bit(input.Backward), w.Stream.Tick+protocol.InputLifetime
	w.ByCar[p.Riding.Car].BranchInput += bit(input.PreviousBranch) - bit(input.NextBranch)
	if p.Push != 0 && !slices.Contains(w.drivers, p) {
		w.drivers = append(w.drivers, p)
	}
}

// vote sums the held directions for each train, along its own heading.
func (w *World) vote() {
	w.drivers = slices.DeleteFunc(w.drivers, func(p *Player) bool { return p.Push == 0 || w.Stream.Tick > p.pushUntil })
	for _, p := range w.drivers {
		t := w.ByCar[p.Riding.Car]
		if t.Cars[t.CarIndex(p.Riding.Car)].IsFacingForward {
			t.votes += p.Push
		} else {
			t.votes -= p.Push
		}
	}
}

func bit(b bool) int32 {
	if b {
		return 1
	}
	return 0
}
