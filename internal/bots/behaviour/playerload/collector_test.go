package playerload

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/protocol"
)

func TestAServerCannotGrowTheTablesWithItsTags(t *testing.T) {
	var measured Collector
	for i := range 1000 {
		measured.countEvent(&protocol.Unknown{Name: fmt.Sprint("va:event:", i)}, 10, time.Time{})
	}
	received := measured.Result().Received
	assert.Len(t, received, MaxTags+1)
	assert.Equal(t, OtherTags, received[0].Tag)
	assert.EqualValues(t, 10*(1000-MaxTags), received[0].Bytes)
}
