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

// constant is a number of the motion step that the search can solve for.
type constant struct {
	// id is for the rule. name is as in train.json, if inFile is set.
	id, name string
	inFile   bool
	game     float64
	set      func(*physics, float64)
	// only is the train that the number belongs to, if it is one train's own. Such a number is whole.
	only protocol.GUID
}

func (r *ruleSearch) constants(probes []trial) []constant {
	const settingScale, kmh = 1e7, 3.6
	game := r.data.Constants()
	inFile := func(name string, value float64, set func(*physics, float64)) constant {
		return constant{id: "train-data", name: name, inFile: true, game: value, set: set}
	}
	builtIn := func(name string, value float64, set func(*physics, float64)) constant {
		return constant{id: "constant", name: name, game: value, set: set}
	}
	all := []constant{
		inFile("friction", math.Round(game.Friction*settingScale), func(p *physics, x float64) {
			p.Friction = x / settingScale
		}),
		inFile("airResistance", math.Round(game.Air*settingScale), func(p *physics, x float64) {
			p.Air = x / settingScale
		}),
		inFile("maxBrakeDecelerationKmhPerSecond", rounded(game.Brake*kmh, 7), func(p *physics, x float64) {
			p.Brake = x / kmh
		}),
		inFile("masconLevelMaximum", game.MasconMax, func(p *physics, x float64) { p.MasconMax = x }),
		builtIn("gravity", game.Gravity, func(p *physics, x float64) { p.Gravity = x }),
		builtIn("the length of a tick in seconds", game.TickSeconds, func(p *physics, x float64) { p.TickSeconds = x }),
		builtIn("the units to a metre", game.UnitsPerMetre, func(p *physics, x float64) { p.UnitsPerMetre = x }),
	}
	for _, id := range r.poweredTypes(probes) {
		listed, _ := r.data.CarType(id)
		all = append(all, inFile("the tractionForce of car type "+id.String(), float64(listed.Traction),
			func(p *physics, x float64) {
				traction := map[protocol.GUID]float64{id: x}
				maps.Copy(traction, p.traction)
				p.traction = traction
			}))
	}
	if !slices.ContainsFunc(r.wrong, func(t trial) bool { return t.train != probes[0].train }) {
		all = append(r.ownConstants(&probes[0]), all...)
	}
	return all
}

// poweredTypes lists the first few car types with traction in some trials.
func (r *ruleSearch) poweredTypes(probes []trial) (types []protocol.GUID) {
	const most = 3
	for _, t := range probes {
		for _, car := range t.game.Simulation.Cars {
			listed, _ := r.data.CarType(car.TypeID)
			if listed.Traction != 0 && len(types) < most && !slices.Contains(types, car.TypeID) {
				types = append(types, car.TypeID)
			}
		}
	}
	return types
}

func (r *ruleSearch) ownConstants(t *trial) []constant {
	now := new(physics).loadOf(t.game.Simulation.Cars, r.data)
	own := func(what string, value float64, of func(*load) *float64) constant {
		set := func(p *physics, x float64) { p.load = func(_ *sim.Train, l *load) { *of(l) = x } }
		return constant{"train-" + what, "the " + what + " of " + trainName(t.train), false, value, set, t.train}
	}
	return []constant{
		own("weight", now.weight, func(l *load) *float64 { return &l.weight }),
		own("traction", now.traction, func(l *load) *float64 { return &l.traction }),
	}
}

// probes picks a few short trials of trains that still move at the end, since a stop erases what a constant did. It
// takes unlike ones first.
func (r *ruleSearch) probes() []trial {
	const most = 6
	type sort struct {
		did  circumstances
		head protocol.GUID
	}
	var unlike, rest []trial
	seen := map[sort]bool{}
	for _, t := range slices.Backward(r.wrong) {
		if t.differs&^sim.MotionFields != 0 || t.server.Simulation.CurrentSpeed == 0 ||
			len(t.game.Simulation.Cars) == 0 {
			continue
		}
		key := sort{involved(t.steps) &^ events, t.game.Simulation.Cars[0].TypeID}
		if seen[key] {
			rest = append(rest, t)
		} else {
			seen[key], unlike = true, append(unlike, t)
		}
	}
	all := slices.Concat(unlike, rest)
	return all[:min(len(all), most)]
}

