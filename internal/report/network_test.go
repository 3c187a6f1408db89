package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/report/document"
)

func TestAddressesAreListedOnlyIfTheirHostsDiffer(t *testing.T) {
	lines := func(a, b string) document.Facts {
		return networkFacts(connections.Counts{Addresses: []connections.Address{{Address: a}, {Address: b}}})
	}
	assert.Empty(t, lines("127.0.0.1:4000", "127.0.0.1:4001"))
	assert.Len(t, lines("127.0.0.1:4000", "127.0.0.2:4000"), 2)
	assert.Len(t, lines("[::1]:4000", "[::2]:4000"), 2)
}
