package protocol_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
)

const bundleTag = "va:event:trainUnitTickDiffBundle"

type row = []any

func decodeError(t *testing.T, err error) *protocol.DecodeError {
	t.Helper()
	var bad *protocol.DecodeError
	require.ErrorAs(t, err, &bad)
	return bad
}

func TestADecodeErrorNamesTheFieldOnBothWires(t *testing.T) {
	const wrong = "misplaced"
	diff := row{nil, 0, false, -1}
	for _, want := range []struct {
		tag, path, expected string
		keys                []int
		body                row
	}{
		{bundleTag, "diffs[3].masconLevelDiff", "an integer", []int{5, 3, 1},
			row{1, 2, 3, 4, 5, row{diff, nil, diff, row{nil, wrong}, diff}, 6, 7}},
		{bundleTag, "serverTick", "an integer", []int{0}, row{wrong, 2, 3, 4, 5, nil, 6, 7}},
		{bundleTag, "diffs", "an array", []int{5}, row{1, 2, 3, 4, 5, wrong}},
		{bundleTag, "diffs[0]", "an array", []int{5, 0}, row{1, 2, 3, 4, 5, row{wrong}}},
		{bundleTag, "fluidNetworkHash", "an integer", []int{7}, row{1, 2, 3, 4, 5, nil, 6, wrong}},
		{"va:event:trainUnitSnapshot", "isDeleted", "true or false", []int{1}, row{nil, wrong, row{}}},
		{"va:event:trainUnitSnapshot", "snapshot.simulation.currentSpeed", "a float", []int{2, 0, 1},
			row{nil, false, row{row{nil, wrong}, row{}}}},
		{"va:event:trainUnitSnapshot", "snapshot.simulation.cars[0].trainCarInstanceId", "a 64-bit integer",
			[]int{2, 0, 4, 0, 0}, row{nil, false, row{row{nil, 0, 0, 0, row{row{wrong}}}}}},
		{"va:event:trainUnitFullSnapshot", "snapshots[0].railPosition.railNodes[0].blockPosition.x", "an integer",
			[]int{0, 0, 1, 2, 0, 0, 0}, row{row{row{nil, row{1, 2, row{row{row{wrong}}}}}}, 1, 2}},
		{"va:event:railConnectionRemoved", "fromNodeId", "an integer", []int{0}, row{wrong}},
		{"va:event:beltTransportTickDiff", "tickSequenceId", "an integer", []int{1}, row{1, wrong}},
	} {
		native, err := cbor.Marshal(row{want.tag, 0, want.body})
		require.NoError(t, err)
		game := gameEvent(want.tag, gameFrame(t, want.body...))
		for encoding, frame := range map[protocol.Encoding][]byte{protocol.CBOR: native, protocol.MessagePack: game} {
			_, err := encoding.Decode(frame, nil)
			assert.Equal(t, &protocol.DecodeError{
				Tag: want.tag, Path: want.path, Keys: want.keys, Offset: bytes.Index(frame, []byte(wrong)) - 1,
				Expected: want.expected, Got: "a text of 9 bytes",
			}, err)
		}
	}
}

func TestMissingFieldNamesTheFirstFieldThatAnArrayLacks(t *testing.T) {
	diff := row{nil, 0, false, -1, false, 0}
	assert.Nil(t, protocol.MissingField(nativeFrame(t, bundleTag, 0, 1, 2, 3, 4, 5, row{diff})))
	assert.Nil(t, protocol.MissingField(nativeFrame(t, "va:event:new", 0)))

	short := protocol.MissingField(nativeFrame(t, bundleTag, 0, 1, 2, 3, 4, 5, row{diff, diff[:4]}))
	require.NotNil(t, short)
	assert.Equal(t, "diffs[1].isReversedThisTick", short.Path)
	assert.Equal(t, "an array of 6 items", short.Expected)
	assert.Equal(t, "an array of 4 items", short.Got)
}

func TestADecodeErrorSaysWhatCame(t *testing.T) {
	for got, value := range map[string]any{
		"the integer -7": -7, "the integer 18446744073709551615": ^uint64(0), "the float 1.5": 1.5,
		"a byte string of 1 byte": []byte{1},
		"an array of 2 items":     row{1, 2}, "a map of 1 pair": map[string]any{"a": 1}, "true": true,
	} {
		for encoding, frame := range map[protocol.Encoding][]byte{
			protocol.CBOR:        nativeFrame(t, "va:sendCommand", 1, value),
			protocol.MessagePack: gameFrame(t, "va:sendCommand", 1, value),
		} {
			_, _, err := encoding.DecodeRequest(frame)
			assert.Equal(t, got, decodeError(t, err).Got)
		}
	}
}

