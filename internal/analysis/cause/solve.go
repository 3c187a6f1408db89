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
		r[i][i] = norm(columns[i])
		if !(r[i][i] > 1e-9*sizes[i]) {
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
