package protocol_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
)

var encodings = []protocol.Encoding{protocol.CBOR, protocol.MessagePack}

func gameEvent(tag string, payload []byte) []byte {
	frame := msgp.AppendInt(msgp.AppendString(msgp.AppendArrayHeader(nil, 3), "va:event"), 0)
	return msgp.AppendNil(msgp.AppendBytes(msgp.AppendString(msgp.AppendArrayHeader(frame, 3), tag), payload))
}

func nativeFrame(t testing.TB, tag string, id int, body ...any) []byte {
	frame, err := cbor.Marshal([]any{tag, id, append([]any{}, body...)})
	require.NoError(t, err)
	return frame
}

type sample struct {
	Tag, Hex string
	Value    json.RawMessage
}

func samples(t testing.TB) (all []sample) {
	for line := range bytes.Lines(fixture.Read(t, "messagepack-samples.jsonl")) {
		var s sample
		require.NoError(t, json.Unmarshal(line, &s))
		all = append(all, s)
	}
	return all
}

func TestSamplesOfTheGameDecodeAndEncodeBack(t *testing.T) {
	for _, s := range samples(t) {
		payload, err := hex.DecodeString(s.Hex)
		require.NoError(t, err)
		frame := gameEvent(s.Tag, payload)
		got, err := protocol.MessagePack.Decode(frame, nil)
		require.NoError(t, err, s.Tag)
		want, err := protocol.UnmarshalEvent(fmt.Appendf(nil, `{"tag":%q,"payload":%s}`, s.Tag, s.Value), nil)
		require.NoError(t, err)
		require.Equal(t, want, got.Event)

		switch event := got.Event.(type) {
		case *protocol.Skipped:
			assert.NotZero(t, event.ServerTick)
			assert.NotZero(t, event.TickSequenceID)
		case *protocol.Unread:
			assert.Contains(t, s.Tag, "FullSnapshot", "a belt or fluid snapshot's id is someone else's")
		default:
			assert.Equal(t, frame, protocol.MessagePack.EncodeEvent(event), s.Tag)
		}
	}
}

func TestEveryFormKeepsEveryBit(t *testing.T) {
	trace := fixture.LoadTrace(t, "fnv-inferred-upserts-and-rail-edits")
	large := fixture.LoadTrace(t, "fifty-trains")
	for _, event := range append(trace.Events, large.Rails, large.Trains) {
		line, err := protocol.MarshalEvent(event)
		require.NoError(t, err)
		for _, encoding := range encodings {
			back, err := encoding.Decode(encoding.EncodeEvent(event), nil)
			require.NoError(t, err)
			again, err := protocol.MarshalEvent(back.Event)
			require.NoError(t, err)
			require.Equal(t, string(line), string(again), "the text tells -0 from 0")
		}
	}
}

func TestNativeFramesAreWhatAnotherCBORLibraryWrites(t *testing.T) {
	id := protocol.GUID{0x00, 0x11, 0x22, 15: 0xff}
	event := &protocol.TickDiffBundle{ServerTick: math.MaxUint32, HashTickSequenceID: 2, DiffTickSequenceID: 1,
		UnitsHash: 70000, RailGraphHash: 300,
		Diffs: []protocol.Diff{{TrainID: id, MasconLevelDiff: -70000, ApproachingNodeID: -1, IsReversedThisTick: true}}}
	want := nativeFrame(t, event.Tag(), 0, uint32(math.MaxUint32), 2, 1, 70000, 300,
		[]any{[]any{id[:], -70000, false, -1, true, 0}})
	assert.Equal(t, want, protocol.CBOR.EncodeEvent(event))
}

func TestReadersAreLenient(t *testing.T) {
	id := protocol.GUID{1}
	decode := func(frame []byte) protocol.Message {
		envelope, err := protocol.CBOR.Decode(frame, nil)
		require.NoError(t, err)
		return envelope.Event
	}
	extra := map[string]any{"new": []any{1, "x"}}
	assert.Equal(t,
		&protocol.RailNode{ID: 4, GUID: id, Dest: protocol.DefaultDest(),
			OriginPoint:       protocol.Vec3{X: -1, Y: -1, Z: -1},
			FrontControlPoint: protocol.Vec3{X: 1, Y: 2.5, Z: 3}, BackControlPoint: protocol.Vec3{X: 7}, ServerTick: 9,
			TickSequenceID: 3},
		decode(nativeFrame(t, "va:event:railNodeCreated", 0, 4, id[:], nil, nil, []any{1, 2.5, float32(3), extra},
			[]any{7}, 9, 3, extra)))

	wideAndIndefinite := append(append([]byte{0x9f, 0x78, 24}, "va:event:railNodeRemoved"...), 0, 0x9f, 0x1b, 0, 0, 0,
		0, 0, 0, 0, 5, 0xf6, 0x19, 0, 7, 1, 0xff, 0xff)
	assert.Equal(t, &protocol.RailNodeRemoved{ID: 5, ServerTick: 7, TickSequenceID: 1}, decode(wideAndIndefinite))
	assert.Equal(t, &protocol.Unknown{Name: "va:event:new"}, decode(nativeFrame(t, "va:event:new", 0, extra)))
}

