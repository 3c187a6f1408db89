package hunt

import (
	"iter"
	"math"
	"math/bits"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	// moment is how many ticks "just" and "about to" mean. An action takes two or three to reach the server.
	moment    = 4
	fastSpeed = 8 // m/s
	nearby    = 40 * sim.UnitsPerMetre
	never     = math.MinInt32
)

// view is one train in one tick.
type view struct {
	*sim.Train
	past  *history
	world *sim.World
	// ahead is the node that the train heads for.
	ahead        *sim.Node
	stations     stations
	tick, riders int
	// trackChanged is the tick of the latest event about rails, and joining is set while a bot waits to be let in.
	trackChanged int
	joining      bool
}

func (v *view) just(tick int) bool { return v.tick-tick < moment }

func (v *view) moves() bool { return v.Speed != 0 }

func (v *view) within(units float64) bool { return float64(v.Position.DistanceToNext) < units }

func (v *view) deadEnd() bool { return v.world.Rails().IsDeadEnd(v.ahead) }

func (v *view) hasCar(fits func(protocol.Car, sim.CarType) bool) bool {
	for i := range v.NumCars() {
		if carType, _ := v.world.Data().CarType(v.Car(i).TypeID); fits(v.Car(i), carType) {
			return true
		}
	}
	return false
}

func (v *view) sharesTrack() bool {
	for other := range v.world.Trains() {
		ours, theirs := v.Position.Nodes, other.Position.Nodes
		if other != v.Train && len(theirs) > 1 && theirs[0].ID == ours[0].ID && theirs[1].ID == ours[1].ID {
			return true
		}
	}
	return false
}

// allSituations sorts each part of a train's state, of the track about it and of its past into a few ranges. needs is
// what a world must have for one to come about.
var allSituations = [...]struct {
	name, needs string
	holds       func(*view) bool
}{
	{"standing", "", func(v *view) bool { return !v.moves() }},
	{"moving", "", (*view).moves},
	{"fast", "a long run", func(v *view) bool { return v.Speed > fastSpeed }},
	{"under power", "", func(v *view) bool { return v.Mascon > 0 }},
	{"braking", "", func(v *view) bool { return v.moves() && v.Mascon < 0 }},
	{"on auto-run", "a station", func(v *view) bool { return v.past.auto }},
	{"with a branch chosen", "", func(v *view) bool { return v.BranchIndex != 0 }},
	{"with one rider", "a seat", func(v *view) bool { return v.riders == 1 }},
	{"with two riders or more", "two seats", func(v *view) bool { return v.riders > 1 }},
	{"of one car", "", func(v *view) bool { return v.NumCars() == 1 }},
	{"longer than at first", "", func(v *view) bool { return v.NumCars() > v.past.firstCars }},
	{"shorter than at first", "", func(v *view) bool { return v.NumCars() < v.past.firstCars }},
	{"made during the run", "", func(v *view) bool { return v.past.isNew }},
	{"with no engine", "a car without one", func(v *view) bool {
		return !v.hasCar(func(_ protocol.Car, t sim.CarType) bool { return t.Traction > 0 })
	}},
	{"loaded", "cargo", func(v *view) bool {
		return v.hasCar(func(car protocol.Car, t sim.CarType) bool { return car.Weight != t.Weight })
	}},
	{"with a car backwards", "", func(v *view) bool {
		return v.hasCar(func(car protocol.Car, _ sim.CarType) bool { return !car.IsFacingForward })
	}},
	{"on a track with another train", "", (*view).sharesTrack},
	{"across a node", "", func(v *view) bool { return len(v.Position.Nodes) > 2 }},
	{"before a junction", "a junction", func(v *view) bool {
		return v.within(nearby) && isJunction(v.world.Rails(), v.ahead)
	}},
	{"before a dead end", "a dead end", (*view).deadEnd},
	{"running at a dead end", "a dead end", func(v *view) bool { return v.deadEnd() && v.moves() && v.within(nearby) }},
	{"at a dead end", "a dead end", func(v *view) bool { return v.deadEnd() && v.within(sim.UnitsPerMetre) }},
	{"at a station", "a station", func(v *view) bool {
		return v.within(sim.UnitsPerMetre) && v.stations.has(v.world.Rails(), v.ahead)
	}},
	{"docked", "a station", func(v *view) bool { return !v.moves() && v.past.docked > v.past.started }},
	{"at or past its first stop", "a station", func(v *view) bool { return v.past.stops == 1 }},
	{"at or past its second stop", "two stations", func(v *view) bool { return v.past.stops == 2 }},
	{"at or past a later stop", "two stations", func(v *view) bool { return v.past.stops > 2 }},
	{"reversed once", "", func(v *view) bool { return v.past.reversals == 1 }},
	{"reversed again", "", func(v *view) bool { return v.past.reversals > 1 }},
	{"sent anew many times", "", func(v *view) bool { return v.past.snapshots > 4 }},
	{"about to pass a node", "", func(v *view) bool {
		return v.within(moment * v.Speed * sim.TickSeconds * sim.UnitsPerMetre)
	}},
	{"about to stop, or just stopped", "", func(v *view) bool {
		return v.just(v.past.stopped) || (v.moves() && v.Speed <= moment*v.past.slowing)
	}},
	{"just started", "", func(v *view) bool { return v.just(v.past.started) }},
	{"just reversed", "", func(v *view) bool { return v.just(v.past.reversed) }},
	{"just placed, coupled or cut", "", func(v *view) bool { return v.just(v.past.changed) }},
	{"just after a change of track", "", func(v *view) bool { return v.just(v.trackChanged) }},
	{"while a bot joins", "", func(v *view) bool { return v.joining }},
}

