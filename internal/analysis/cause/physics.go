package cause

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// physics is the game's motion step with some of its numbers or parts replaced.
type physics struct {
	sim.Constants
	// only is the one train that it holds for, unless it is zero.
	only protocol.GUID
	// traction takes the place of the train data's for some car types.
	traction map[protocol.GUID]float64
	// load changes the sums of a train's weight and traction, and its lever.
	load func(t *sim.Train, l *load)
	// speed takes the place of the lever and the resistance, and travel of the distance.
	speed  func(b *sim.Body, speed float64, lever int32) float64
	travel func(b *sim.Body, m *sim.Motion, speed float64) (int32, error)
	// arrive changes what a stop does.
	arrive       func(*sim.Train, sim.Arrival)
	nodeEndsMove bool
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

func (p *physics) step(t *sim.Train, data *sim.TrainData) (int32, error) {
	if !p.only.IsZero() && p.only != t.ID {
		return t.Body().Step(&t.Motion, t.Mascon)
	}
	l := p.loadOf(t.Cars(), data)
	l.lever = float64(t.Mascon)
	if p.load != nil {
		p.load(t, &l)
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
func (r *ruleSearch) tryStep(id string, cost float64, text string, p physics) {
	if p.Constants == (sim.Constants{}) {
		p.Constants = r.data.Constants()
	}
	r.consider(explanation{
		hypothesis: hypothesis{physics: &p}, cost: cost,
		kind: Physics, id: ruleID(Physics, id), text: "the server " + text,
	})
}

func (r *ruleSearch) tryPhysics() {
	if slices.ContainsFunc(r.wrongTrials(), func(t trial) bool { return t.differs&^sim.MotionFields != 0 }) {
		return
	}
	r.tryTractionOverflow()
	r.tryStops()
	r.trySpeeds()
	r.tryDistances()
	r.tryEarlierLoads()
	r.tryConstants()
	if len(r.wrong) == 0 {
		r.tryLastBits()
	}
}

// tryLastBits is for a difference that was rounded away again before the snapshot.
func (r *ruleSearch) tryLastBits() {
	for _, term := range terms {
		for _, by := range []int64{1, -1, 2, -2, 4, -4} {
			p := physics{Constants: r.data.Constants()}
			term.nudge(&p, by)
			r.tryStep(sim.FieldSpeed.Name(), 8, "rounds differently in the "+term.name+" term", p)
		}
	}
}

func (r *ruleSearch) tryStops() {
	const cost = 4
	r.tryStep("leftover-at-node", cost, "drops what is left of a tick's distance when a train passes a node, where "+
		"the game goes on with it", physics{nodeEndsMove: true})
	r.tryStep("dead-end-speed", cost, "keeps a train's speed at a dead end, where the game sets it to 0",
		physics{arrive: func(t *sim.Train, a sim.Arrival) {
			if !a.Docked {
				t.Speed = a.Speed
			}
		}})
}

func (r *ruleSearch) trySpeeds() {
	// These two differ only in their last bits.
	const oldSpeed = "works out the resistance term from the speed before the lever, and the game from the speed " +
		"after it"
	for _, speed := range []func(*sim.Body, float64, int32) float64{
		func(b *sim.Body, v float64, lever int32) float64 {
			return b.ApplyLever(b.Slow(v, b.Resistance(v)), lever)
		},
		func(b *sim.Body, v float64, lever int32) float64 {
			return b.Slow(b.ApplyLever(v, lever), b.Resistance(cmp.Or(v, math.SmallestNonzeroFloat64)))
		},
	} {
		r.tryStep("resistance-at-old-speed", 5, oldSpeed, physics{speed: speed})
	}
	limited := func(limit func(float64) float64) physics {
		return physics{speed: func(b *sim.Body, speed float64, lever int32) float64 {
			return limit(gameSpeed(b, speed, lever))
		}}
	}
	for _, rounding := range roundings {
		text := "keeps the speed " + rounding.how + " after each step, where the game keeps all 64 bits"
		r.tryStep("speed-rounded", 6, text, limited(rounding.of))
	}
	if len(r.wrong) > 0 {
		top := r.wrong[len(r.wrong)-1].server
		if top != nil && top.Simulation.CurrentSpeed > 0 {
			speed := top.Simulation.CurrentSpeed
			text := "limits the speed to " + number(speed) + " m/s, and the game has no limit"
			r.tryStep("speed-limit", 4+decimalBits(speed), text,
				limited(func(v float64) float64 { return min(v, speed) }))
		}
	}
}

func (r *ruleSearch) tryDistances() {
	at := func(pick func(old, now float64) float64) physics {
		return physics{travel: func(b *sim.Body, m *sim.Motion, speed float64) (int32, error) {
			defer func() { m.Speed = speed }()
			return b.Travel(m, pick(m.Speed, speed))
		}}
	}
	const newSpeed = " in the distance term, where the game uses the new speed"
	r.tryStep("distance-speed", 5, "uses the old speed"+newSpeed, at(func(old, _ float64) float64 { return old }))
	r.tryStep("distance-speed", 5, "uses the mean of the old and the new speed"+newSpeed,
		at(func(old, now float64) float64 { return (old + now) / 2 }))
	// split says how many more units to move, and what to carry over, from the fraction that the game carries over.
	then := func(split func(fraction float64) (more, carried float64)) physics {
		return physics{travel: func(b *sim.Body, m *sim.Motion, speed float64) (int32, error) {
			distance, err := b.Travel(m, speed)
			more, carried := split(m.Accumulated)
			m.Accumulated = carried
			return distance + int32(more), err
		}}
	}
	r.tryStep("distance-rounded", 5, "rounds the distance of a tick to the nearest unit, where the game truncates it",
		then(func(f float64) (_, _ float64) { return math.Round(f), f - math.Round(f) }))
	r.tryStep("fraction-dropped", 5, "drops the fraction of a unit that the game carries to the next tick",
		then(func(float64) (_, _ float64) { return 0, 0 }))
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
			r.tryLoad(t.ID, was, now, r.tickAt(point))
		}
		r.advance(&t, index, point, new(hypothesis))
	}
}

func (r *ruleSearch) tryLoad(id protocol.GUID, was, now load, until uint32) {
	weight := fmt.Sprintf("the weight of %s kg", number(was.weight))
	traction := fmt.Sprintf("the traction of %s N", number(was.traction))
	for _, old := range []struct {
		rule, what string
		load
	}{
		{"train-weight", weight, load{weight: was.weight, traction: now.traction}},
		{"train-traction", traction, load{weight: now.weight, traction: was.traction}},
		{"train-weight", weight + " and " + traction, was},
	} {
		text := fmt.Sprintf("moves %s by %s that it had until tick %d, where its cars now have %s kg and %s N",
			trainName(id), old.what, until, number(now.weight), number(now.traction))
		r.tryStep(old.rule, 5, text, physics{only: id, load: func(_ *sim.Train, l *load) {
			if l.weight == now.weight && l.traction == now.traction {
				l.weight, l.traction = old.weight, old.traction
			}
		}})
	}
}

// term is one of the four formulas of a step.
type term struct {
	name, formula string
	// during is when it acts, and nudge moves its result by about some ulps.
	during circumstances
	nudge  func(p *physics, by int64)
}

var terms = []term{
	{"power", "v + traction/weight * (mascon/masconLevelMaximum) * 0.05", underPower, func(p *physics, by int64) {
		p.load = func(_ *sim.Train, l *load) { l.traction = nudged(l.traction, by) }
	}},
	{"brake", "v - brake * min(-mascon/masconLevelMaximum, 1) * 0.05", braking, func(p *physics, by int64) {
		p.Brake = nudged(p.Brake, by)
	}},
	{"resistance", "v - (friction*weight*9.80665 + air*v*v) / weight * 0.05", moving, func(p *physics, by int64) {
		p.Friction = nudged(p.Friction, by)
	}},
	{"distance", "accumulated + v * 0.05 * 1024", moving, func(p *physics, by int64) {
		p.UnitsPerMetre = nudged(p.UnitsPerMetre, by)
	}},
}

// isRounding reports whether the trains differ only as they would if a term of the step were off in its last bits.
func (s *search) isRounding(wrong []trial) bool {
	switch {
	case len(wrong) == 0 || !inLastBits(wrong) || s.others.Verified:
		return false
	case len(wrong) > 1 || wrong[0].stretch != s.stretch ||
		slices.ContainsFunc(s.earlier, func(c *Cause) bool { return c.lastBits }):
		return true
	}
	// A term is far smaller than the speed, so a few of its ulps show only in the rare step whose exact result lies
	// next
	// to a rounding. More of them would have shown in the steps that were right.
	const few, most = 4, 256
	for _, term := range terms {
		for by := int64(-most); by <= most; by++ {
			p := &physics{Constants: s.data.Constants()}
			term.nudge(p, by)
			always := hypothesis{physics: p}
			if max(by, -by) <= few && wrong[0].differs&sim.FieldSpeed != 0 && s.fitsInOneStep(p, wrong[0].index) {
				return true
			}
			if s.fitsTrain(&always, wrong[0].index) && !s.spent() && s.fitsHistory(always) {
				return true
			}
		}
	}
	return false
}

// fitsInOneStep reports whether some physics gives a train as the reference has it, if it holds for just one step.
func (s *stretch) fitsInOneStep(p *physics, index int) bool {
	return slices.ContainsFunc(s.stepPoints(s.good, s.end), func(point int) bool {
		step := func(t *train) { s.step(t, s.graphs[point], p, s.diffs(point, index)...) }
		return s.fitsTrain(&hypothesis{edits: []edit{{train: index, point: point, step: step}}}, index)
	})
}

// termAdvice points to the terms that act in every wrong step. It is empty if the step fails only at some event.
func (t *tally) termAdvice(root sim.Fields) string {
	if t.needs() != 0 || root&sim.PlaceFields != 0 {
		return ""
	}
	always := ^circumstances(0)
	for _, w := range t.wrong {
		always &= involved(w.steps)
	}
	var suspects []string
	for _, term := range terms {
		if always&term.during != 0 && (term.name == "distance") == (root == sim.FieldAccumulated) {
			suspects = append(suspects, fmt.Sprintf("the %s term, %s", term.name, term.formula))
		}
	}
	if len(suspects) == 0 {
		return ""
	}
	return "make the example a unit test, and compare the server's code, operation by operation from the left, with " +
		listed(suspects, "; then ")
}
