package sim

import (
	"errors"
	"fmt"
	"math"

	"example.com/trainbot/protocol"
)

const gravity = 9.80665

var (
	errNotANumber = errors.New("the speed is not a number")
	errTooFar     = errors.New("the distance of one tick does not fit in 32 bits")
)

// Body is what the motion step needs to know of a train's cars.
//
// Every product here is wrapped in float64(). Without that, Go may fuse it with a sum and round once, not twice.
type Body struct {
	data                     *TrainData
	weight, power, frictionN float64
}

// Body sums up a list of cars. The sums wrap in 32 bits, as the game's do.
func (d *TrainData) Body(cars []protocol.Car) (Body, error) {
	var weight, traction int32
	for _, car := range cars {
		carType, known := d.byID[car.TypeID]
		if !known {
			return Body{}, fmt.Errorf(
				"car type %s is not in the train data; is this the server's train.json?", car.TypeID)
		}
		weight += car.Weight
		traction += carType.Traction
	}
	w := float64(weight)
	friction := float64(float64(d.friction*w) * gravity)
	return Body{data: d, weight: w, power: float64(traction) / w, frictionN: friction}, nil
}

// Power is the acceleration at full lever, in m/s².
func (b *Body) Power() float64 { return b.power }

// Resistance is the deceleration from friction and air at a speed, in m/s².
func (b *Body) Resistance(speed float64) float64 {
	if speed == 0 {
		return 0
	}
	return (b.frictionN + float64(float64(b.data.air*speed)*speed)) / b.weight
}

// Motion is the part of a train that one step changes.
type Motion struct {
	// Speed is in m/s.
	Speed float64
	// Accumulated is the fraction of a unit that has been travelled but not yet moved.
	Accumulated float64
}

// Step advances m by one tick at a lever value, and returns the units to move.
func (b *Body) Step(m *Motion, mascon int32) (int32, error) {
	return b.step(m, mascon, b.leverEffect(mascon))
}

// leverEffect is the speed that power adds in one tick, or the deceleration of the brake.
func (b *Body) leverEffect(mascon int32) float64 {
	share := float64(mascon) / b.data.masconMax
	if mascon < 0 {
		return float64(b.data.brake * min(-share, 1))
	}
	return float64(float64(b.power*share) * TickSeconds)
}

func (b *Body) step(m *Motion, mascon int32, leverEffect float64) (int32, error) {
	before, v := m.Speed, m.Speed
	if mascon > 0 {
		v += leverEffect
	} else if mascon < 0 {
		v = oppose(v, leverEffect)
	}
	if (before > 0 && v <= 0) || (before < 0 && v >= 0) {
		v = 0
	}
	// A NaN passes through every branch above and below, so one check stands for all of the game's.
	v = oppose(v, b.Resistance(v))
	if math.IsNaN(v) {
		return 0, errNotANumber
	}
	travelled := m.Accumulated + float64(float64(v*TickSeconds)*UnitsPerMetre)
	if fits := travelled > math.MinInt32-1 && travelled < math.MaxInt32+1; !fits {
		return 0, errTooFar
	}
	distance := int32(travelled)
	m.Speed, m.Accumulated = v, travelled-float64(distance)
	return distance, nil
}

// oppose slows v by a deceleration, and never past zero.
func oppose(v, deceleration float64) float64 {
	if v == 0 || deceleration <= 0 {
		return v
	}
	slower := v - math.Copysign(float64(deceleration*TickSeconds), v)
	if (v > 0 && slower <= 0) || (v < 0 && slower >= 0) {
		return 0
	}
	return slower
}
