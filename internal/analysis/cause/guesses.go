package cause

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

// Where a train's numbers lie among its words, in the game's form.
const (
	wordMascon, wordBranch, wordFirstCar = 8, 9, 11
	wordsPerCar, wordWeight              = 8, 7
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
	sent := t.sent(new(wireForm))
	ends, found := u.chainEnds()[t.id]
	if !found || sent.RailPosition == nil || t.id.IsZero() || slices.ContainsFunc(t.cars, func(c protocol.Car) bool { return c.TypeID.IsZero() }) {
		return
	}
	words := u.game.trainWords(nil, sent, nil)
	try := func(word int, change func(t *train, by int32)) {
		u.work += 1 + len(words)/wordsPerStep
		by := int32((u.game.chain(ends[0], words[:word]) ^ u.unmix(u.unchain(ends[1], words[word+1:]))) - words[word])
		bits := integerBits(int64(by))
		if u.guesses += 1 << (plausibleBits - 3); bits > plausibleBits && u.wrongValues() < 2 {
			return
		}
		for _, point := range u.points() {
			u.offerChange(point, 4+bits, 0, func(t *train) { change(t, by) })
			if word < wordFirstCar {
				u.offerLever(point, by*int32(unless(word != wordMascon)), by*int32(unless(word != wordBranch)))
			}
		}
	}
	try(wordMascon, func(t *train, by int32) { t.mascon += by })
	try(wordBranch, func(t *train, by int32) { t.branch += by })
	for i, car := range t.cars {
		try(wordFirstCar+i*wordsPerCar+wordWeight, func(t *train, by int32) { u.setWeight(i, car.Weight+by)(t) })
	}
	afterCars := wordFirstCar + len(t.cars)*wordsPerCar
	try(afterCars, func(t *train, by int32) { u.shift(t, by, 0) })
	try(afterCars+1, func(t *train, by int32) { u.shift(t, 0, by) })
}

func (u *suspect) shift(t *train, length, distance int32) {
	if at := t.position.Snapshot(); at != nil {
		target := t.target
		at.TrainLength, at.DistanceToNextNode = at.TrainLength+length, at.DistanceToNextNode+distance
		t.place(at, u.rails[u.good])
		t.target = target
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
		u.offerChange(point, 2, 0, func(t *train) { *t = train{id: t.id} })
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
			for car := range t.cars {
				u.offerChange(point, 4+integerBits(int64(sizes[i])), 0, u.setWeight(car, t.cars[car].Weight+sizes[i]))
			}
		}
	}
}