func TestBadFramesNameTheirCause(t *testing.T) {
	deep := append(bytes.Repeat([]byte{0x91}, 100), 0)
	for cause, frame := range map[string][]byte{
		"at least 6":         nativeFrame(t, "va:event:trainUnitTickDiffBundle", 0, 1, 2),
		"does not fit":       nativeFrame(t, "va:event:railNodeRemoved", 0, int64(1)<<31),
		"outside the limit":  nativeFrame(t, "va:event:railNodeCreated", 0, math.MaxInt32),
		"a guid of 16 bytes": nativeFrame(t, "va:event:railNodeRemoved", 0, 1, "text"),
		"tag is longer":      nativeFrame(t, strings.Repeat("x", 300), 0),
		"nested level":       append(bytes.Repeat([]byte{0x81}, 100), 0),
		"EOF":                nativeFrame(t, "va:event:railNodeRemoved", 0, 1)[:20],
	} {
		_, err := protocol.CBOR.Decode(frame, nil)
		assert.ErrorContains(t, err, cause)
	}
	for cause, payload := range map[string][]byte{
		"nested deeper": append([]byte{0x95, 1, 0xc0, 1, 1}, deep...),
		"EOF":           {0xdd, 0x7f, 0xff, 0xff, 0xff},
		"not a guid":    {0x92, 1, 0xa1, 'x'},
		"missing":       {0xc0},
	} {
		_, err := protocol.MessagePack.Decode(gameEvent("va:event:railNodeRemoved", payload), nil)
		assert.ErrorContains(t, err, cause)
	}
}

func TestListsMayBeLongerThanTheCBORLibrarysDefault(t *testing.T) {
	snapshot := new(protocol.RailFullSnapshot)
	snapshot.Snapshot.Connections = make([]protocol.RailEdge, 140_000)
	back, err := protocol.CBOR.Decode(protocol.CBOR.EncodeEvent(snapshot), nil)
	require.NoError(t, err)
	assert.Len(t, back.Event.(*protocol.RailFullSnapshot).Snapshot.Connections, 140_000)

	tooMany := msgp.AppendArrayHeader([]byte{0x91, 0x91}, protocol.MaxListItems+1)
	tooMany = append(tooMany, bytes.Repeat([]byte{0x90}, protocol.MaxListItems+1)...)
	_, err = protocol.MessagePack.Decode(gameEvent(snapshot.Tag(), tooMany), nil)
	assert.ErrorContains(t, err, "list items")
}

func TestRequestsHaveTheGamesKeys(t *testing.T) {
	id := protocol.GUID{15: 1}
	const guid = `"00000000-0000-0000-0000-000000000001"`
	dest := protocol.Dest{BlockPosition: protocol.BlockPosition{X: 1, Y: 2, Z: 3}, ComponentIndex: 4, IsFrontSide: true}
	position := protocol.RailPosition{TrainLength: 8, DistanceToNextNode: 9, RailNodes: []protocol.Dest{dest}}
	ends := protocol.RailEnds{FromNodeID: 2, FromGUID: id, ToNodeID: 4, ToGUID: id}
	stops := []protocol.Stop{protocol.StopAt(dest, 20)}
	hasKeys := func(request protocol.Request, want string) {
		t.Helper()
		var text bytes.Buffer
		_, err := msgp.UnmarshalAsJSON(&text, protocol.MessagePack.EncodeCall(request.Tag(), 7, request))
		require.NoError(t, err)
		assert.Equal(t, want, text.String())
		for _, encoding := range encodings {
			back, id, err := encoding.DecodeRequest(encoding.EncodeCall(request.Tag(), 7, request))
			require.NoError(t, err)
			assert.Equal(t, request, back)
			assert.EqualValues(t, 7, id)
		}
	}
	hasKeys(&protocol.Handshake{Identity: "steam:1"}, `["va:initialHandshake",7,"steam:1"]`)
	hasKeys(&protocol.Ride{Target: protocol.RidableCar(-5)}, `["va:rideAction",7,0,["TrainCar",-5]]`)
	hasKeys(&protocol.Ride{Action: protocol.ActionDismount}, `["va:rideAction",7,1,null]`)
	hasKeys(&protocol.RidingInput{Forward: true, NextBranch: true},
		`["va:trainCarRidingInput",7,true,false,false,true]`)
	hasKeys(&protocol.EditSchedule{TrainID: id, Operation: protocol.ReplaceTimetable, Stops: stops},
		`["va:trainScheduleEdit",7,`+guid+`,1,[[[1,2,3],1,3,20]],false]`)
	hasKeys(&protocol.GetTimetable{TrainID: id}, `["va:getTrainTimetable",7,`+guid+`]`)
	hasKeys(&protocol.PlaceCar{Position: position, CarType: id},
		`["va:placeTrainCar",7,[8,9,[[[1,2,3],4,true]]],`+guid+`]`)
	hasKeys(&protocol.RemoveCar{Car: 6}, `["va:removeTrainCar",7,6]`)
	hasKeys(&protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect, Tool: id},
		`["va:railConnectionEdit",7,2,`+guid+`,4,`+guid+`,1,`+guid+`]`)
	hasKeys(&protocol.ConnectByDest{From: dest, To: dest, Tool: id},
		`["va:railConnectByDestination",7,[[1,2,3],4,true],[[1,2,3],4,true],`+guid+`]`)
	hasKeys(&protocol.MovePlayer{Position: protocol.Vec3{X: 1.5}}, `["va:playerCoordinate",7,[1.5,0,0]]`)
	hasKeys(&protocol.SendCommand{Text: "hi"}, `["va:sendCommand",7,"hi"]`)
	hasKeys(&protocol.AttachCar{TrainID: id, Position: position, CarType: id, AtHead: true},
		`["va:attachTrainCarToUnit",7,`+guid+`,[8,9,[[[1,2,3],4,true]]],`+guid+`,false,true]`)
}

