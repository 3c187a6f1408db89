package connections_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/connections"
)

func TestTextsThatAlwaysDifferAreBoundedAndStillCounted(t *testing.T) {
	var c connections.Counts
	for i := range 1000 {
		text := strconv.Itoa(i)
		assert.Equal(t, i == 0, c.AddRefusal(connections.Refusal{Status: 503, Body: text, Count: 1}))
		assert.Equal(t, i == 0, c.AddClose(connections.Close{Code: 4008, Reason: text, Count: 1}))
		c.AddAddress(connections.Address{Address: text, Connections: 1})
	}
	assert.True(t, c.AddRefusal(connections.Refusal{Status: 401, Body: "kept", Count: 1}))
	twice := c.Plus(c)
	assert.Len(t, twice.Refusals, 7)
	assert.Equal(t, connections.Refusal{Status: 503, OtherTexts: true, Count: 1990}, twice.Refusals[0])
	assert.Equal(t, connections.Refusal{Status: 401, Body: "kept", Count: 2}, twice.Refusals[6])
	assert.Len(t, twice.Closes, 6)
	assert.Equal(t, connections.Close{Code: 4008, OtherTexts: true, Count: 1990}, twice.Closes[0])
	assert.Len(t, twice.Addresses, 257)
	assert.Equal(t, connections.Address{Address: connections.OtherAddresses, Connections: 2 * 744},
		twice.Addresses[256])
}
