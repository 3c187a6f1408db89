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
	found := protocol.TimetableReply{Found: true,
		Timetable: &protocol.Timetable{TrainID: id, AutoRun: true, Stops: []protocol.Stop{
			{Station: protocol.BlockPosition{X: 1, Y: 2, Z: 3}, Side: protocol.SideBack,
				Departure: protocol.DepartAfterWait, WaitTicks: 40},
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
	assert.Equal(t, nativeFrame(t, found.Tag(), 5, false, nil),
		protocol.CBOR.EncodeCall(found.Tag(), 5, new(protocol.TimetableReply)))
}

func TestOnlyTheTickStreamCanFailToDecode(t *testing.T) {
	cutOff := gameFrame(t, "va:rideAction", 4, "some text")
	for encoding, frames := range map[protocol.Encoding][][]byte{
		protocol.MessagePack: {gameFrame(t, "va:rideAction", 4, "text"), cutOff[:len(cutOff)-2]},
		protocol.CBOR: {nativeFrame(t, "va:rideAction", 4, "text"),
			append(nativeFrame(t, "va:rideAction", 4), 0xff)},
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
		for encoding, frame := range map[protocol.Encoding][]byte{
			protocol.MessagePack: gameEvent(tag, junk), protocol.CBOR: nativeFrame(t, tag, 0, junk),
		} {
			var envelope protocol.Envelope
			assert.Zero(t, testing.AllocsPerRun(10, func() { envelope, _ = encoding.Decode(frame, nil) }))
			assert.Equal(t, &protocol.Unread{Name: want}, envelope.Event)
		}
	}
}

func TestBuildingRequestsHaveTheGamesKeys(t *testing.T) {
	id, at := protocol.GUID{15: 1}, protocol.BlockPosition{X: 1, Y: 2, Z: 3}
	cell, north := []any{1, 2, 3}, gameFrame(t, []any{float32(0), float32(0), float32(1)})
	pier := protocol.Placement{Position: at, Block: 9, RailDirection: new(protocol.North.Vector())}
	for request, keys := range map[protocol.Request][]any{
		&protocol.PlaceBlocks{Placements: []protocol.Placement{{Position: at, Direction: protocol.South, Block: 8}}}: {
			nil, []any{[]any{cell, 2, 1, []any{}, 8}},
		},
		&protocol.ConnectWithPier{FromNodeID: 4, FromGUID: id, Pier: pier, Tool: id}: {
			4, id.String(), []any{cell, 0, 1, []any{[]any{"RailBridgePier", north}}, 9}, 9, id.String(),
		},
		&protocol.RemoveBlock{Position: at}:           {cell},
		&protocol.CompleteResearch{Research: id}:      {id.String()},
		&protocol.RequestBlockState{Position: at}:     {cell},
		&protocol.GetMapData{}:                        {0, 0},
		&protocol.GetMapData{Terrain: true, Chunk: 5}: {1, 5},
	} {
		assert.Equal(t, gameFrame(t, append([]any{request.Tag(), 7}, keys...)...),
			protocol.MessagePack.EncodeCall(request.Tag(), 7, request), request.Tag())
		for _, encoding := range encodings {
			back, _, err := encoding.DecodeRequest(encoding.EncodeCall(request.Tag(), 7, request))
			require.NoError(t, err)
			assert.Equal(t, request, back)
		}
	}
}

func TestJoinRepliesAreReadByTheGamesKeys(t *testing.T) {
	decode := func(into protocol.Message, keys ...any) {
		envelope, err := protocol.MessagePack.Decode(gameFrame(t, append([]any{into.Tag(), 1}, keys...)...), nil)
		require.NoError(t, err)
		require.NoError(t, envelope.DecodeReply(into))
	}
	none, id := []any{}, protocol.GUID{3}
	var unlocks protocol.UnlockState
	decode(&unlocks, none, none, none, none, none, none, none, none,
		none, none, []any{id.String()}, none, none, none, false)
	assert.Equal(t, protocol.UnlockState{LockedCars: []protocol.GUID{id}}, unlocks)

	for _, c := range []struct {
		terrain []any
		chunks  *int32
	}{
		{[]any{[]any{"generated", "world", 1025, 1, 12, "hash", 196}}, new(int32(12))},
		{[]any{[]any{"template", "", 0, 0, 0, ""}, 1, 2, 3, 4}, new(int32(0))},
		{[]any{"generated", "world", 1025, 1, 12, "hash"}, new(int32(12))},
		{[]any{none, none, none, none, 12}, new(int32(12))},
		{terrain: []any{[]any{"generated", "world", 1025, 1, nil}}},
		{terrain: []any{[]any{"generated"}}},
		{terrain: []any{nil}},
		{},
	} {
		var layout protocol.MapData
		decode(&layout, append([]any{[]any{0, 0, 0}, none, none}, c.terrain...)...)
		assert.Equal(t, c.chunks, layout.Chunks, c.terrain)
	}
	layout := &protocol.MapData{Chunks: new(int32(12))}
	assert.Equal(t, gameFrame(t, layout.Tag(), 1, nil, nil, nil, []any{nil, nil, nil, nil, 12}),
		protocol.MessagePack.EncodeCall(layout.Tag(), 1, layout))
	assert.Equal(t, nativeFrame(t, layout.Tag(), 1, nil, nil, nil, nil, nil, nil, nil, 12),
		protocol.CBOR.EncodeCall(layout.Tag(), 1, layout))

	for direction, east := range map[int]protocol.Facing{3: 1, 4: 5, 7: 5} {
		var world protocol.WorldData
		decode(&world, []any{[]any{2, []any{1, 2, 3}, direction, 77}}, none)
		assert.Equal(t, east, world.Numbered(protocol.East))
	}
}

func TestARawRequestKeepsItsBytesAndCrossesToTheNativeWire(t *testing.T) {
	id := protocol.GUID{15: 1}
	unknown := []any{1, -70000, "text", []byte{1}, nil, []any{float32(1.5), true}, map[string]any{"key": 2.5}}
	for _, c := range []struct {
		tag          string
		game, native []any
	}{{"va:mining", unknown, unknown}, {"va:getTrainTimetable", []any{id.String(), "a new key"}, []any{id[:]}}} {
		raw, err := protocol.ParseRaw(gameFrame(t, append([]any{c.tag, 900}, c.game...)...))
		require.NoError(t, err)
		assert.Equal(t, gameFrame(t, append([]any{c.tag, 7}, c.game...)...),
			protocol.MessagePack.EncodeCall(raw.Tag(), 7, raw))
		assert.Equal(t, nativeFrame(t, c.tag, 7, c.native...), protocol.CBOR.EncodeCall(raw.Tag(), 7, raw))
	}
	whole := gameFrame(t, "va:mining", 1, "text")
	for _, bad := range [][]byte{nil, {0xc1}, whole[:len(whole)-1], append(whole, 0), gameFrame(t, nil, 1)} {
		_, err := protocol.ParseRaw(bad)
		assert.Error(t, err)
	}
}
