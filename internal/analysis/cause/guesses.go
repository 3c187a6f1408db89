package cause

import (
	"math"

	"example.com/trainbot/sim"
)

// solveWords is for a train that no message shows. It runs the hash backwards, to the one value of each number that
// would give the server's hash. Every number has such a value, so one counts only if it is close to ours, or if a
// second hash agrees.
func (u *suspect) solveWords() {
	const plausibleBits = 13
	if !u.hashFailed() {
		return
	}
	t := u.simulate(u.bad)
	term, found := u.hashTerms()[t.ID]
	if !found || !t.Position.Exists() {
		return
	}
	try := func(part sim.HashPart, offer func(point, item int, by int32, cost float64)) {
		for item, by := range term.Solve(t.sent(), part) {
			u.work += workPerHash
			u.guesses += 1 << (plausibleBits - 3)
			if bits := integerBits(int64(by)); bits <= plausibleBits || u.wrongValues() > 1 {
				for _, point := range u.points() {
					offer(point, item, by, 4+bits)
				}
			}
		}
	}
	try(sim.PartMascon, func(point, _ int, by int32, cost float64) {
		u.offerChange(point, cost, 0, func(t *train) { t.SetMascon(t.Mascon + by) })
		u.offerLever(point, by, 0)
	})
	try(sim.PartBranch, func(point, _ int, by int32, cost float64) {
		u.offerChange(point, cost, 0, func(t *train) { t.BranchIndex += by })
		u.offerLever(point, 0, by)
	})
	try(sim.PartWeight, func(point, car int, by int32, cost float64) {
		u.offerChange(point, cost, 0, u.setWeight(car, t.Car(car).Weight+by))
	})
	try(sim.PartLength, func(point, _ int, by int32, cost float64) {
		u.offerChange(point, cost, 0, func(t *train) { u.shift(t, by, 0) })
	})
	try(sim.PartDistance, func(point, _ int, by int32, cost float64) {
		u.offerChange(point, cost, 0, func(t *train) { u.shift(t, 0, by) })
	})
}

func (u *suspect) shift(t *train, length, distance int32) {
	if at := t.Position.Snapshot(); at != nil {
		target := t.Target
		at.TrainLength, at.DistanceToNextNode = at.TrainLength+length, at.DistanceToNextNode+distance
		t.place(at, u.rails[u.good], u.data)
		t.Target = target
	}
}

// roundSizes are the amounts by which people and their bugs tend to change a number.
func roundSizes() (sizes []int32) {
	for unit := int32(1); unit <= 100_000; unit *= 10 {
		for n := int32(1); n < 100; n++ {
			if n < 10 || (n%10 != 0 && (n%5 == 0 || unit >= 100)) {
				sizes = append(sizes, n*unit, -n*unit)
			}
		}
	}
	for bit := 4; bit <= 25; bit++ {
		sizes = append(sizes, 1<<bit, -1<<bit)
	}
	return sizes
}

// guessChanges is for a moving train that no message shows, since the hash cannot be solved for a number that has
// changed the motion too.
func (u *suspect) guessChanges() {
	sizes := roundSizes()
	for _, point := range u.points() {
		t := u.simulate(point)
		if !t.exists || u.spent() {
			continue
		}
		offerSpeed := func(speed float64) {
			u.offerChange(point, changeBits(t.Speed, speed), 0, func(t *train) { t.Speed = speed })
		}
		offerSpeed(0)
		u.offerChange(point, 2, 0, func(t *train) { t.Accumulated = 0 })
		u.offerChange(point, 4, 0, func(t *train) { t.Speed, t.Accumulated = 0, 0 })
		u.offerChange(point, 2, 0, func(t *train) { *t = absent(t.ID) })
		for bit := range 56 {
			offerSpeed(math.Float64frombits(math.Float64bits(t.Speed) ^ 1<<bit))
		}
		for power := -12; power <= 0; power++ {
			for _, step := range []float64{1, -1, 5, -5} {
				offerSpeed(t.Speed + rounded(step*math.Pow10(power), 1))
			}
		}
		for i := 0; i < len(sizes) && t.Speed != 0 && !u.spent(); i++ {
			u.offerLever(point, sizes[i], 0)
			for car := range t.Cars() {
				u.offerChange(point, 4+integerBits(int64(sizes[i])), 0, u.setWeight(car, t.Cars()[car].Weight+sizes[i]))
			}
		}
	}
}
