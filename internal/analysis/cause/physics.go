package cause

import (
	"errors"
	"math"
	"strconv"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// term is one of the four formulas of a motion step.
type term uint8

const (
	termPower term = iota
	termBrake
	termResistance
	termDistance
	terms
)

var termNames = [terms]string{"power", "brake", "resistance", "distance"}

// gameFormulas give the new speed, or for the distance the new fraction. m is the lever without its sign.
var gameFormulas = [terms]*expression{
	formula("v + T/W*(m/M)*dt"),
	formula("v - brake/kmh*min(m/M, 1)*dt"),
	formula("v - (friction/1e7*W*g + air/1e7*v*v)/W*dt"),
	formula("acc + v*dt*units"),
}

// physics is a motion step in which any part can differ from the game's.
type physics struct {
	data      *sim.TrainData
	formulas  [terms]*expression
	constants values
	// traction takes the place of the train data's for some car types.
	traction map[protocol.GUID]float64
	// pull is the factor on a backward-facing car's traction.
	pull float64
	// listedWeights takes the weights from the train data, not from the cars.
	listedWeights bool
	// carExtra and trainExtra are added to the weight, and damping is a factor on the new speed.
	carExtra, trainExtra, damping float64
	// weighs and pulls say whether a car counts towards the weight and the traction, if not all do.
	weighs, pulls func(place int, traction float64) bool
	// wideSums adds up weight and traction without wrapping.
	wideSums bool

	resistanceFirst bool
	// resists says whether there is resistance at a lever value, if there is not always.
	resists func(mascon int32) bool
	// overshoots lets a brake or the resistance take the speed past zero.
	overshoots bool
	// limit changes the new speed before the train moves, if it is set.
	limit func(float64) float64
	// whole turns the accumulated distance into units, and rest gives what stays behind.
	whole func(float64) float64
	rest  func(accumulated, whole float64) float64
	// arrive changes what a stop does.
	arrive       func(*sim.Train, sim.Arrival)
	nodeEndsMove bool
}

func gamePhysics(data *sim.TrainData) physics {
	p := physics{data: data, formulas: gameFormulas, pull: 1, damping: 1, whole: math.Trunc, rest: func(a, whole float64) float64 { return a - whole }}
	friction, air := data.Constants().Friction, data.Constants().Air
	c := &p.constants
	c[varLeverMax], c[varFriction], c[varAir] = float64(data.MasconMax()), math.Round(friction*1e7), math.Round(air*1e7)
	c[varBrake], c[varGravity], c[varSpeedUnit] = narrow(data.Brake()*3.6), 9.80665, 3.6
	c[varTick], c[varUnits] = sim.TickSeconds, sim.UnitsPerMetre
	return p
}

func (p *physics) sums(t *sim.Train) (weight, traction float64) {
	for i := range t.NumCars() {
		car := t.Car(i)
		listed, _ := p.data.CarType(car.TypeID)
		force, changed := p.traction[car.TypeID]
		if !changed {
			force = float64(listed.Traction)
		}
		if !car.IsFacingForward {
			force *= p.pull
		}
		if p.pulls == nil || p.pulls(i, force) {
			traction += force
		}
		switch {
		case p.weighs != nil && !p.weighs(i, force):
		case p.listedWeights:
			weight += float64(listed.Weight)
		default:
			weight += float64(car.Weight)
		}
	}
	if !p.wideSums && math.Abs(traction) > math.MaxInt32 {
		traction = float64(int32(int64(traction)))
	}
	if !p.wideSums {
		weight = float64(int32(int64(weight)))
	}
	return weight + float64(p.carExtra*float64(t.NumCars())) + p.trainExtra, traction
}

// step advances a train's motion, and returns the units to move.
func (p *physics) step(t *sim.Train) (int32, error) {
	v := p.constants
	v[varWeight], v[varTraction] = p.sums(t)
	v[varSpeed], v[varSpeedBefore], v[varFraction], v[varLever] = t.Speed, t.Speed, t.Accumulated, math.Abs(float64(t.Mascon))
	if share := v[varLever] / v[varLeverMax]; t.Mascon > 0 {
		v[varAcceleration] = v[varTraction] / v[varWeight] * share
	} else {
		v[varAcceleration] = -(v[varBrake] / v[varSpeedUnit] * min(share, 1))
	}
	resists := p.resists == nil || p.resists(t.Mascon)
	if resists && p.resistanceFirst {
		p.slow(termResistance, &v)
	}
	if t.Mascon > 0 {
		v[varSpeed] = p.formulas[termPower].eval(&v)
	} else if t.Mascon < 0 {
		p.slow(termBrake, &v)
	}
	if t.Speed > 0 && v[varSpeed] < 0 && !p.overshoots {
		v[varSpeed] = 0
	}
	if resists && !p.resistanceFirst {
		p.slow(termResistance, &v)
	}
	if v[varSpeed] *= p.damping; p.limit != nil {
		v[varSpeed] = p.limit(v[varSpeed])
	}
	accumulated := p.formulas[termDistance].eval(&v)
	whole := p.whole(accumulated)
	if !(math.Abs(whole) <= math.MaxInt32) {
		return 0, errors.New("the distance of a tick is out of range")
	}
	t.Speed, t.Accumulated = v[varSpeed], p.rest(accumulated, whole+0)
	return int32(whole), nil
}

// slow applies a term that opposes the motion, in whichever direction that is.
func (p *physics) slow(term term, v *values) {
	speed := v[varSpeed]
	if speed == 0 {
		return
	}
	v[varSpeed] = math.Abs(speed)
	slowed := p.formulas[term].eval(v)
	if speed < 0 {
		slowed = -slowed
	}
	if v[varSpeed] = slowed; slowed*speed <= 0 && !p.overshoots {
		v[varSpeed] = 0
	}
}

// rounded keeps some significant decimal digits of x.
func rounded(x float64, digits int) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64) // it reads what it wrote
	return short
}

// number writes a float as people do: without an exponent unless it is very small or large.
func number(x float64) string {
	if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e15) {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
