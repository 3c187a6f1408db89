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
	"on a track with another train", "across a node", "before a junction", "running at a dead end", "at a dead end", "at a station",
	"about to pass a node", "about to stop, or just stopped", "just started", "just reversed", "just placed, coupled or cut", "while a bot joins",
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
	latest    action
	busyUntil int
}

func follow(t *sim.Train) *followed {
	const never = math.MinInt32
	return &followed{id: t.ID, speed: t.Speed, cars: t.NumCars(), head: t.Car(0), stopped: never, started: never, reversed: never, changed: never, busyUntil: never}
}

// update takes in a tick, and returns the situations that the train is then in.
func (f *followed) update(t *sim.Train, world *sim.World, stations stations, tick, riders int) (in situations) {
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
	slowing := f.speed - t.Speed
	f.auto = f.auto || (riders == 0 && t.Mascon > max(0, f.mascon))
	f.speed, f.mascon, f.cars, f.head = t.Speed, t.Mascon, t.NumCars(), t.Car(0)

	rails, p := world.Rails(), &t.Position
	ahead, moves := p.Nodes[0], t.Speed != 0
	deadEnd, there := rails.IsDeadEnd(ahead), p.DistanceToNext < sim.UnitsPerMetre
	for _, s := range [...]struct {
		situations
		holds bool
	}{
		{standing, !moves}, {moving, moves}, {fast, t.Speed > fastSpeed}, {braking, moves && t.Mascon < 0}, {onAutoRun, f.auto},
		{oneRider, riders == 1}, {twoRiders, riders > 1}, {singleCar, t.NumCars() == 1}, {besideAnother, sharesTrack(t, world)},
		{acrossNode, len(p.Nodes) > 2}, {beforeJunction, p.DistanceToNext < nearby && isJunction(rails, ahead)},
		{beforeDeadEnd, deadEnd && moves && p.DistanceToNext < nearby}, {atDeadEnd, deadEnd && there}, {atStation, there && stations.has(rails, ahead)},
		{passingNode, moves && float64(p.DistanceToNext) <= moment*t.Speed*sim.TickSeconds*sim.UnitsPerMetre},
		{stopping, tick-f.stopped < moment || (moves && t.Speed <= moment*slowing)}, {justStarted, tick-f.started < moment},
		{justReversed, tick-f.reversed < moment}, {justChanged, tick-f.changed < moment},
	} {
		if s.holds {
			in |= s.situations
		}
	}
	return in
}

func sharesTrack(t *sim.Train, world *sim.World) bool {
	for other := range world.Trains() {
		if nodes := other.Position.Nodes; other != t && len(nodes) > 1 && nodes[0].ID == t.Position.Nodes[0].ID && nodes[1].ID == t.Position.Nodes[1].ID {
			return true
		}
	}
	return false
}
