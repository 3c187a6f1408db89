package playerload_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/behaviour/playerload"
	"example.com/trainbot/protocol"
)

func TestAServerCannotGrowTheTablesWithItsTags(t *testing.T) {
	var measured playerload.Collector
	var options client.Options
	measured.Behaviour(0, &options)
	for i := range 1000 {
		options.Trace.Received(&protocol.Unknown{Name: fmt.Sprint("va:event:", i)}, 10, time.Time{})
	}
	received := measured.Result().Received
	assert.Len(t, received, playerload.MaxTags+1)
	assert.Equal(t, playerload.OtherTags, received[0].Tag)
	assert.EqualValues(t, 10*(1000-playerload.MaxTags), received[0].Bytes)
}
