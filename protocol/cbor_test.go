package protocol_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
)

const guidHex = "00112233445566778899aabbccddeeff"

func cborHex(t *testing.T, digits string) cbor.RawMessage {
	data, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	require.NoError(t, err)
	return data
}

func TestAGUIDMayHaveAnyCommonFormOfBytes(t *testing.T) {
	decode := func(form string) (protocol.Request, error) {
		request, _, err := protocol.CBOR.DecodeRequest(nativeFrame(t, "va:getTrainTimetable", 1, cborHex(t, form)))
		return request, err
	}
	want := &protocol.GetTimetable{TrainID: protocol.GUID(cborHex(t, guidHex))}
	inParts := "5f 44" + guidHex[:8] + "4c" + guidHex[8:] + "ff"
	for _, form := range []string{
		"50" + guidHex, "5810" + guidHex, inParts, "d825 50" + guidHex, "d840 50" + guidHex, "d825" + inParts,
	} {
		got, err := decode(form)
		require.NoError(t, err, form)
		assert.Equal(t, want, got, form)
	}
	for _, form := range []string{
		"4f" + guidHex[2:], "d825 51 00" + guidHex, "c2 50" + guidHex, "90" + strings.Repeat("01", 16),
		"70" + strings.Repeat("61", 16),
	} {
		_, err := decode(form)
		assert.ErrorContains(t, err, "a guid of 16 bytes", form)
	}
}

func TestAnIntegerMayHaveAnyCommonFormThatIsExact(t *testing.T) {
	decode := func(form string) (protocol.Request, error) {
		request, _, err := protocol.CBOR.DecodeRequest(nativeFrame(t, "va:removeTrainCar", 1, cborHex(t, form)))
		return request, err
	}
	for form, want := range map[string]protocol.CarID{
		"c2 48 7fffffffffffffff": 1<<63 - 1, "c3 48 7fffffffffffffff": -1 << 63, "c2 40": 0,
		"c2 49 000000000000000007": 7,
		"fb 41f0000000100000":      1<<32 + 1, "fa cf800000": -1 << 32, "f9 8000": 0, "f7": 0,
	} {
		got, err := decode(form)
		require.NoError(t, err, form)
		assert.Equal(t, &protocol.RemoveCar{Car: want}, got, form)
	}
	// Too large four times over, then 1.0, a fraction, 2^53, an infinity and a simple value.
	for _, form := range []string{
		"c2 48 8000000000000000", "c3 48 8000000000000000", "c2 49 010000000000000000", "1b 8000000000000000",
		"f9 3c00", "fb 41f0000000080000", "fb 4340000000000000", "f9 7c00", "f0",
	} {
		_, err := decode(form)
		assert.Error(t, err, form)
	}
}

func TestAMessageMayBeSelfDescribedIndefiniteAndUndefined(t *testing.T) {
	tag := "7f 69" + hex.EncodeToString([]byte("va:event:")) +
		"6f" + hex.EncodeToString([]byte("railNodeCreated")) + "ff"
	frame := cborHex(t, "d9d9f7 9f"+tag+"00 9f 04 f7 f7 9f f93e00 c24102 f7 ff ff ff")
	envelope, err := protocol.CBOR.Decode(frame, nil)
	require.NoError(t, err)
	none := protocol.Vec3{X: -1, Y: -1, Z: -1}
	assert.Equal(t,
		&protocol.RailNode{ID: 4, Dest: protocol.DefaultDest(), OriginPoint: protocol.Vec3{X: 1.5, Y: 2},
			FrontControlPoint: none, BackControlPoint: none},
		envelope.Event)
}
