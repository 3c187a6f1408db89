package cause

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"example.com/trainbot/sim"
)

// physicsVariant is one way in which a server's motion step may differ.
type physicsVariant struct {
	// rule names the part of the step, and text says what the server does there.
	rule, text string
	// cost is in bits: the more variants of its sort there are, the less it means that one of them fits.
	cost   float64
	change func(*physics)
}

// simplified are formulas that equal the game's on paper, or nearly, but that regrouping alone does not reach.
var simplified = [terms][]string{
	termPower: {"v + T/W*min(m/M, 1)*dt", "v + T/W*dt", "v + trunc(T*(m/M))/W*dt"},
	termBrake: {"v - brake/kmh*(m/M)*dt", "v - brake*1000/3600*min(m/M, 1)*dt", "v - brake*5/18*min(m/M, 1)*dt", "v - brake/kmh*W*min(m/M, 1)/W*dt"},
	termResistance: {
		"v - (friction/1e7*g + air/1e7*v*v/W)*dt", "v - (friction/1e7*W*g/W + air/1e7*v*v/W)*dt",
		"v - friction/1e7*g*dt - air/1e7*v*v/W*dt", "v - friction/1e7*W*g/W*dt - air/1e7*v*v/W*dt", "v - air/1e7*v*v/W*dt - friction/1e7*g*dt",
		"v - (friction*W*g + air*v*v)/1e7/W*dt", "v - (friction*1e-7*W*g + air*1e-7*v*v)/W*dt",
		"v - (friction/1e7*g + air/1e7*v*v)*dt", "v - (friction/1e7*W*g + air/1e7*(v*kmh)*(v*kmh))/W*dt",
		"v - (friction/1e7*W*g + air/1e7*v0*v0)/W*dt",
		"v0 + (a - (friction/1e7*W*g + air/1e7*v0*v0)/W)*dt", "v0 + (a - (friction/1e7*W*g + air/1e7*v*v)/W)*dt",
		"v0 + (a*dt - (friction/1e7*W*g + air/1e7*v*v)/W*dt)",
	},
	termDistance: {"acc + v0*dt*units", "acc + (v0 + v)/2*dt*units", "acc + trunc(v*dt*units)"},
}

var physicsVariants = sync.OnceValue(func() []physicsVariant {
	all := slices.Concat(stepVariants(), wholeStepVariants())
	for term := range terms {
		all = append(all, formulaVariants(term)...)
	}
	slices.SortStableFunc(all, func(a, b physicsVariant) int { return int(a.cost - b.cost) })
	return all
})

// formulaVariants takes one formula apart, and puts it together in other ways.
func formulaVariants(term term) (all []physicsVariant) {
	game, name := gameFormulas[term], termNames[term]
	seen := map[string]bool{game.String(): true}
	add := func(e *expression, cost float64, text string) {
		if !seen[e.String()] {
			seen[e.String()] = true
			all = append(all, physicsVariant{"the " + name + " term", text, cost, func(p *physics) { p.formulas[term] = e }})
		}
	}
	instead := func(server, ours *expression) string {
		return fmt.Sprintf("in the %s term the server computes %s where the game computes %s", name, server, ours)
	}
	for _, text := range simplified[term] {
		add(formula(text), 5, instead(formula(text), game))
	}
	add(game.everywhere(inFloat32), 4, fmt.Sprintf("the server computes the %s term in float32, where the game uses float64", name))
	add(apply(game.op, game.left, game.right.everywhere(inFloat32)), 5, fmt.Sprintf("the server computes %s of the %s term in float32, where the game uses float64", game.right, name))
	for _, change := range []func(part, parent *expression) []*expression{otherPrecision, otherOperation, regrouped} {
		rewrites := game.rewrites(nil, change)
		for _, r := range rewrites {
			add(r.whole, 2+math.Log2(float64(len(rewrites))), instead(r.to, r.from))
		}
	}
	for _, text := range simplified[term] {
		for _, r := range formula(text).rewrites(nil, regrouped) {
			add(r.whole, 11, instead(r.whole, game))
		}
	}
	return all
}

func inFloat32(part *expression) *expression { return apply(opFloat32, part, nil) }

func fused(part *expression) *expression {
	if part.isSum() && part.right.op == opMultiply {
		return apply(opFused, part, nil)
	}
	return part
}

