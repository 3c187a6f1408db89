package protocol_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/protocol"
)

// gameFrame encodes with the library alone, so that it does not share a mistake with the package.
func gameFrame(t testing.TB, keys ...any) []byte {
	frame, err := msgp.AppendIntf(nil, keys)
	require.NoError(t, err)
	return frame
}

func TestATimetableReplyMayHaveEitherForm(t *testing.T) {
	id := protocol.GUID{15: 1}
	sent := []any{id.String(), true, 0, []any{[]any{[]any{1, 2, 3}, 2, 3, 40}}}
	found := protocol.TimetableReply{Found: true, Timetable: &protocol.Timetable{TrainID: id, AutoRun: true, Stops: []protocol.Stop{
		{Station: protocol.BlockPosition{X: 1, Y: 2, Z: 3}, Side: protocol.SideBack, Departure: protocol.DepartAfterWait, WaitTicks: 40},
	}}}
	for _, c := range []struct {
		keys []any
		want protocol.TimetableReply
	}{{[]any{sent}, found}, {[]any{true, sent}, found}, {keys: []any{nil}}, {keys: []any{false, nil}}, {}} {
		envelope, err := protocol.MessagePack.Decode(gameFrame(t, append([]any{found.Tag(), 5}, c.keys...)...), nil)
		require.NoError(t, err)
		var got protocol.TimetableReply
		require.NoError(t, envelope.DecodeReply(&got))
		assert.Equal(t, c.want, got)
	}
	assert.Equal(t, gameFrame(t, found.Tag(), 5, sent), protocol.MessagePack.EncodeCall(found.Tag(), 5, &found))
	assert.Equal(t, nativeFrame(t, found.Tag(), 5, false, nil), protocol.CBOR.EncodeCall(found.Tag(), 5, new(protocol.TimetableReply)))
}

func TestOnlyTheTickStreamCanFailToDecode(t *testing.T) {
	cutOff := gameFrame(t, "va:rideAction", 4, "some text")
	for encoding, frames := range map[protocol.Encoding][][]byte{
		protocol.MessagePack: {gameFrame(t, "va:rideAction", 4, "text"), cutOff[:len(cutOff)-2]},
		protocol.CBOR:        {nativeFrame(t, "va:rideAction", 4, "text"), append(nativeFrame(t, "va:rideAction", 4), 0xff)},
	} {
		for _, frame := range frames {
			envelope, err := encoding.Decode(frame, nil)
			require.NoError(t, err)
			assert.EqualValues(t, 4, envelope.ID)
			assert.Error(t, envelope.DecodeReply(new(protocol.RideReply)))
		}
	}
	for _, tag := range []string{"va:event:notification", "va:event:ridingState"} {
		for encoding, frame := range map[protocol.Encoding][]byte{
			protocol.MessagePack: gameEvent(tag, gameFrame(t, "text")), protocol.CBOR: nativeFrame(t, tag, 0, "text"),
		} {
			envelope, err := encoding.Decode(frame, nil)
			require.NoError(t, err)
			assert.ErrorContains(t, envelope.Event.(*protocol.BadEvent).Err, tag)
		}
	}
	envelope, err := protocol.MessagePack.Decode(gameFrame(t, "va:event", 0, []any{"va:event:new", "no bytes"}), nil)
	require.NoError(t, err)
	assert.Equal(t, &protocol.Unknown{Name: "va:event:new"}, envelope.Event)
}

func TestBlockStatesAreSkippedWithoutAllocating(t *testing.T) {
	junk := bytes.Repeat([]byte{0xc1}, 55_800)
	for tag, want := range map[string]string{
		protocol.BlockStatesTag:               protocol.BlockStatesTag,
		"va:event:changeBlockState:(7, 0, 3)": "va:event:changeBlockState",
	} {
		for encoding, frame := range map[protocol.Encoding][]byte{protocol.MessagePack: gameEvent(tag, junk), protocol.CBOR: nativeFrame(t, tag, 0, junk)} {
			var envelope protocol.Envelope
			assert.Zero(t, testing.AllocsPerRun(10, func() { envelope, _ = encoding.Decode(frame, nil) }))
			assert.Equal(t, &protocol.Unread{Name: want}, envelope.Event)
		}
	}
}
