package cause

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// constant is a number of the motion step that the search can solve for.
type constant struct {
	name string
	game float64
	set  func(*physics, float64)
	// only is the train that the number belongs to, if it is one train's own. Such a number is whole.
	only protocol.GUID
	// scales is what its effect depends on, if that is not the speed.
	scales func(*trial) float64
}

func leverOf(t *trial) float64 { return float64(t.game.Simulation.MasconLevel) }

// varied reports whether some constants act on the wrong trials in more ways than they have numbers. A brake that
// ignores the lever passes for a stronger brake while the lever has had one value.
func (r *ruleSearch) varied(set []constant) bool {
	const enough = 256
	return slices.ContainsFunc(set, func(c constant) bool {
		values := map[float64]bool{}
		for _, t := range r.wrong[:min(len(r.wrong), enough)] {
			if t.game != nil && c.scales == nil {
				values[t.game.Simulation.CurrentSpeed] = true
			} else if t.game != nil && c.scales(&t) != 0 {
				values[c.scales(&t)] = true
			}
		}
		return len(values) > len(set)
	})
}

// fileConstants are those of train.json, under their names there.
func (r *ruleSearch) fileConstants(probes []trial) []constant {
	const scale, kmh = 1e7, 3.6
	game := r.data.Constants()
	constants := []constant{
		{name: "friction", game: math.Round(game.Friction * scale),
			set: func(p *physics, x float64) { p.Friction = x / scale }},
		{name: "airResistance", game: math.Round(game.Air * scale),
			set: func(p *physics, x float64) { p.Air = x / scale }},
		{name: "maxBrakeDecelerationKmhPerSecond", game: rounded(game.Brake*kmh, 7),
			set: func(p *physics, x float64) { p.Brake = x / kmh }, scales: leverOf},
		{name: "masconLevelMaximum", game: game.MasconMax, scales: leverOf,
			set: func(p *physics, x float64) { p.MasconMax = x }},
	}
	traction := func(t *trial) float64 { return new(physics).loadOf(t.game.Simulation.Cars, r.data).traction }
	for _, id := range r.poweredTypes(probes) {
		listed, _ := r.data.CarType(id)
		constants = append(constants, constant{name: "the tractionForce of car type " + id.String(),
			game: float64(listed.Traction), scales: traction, set: func(p *physics, x float64) { p.traction[id] = x }})
	}
	return constants
}

func (r *ruleSearch) builtInConstants() []constant {
	game := r.data.Constants()
	return []constant{
		{name: "gravity", game: game.Gravity, set: func(p *physics, x float64) { p.Gravity = x }},
		{name: "the length of a tick in seconds", game: game.TickSeconds,
			set: func(p *physics, x float64) { p.TickSeconds = x }},
		{name: "the units to a metre", game: game.UnitsPerMetre,
			set: func(p *physics, x float64) { p.UnitsPerMetre = x }},
	}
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

// ownConstants are those of a train, if no other has gone wrong.
func (r *ruleSearch) ownConstants(t *trial) []constant {
	if len(trainsOf(r.wrong)) > 1 {
		return nil
	}
	now, of := new(physics).loadOf(t.game.Simulation.Cars, r.data), " of "+trainName(t.train())
	weight := func(p *physics, x float64) { p.with, p.load = now, func(l *load) { l.weight = x } }
	traction := func(p *physics, x float64) { p.with, p.load = now, func(l *load) { l.traction = x } }
	return []constant{
		{name: "the weight" + of, game: now.weight, set: weight, only: t.train()},
		{name: "the traction" + of, game: now.traction, set: traction, only: t.train()},
	}
}

// probes picks a few short trials of trains that still move at the end, since a stop erases what a constant did. It
// takes unlike ones first.
func (r *ruleSearch) probes() []trial {
	const most = 6
	var unlike, rest []trial
	for _, t := range slices.Backward(r.wrong) {
		alike := func(other trial) bool {
			sameHead := other.game.Simulation.Cars[0].TypeID == t.game.Simulation.Cars[0].TypeID
			return sameHead && (other.did()^t.did())&^events == 0
		}
		switch {
		case t.differs&^sim.MotionFields != 0, t.server.Simulation.CurrentSpeed == 0, len(t.game.Simulation.Cars) == 0:
		case slices.ContainsFunc(unlike, alike):
			rest = append(rest, t)
		default:
			unlike = append(unlike, t)
		}
	}
	return slices.Concat(unlike, rest)[:min(len(unlike)+len(rest), most)]
}

// tryConstants solves for one constant, and then for several of those in train.json at once.
func (r *ruleSearch) tryConstants() {
	const mostAtOnce = 4
	narrowed := r.data.Constants()
	narrowed.Brake = narrow(narrowed.Brake)
	r.tryStep(5, "keeps the deceleration of the brake term as a float32, where the game keeps all 64 bits",
		physics{Constants: narrowed})
	probes := r.probes()
	if len(probes) == 0 || all(r.wrong, func(t trial) bool { return t.lastBits }) {
		return // any constant with enough digits would stand in for a rounding error
	}
	inFile := r.fileConstants(probes)
	for _, c := range slices.Concat(r.ownConstants(&probes[0]), inFile, r.builtInConstants()) {
		r.considerConstants([]constant{c}, []float64{0}, 1, false) // a term that is left out
		r.solveConstants([]constant{c}, probes)
	}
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
	p := &physics{Constants: r.data.Constants(), only: set[0].only, traction: map[protocol.GUID]float64{}}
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
		if probe.did()&(held|passingNode) != 0 {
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
	e := explanation{kind: Physics, alike: !r.varied(set)}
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
		values[i] = fmt.Sprintf("%s for %s, in the place of %s", values[i], c.name, number(c.game))
		e.cost += 4 + min(decimalBits(short), 3+decimalBits(rounded(short-c.game, 9)))
		// With one train, its own numbers and those of its sort of train cannot be told apart.
		e.free = e.free || (!whole && decimalBits(short) > shortBits) || !c.only.IsZero()
	}
	e.text, e.physics = r.who.name+"'s step uses "+strings.Join(values, "; and "), r.withConstants(set, x)
	if e.ofOneTrain() {
		e.text = asIf + e.text
	}
	return r.consider(e)
}
