package cause

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"example.com/trainbot/sim"
)

// nudged moves a number away from zero by some ulps.
func nudged(x float64, by int64) float64 {
	if x == 0 {
		return 0
	}
	return math.Float64frombits(uint64(int64(math.Float64bits(x)) + by))
}

// nudgeable are the values of a formula that a server may have worked out, or written down, a little differently.
// slope is 1 if the speed rises with the value.
var nudgeable = []struct {
	term       term
	part, name string
	slope      float64
}{
	{termPower, "T/W", "the traction over the weight", 1},
	{termPower, "T/W*(m/M)*dt", "the speed that a tick adds", 1},
	{termBrake, "brake/kmh", "the full deceleration", -1},
	{termBrake, "brake/kmh*min(m/M, 1)*dt", "the speed that a tick takes away", -1},
	{termResistance, "friction/1e7", "the friction coefficient", -1},
	{termResistance, "air/1e7", "the air coefficient", -1},
	{termResistance, "(friction/1e7*W*g + air/1e7*v*v)/W*dt", "the speed that a tick takes away", -1},
}

// tryLastBits solves for the number of ulps by which one value is off. The speed moves one way with each value, so a
// bisection finds the range that gives each probe its speed.
func (s *search) tryLastBits() {
	const farthest, samples = 1 << 50, 48
	probes := s.movingProbes()
	if len(probes) == 0 || slices.ContainsFunc(s.fits, func(e explanation) bool { return e.physics != nil && !s.lastBitsDiffer() }) {
		return
	}
	for _, n := range nudgeable {
		p, part, nudge := gamePhysics(s.data), formula(n.part), new(expression)
		p.formulas[n.term] = p.formulas[n.term].everywhere(func(e *expression) *expression {
			if e.String() == part.String() {
				*nudge = expression{op: opNudge, left: e}
				return nudge
			}
			return e
		})
		for _, from := range s.steps(s.good, s.bad) {
			h, low, high := hypothesis{physics: &p, from: from}, -farthest, farthest
			for _, i := range probes {
				miss := func(by int) float64 {
					nudge.number = float64(by)
					return n.slope * (s.runOne(&h, i, s.end).Speed - s.reference.trains[i].Simulation.CurrentSpeed)
				}
				if low < high && !s.spent() {
					low += sort.Search(high-low, func(k int) bool { return miss(low+k) >= 0 })
					high = low + sort.Search(high-low, func(k int) bool { return miss(low+k) > 0 })
				}
			}
			if s.considerNudges(h, nudge, n.term, n.name, low, high, min(samples, high-low)) {
				break
			}
		}
	}
}

// considerNudges tries some sizes from low up to high, the smallest first.
func (s *search) considerNudges(h hypothesis, nudge *expression, term term, name string, low, high, samples int) bool {
	var sizes []int
	for k := range samples {
		sizes = append(sizes, low+(high-low)/samples*k)
	}
	for by := -8; by <= 8; by++ {
		if low <= by && by < high {
			sizes = append(sizes, by)
		}
	}
	slices.SortFunc(sizes, func(a, b int) int { return max(a, -a) - max(b, -b) })
	quick := s.quickTest()
	for _, by := range slices.Compact(sizes) {
		size, about := max(by, -by), map[bool]string{true: "about "}[high-low > 1]
		text := fmt.Sprintf("in the %s term the server has %s %s%s %s than the game, or some %.1e of its value", termNames[term], name,
			about, counted(size, "ulp"), map[bool]string{true: "higher", false: "lower"}[by > 0], float64(size)*0x1.8p-53)
		e := explanation{hypothesis: h, solved: true, claims: rule(Physics, "the "+termNames[term]+" term", text)}
		e.cost, nudge.number = 8+float64(bits.Len(uint(size/(high-low)))), float64(by)
		if by != 0 && s.considerRule(e, func(other *hypothesis) bool { return other.from == h.from && quick(other) }) {
			return true
		}
	}
	return false
}

// largestMiss is the most by which a train's speed differs from the reference, in ulps. ok is false if anything differs
// that rounding cannot explain.
func (s *search) largestMiss() (most uint64, ok bool) {
	const fewUlps, fewUnits = 64, 1e-9
	for _, i := range s.differingTrains() {
		if s.differing[i]&^(sim.FieldSpeed|sim.FieldAccumulated) != 0 {
			return 0, false
		}
		t, sent := &s.atEnd[i], &s.reference.trains[i].Simulation
		if most = max(most, ulps(t.Speed, sent.CurrentSpeed)); math.Abs(t.Accumulated-sent.AccumulatedDistance) > fewUnits {
			return 0, false
		}
	}
	return most, s.statesDiffer() && most <= fewUlps
}

func (s *search) lastBitsDiffer() bool {
	_, ok := s.largestMiss()
	return ok
}

// lastBitsSentence gives the size, and claims a formula only if no other fits.
func (s *search) lastBitsSentence(best *explanation, alike []claim) string {
	size := "the accumulated distance in its last bits"
	if most, _ := s.largestMiss(); most > 0 {
		size = "the speed by " + map[bool]string{true: "up to "}[most > 1] + counted(int(most), "ulp")
	}
	if len(alike) == 0 {
		return best.claims[0].text + ", which changes " + size
	}
	parts := []string{best.claims[0].rule}
	for _, c := range alike {
		if !slices.Contains(parts, c.rule) {
			parts = append(parts, c.rule)
		}
	}
	return fmt.Sprintf("the server rounds differently in %s, which changes %s; the simplest of %d forms that fit is that %s",
		strings.Join(parts, " or "), size, len(alike)+1, best.claims[0].text)
}
