package protocol

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// WHY_NEW_IMPLEMENTATION: fxamacker/cbor has no reader for arrays that may be shorter or longer than their struct.
// It checks each frame and reads the rare forms; this file only walks the heads.
type cborFormat struct{}

const (
	cborUint  = 0 << 5
	cborNeg   = 1 << 5
	cborBytes = 2 << 5
	cborText  = 3 << 5
	cborArray = 4 << 5
	cborMap   = 5 << 5
	cborTag   = 6 << 5

	cborIndefinite = 31
	cborFalse      = 0xf4
	cborTrue       = 0xf5
	cborNull       = 0xf6
	cborUndefined  = 0xf7
	cborFloat16    = 0xf9
	cborFloat32    = 0xfa
	cborFloat64    = 0xfb
	cborBreak      = 0xff

	tagBignum         = 2
	tagNegativeBignum = 3
	// These tags add nothing to what a layout already says.
	tagUUID          = 37
	tagByteArray     = 64
	tagSelfDescribed = 55799
)

var cborLibrary = func() cbor.DecMode {
	limits := cbor.DecOptions{
		MaxNestedLevels: MaxNesting, MaxArrayElements: MaxMessageBytes, MaxMapPairs: MaxMessageBytes,
	}
	mode, err := limits.DecMode()
	if err != nil {
		panic(err) // the options are constants
	}
	return mode
}()

func cborValue[T any](in []byte) (T, []byte, error) {
	var v T
	if len(in) == 0 {
		return v, nil, io.ErrUnexpectedEOF
	}
	rest, err := cborLibrary.UnmarshalFirst(in, &v)
	return v, rest, err
}

func cborHead(in []byte, major byte, want string) (uint64, []byte, error) {
	if len(in) == 0 {
		return 0, nil, io.ErrUnexpectedEOF
	}
	low := in[0] & 31
	if in[0]-low != major || low > 27 {
		return 0, nil, wrongType(want)
	}
	if low < 24 {
		return uint64(low), in[1:], nil
	}
	end := 1 + 1<<(low-24)
	if len(in) < end {
		return 0, nil, io.ErrUnexpectedEOF
	}
	var n uint64
	for _, b := range in[1:end] {
		n = n<<8 | uint64(b)
	}
	return n, in[end:], nil
}

