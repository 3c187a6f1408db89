package cause

import (
	"cmp"
	"fmt"
	"math"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// physics is the game's motion step with some of its numbers or parts replaced.
type physics struct {
	sim.Constants
	// only is the one train that it holds for, unless it is zero, and while that train has the load with.
	only protocol.GUID
	with load
	// traction takes the place of the train data's for some car types.
	traction map[protocol.GUID]float64
	// load changes the sums of a train's weight and traction, and its lever.
	load func(*load)
	// speed takes the place of the lever and the resistance, and travel of the distance.
	speed  func(b *sim.Body, speed float64, lever int32) float64
	travel func(b *sim.Body, m *sim.Motion, speed float64) (int32, error)
	// arrive changes what a stop does.
	arrive       func(*sim.Train, sim.Arrival)
	nodeEndsMove bool
	// during is the events that it acts at, if only at some.
	during circumstances
}

// load is what a train brings to a step. Its sums do not wrap, as the game's clients' do.
type load struct{ weight, traction, lever float64 }

func (p *physics) loadOf(cars []protocol.Car, data *sim.TrainData) (l load) {
	for _, car := range cars {
		force, changed := p.traction[car.TypeID]
		if !changed {
			listed, _ := data.CarType(car.TypeID)
			force = float64(listed.Traction)
		}
		l.weight, l.traction = l.weight+float64(car.Weight), l.traction+force
	}
	return l
}

func (p *physics) holdsFor(t *sim.Train, data *sim.TrainData) bool {
	return p.only.IsZero() || (p.only == t.ID && p.loadOf(t.Cars(), data) == p.with)
}

func (p *physics) step(t *sim.Train, data *sim.TrainData) (int32, error) {
	if !p.holdsFor(t, data) {
		return t.Body().Step(&t.Motion, t.Mascon)
	}
	l := p.loadOf(t.Cars(), data)
	l.lever = float64(t.Mascon)
	if p.load != nil {
		p.load(&l)
	}
	body, accelerate, travel := p.Body(l.weight, l.traction), gameSpeed, (*sim.Body).Travel
	if p.speed != nil {
		accelerate = p.speed
	}
	if p.travel != nil {
		travel = p.travel
	}
	return travel(&body, &t.Motion, accelerate(&body, t.Speed, int32(math.Round(l.lever))))
}

func gameSpeed(b *sim.Body, speed float64, lever int32) float64 {
	speed = b.ApplyLever(speed, lever)
	return b.Slow(speed, b.Resistance(speed))
}

// tryStep considers one change to the step. text follows the words "the server".
func (r *ruleSearch) tryStep(cost float64, text string, p physics) {
	p.Constants = cmp.Or(p.Constants, r.data.Constants())
	text = r.who.name + " " + text
	r.consider(explanation{hypothesis: hypothesis{physics: &p}, cost: cost, kind: Physics, text: text})
}

func (r *ruleSearch) tryPhysics() {
	if !all(r.wrongTrials(), func(t trial) bool { return t.differs&^sim.MotionFields == 0 }) {
		return
	}
	r.tryTractionOverflow()
	r.tryStep(4, "drops what is left of a tick's distance when a train passes a node, where the game goes on with it",
		physics{nodeEndsMove: true, during: passingNode | atFork})
	r.tryStep(4, "keeps a train's speed at a dead end, where the game sets it to 0",
		physics{during: atDeadEnd | starting | stopping, arrive: func(t *sim.Train, a sim.Arrival) {
			if !a.Docked {
				t.Speed = a.Speed
			}
		}})
	r.trySpeeds()
	r.tryDistances()
	r.tryEarlierLoads()
	r.tryConstants()
	// A difference may have been rounded away again before the snapshot.
	for _, term := range terms {
		for by := int64(-4); by <= 4 && len(r.wrong) == 0; by++ {
			r.tryStep(8, "rounds differently in the "+term.name+" term", *term.nudged(r.data, by))
		}
	}
}

func (r *ruleSearch) trySpeeds() {
	try := func(cost float64, text string, speed func(b *sim.Body, v float64, lever int32) float64) {
		r.tryStep(cost, text, physics{speed: speed})
	}
	// These two differ only in their last bits.
	const oldSpeed = "works out the resistance term from the speed before the lever, and the game from the speed " +
		"after it"
	try(5, oldSpeed, func(b *sim.Body, v float64, lever int32) float64 {
		return b.ApplyLever(b.Slow(v, b.Resistance(v)), lever)
	})
	try(5, oldSpeed, func(b *sim.Body, v float64, lever int32) float64 {
		return b.Slow(b.ApplyLever(v, lever), b.Resistance(cmp.Or(v, math.SmallestNonzeroFloat64)))
	})
	for _, rounding := range roundings {
		try(6, "keeps the speed "+rounding.how+" after each step, where the game keeps all 64 bits",
			func(b *sim.Body, v float64, lever int32) float64 { return rounding.of(gameSpeed(b, v, lever)) })
	}
	if n := len(r.wrong); n > 0 && r.wrong[n-1].server != nil && r.wrong[n-1].server.Simulation.CurrentSpeed > 0 {
		top := r.wrong[n-1].server.Simulation.CurrentSpeed
		try(4+decimalBits(top), "limits the speed to "+number(top)+" m/s, and the game has no limit",
			func(b *sim.Body, v float64, lever int32) float64 { return min(gameSpeed(b, v, lever), top) })
	}
}

func (r *ruleSearch) tryDistances() {
	// at picks the speed to travel at. split says how many more units to move, and what to carry over, from the
	// fraction that the game carries over.
	try := func(text string, at func(old, now float64) float64, split func(float64) (more, carried float64)) {
		r.tryStep(5, text, physics{travel: func(b *sim.Body, m *sim.Motion, speed float64) (int32, error) {
			distance, err := b.Travel(m, at(m.Speed, speed))
			more, carried := split(m.Accumulated)
			*m = sim.Motion{Speed: speed, Accumulated: carried}
			return distance + int32(more), err
		}})
	}
	const newSpeed = " in the distance term, where the game uses the new speed"
	atNew, carry := func(_, now float64) float64 { return now }, func(f float64) (_, _ float64) { return 0, f }
	try("uses the old speed"+newSpeed, func(old, _ float64) float64 { return old }, carry)
	try("uses the mean of the old and the new speed"+newSpeed,
		func(old, now float64) float64 { return (old + now) / 2 }, carry)
	try("rounds the distance of a tick to the nearest unit, where the game truncates it", atNew,
		func(f float64) (_, _ float64) { return math.Round(f), f - math.Round(f) })
	try("drops the fraction of a unit that the game carries to the next tick", atNew,
		func(float64) (_, _ float64) { return 0, 0 })
}

// tryEarlierLoads is for one train that still moves by what it weighed or pulled before its cars changed.
func (r *ruleSearch) tryEarlierLoads() {
	differing := r.differingTrains()
	if len(differing) != 1 {
		return
	}
	index, game := differing[0], new(physics)
	t, now := r.initial()[index], game.loadOf(r.atEnd[index].Cars(), r.data)
	for point := 0; point < r.end && !r.spent(); point++ {
		if was := game.loadOf(t.Cars(), r.data); r.justReplaced(index, point+1) && t.exists && was != now {
			for _, old := range []load{{was.weight, now.traction, 0}, {now.weight, was.traction, 0}, was} {
				text := fmt.Sprintf("moves %s by a weight of %s kg and a traction of %s N, where since tick %d "+
					"its cars have %s kg and %s N", trainName(t.ID), number(old.weight), number(old.traction),
					r.tickAt(point), number(now.weight), number(now.traction))
				asBefore := func(l *load) { l.weight, l.traction = old.weight, old.traction }
				r.tryStep(5, text, physics{only: t.ID, with: now, load: asBefore})
			}
		}
		r.advance(&t, index, point, new(hypothesis))
	}
}
