package cause

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// couldBeMotion reports whether the differences are all of a sort that the motion step can make.
func (s *search) couldBeMotion() bool {
	return !s.railsDiffer && !slices.ContainsFunc(s.differing, func(f sim.Fields) bool { return f&^sim.MotionFields != 0 }) && !s.railHashFailed()
}

func (s *search) railHashFailed() bool {
	return s.hashFailed() && s.ours[s.firstBad].rails != s.checks[s.firstBad].rails
}

func (s *search) tryFormulas() {
	quick, game := s.quickTest(), gamePhysics(s.data)
	for _, variant := range physicsVariants() {
		if s.spent() {
			return
		}
		p := game
		variant.change(&p)
		s.considerRule(explanation{hypothesis: hypothesis{physics: &p}, cost: variant.cost, claims: rule(Physics, variant.rule, variant.text)}, quick)
	}
}

// brakeName is the one constant that the game reads as a float32.
const brakeName = "maxBrakeDecelerationKmhPerSecond"

// constant is a number of the motion step that the search can solve for.
type constant struct {
	// name is as in train.json, if inFile is set.
	name   string
	inFile bool
	game   float64
	set    func(*physics, float64)
	// least is the smallest change that counts.
	least float64
}

func (s *search) constants(probes []int) []constant {
	game := gamePhysics(s.data)
	of := func(name string, inFile bool, v variable) constant {
		return constant{name, inFile, game.constants[v], func(p *physics, x float64) { p.constants[v] = x }, 0}
	}
	all := []constant{
		of("friction", true, varFriction), of("airResistance", true, varAir), of(brakeName, true, varBrake), of("masconLevelMaximum", true, varLeverMax),
		of("gravity", false, varGravity), of("the length of a tick in seconds", false, varTick), of("the units to a metre", false, varUnits),
		{"a weight that it adds to each car", false, 0, func(p *physics, x float64) { p.carExtra = x }, 1},
		{"a weight that it adds to each train", false, 0, func(p *physics, x float64) { p.trainExtra = x }, 1},
		{"a factor on the speed in each tick", false, 1, func(p *physics, x float64) { p.damping = x }, 1e-6},
	}
	seen := map[protocol.GUID]bool{}
	for _, i := range probes {
		for _, car := range s.atGood[i].Cars() {
			if listed, known := s.data.CarType(car.TypeID); known && listed.Traction != 0 && !seen[car.TypeID] && len(seen) < 4 {
				seen[car.TypeID] = true
				all = append(all, constant{"the tractionForce of car type " + car.TypeID.String(), true, float64(listed.Traction), func(p *physics, x float64) {
					p.traction = maps.Clone(p.traction)
					if p.traction == nil {
						p.traction = map[protocol.GUID]float64{}
					}
					p.traction[car.TypeID] = x
				}, 0})
			}
		}
	}
	return all
}

// movingProbes picks a few differing trains that still move at the end, since a stop erases what a constant did. It
// takes unlike trains first.
func (s *search) movingProbes() []int {
	type sort struct {
		did  activity
		head protocol.GUID
	}
	var unlike, rest []int
	seen := map[sort]bool{}
	for _, i := range s.differingTrains() {
		t := &s.atEnd[i]
		if s.reference.trains[i].Simulation.CurrentSpeed == 0 || t.NumCars() == 0 {
			continue
		}
		if key := (sort{t.did & (powering | braking | coasting), t.Cars()[0].TypeID}); seen[key] {
			rest = append(rest, i)
		} else {
			seen[key], unlike = true, append(unlike, i)
		}
	}
	all := slices.Concat(unlike, rest)
	return all[:min(len(all), 6)]
}

// misses returns by how much a hypothesis misses the speed and the distance of each probe, both in m/s.
func (s *search) misses(h *hypothesis, probes []int) (all []float64) {
	const unitsPerTickAtOneMetreASecond = 51.2
	for _, i := range probes {
		t, sent := s.runOne(h, i, s.end), s.reference.trains[i]
		distance := 0.0
		if lead, found := t.lead(sent.RailPosition, s.rails[s.end]); found {
			distance = float64(lead-(t.lost-s.atGood[i].lost)) + (sent.Simulation.AccumulatedDistance - t.Accumulated)
		}
		all = append(all, sent.Simulation.CurrentSpeed-t.Speed, distance/unitsPerTickAtOneMetreASecond)
	}
	return all
}

// tryConstants solves for one constant, and then for several of those in train.json at once.
func (s *search) tryConstants() {
	probes := s.movingProbes()
	constants, found := s.constants(probes), len(s.fits)
	if len(probes) == 0 {
		s.guessConstants()
		return
	}
	s.tryTopSpeed(probes)
	for _, c := range constants {
		s.solveConstants([]constant{c}, probes)
	}
	inFile := slices.DeleteFunc(constants, func(c constant) bool { return !c.inFile })
	for size := 2; size <= 4 && len(s.fits) == found; size++ {
		for _, set := range subsets(inFile, size) {
			s.solveConstants(set, probes)
		}
	}
}

