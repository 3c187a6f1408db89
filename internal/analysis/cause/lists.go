package cause

import "slices"

// distinct keeps the first of each item.
func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return filter(items, func(item T) bool {
		was := seen[item]
		seen[item] = true
		return !was
	})
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
