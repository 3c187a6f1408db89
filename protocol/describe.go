package protocol

import (
	"fmt"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/tinylib/msgp/msgp"
)

// Both encodings describe a value in the same words. Text and bytes are never quoted, since they may hold a secret.

const endOfMessage = "the end of the message"

var cborContainers = map[byte]struct{ name, unit string }{
	cborBytes: {"a byte string", "byte"}, cborText: {"a text", "byte"},
	cborArray: {"an array", "item"}, cborMap: {"a map", "pair"},
}

func (cborFormat) describe(in []byte) string {
	if len(in) == 0 {
		return endOfMessage
	}
	// As CBOR, these bytes would begin a string of exabytes.
	if len(in) > 1 && (in[0] == '[' || in[0] == '{') && strings.IndexByte("\" \r\n", in[1]) >= 0 {
		return "what looks like JSON"
	}
	if text, err := describeCBOR(in); err == nil {
		return text
	}
	return fmt.Sprintf("the byte 0x%02x", in[0])
}

func describeCBOR(in []byte) (string, error) {
	major := cborMajor(in)
	n, _, err := cborHead(in, major, "")
	container, isContainer := cborContainers[major]
	switch {
	case isContainer && in[0] == major|cborIndefinite:
		return container.name + " of indefinite length", nil
	case err != nil:
		return "", err
	case isContainer:
		return container.name + " of " + count(n, container.unit), nil
	case major == cborTag && (n == tagBignum || n == tagNegativeBignum):
		return "a bignum", nil
	case major == cborTag:
		return fmt.Sprintf("a value under tag %d", n), nil
	}
	text, _, err := cbor.DiagnoseFirst(in)
	switch {
	case major <= cborNeg:
		return "the integer " + text, err
	case in[0] >= cborFloat16:
		return "the float " + text, err
	}
	return text, err
}

func (msgpackFormat) describe(in []byte) string {
	if len(in) == 0 {
		return endOfMessage
	}
	if text, err := describeMsgpack(in); err == nil {
		return text
	}
	return fmt.Sprintf("the byte 0x%02x", in[0])
}

func describeMsgpack(in []byte) (string, error) {
	switch kind := msgp.NextType(in); kind {
	case msgp.NilType:
		return "null", nil
	case msgp.BoolType:
		v, _, err := msgp.ReadBoolBytes(in)
		return fmt.Sprint(v), err
	case msgp.IntType, msgp.UintType:
		v, _, err := msgp.ReadIntfBytes(in)
		return fmt.Sprint("the integer ", v), err
	case msgp.Float32Type, msgp.Float64Type:
		v, _, err := msgp.ReadIntfBytes(in)
		return fmt.Sprint("the float ", v), err
	case msgp.StrType:
		v, _, err := msgp.ReadStringZC(in)
		return "a text of " + count(uint64(len(v)), "byte"), err
	case msgp.BinType:
		n, _, err := msgp.ReadBytesHeader(in)
		return "a byte string of " + count(uint64(n), "byte"), err
	case msgp.ArrayType:
		n, _, err := msgp.ReadArrayHeaderBytes(in)
		return "an array of " + count(uint64(n), "item"), err
	case msgp.MapType:
		n, _, err := msgp.ReadMapHeaderBytes(in)
		return "a map of " + count(uint64(n), "pair"), err
	default:
		_, err := msgp.Skip(in)
		return "an extension", err
	}
}