func otherPrecision(part, _ *expression) []*expression {
	all := []*expression{inFloat32(part), fused(part)}
	if part.op == opAdd {
		all = append(all, fused(apply(opAdd, part.right, part.left)))
	}
	if part.isProduct() {
		all = append(all, apply(opTrunc, part, nil), part.everywhere(inFloat32))
	}
	if part.op == opDivide {
		all = append(all, apply(opMultiply, part.left, apply(opDivide, formula("1"), part.right)))
	}
	if part.op == opMultiply && part.right.op == opVariable && part.right.variable == varTick {
		all = append(all, apply(opDivide, part.left, formula("20")))
	}
	return all
}

// otherOperation leaves an operand out, or turns a sign round.
func otherOperation(part, _ *expression) []*expression {
	if part.right == nil {
		return nil
	}
	all := []*expression{part.left, part.right}
	if opposite, has := map[operator]operator{opAdd: opSubtract, opSubtract: opAdd, opMultiply: opDivide, opDivide: opMultiply}[part.op]; has {
		all = append(all, apply(opposite, part.left, part.right))
	}
	return all
}

func regrouped(part, parent *expression) (all []*expression) {
	const maxFactors = 5
	if factors := part.factors(false); len(factors) > 2 && len(factors) <= maxFactors && (parent == nil || !parent.isProduct()) {
		for _, grouping := range groupings(factors) {
			all = append(all, grouping.expression)
		}
	}
	return all
}

// wholeStepVariants change several formulas in one way, as a language or a compiler would.
func wholeStepVariants() (all []physicsVariant) {
	add := func(rule, text string, upTo term, change func(*expression) *expression) {
		formulas := gameFormulas
		for term := range upTo + 1 {
			formulas[term] = change(formulas[term])
		}
		all = append(all, physicsVariant{rule, text, 3, func(p *physics) { p.formulas = formulas }})
	}
	everywhere := func(change func(*expression) *expression) func(*expression) *expression {
		return func(e *expression) *expression { return e.everywhere(change) }
	}
	const wide = ", where the game uses float64"
	add("precision", "the server computes the whole motion step in float32"+wide, termDistance, everywhere(inFloat32))
	add("precision", "the server computes the speed in float32"+wide, termResistance, everywhere(inFloat32))
	add("precision", "the server stores the speed as a float32 after each term"+wide, termResistance, inFloat32)
	add("fused multiply-add", "the server fuses each multiplication with the addition that follows it (FMA), where the game rounds after both", termDistance, everywhere(fused))
	add("the tick's length", "the server divides by 20 where the game multiplies by 0.05", termDistance, everywhere(func(part *expression) *expression {
		if part.op == opMultiply && part.right.op == opVariable && part.right.variable == varTick {
			return apply(opDivide, part.left, formula("20"))
		}
		return part
	}))
	return all
}

const roundedDistance = "rounding of the distance"

