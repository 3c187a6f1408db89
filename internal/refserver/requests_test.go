package refserver_test

import (
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

func TestAnUnknownOrMalformedRequestGetsAnErrorWithItsID(t *testing.T) {
	c := start(t, world.Config{}).dial("ws")
	c.shake("steam:1")
	for i, bad := range []struct {
		tag   string
		rest  []any
		cause string
	}{
		{"va:nonsense", []any{[]any{}}, "unknown request"},
		{new(protocol.Ride).Tag(), nil, "payload is missing"},
		{new(protocol.Ride).Tag(), []any{"text"}, new(protocol.Ride).Tag()},
		{new(protocol.GetTimetable).Tag(), []any{[]any{7}}, new(protocol.GetTimetable).Tag()},
		{new(protocol.MovePlayer).Tag(), []any{[]any{"here"}}, new(protocol.MovePlayer).Tag()},
	} {
		request, err := cbor.Marshal(append([]any{bad.tag, i + 1}, bad.rest...))
		require.NoError(t, err)
		c.write(request)
		frame, err := c.ReadFrame()
		require.NoError(t, err)
		var reply struct {
			_    struct{} `cbor:",toarray"`
			Tag  string
			ID   int
			Body [1]string
		}
		require.NoError(t, cbor.Unmarshal(frame, &reply))
		assert.Equal(t, "tb:error", reply.Tag)
		assert.Equal(t, i+1, reply.ID)
		assert.Contains(t, reply.Body[0], bad.cause)
	}
	c.Tick()
	assert.IsType(t, &protocol.TickDiffBundle{}, c.next().Event, "the connection goes on")
}
