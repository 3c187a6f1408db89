package world

import (
	"cmp"
	"slices"

	"example.com/trainbot/protocol"
)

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
	seats      map[seat]*Player
	drivers    []*Player
}

type seat struct {
	car   protocol.CarID
	index int32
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
		if old := (seat{p.Riding.Car, p.Seat}); w.ByCar[old.car] != nil && w.seats[old] == nil {
			w.seats[old] = p
		} else {
			p.Riding, p.Seat = nil, -1
		}
	}
	return p
}

// Leave takes out a client that has joined.
func (w *World) Leave(c *Client) {
	all := w.Stream.Subscribers
	all[slices.Index(all, c)] = all[len(all)-1]
	w.Stream.Subscribers = slices.Delete(all, len(all)-1, len(all))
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

func (w *World) vacate(p *Player) {
	p.Push = 0
	if p.Riding != nil {
		delete(w.seats, seat{p.Riding.Car, p.Seat})
	}
}

// ride gives a player the lowest free seat of a car, or takes it off its seat.
func (w *World) ride(p *Player, request *protocol.Ride) *protocol.RideReply {
	reply := &protocol.RideReply{Seat: -1}
	switch target := request.Target; {
	case request.Action == protocol.ActionDismount && p.Riding == nil:
		reply.Result = protocol.ErrNotRiding
	case request.Action == protocol.ActionDismount:
		w.dismount(p)
	case p.Riding != nil:
		reply.Result = protocol.ErrAlreadyRiding
	case target == nil, *target != *protocol.RidableCar(target.Car), w.ByCar[target.Car] == nil:
		reply.Result = protocol.ErrCarNotFound
	case !slices.Contains(w.riders(target.Car), nil):
		reply.Result = protocol.ErrNoSeat
	default:
		p.Riding, p.Seat = target, int32(slices.Index(w.riders(target.Car), nil))
		w.seats[seat{target.Car, p.Seat}], reply.Seat = p, p.Seat
		event := &protocol.RidingState{PlayerID: p.ID, Action: protocol.ActionRide, Target: target, Seat: p.Seat}
		w.Stream.broadcast(event)
	}
	return reply
}

// riders returns who is in each of a car's two seats, or nil for one that is free.
func (w *World) riders(car protocol.CarID) []*Player {
	return []*Player{w.seats[seat{car, 0}], w.seats[seat{car, 1}]}
}

func (w *World) dismount(p *Player) {
	w.vacate(p)
	p.Riding, p.Seat = nil, -1
	w.Stream.broadcast(&protocol.RidingState{PlayerID: p.ID, Action: protocol.ActionDismount, Seat: -1})
}

// Evict empties a car that is about to go.
func (w *World) Evict(car protocol.CarID) {
	for _, p := range w.riders(car) {
		if p != nil {
			w.dismount(p)
		}
	}
}

// Aboard reports whether a connected player rides a train.
func (w *World) Aboard(t *Train) bool {
	return slices.ContainsFunc(t.Cars, func(car protocol.Car) bool { return cmp.Or(w.riders(car.ID)...) != nil })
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
