package cause

import (
	"math"
	"slices"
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
			moved, by := slices.Clone(x), float64(nudge*max(math.Abs(x[i]), 1e-2))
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
		next := plus(x, 1, step)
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
// depend on each other.
func leastSquares(columns [][]float64, target []float64) ([]float64, bool) {
	if len(columns) == 0 {
		return nil, true
	}
	first, rest := columns[0], make([][]float64, len(columns)-1)
	share := func(v []float64) float64 { return dot(v, first) / dot(first, first) }
	for i, column := range columns[1:] {
		if rest[i] = plus(column, -share(column), first); !(norm(rest[i]) > 1e-9*norm(column)) {
			return nil, false
		}
	}
	x, ok := leastSquares(rest, plus(target, -share(target), first))
	for i := range x {
		target = plus(target, -x[i], columns[i+1])
	}
	return append([]float64{share(target)}, x...), ok && norm(first) > 0
}

// plus returns a with a multiple of b added.
func plus(a []float64, times float64, b []float64) []float64 {
	sum := slices.Clone(a)
	for i := range sum {
		sum[i] += float64(times * b[i])
	}
	return sum
}
