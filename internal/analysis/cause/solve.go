package cause

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// solve moves x to where all of misses are zero, by Gauss-Newton steps, and reports whether it got close. The motion
// is nearly linear in each of its numbers, so a few steps are enough.
func solve(x []float64, misses func([]float64) []float64) bool {
	const rounds, nudge, closeEnough = 8, 1e-3, 1e-11
	miss := misses(x)
	first := norm(miss)
	for round := 0; round < rounds && norm(miss) > 0; round++ {
		slopes := make([][]float64, len(x))
		for i := range x {
			moved, by := slices.Clone(x), nudge*max(math.Abs(x[i]), 1e-2)
			moved[i] += by
			slopes[i] = misses(moved)
			for j := range miss {
				slopes[i][j] = (miss[j] - slopes[i][j]) / by
			}
		}
		step, ok := leastSquares(slopes, miss)
		if !ok {
			return false
		}
		next := slices.Clone(x)
		for i := range x {
			next[i] += step[i]
		}
		nextMiss := misses(next)
		if !(norm(nextMiss) < norm(miss)*0.9) {
			break
		}
		copy(x, next)
		miss = nextMiss
	}
	return norm(miss) < min(closeEnough, first) || first < closeEnough
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += float64(a[i] * b[i])
	}
	return sum
}

func norm(a []float64) float64 { return math.Sqrt(dot(a, a)) }

// leastSquares finds the sum of columns that comes closest to a target, by Gram-Schmidt. It fails if the columns
// depend on each other, and overwrites them.
func leastSquares(columns [][]float64, target []float64) ([]float64, bool) {
	n := len(columns)
	columns = append(columns, slices.Clone(target))
	r := make([][]float64, n)
	sizes := make([]float64, n)
	for i := range n {
		sizes[i] = norm(columns[i])
	}
	for i := range n {
		r[i] = make([]float64, n+1)
		if r[i][i] = norm(columns[i]); !(r[i][i] > 1e-9*sizes[i]) {
			return nil, false
		}
		for k := range columns[i] {
			columns[i][k] /= r[i][i]
		}
		for j := i + 1; j <= n; j++ {
			r[i][j] = dot(columns[i], columns[j])
			for k := range columns[j] {
				columns[j][k] -= float64(r[i][j] * columns[i][k])
			}
		}
	}
	x := make([]float64, n)
	for i := n - 1; i >= 0; i-- {
		x[i] = (r[i][n] - dot(r[i][i+1:n], x[i+1:])) / r[i][i]
	}
	return x, true
}

// decimalBits is the cost of writing a number's significant digits.
func decimalBits(x float64) float64 {
	if x == 0 {
		return 0
	}
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 64), "e")
	return math.Log2(10) * float64(len(strings.ReplaceAll(mantissa, ".", "")))
}

func shortestFloat32(x float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', -1, 32), 64) // it reads what it wrote
	return short
}

// integerBits is the cost of stating a change to an integer: little if it is small, round or a power of two.
func integerBits(change int64) float64 {
	size := uint64(max(change, -change))
	if bits.OnesCount64(size) == 1 {
		return min(6, 1+float64(bits.Len64(size)))
	}
	return 1 + min(float64(bits.Len64(size)), 3+decimalBits(float64(size)))
}

// changeBits is the cost of stating a change to a float: little if it flips a bit, or if the new value, the step or the
// factor is round.
func changeBits(from, to float64) float64 {
	switch {
	case to == 0:
		return 2
	case to == narrow(from) || to == -from:
		return 6
	case bits.OnesCount64(math.Float64bits(from)^math.Float64bits(to)) == 1:
		return 8
	}
	cost := min(6+float64(bits.Len64(ulps(from, to))), 4+decimalBits(to))
	if step := rounded(to-from, 4); from+step == to {
		cost = min(cost, 6+decimalBits(step))
	}
	if factor := rounded(to/from, 4); from*factor == to {
		cost = min(cost, 6+decimalBits(factor))
	}
	return cost
}

// neighbours lists x and the floats next to it, since several values can round to the same result.
func neighbours(x float64, each int) []float64 {
	all := []float64{x}
	for up, down := x, x; len(all) <= 2*each; {
		up, down = math.Nextafter(up, math.Inf(1)), math.Nextafter(down, math.Inf(-1))
		all = append(all, up, down)
	}
	return all
}
