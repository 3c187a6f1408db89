package faults

import (
	"math"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/sim"
)

func physicsFaults() []*faultType {
	setting := func(most int64) sizeRange { return sizeRange{"steps", 1, most, true} }
	wrong := func(name, help string, size sizeRange, change func(m *formula, size int64)) *faultType {
		return &faultType{name: name, help: help, size: size, install: func(f *fault) {
			m := newFormula(f.world.Data)
			change(m, f.Size)
			f.Step = func(t *world.Train) (int32, error) { return stepByFormula(f, m, t) }
		}}
	}
	var none sizeRange
	return []*faultType{
		wrong("friction", "the friction setting is off by N", setting(20_000),
			func(m *formula, n int64) { m.friction += float64(n) }),
		wrong("air", "the air resistance setting is off by N", setting(100),
			func(m *formula, n int64) { m.air += float64(n) }),
		wrong("gravity", "gravity is 9.81", none, func(m *formula, _ int64) { m.gravity = 9.81 }),
		wrong("no-air", "air resistance is left out", none, func(m *formula, _ int64) { m.air = 0 }),
		wrong("brake", "the brake's deceleration is off by N ulps", ulps,
			func(m *formula, n int64) { m.brake = addUlps(m.brake, n) }),
		wrong("brake-float32", "the brake's deceleration is a float32", none,
			func(m *formula, _ int64) { m.brake = float64(float32(m.brake)) }),
		wrong("tick-float32", "the length of a tick is a float32", none,
			func(m *formula, _ int64) { m.seconds = float64(float32(m.seconds)) }),
		wrong("lever-scale", "full lever is off by N", setting(1<<16),
			func(m *formula, n int64) { m.fullLever += float64(n) }),
		wrong("power", "the acceleration is off by N ulps", ulps, func(m *formula, n int64) {
			m.power = func(traction, weight, share float64) float64 {
				return float64(addUlps(traction/weight, n) * share * m.seconds)
			}
		}),
		wrong("power-regrouped", "the traction is divided by the weight last", none, func(m *formula, _ int64) {
			m.power = func(traction, weight, share float64) float64 { return traction * share * m.seconds / weight }
		}),
		wrong("resistance-regrouped", "friction and air are taken from the speed one after the other", none,
			func(m *formula, _ int64) {
				m.resist = func(speed, friction, air, weight float64) float64 {
					return speed - float64(friction/weight*m.seconds) - float64(air/weight*m.seconds)
				}
			}),
		wrong("resistance-old-speed", "air resistance uses the speed from before the lever", none,
			func(m *formula, _ int64) { m.airAtOldSpeed = true }),
		wrong("speed-float32", "the speed is kept as a float32", none,
			func(m *formula, _ int64) { m.speedFloat32 = true }),
		wrong("distance-regrouped", "a tick's distance is the speed divided by 20", none, func(m *formula, _ int64) {
			m.metres = func(_, speed float64) float64 { return speed / 20 }
		}),
		wrong("distance-mean-speed", "a tick's distance uses the mean of the old and new speeds", none,
			func(m *formula, _ int64) {
				m.metres = func(old, speed float64) float64 { return float64((old + speed) / 2 * m.seconds) }
			}),
		wrong("distance-rounded", "the distance is rounded, not truncated", none,
			func(m *formula, _ int64) { m.whole = math.Round }),
		wrong("distance-no-carry", "the fraction of a unit is not carried over", none,
			func(m *formula, _ int64) { m.dropsFraction = true }),
		{name: "dead-end-speed", help: "a train overruns its terminus, and keeps its speed at the dead end",
			install: keepSpeedAtDeadEnd},
	}
}

// formula is the motion step in parts that a fault can replace. A test holds that, unchanged, it is sim's bit for bit.
//
// WHY_NEW_IMPLEMENTATION: the search for causes must not share these variants, or it would find them by construction.
type formula struct {
	// friction and air are as train.json has them.
	friction, air, gravity, brake, seconds, fullLever float64

	// power returns the speed that one tick adds.
	power  func(traction, weight, share float64) float64
	resist func(speed, frictionNewtons, airNewtons, weight float64) float64
	metres func(oldSpeed, speed float64) float64
	whole  func(units float64) float64

	airAtOldSpeed, speedFloat32, dropsFraction bool
}