func subsets[T any](items []T, size int) (all [][]T) {
	if size == 0 {
		return [][]T{nil}
	}
	for i, item := range items {
		for _, rest := range subsets(items[i+1:], size-1) {
			all = append(all, append([]T{item}, rest...))
		}
	}
	return all
}

func (s *search) withConstants(set []constant, x []float64, from int) *hypothesis {
	p := gamePhysics(s.data)
	for i, c := range set {
		c.set(&p, x[i])
	}
	return &hypothesis{physics: &p, from: from}
}

func (s *search) solveConstants(set []constant, probes []int) {
	for _, from := range s.steps(s.good, s.bad) {
		if s.spent() {
			return
		}
		x := make([]float64, len(set))
		for i, c := range set {
			x[i] = cmp.Or(c.game, 1000*c.least) // the solver's first step is a share of the value
		}
		if !solve(x, func(x []float64) []float64 { return s.misses(s.withConstants(set, x, from), probes) }) {
			continue
		}
		// A constant that a person wrote is short. A long one would fit anything that one number can fit.
		for digits := 1; digits <= 9; digits++ {
			for _, narrowed := range []bool{false, true} {
				if s.considerConstants(set, x, digits, narrowed, from) {
					return
				}
			}
		}
	}
}

func (s *search) considerConstants(set []constant, solved []float64, digits int, narrowed bool, from int) bool {
	x, cost := make([]float64, len(set)), 0.0
	var names, values []string
	for i, c := range set {
		x[i] = rounded(solved[i], digits)
		value, game := number(x[i]), c.game
		if c.name == brakeName {
			game = shortestFloat32(game)
			if !narrowed {
				x[i] = narrow(x[i]) // as the game reads it
			} else if narrow(x[i]) != x[i] {
				value += " as a float64"
			}
		} else if narrowed && narrow(x[i]) != x[i] {
			x[i], value = narrow(x[i]), value+" as a float32"
		}
		// A tiny new number would stand in for any rounding error, and a zero for any term that is left out.
		if x[i] == c.game || math.Abs(x[i]-c.game) < c.least || (x[i] == 0 && len(set) == 1) {
			return false
		}
		cost += 4 + min(decimalBits(rounded(solved[i], digits)), 3+decimalBits(rounded(rounded(solved[i], digits)-game, 9)))
		whose := map[bool]string{true: "the bot's train data has ", false: "the game has "}[c.inFile]
		names, values = append(names, c.name), append(values, fmt.Sprintf("%s for %s, where %s%s", value, c.name, whose, number(game)))
	}
	text := "the server uses " + strings.Join(values, "; and ")
	if set[0].inFile {
		text += "; check that both sides have the same train.json"
	}
	e := explanation{hypothesis: *s.withConstants(set, x, from), cost: cost, claims: rule(Physics, strings.Join(names, ", "), text)}
	// A long fraction is what another mistake would look like, if there is just one train to fit.
	e.solved = slices.ContainsFunc(x, func(x float64) bool {
		return x != math.Trunc(x) && min(decimalBits(x), decimalBits(shortestFloat32(x))) > 14
	})
	quick, before := s.quickTest(), len(s.fits)
	s.considerRule(e, func(h *hypothesis) bool { return h.from == from && quick(h) })
	return len(s.fits) > before
}

// guessConstants has no speed to solve from, as when the train has stopped since. It tries short values against the hash.
func (s *search) guessConstants() {
	all := make([]int, len(s.ids))
	for i := range all {
		all[i] = i
	}
	steps := s.steps(s.good, s.bad)
	for _, c := range s.constants(all) {
		for digits := 1; digits <= 3 && len(steps) > 0 && c.game != 0; digits++ {
			unit := math.Pow10(int(math.Floor(math.Log10(max(c.game, 1e-9)))) - digits + 1)
			for away := -10.0; away <= 10 && !s.spent(); away++ {
				s.considerConstants([]constant{c}, []float64{rounded(c.game, digits) + away*unit}, digits+1, false, steps[0])
			}
		}
	}
}

func (s *search) tryTopSpeed(probes []int) {
	for _, i := range probes {
		if top := s.reference.trains[i].Simulation.CurrentSpeed; decimalBits(top) < 14 {
			p := gamePhysics(s.data)
			p.limit = func(v float64) float64 { return min(v, top) }
			text := "the server limits the speed to " + number(top) + " m/s, and the game has no limit"
			s.considerRule(explanation{hypothesis: hypothesis{physics: &p}, cost: 4 + decimalBits(top), claims: rule(Physics, "a top speed", text)}, s.quickTest())
			return
		}
	}
}