const (
	numSituations = len(allSituations)
	// brief is how many of the last ones are over in a moment.
	brief = 7

	anySituation situations = 1<<numSituations - 1
	lasting                 = anySituation >> brief
)

// situations is the set of those that a train is in, with a bit for each.
type situations uint64

func (v *view) situations() (in situations) {
	for i, situation := range &allSituations {
		if situation.holds(v) {
			in |= 1 << i
		}
	}
	return in
}

// each yields the indexes of the situations.
func (s situations) each() iter.Seq[int8] {
	return func(yield func(int8) bool) {
		for rest := uint64(s); rest != 0 && yield(int8(bits.TrailingZeros64(rest))); {
			rest &= rest - 1
		}
	}
}

// state is two situations at once, the lower index first, or one twice. It is what can be new to a hunt.
type state [2]int8

func (s situations) states() iter.Seq[state] {
	return func(yield func(state) bool) {
		for a := range s.each() {
			for b := range (s >> a << a).each() {
				if !yield(state{a, b}) {
					return
				}
			}
		}
	}
}

// history is what the stream has shown of a train.
type history struct {
	id    protocol.GUID
	isNew bool
	// in is where it is now, and visitedIn where it was when the bots came for it.
	in, visitedIn situations
	// interest is the sum of the rarity of its states.
	interest float64
	// auto is inferred, since no event tells of it: from the bots' own requests, and from a lever that moves by itself.
	auto bool

	speed, slowing             float64
	mascon                     int32
	cars, firstCars, snapshots int
	// The ticks at which it last did these.
	stopped, started, docked, reversed, changed int
	// These count from its latest snapshot, which may stand for any change in the server. A stop is a docking at
	// another node than lastStop.
	stops, reversals int
	lastStop         *sim.Node
	// latest is the last action that was planned for it, and busyUntil the tick of that.
	latest    kind
	busyUntil int
}

func newHistory(t *sim.Train) *history {
	return &history{id: t.ID, speed: t.Speed, cars: t.NumCars(), firstCars: t.NumCars(),
		stopped: never, started: never, docked: never, reversed: never, changed: never, busyUntil: never}
}

func (h *history) noteDiff(diff protocol.Diff, tick int) {
	if diff.IsReversedThisTick {
		h.reversed, h.reversals = tick, h.reversals+1
	}
	if diff.IsNowDockingSpeedZero {
		h.docked, h.auto = tick, true
	}
}

func (h *history) noteTick(v *view) {
	if v.NumCars() != h.cars {
		h.changed = v.tick
	}
	if !v.moves() && h.speed != 0 {
		h.stopped = v.tick
	} else if v.moves() && h.speed == 0 {
		h.started = v.tick
	}
	if v.just(h.docked) && !v.moves() && v.ahead != h.lastStop {
		h.stops, h.lastStop = h.stops+1, v.ahead
	}
	h.auto = h.auto || (v.riders == 0 && v.Mascon > max(0, h.mascon))
	h.slowing = h.speed - v.Speed
	h.speed, h.mascon, h.cars = v.Speed, v.Mascon, v.NumCars()
}
