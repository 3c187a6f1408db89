package secret

import "testing"

// Forget empties the list, which the tests of this package share.
func Forget(t testing.TB) {
	t.Helper()
	clear(known.whole)
	clear(known.lengths)
	clear(known.fragments)
}
