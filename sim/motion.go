package sim

import (
	"errors"
	"fmt"
	"math"

	"example.com/trainbot/protocol"
)

var (
	errNotANumber = errors.New("the speed is not a number")
	errTooFar     = errors.New("the distance of one tick does not fit in 32 bits")
)

// Constants are the numbers of the motion step.
type Constants struct {
	// Friction and Air are coefficients, which train.json gives in ten-millionths.
	Friction, Air float64
	// Brake is the full brake's deceleration and Gravity an acceleration, both in m/s².
	Brake, Gravity                        float64
	MasconMax, TickSeconds, UnitsPerMetre float64
}

// Body is what the motion step needs to know of a train's cars.
//
// Every product here is wrapped in float64(). Without that, Go may fuse it with a sum and round once, not twice.
type Body struct {
	constants                *Constants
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
	return d.constants.Body(float64(weight), float64(traction)), nil
}

// Body returns a body of some weight in kg and traction in N. It keeps c, which must not change while it is in use.
func (c *Constants) Body(weight, traction float64) Body {
	friction := float64(float64(c.Friction*weight) * c.Gravity)
	return Body{constants: c, weight: weight, power: traction / weight, frictionN: friction}
}

// Power is the acceleration at full lever, in m/s².
func (b *Body) Power() float64 { return b.power }

// Resistance is the deceleration from friction and air at a speed, in m/s².
func (b *Body) Resistance(speed float64) float64 {
	if speed == 0 {
		return 0
	}
	return (b.frictionN + float64(float64(b.constants.Air*speed)*speed)) / b.weight
}

// Motion is the part of a train that one step changes.
type Motion struct {
	// Speed is in m/s.
	Speed float64
	// Accumulated is the fraction of a unit that has been travelled but not yet moved.
	Accumulated float64
}

// Step advances m by one tick at a lever value, and returns the units to move. It is ApplyLever, then Slow by the
// Resistance, then Travel.
func (b *Body) Step(m *Motion, mascon int32) (int32, error) {
	return b.step(m, mascon, b.leverEffect(mascon))
}

func (b *Body) step(m *Motion, mascon int32, leverEffect float64) (int32, error) {
	speed := applyLever(m.Speed, mascon, leverEffect)
	return b.Travel(m, b.Slow(speed, b.Resistance(speed)))
}

// ApplyLever returns the speed after one tick of power or brake.
func (b *Body) ApplyLever(speed float64, mascon int32) float64 {
	return applyLever(speed, mascon, b.leverEffect(mascon))
}

// leverEffect is the speed that power adds in one tick, or that the brake takes away.
func (b *Body) leverEffect(mascon int32) float64 {
	c := b.constants
	share := float64(mascon) / c.MasconMax
	if mascon < 0 {
		return float64(float64(c.Brake*min(-share, 1)) * c.TickSeconds)
	}
	return float64(float64(b.power*share) * c.TickSeconds)
}

func applyLever(before float64, mascon int32, effect float64) float64 {
	if mascon <= 0 {
		if mascon < 0 {
			return oppose(before, effect)
		}
		return before
	}
	speed := before + effect
	if (before > 0 && speed <= 0) || (before < 0 && speed >= 0) {
		return 0
	}
	return speed
}

// Slow returns the speed after one tick of a deceleration.
func (b *Body) Slow(speed, deceleration float64) float64 {
	return oppose(speed, float64(deceleration*b.constants.TickSeconds))
}

// oppose takes something away from a speed, and never goes past zero.
func oppose(speed, loss float64) float64 {
	switch {
	case speed == 0 || loss <= 0:
		return speed
	case speed > 0:
		speed -= loss
		if speed <= 0 {
			return 0
		}
	default:
		speed += loss
		if speed >= 0 {
			return 0
		}
	}
	return speed
}

// Travel gives m a new speed, runs it for one tick, and returns the units to move.
func (b *Body) Travel(m *Motion, speed float64) (int32, error) {
	travelled := m.Accumulated + float64(float64(speed*b.constants.TickSeconds)*b.constants.UnitsPerMetre)
	if travelled > math.MinInt32-1 && travelled < math.MaxInt32+1 {
		distance := int32(travelled)
		m.Speed, m.Accumulated = speed, travelled-float64(distance)
		return distance, nil
	}
	// A NaN passes through every branch of the step, so one check stands for all of the game's.
	if math.IsNaN(speed) {
		return 0, errNotANumber
	}
	return 0, errTooFar
}