// settingScale is that of friction and air in train.json.
const settingScale = 1e7

func newFormula(data *sim.TrainData) *formula {
	friction, air := data.Constants().Friction, data.Constants().Air
	m := &formula{
		friction: math.Round(friction * settingScale), air: math.Round(air * settingScale),
		gravity: 9.80665, brake: data.Brake(), seconds: sim.TickSeconds, fullLever: float64(data.MasconMax()),
		whole: math.Trunc,
	}
	m.power = func(traction, weight, share float64) float64 { return float64(traction / weight * share * m.seconds) }
	m.resist = func(speed, friction, air, weight float64) float64 {
		return speed - float64((friction+air)/weight*m.seconds)
	}
	m.metres = func(_, speed float64) float64 { return float64(speed * m.seconds) }
	return m
}

// step relies on the server's speeds never being negative. Products are wrapped in float64() so that none is fused.
func (m *formula) step(data *sim.TrainData, t *world.Train) (next sim.Motion, distance int32) {
	weight, traction := totals(data, t)
	v, share := t.Speed, float64(t.Mascon)/m.fullLever
	if share > 0 {
		v += m.power(traction, weight, share)
	} else {
		v = max(0, v-float64(float64(m.brake*min(-share, 1))*m.seconds))
	}
	airSpeed := v
	if m.airAtOldSpeed {
		airSpeed = t.Speed
	}
	friction := float64(float64(m.friction/settingScale*weight) * m.gravity)
	air := float64(float64(m.air/settingScale*airSpeed) * airSpeed)
	v = max(0, m.resist(v, friction, air, weight))
	if m.speedFloat32 {
		v = float64(float32(v))
	}
	travelled := t.Accumulated + float64(m.metres(t.Speed, v)*sim.UnitsPerMetre)
	distance = int32(m.whole(travelled))
	if m.dropsFraction {
		return sim.Motion{Speed: v}, distance
	}
	return sim.Motion{Speed: v, Accumulated: travelled - float64(distance)}, distance
}

// totals sums a train's cars without wrapping.
func totals(data *sim.TrainData, t *world.Train) (weight, traction float64) {
	for _, car := range t.Cars {
		carType, _ := data.CarType(car.TypeID)
		weight, traction = weight+float64(car.Weight), traction+float64(carType.Traction)
	}
	return weight, traction
}

func stepByFormula(f *fault, m *formula, t *world.Train) (int32, error) {
	right := t.Motion
	if _, err := t.Body.Step(&right, t.Mascon); err != nil {
		return 0, err
	}
	var distance int32
	t.Motion, distance = m.step(f.world.Data, t)
	switch {
	case t.Speed != right.Speed:
		f.suspect(f.effect(nil, "speed"))
	case t.Accumulated != right.Accumulated:
		f.suspect(f.effect(nil, "accumulated_distance"))
	}
	return distance, nil
}

// keepSpeedAtDeadEnd takes one train off auto-run on its way into a terminus, since no timetable runs into a dead end.
func keepSpeedAtDeadEnd(f *fault) {
	const minSpeed = 5
	var coasting *world.Train
	f.BeforeMove = func() {
		if f.reported || (coasting != nil && coasting.Speed > 0 && f.world.ByID[coasting.ID] == coasting) {
			return
		}
		coasting = f.pickTrain(func(t *world.Train) bool {
			return t.Auto && t.Speed > minSpeed && f.world.Rails.IsDeadEnd(t.Head())
		})
		if coasting != nil {
			f.world.SetAuto(coasting, false)
		}
	}
	f.KeepsSpeed = func(t *world.Train) bool {
		f.suspect(f.effect(t, "speed"))
		return true
	}
}