func TestRepliesAreMatchedByIDAlone(t *testing.T) {
	envelope, err := protocol.MessagePack.Decode([]byte{0x94, 0xc0, 9, 1, 0xff}, nil)
	require.NoError(t, err)
	var reply protocol.RideReply
	require.NoError(t, envelope.DecodeReply(&reply))
	assert.EqualValues(t, 9, envelope.ID)
	assert.ErrorIs(t, protocol.Refusal(&reply), protocol.ErrNoSeat)

	envelope, err = protocol.CBOR.Decode(nativeFrame(t, "tb:error", 3, "no"), nil)
	require.NoError(t, err)
	assert.EqualError(t, envelope.DecodeReply(&reply), "the server refused the request: no")
}

func TestSkipRules(t *testing.T) {
	rule, err := protocol.ParseSkipRule("gear:2:0")
	require.NoError(t, err)
	envelope, err := protocol.CBOR.Decode(nativeFrame(t, "va:event:gear", 0, 5, "x", 100), []protocol.SkipRule{rule})
	require.NoError(t, err)
	assert.Equal(t, &protocol.Skipped{Rule: rule, ServerTick: 100, TickSequenceID: 5}, envelope.Event)
	for _, bad := range []string{
		"gear", "gear:1:1", "gear:a:1", ":0:1", "gear:0:999", "va:event:trainUnitSnapshot:3:4",
	} {
		_, err := protocol.ParseSkipRule(bad)
		assert.Error(t, err, bad)
	}
}

func fuzzWire(f *testing.F, encoding protocol.Encoding) {
	for _, s := range samples(f) {
		event, err := protocol.UnmarshalEvent(fmt.Appendf(nil, `{"tag":%q,"payload":%s}`, s.Tag, s.Value), nil)
		require.NoError(f, err)
		f.Add(encoding.EncodeEvent(event))
	}
	f.Add(encoding.EncodeCall("va:trainScheduleEdit", 1, &protocol.EditSchedule{Stops: make([]protocol.Stop, 2)}))
	f.Add(encoding.EncodeCall("va:initialHandshake", 1,
		&protocol.HandshakeReply{Accepted: &protocol.Player{Riding: protocol.RidableCar(1)}}))
	f.Fuzz(func(t *testing.T, frame []byte) {
		_, _, _ = encoding.DecodeRequest(frame)
		if raw, err := protocol.ParseRaw(frame); err == nil {
			require.NoError(t, cbor.Wellformed(protocol.CBOR.EncodeCall(raw.Tag(), 1, raw)))
		}
		envelope, err := encoding.Decode(frame, nil)
		if err != nil {
			return
		}
		if envelope.Event == nil {
			_ = envelope.DecodeReply(new(protocol.HandshakeReply))
			_ = envelope.DecodeReply(new(protocol.TimetableReply))
			return
		}
		// Whatever a bot accepts, its recorder must be able to store and read back.
		stored := protocol.CBOR.EncodeEvent(envelope.Event)
		again, err := protocol.CBOR.Decode(stored, nil)
		require.NoError(t, err)
		require.Equal(t, stored, protocol.CBOR.EncodeEvent(again.Event))
	})
}

func FuzzNativeWire(f *testing.F) { fuzzWire(f, protocol.CBOR) }
func FuzzGameWire(f *testing.F)   { fuzzWire(f, protocol.MessagePack) }

func Example() {
	bundle := &protocol.TickDiffBundle{ServerTick: 101, HashTickSequenceID: 2, DiffTickSequenceID: 1}
	frame := protocol.CBOR.EncodeEvent(bundle)
	envelope, _ := protocol.CBOR.Decode(frame, nil)
	fmt.Println(envelope.Event.Tag(), envelope.Event.(*protocol.TickDiffBundle).ServerTick)
	// Output: va:event:trainUnitTickDiffBundle 101
}