func TestDecodeErrorsAsAUserReadsThem(t *testing.T) {
	marshal := func(v any) []byte {
		frame, err := cbor.Marshal(v)
		require.NoError(t, err)
		return frame
	}
	const bundle = `undecodable message "` + bundleTag + `": `
	refused := func(frame []byte, want string) {
		t.Helper()
		_, err := protocol.CBOR.Decode(frame, nil)
		assert.EqualError(t, err, want)
	}
	refused(nativeFrame(t, bundleTag, 0, 1, 2, 3, 4, 5, row{row{nil, row{1}}}),
		bundle+"diffs[0].masconLevelDiff (key [5][0][1]) at byte 45: expected an integer, got an array of 1 item")
	refused(nativeFrame(t, bundleTag, 0, 1, 2, 3, -4, 5, nil),
		bundle+"unitsHash (key [3]) at byte 40: expected an integer, got the integer -4: it does not fit in uint32")
	refused(nativeFrame(t, bundleTag, 0, 1, 2),
		bundle+"body at byte 36: expected an array of at least 6 items, got an array of 2 items")
	refused(marshal(row{bundleTag, 0, nil}),
		bundle+"body at byte 36: expected an array, got null: the payload is missing")
	refused(marshal(row{bundleTag, 0}),
		bundle+"at byte 0: expected one more item, got an array of 2 items: the payload is missing")
	refused(marshal(row{bundleTag, row{}}), bundle+"id at byte 35: expected an integer, got an array of 0 items")
	refused(marshal(row{0, bundleTag, row{}}), "undecodable message: tag at byte 1: expected a text, got the integer 0")
	refused([]byte(`["tb:event:trainData", 0, []]`),
		"undecodable message: at byte 0: expected an array, got what looks like JSON: unexpected EOF")
	refused(marshal(map[string]int{"tag": 1}), "undecodable message: at byte 0: expected an array, got a map of 1 pair")
	refused([]byte{}, "undecodable message: at byte 0: expected an array, got the end of the message: unexpected EOF")
	refused(append(nativeFrame(t, "new", 0), 0xf6), `undecodable message "new": at byte 7: `+
		"expected the end of the message, got null: cbor: 1 bytes of extraneous data starting at index 7")
}

func TestAReplysErrorHasItsTagAndTheKeyOnItsWire(t *testing.T) {
	for key, envelope := range map[int]func() (protocol.Envelope, error){
		1: func() (protocol.Envelope, error) {
			return protocol.CBOR.Decode(nativeFrame(t, "va:rideAction", 4, 0, "x"), nil)
		},
		3: func() (protocol.Envelope, error) {
			return protocol.MessagePack.Decode(gameFrame(t, nil, 4, 0, "x"), nil)
		},
	} {
		reply, err := envelope()
		require.NoError(t, err)
		bad := decodeError(t, reply.DecodeReply(new(protocol.RideReply)))
		assert.Equal(t, []any{"va:rideAction", "seat", []int{key}}, []any{bad.Tag, bad.Path, bad.Keys})
	}
}

func TestEveryCutOrChangedByteDecodesOrIsPlaced(t *testing.T) {
	trains := fixture.LoadTrace(t, "fifty-trains").Trains
	event := &protocol.TrainFullSnapshot{Snapshots: trains.Snapshots[:1]}
	for _, encoding := range encodings {
		whole := encoding.EncodeEvent(event)
		placed := func(frame []byte, err error) {
			bad := decodeError(t, err)
			require.True(t, 0 <= bad.Offset && bad.Offset <= len(frame), "%v", bad)
			require.True(t, bad.Expected != "" && bad.Got != "", "%v", bad)
		}
		for i := range whole {
			_, err := encoding.Decode(whole[:i], nil)
			placed(whole[:i], err)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF)
			for _, b := range []byte{0x00, 0x1c, 0x5f, 0x81, 0x9f, 0xc1, 0xc2, 0xdd, 0xff} {
				frame := bytes.Clone(whole)
				frame[i] = b
				if _, err := encoding.Decode(frame, nil); err != nil {
					placed(frame, err)
				}
			}
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	trace := fixture.LoadTrace(b, "fifty-trains")
	events := map[string]protocol.Message{
		"bundle": &protocol.TickDiffBundle{Diffs: make([]protocol.Diff, 50)},
		"rails":  trace.Rails,
	}
	for name, event := range events {
		for wire, encoding := range map[string]protocol.Encoding{"ws": protocol.CBOR, "tcp": protocol.MessagePack} {
			frame := encoding.EncodeEvent(event)
			b.Run(name+"/"+wire, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := encoding.Decode(frame, nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