func appendCBORHead(out []byte, major byte, n uint64) []byte {
	switch {
	case n < 24:
		return append(out, major|byte(n))
	case n <= math.MaxUint8:
		return append(out, major|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, major|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(out, major|27), n)
}

func startsWith(in []byte, first byte, size int) bool { return len(in) >= size && in[0] == first }

func cborMajor(in []byte) byte { return in[0] &^ 31 }

func withoutTag(in []byte, tag uint64) []byte {
	if len(in) > 0 && cborMajor(in) == cborTag {
		if n, rest, err := cborHead(in, cborTag, "a tag"); err == nil && n == tag {
			return rest
		}
	}
	return in
}

func (cborFormat) guidForm() string { return "a guid of 16 bytes" }

func (cborFormat) isNull(in []byte) bool {
	return len(in) > 0 && (in[0] == cborNull || in[0] == cborUndefined)
}

// skippedValue has the library check a value and step over it, without a copy.
type skippedValue struct{}

func (*skippedValue) UnmarshalCBOR([]byte) error { return nil }

func (cborFormat) skip(in []byte) ([]byte, error) {
	_, rest, err := cborValue[skippedValue](in)
	return rest, err
}

func (f cborFormat) readArray(in []byte) (int, bool, []byte, error) {
	in = withoutTag(in, tagSelfDescribed)
	if startsWith(in, cborArray|cborIndefinite, 1) {
		items := 0
		for rest := in[1:]; !startsWith(rest, cborBreak, 1); items++ {
			var err error
			if rest, err = f.skip(rest); err != nil {
				return 0, false, nil, err
			}
		}
		return items, true, in[1:], nil
	}
	n, rest, err := cborHead(in, cborArray, "an array")
	if n > uint64(len(rest)) {
		return 0, false, nil, io.ErrUnexpectedEOF
	}
	return int(n), false, rest, err
}

func (cborFormat) readInt(in []byte) (int64, []byte, error) {
	if len(in) == 0 || cborMajor(in) > cborNeg {
		return readRareInt(in)
	}
	n, rest, err := cborHead(in, cborMajor(in), "an integer")
	if err != nil {
		return 0, nil, err
	}
	v, err := signed(n)
	if cborMajor(in) == cborNeg {
		v = -1 - v
	}
	return v, rest, err
}

// readRareInt reads a bignum, and the floats that JavaScript's one type of number makes of integers: -0, and those
// past 32 bits that are still exact. Any other float is more likely a field in the wrong place.
func readRareInt(in []byte) (int64, []byte, error) {
	switch {
	case len(in) == 0 || cborMajor(in) == cborTag:
		return cborValue[int64](in)
	case cborFloat16 <= in[0] && in[0] <= cborFloat64:
		v, rest, err := cborValue[float64](in)
		wide := (v < math.MinInt32 || v > math.MaxUint32) && math.Abs(v) < 1<<53 && v == math.Trunc(v)
		if err != nil || wide || v == 0 && math.Signbit(v) {
			return int64(v), rest, err
		}
	}
	return 0, nil, wrongType("an integer")
}

func (cborFormat) readFloat32(in []byte) (float32, []byte, error) {
	if startsWith(in, cborFloat32, 5) {
		return math.Float32frombits(binary.BigEndian.Uint32(in[1:])), in[5:], nil
	}
	return cborValue[float32](in)
}

func (cborFormat) readFloat64(in []byte) (float64, []byte, error) {
	if startsWith(in, cborFloat64, 9) {
		return math.Float64frombits(binary.BigEndian.Uint64(in[1:])), in[9:], nil
	}
	return cborValue[float64](in)
}

func (cborFormat) readBool(in []byte) (bool, []byte, error) {
	if startsWith(in, cborTrue, 1) || startsWith(in, cborFalse, 1) {
		return in[0] == cborTrue, in[1:], nil
	}
	return cborValue[bool](in)
}

func (cborFormat) readText(in []byte) (string, []byte, error) { return cborValue[string](in) }

func (f cborFormat) readGUID(in []byte) (GUID, []byte, error) {
	const size = len(GUID{})
	if startsWith(in, cborBytes|byte(size), 1+size) {
		return GUID(in[1:]), in[1+size:], nil
	}
	data, rest, err := f.readBytes(in)
	if err == nil && len(data) != size {
		err = wrongType(f.guidForm())
	}
	if err != nil {
		return GUID{}, nil, err
	}
	return GUID(data), rest, nil
}

// readBytes looks at the type first, since the library would also fill a []byte from an array or a bignum.
func (cborFormat) readBytes(in []byte) ([]byte, []byte, error) {
	in = withoutTag(withoutTag(in, tagUUID), tagByteArray)
	if len(in) > 0 && cborMajor(in) != cborBytes {
		return nil, nil, wrongType("a byte string")
	}
	return cborValue[[]byte](in)
}

func (cborFormat) appendNull(out []byte) []byte { return append(out, cborNull) }

func (cborFormat) appendArray(out []byte, items int) []byte {
	return appendCBORHead(out, cborArray, uint64(items))
}

func (cborFormat) appendInt(out []byte, v int64) []byte {
	if v < 0 {
		return appendCBORHead(out, cborNeg, uint64(-1-v))
	}
	return appendCBORHead(out, cborUint, uint64(v))
}

func (cborFormat) appendFloat32(out []byte, v float32) []byte {
	return binary.BigEndian.AppendUint32(append(out, cborFloat32), math.Float32bits(v))
}

func (cborFormat) appendFloat64(out []byte, v float64) []byte {
	return binary.BigEndian.AppendUint64(append(out, cborFloat64), math.Float64bits(v))
}

func (cborFormat) appendBool(out []byte, v bool) []byte {
	if v {
		return append(out, cborTrue)
	}
	return append(out, cborFalse)
}

func (cborFormat) appendText(out []byte, v string) []byte {
	return append(appendCBORHead(out, cborText, uint64(len(v))), v...)
}

func (cborFormat) appendGUID(out []byte, v GUID) []byte {
	return append(append(out, cborBytes|16), v[:]...)
}

func (cborFormat) appendBytes(out, v []byte) []byte {
	return append(appendCBORHead(out, cborBytes, uint64(len(v))), v...)
}
