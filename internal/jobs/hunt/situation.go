package hunt

import (
	"iter"
	"math"
	"math/bits"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// situations is the set of those that a train is in, with a bit for each.
type situations uint32

const (
	standing situations = 1 << iota
	moving
	fast
	braking
	onAutoRun
	oneRider
	twoRiders
	singleCar
	besideAnother
	acrossNode
	beforeJunction
	beforeDeadEnd
	atDeadEnd
	atStation
	passingNode
	stopping
	justStarted
	justReversed
	justChanged
	duringJoin

	// fleeting are those that last only a few ticks, so that a bot must act at once.
	fleeting = passingNode | stopping | justStarted | justReversed | justChanged
)

var situationNames = [...]string{
	"standing", "moving", "fast", "braking", "on auto-run", "with one rider", "with two riders or more", "of one car",
	"on a track with another train", "across a node", "before a junction", "running at a dead end", "at a dead end",
	"at a station", "about to pass a node", "about to stop, or just stopped", "just started", "just reversed",
	"just placed, coupled or cut", "while a bot joins",
}

const (
	numSituations = len(situationNames)
	// moment is how many ticks "just" and "about to" mean. An action takes two or three to reach the server.
	moment    = 4
	fastSpeed = 8 // m/s
	nearby    = 40 * sim.UnitsPerMetre
)

// each yields the indexes of the situations.
func (s situations) each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint32(s); rest != 0 && yield(bits.TrailingZeros32(rest)); {
			rest &= rest - 1
		}
	}
}

// followed is a train that the explorer keeps an eye on.
type followed struct {
	id protocol.GUID
	// auto is inferred, since no event tells of it: from the bots' own requests, and from a lever that moves by itself.
	auto bool

	speed  float64
	mascon int32
	cars   int
	head   protocol.Car
	// The ticks at which it last stopped, started, reversed and changed its cars.
	stopped, started, reversed, changed int
	// latest is the last action that was planned for it, and busyUntil the tick of that.
	latest    kind
	busyUntil int
}

func follow(t *sim.Train) *followed {
	const never = math.MinInt32
	return &followed{id: t.ID, speed: t.Speed, cars: t.NumCars(), head: t.Car(0), stopped: never, started: never,
		reversed: never, changed: never, busyUntil: never}
}

// note takes in a tick.
func (f *followed) note(t *sim.Train, tick, riders int) {
	switch head := t.Car(0); {
	case t.NumCars() != f.cars:
		f.changed = tick
	case head.ID != f.head.ID || head.IsFacingForward != f.head.IsFacingForward:
		f.reversed = tick
	}
	if t.Speed == 0 && f.speed != 0 {
		f.stopped = tick
	} else if t.Speed != 0 && f.speed == 0 {
		f.started = tick
	}
	f.auto = f.auto || (riders == 0 && t.Mascon > max(0, f.mascon))
	f.speed, f.mascon, f.cars, f.head = t.Speed, t.Mascon, t.NumCars(), t.Car(0)
}

// update takes in a tick, and returns the situations that the train is then in.
func (f *followed) update(t *sim.Train, world *sim.World, stations stations, tick, riders int) situations {
	slowing := f.speed - t.Speed
	f.note(t, tick, riders)

	rails, p := world.Rails(), &t.Position
	ahead, moves := p.Nodes[0], t.Speed != 0
	deadEnd, near, there := rails.IsDeadEnd(ahead), p.DistanceToNext < nearby, p.DistanceToNext < sim.UnitsPerMetre
	return standing.when(!moves) | moving.when(moves) | fast.when(t.Speed > fastSpeed) |
		braking.when(moves && t.Mascon < 0) | onAutoRun.when(f.auto) |
		oneRider.when(riders == 1) | twoRiders.when(riders > 1) | singleCar.when(t.NumCars() == 1) |
		besideAnother.when(sharesTrack(t, world)) | acrossNode.when(len(p.Nodes) > 2) |
		beforeJunction.when(near && isJunction(rails, ahead)) | beforeDeadEnd.when(deadEnd && moves && near) |
		atDeadEnd.when(deadEnd && there) | atStation.when(there && stations.has(rails, ahead)) |
		passingNode.when(moves && float64(p.DistanceToNext) <= moment*t.Speed*sim.TickSeconds*sim.UnitsPerMetre) |
		stopping.when(tick-f.stopped < moment || (moves && t.Speed <= moment*slowing)) |
		justStarted.when(tick-f.started < moment) | justReversed.when(tick-f.reversed < moment) |
		justChanged.when(tick-f.changed < moment)
}

func (s situations) when(holds bool) situations {
	if holds {
		return s
	}
	return 0
}

func sharesTrack(t *sim.Train, world *sim.World) bool {
	for other := range world.Trains() {
		ours, theirs := t.Position.Nodes, other.Position.Nodes
		if other != t && len(theirs) > 1 && theirs[0].ID == ours[0].ID && theirs[1].ID == ours[1].ID {
			return true
		}
	}
	return false
}
