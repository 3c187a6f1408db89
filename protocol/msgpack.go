package protocol

import (
	"fmt"
	"io"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// msgpackFormat matches MessagePack-CSharp: shortest integers, and guids as text.
type msgpackFormat struct{}

func (msgpackFormat) guidForm() string { return "a guid as text" }

func (msgpackFormat) isNull(in []byte) bool { return msgp.IsNil(in) }

func (msgpackFormat) skip(in []byte) ([]byte, error) { return skipMsgpack(in, MaxNesting) }

// skipMsgpack walks containers itself, because msgp.Skip allows a far deeper nesting.
func skipMsgpack(in []byte, depth int) (rest []byte, err error) {
	var items uint32
	valuesPerItem := 1
	switch msgp.NextType(in) {
	case msgp.ArrayType:
		items, rest, err = msgp.ReadArrayHeaderBytes(in)
	case msgp.MapType:
		items, rest, err = msgp.ReadMapHeaderBytes(in)
		valuesPerItem = 2
	default:
		return msgp.Skip(in)
	}
	if depth == 0 {
		return nil, fmt.Errorf("nested deeper than the limit of %d", MaxNesting)
	}
	for left := int64(items) * int64(valuesPerItem); left > 0 && err == nil; left-- {
		rest, err = skipMsgpack(rest, depth-1)
	}
	return rest, err
}

func (msgpackFormat) readArray(in []byte) (int, bool, []byte, error) {
	n, rest, err := msgp.ReadArrayHeaderBytes(in)
	if err == nil && int64(n) > int64(len(rest)) {
		err = io.ErrUnexpectedEOF
	}
	return int(n), false, rest, err
}

func (msgpackFormat) readInt(in []byte) (int64, []byte, error) { return msgp.ReadInt64Bytes(in) }

func (f msgpackFormat) readFloat32(in []byte) (float32, []byte, error) {
	if msgp.NextType(in) == msgp.Float32Type {
		return msgp.ReadFloat32Bytes(in)
	}
	v, rest, err := f.readFloat64(in)
	return float32(v), rest, err
}

func (f msgpackFormat) readFloat64(in []byte) (float64, []byte, error) {
	if kind := msgp.NextType(in); kind == msgp.IntType || kind == msgp.UintType {
		v, rest, err := f.readInt(in)
		return float64(v), rest, err
	}
	return msgp.ReadFloat64Bytes(in)
}

func (msgpackFormat) readBool(in []byte) (bool, []byte, error) { return msgp.ReadBoolBytes(in) }

// readText mends bad UTF-8, which CBOR, and so a recording, could not hold.
func (msgpackFormat) readText(in []byte) (string, []byte, error) {
	text, rest, err := msgp.ReadStringBytes(in)
	return strings.ToValidUTF8(text, "\uFFFD"), rest, err
}

func (msgpackFormat) readGUID(in []byte) (g GUID, rest []byte, err error) {
	text, rest, err := msgp.ReadStringZC(in)
	if err == nil {
		err = g.UnmarshalText(text)
	}
	return g, rest, err
}

func (msgpackFormat) readBytes(in []byte) ([]byte, []byte, error) {
	return msgp.ReadBytesBytes(in, nil)
}

func (msgpackFormat) appendNull(out []byte) []byte { return msgp.AppendNil(out) }

func (msgpackFormat) appendArray(out []byte, items int) []byte {
	return msgp.AppendArrayHeader(out, uint32(items))
}

func (msgpackFormat) appendInt(out []byte, v int64) []byte {
	if v >= 0 {
		return msgp.AppendUint64(out, uint64(v))
	}
	return msgp.AppendInt64(out, v)
}

func (msgpackFormat) appendFloat32(out []byte, v float32) []byte { return msgp.AppendFloat32(out, v) }
func (msgpackFormat) appendFloat64(out []byte, v float64) []byte { return msgp.AppendFloat64(out, v) }
func (msgpackFormat) appendBool(out []byte, v bool) []byte       { return msgp.AppendBool(out, v) }
func (msgpackFormat) appendText(out []byte, v string) []byte     { return msgp.AppendString(out, v) }
func (msgpackFormat) appendGUID(out []byte, v GUID) []byte       { return msgp.AppendString(out, v.String()) }
func (msgpackFormat) appendBytes(out, v []byte) []byte           { return msgp.AppendBytes(out, v) }
