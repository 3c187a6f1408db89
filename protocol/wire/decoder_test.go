package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
)

func decodeBundle(t *testing.T, d *Decoder, tick uint32, diffs int) protocol.Message {
	bundle := &protocol.TickDiffBundle{ServerTick: tick, Diffs: make([]protocol.Diff, diffs)}
	envelope, _, err := d.Decode(new(webSocketServer), protocol.CBOR.EncodeEvent(bundle))
	require.NoError(t, err)
	return envelope.Event
}

func TestAConnectionThatLagsGetsTheSameMessagesThroughAWaveOfJoins(t *testing.T) {
	d := NewDecoder(nil)
	var first []protocol.Message
	for tick := range uint32(100) {
		first = append(first, decodeBundle(t, d, tick, 500))
		decodeBundle(t, d, tick, 500)
		decodeBundle(t, d, tick, 3000) // as large as a snapshot
		for bot := range int32(20) {
			reply := &protocol.HandshakeReply{Accepted: &protocol.Player{ID: int32(tick)*20 + bot}}
			_, _, err := d.Decode(new(webSocketServer), protocol.CBOR.EncodeCall("reply", 1, reply))
			require.NoError(t, err)
		}
	}
	for tick, want := range first {
		require.Same(t, want, decodeBundle(t, d, uint32(tick), 500))
	}
}

func TestTheDecodersCacheStaysBounded(t *testing.T) {
	d := NewDecoder(nil)
	for tick := range uint32(100) {
		decodeBundle(t, d, tick, 1)
	}
	assert.Len(t, d.byHash, cachedFramesAlone)

	decodeBundle(t, d, 99, 1)
	decodeBundle(t, d, 0, 3000)
	for tick := range uint32(2 * cachedFrames) {
		decodeBundle(t, d, tick, 2)
	}
	assert.Len(t, d.byHash, cachedFrames)
	assert.Empty(t, d.snapshots.frames)

	for tick := range uint32(60) {
		decodeBundle(t, d, tick, 2000)
	}
	assert.LessOrEqual(t, d.ticks.bytes, cachedTickBytes)
}