// stepVariants change what lies between the formulas.
func stepVariants() (all []physicsVariant) {
	add := func(rule, text string, change func(*physics)) {
		all = append(all, physicsVariant{rule, text, 4, change})
	}
	for _, r := range []struct {
		how   string
		whole func(float64) float64
	}{{"to the nearest unit", math.Round}, {"to the nearest unit, and half to even", math.RoundToEven}, {"up", math.Ceil}} {
		text := "the server rounds the distance of a tick " + r.how + ", where the game truncates it"
		add(roundedDistance, text, func(p *physics) { p.whole = r.whole })
		add(roundedDistance, text+", and drops the remainder", func(p *physics) {
			p.whole, p.rest = r.whole, func(_, _ float64) float64 { return 0 }
		})
		add(roundedDistance, text+", but keeps the remainder of the truncation", func(p *physics) {
			p.whole, p.rest = r.whole, func(a, _ float64) float64 { return a - math.Trunc(a) }
		})
	}
	add("the remainder of the distance", "the server drops the fraction of a unit that the game carries to the next tick", func(p *physics) {
		p.rest = func(_, _ float64) float64 { return 0 }
	})
	add("precision", "the server stores the accumulated distance as a float32, where the game uses float64", func(p *physics) {
		p.rest = func(a, whole float64) float64 { return narrow(a - whole) }
	})
	add("precision", "the server stores the speed as a float32, where the game uses float64", func(p *physics) { p.limit = narrow })
	add("precision", "the server stores the speed and the accumulated distance as float32, where the game uses float64", func(p *physics) {
		p.limit, p.rest = narrow, func(a, whole float64) float64 { return narrow(a - whole) }
	})
	add("order of the terms", "the server applies resistance before the lever, and the game after it", func(p *physics) { p.resistanceFirst = true })
	add("the resistance term", "the server applies resistance only while the lever is at 0", func(p *physics) { p.resists = func(m int32) bool { return m == 0 } })
	add("the resistance term", "the server applies no resistance under power", func(p *physics) { p.resists = func(m int32) bool { return m <= 0 } })
	add("the resistance term", "the server applies no resistance while braking", func(p *physics) { p.resists = func(m int32) bool { return m >= 0 } })
	add("the stop at zero speed", "the server lets the brake and the resistance take the speed below zero, where the game stops at zero", func(p *physics) { p.overshoots = true })
	add("the stop at zero speed", "the server stops a train at a speed of -0, where the game has +0", func(p *physics) {
		p.limit = func(v float64) float64 { return math.Copysign(v, v-math.SmallestNonzeroFloat64) }
	})
	add("the sum of traction", "the server leaves out the traction of cars that face backward, and the game counts it", func(p *physics) { p.pull = 0 })
	add("the sum of traction", "the server subtracts the traction of cars that face backward, and the game adds it", func(p *physics) { p.pull = -1 })
	add("the sum of traction", "the server sums traction and weight without wrapping, and the game sums them as int32", func(p *physics) { p.wideSums = true })
	add("the sum of weights", "the server moves trains by the weights in train.json, not by those of the cars", func(p *physics) { p.listedWeights = true })
	first, powered := func(place int, _ float64) bool { return place == 0 }, func(_ int, traction float64) bool { return traction != 0 }
	add("the sum of weights", "the server counts only the first car's weight, where the game sums all cars", func(p *physics) { p.weighs = first })
	add("the sum of weights", "the server counts only the weight of cars with traction, where the game sums all cars", func(p *physics) { p.weighs = powered })
	add("the sum of traction", "the server counts only the first car's traction, where the game sums all cars", func(p *physics) { p.pulls = first })
	addStop := func(rule, text string, applies func(sim.Arrival) bool, change func(t *sim.Train, moving sim.Motion)) {
		add(rule, text, func(p *physics) {
			p.arrive = func(t *sim.Train, a sim.Arrival) {
				if applies(a) {
					change(t, a.Motion)
				}
			}
		})
	}
	docks, lands := func(a sim.Arrival) bool { return a.Docked }, func(a sim.Arrival) bool { return a.DeadEnd && !a.Docked }
	overruns := func(a sim.Arrival) bool { return lands(a) && a.Left > 0 }
	keepSpeed := func(t *sim.Train, moving sim.Motion) { t.Speed = moving.Speed }
	const atDeadEnd, atDock = "the stop at a dead end", "the stop at a dock"
	addStop(atDeadEnd, "the server keeps a train's speed at a dead end, where the game sets it to 0", overruns, keepSpeed)
	addStop(atDeadEnd, "the server clears the accumulated distance at a dead end, where the game keeps it", overruns, func(t *sim.Train, _ sim.Motion) { t.Accumulated = 0 })
	addStop(atDeadEnd, "the server stops a train that lands exactly on a dead end, where the game keeps its speed until it tries to go further", lands, func(t *sim.Train, _ sim.Motion) { t.Speed = 0 })
	addStop(atDock, "the server keeps the speed of a train that docks, where the game sets it to 0", docks, keepSpeed)
	addStop(atDock, "the server keeps the accumulated distance of a train that docks, where the game clears it", docks, func(t *sim.Train, moving sim.Motion) { t.Accumulated = moving.Accumulated })
	add("the move across a node", "the server ends a tick's move at the first node, where the game goes on with the rest of the distance", func(p *physics) { p.nodeEndsMove = true })
	addGrid := func(grid string, scale float64) {
		for i, whole := range []func(float64) float64{math.Round, math.Trunc} {
			text := fmt.Sprintf("the server %s the speed to %s, and the game does not round it", []string{"rounds", "truncates"}[i], grid)
			all = append(all, physicsVariant{"precision", text, 8, func(p *physics) { p.limit = func(v float64) float64 { return whole(v*scale) / scale } }})
		}
	}
	for decimals := 1; decimals <= 12; decimals++ {
		addGrid(counted(decimals, "decimal"), math.Pow10(decimals))
	}
	for _, bits := range []int{8, 10, 12, 16, 20, 24, 32} {
		addGrid(fmt.Sprintf("a multiple of 2^-%d", bits), math.Ldexp(1, bits))
	}
	for _, least := range []float64{1e-6, 1e-4, 1e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1} {
		all = append(all, physicsVariant{"the stop at zero speed", "the server sets a small speed to 0, where the game keeps it; a limit of " + number(least) + " m/s fits", 8,
			func(p *physics) {
				p.limit = func(v float64) float64 {
					if v < least {
						return 0
					}
					return v
				}
			}})
	}
	return all
}