// tryConstants solves for one constant, and then for several of those in train.json at once.
func (r *ruleSearch) tryConstants() {
	const mostAtOnce = 4
	narrowed := r.data.Constants()
	narrowed.Brake = narrow(narrowed.Brake)
	r.tryStep("constant", 5, "keeps the deceleration of the brake term as a float32, where the game keeps all 64 bits",
		physics{Constants: narrowed})
	probes := r.probes()
	if len(probes) == 0 || !slices.ContainsFunc(r.wrong, func(t trial) bool { return !t.inLastBits() }) {
		return // any constant with enough digits would stand in for a rounding error
	}
	constants := r.constants(probes)
	for _, c := range constants {
		r.considerConstants([]constant{c}, []float64{0}, 1, false) // a term that is left out
		r.solveConstants([]constant{c}, probes)
	}
	inFile := slices.DeleteFunc(constants, func(c constant) bool { return !c.inFile })
	for size := 2; size <= mostAtOnce && r.best == nil; size++ {
		for _, set := range subsets(inFile, size) {
			r.solveConstants(set, probes)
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

func (r *ruleSearch) withConstants(set []constant, x []float64) *physics {
	p := &physics{Constants: r.data.Constants(), only: set[0].only}
	for i, c := range set {
		c.set(p, x[i])
	}
	return p
}

// misses returns by how much a hypothesis misses the speed and the distance of each probe, both in m/s.
func misses(h *hypothesis, probes []trial) (all []float64) {
	for _, probe := range probes {
		s, server := probe.stretch, &probe.server.Simulation
		t, distance := s.follow(h, probe.index, s.end), 0.0
		if units, found := lead(probe.server.RailPosition, t.Position.Snapshot(), s.graphs[s.end]); found {
			distance = float64(units) + (server.AccumulatedDistance - t.Accumulated)
		}
		if involved(probe.steps)&(held|passingNode) != 0 {
			distance = 0 // the diffs lead only as far as the server got
		}
		all = append(all, server.CurrentSpeed-t.Speed, distance/(sim.TickSeconds*sim.UnitsPerMetre))
	}
	return all
}

func (r *ruleSearch) solveConstants(set []constant, probes []trial) {
	const mostDigits = 9
	for _, from := range r.onsets() {
		x := make([]float64, len(set))
		for i, c := range set {
			x[i] = cmp.Or(c.game, 1) // the solver's first step is a share of the value
		}
		miss := func(x []float64) []float64 {
			return misses(&hypothesis{physics: r.withConstants(set, x), from: from}, probes)
		}
		if r.spent() || !solve(x, miss) {
			continue
		}
		// A constant that a person wrote is short. A long one would fit anything that one number can fit.
		for digits := 1; digits <= mostDigits; digits++ {
			if r.considerConstants(set, x, digits, false) || r.considerConstants(set, x, digits, true) {
				return
			}
		}
	}
}

func (r *ruleSearch) considerConstants(set []constant, solved []float64, digits int, asFloat32 bool) bool {
	const shortBits, nothing = 14, 1e-3
	e := explanation{kind: Physics, id: ruleID(Physics, set[0].id), fitted: len(set)}
	x, values := make([]float64, len(set)), make([]string, len(set))
	for i, c := range set {
		short := rounded(solved[i], digits)
		if math.Abs(short) < nothing*math.Abs(c.game) {
			short = 0
		}
		x[i], values[i] = short, number(short)
		if asFloat32 && narrow(short) != short {
			x[i], values[i] = narrow(short), values[i]+" as a float32"
		}
		whole := short == math.Trunc(short)
		if x[i] == c.game || (!whole && !c.only.IsZero()) {
			return false
		}
		values[i] = fmt.Sprintf("%s for %s, where clients have %s", values[i], c.name, number(c.game))
		e.cost += 4 + min(decimalBits(short), 3+decimalBits(rounded(short-c.game, 9)))
		// With one train, its own numbers and those of its sort of train cannot be told apart.
		e.free = e.free || (!whole && decimalBits(short) > shortBits) || !c.only.IsZero()
	}
	e.text, e.physics = "the server's step uses "+strings.Join(values, "; and "), r.withConstants(set, x)
	return r.consider(e)
}
