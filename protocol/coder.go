package protocol

import (
	"errors"
	"fmt"
	"math"
)

// layout is a type that travels as an array. Its one fields method serves reading and writing in both encodings,
// so the four cannot drift apart.
type layout interface{ fields(c *coder) }

// nullable is a layout to which the game gives a value other than zero when it is nil.
type nullable interface{ setNull() }

type layoutPointer[T any] interface {
	*T
	layout
}

// format is the primitive values of one encoding. Readers return the input that is left.
type format interface {
	isNull(in []byte) bool
	skip(in []byte) ([]byte, error)
	// readArray reports with terminated that a one-byte end marker follows the items.
	readArray(in []byte) (items int, terminated bool, rest []byte, err error)
	readInt(in []byte) (int64, []byte, error)
	readFloat32(in []byte) (float32, []byte, error)
	readFloat64(in []byte) (float64, []byte, error)
	readBool(in []byte) (bool, []byte, error)
	readText(in []byte) (string, []byte, error)
	readGUID(in []byte) (GUID, []byte, error)
	// readBytes returns a copy.
	readBytes(in []byte) ([]byte, []byte, error)

	appendNull(out []byte) []byte
	appendArray(out []byte, items int) []byte
	appendInt(out []byte, v int64) []byte
	appendFloat32(out []byte, v float32) []byte
	appendFloat64(out []byte, v float64) []byte
	appendBool(out []byte, v bool) []byte
	appendText(out []byte, v string) []byte
	appendGUID(out []byte, v GUID) []byte
	appendBytes(out, v []byte) []byte
}

// coder walks a layout to read or to write it. When it reads, missing trailing keys and nulls keep their defaults,
// extra keys are skipped, and the first error sticks.
type coder struct {
	format  format
	writing bool
	data    []byte // the input that is left, or the output so far
	keys    int    // in the current array: keys left to read, or keys written
	items   int    // list items read so far
	err     error
}

func (c *coder) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// require refuses an array with fewer keys. It must come before the first of them.
func (c *coder) require(keys int) {
	if !c.writing && c.keys < keys {
		c.fail(fmt.Errorf("%d keys where at least %d are needed", c.keys, keys))
	}
}

// present moves to the next key, and reports whether there is a value to read.
func (c *coder) present() bool {
	if c.err != nil || c.keys == 0 {
		return false
	}
	c.keys--
	if c.format.isNull(c.data) {
		c.data = c.data[1:]
		return false
	}
	return true
}

func scalar[T any](c *coder, v *T, read func(format, []byte) (T, []byte, error), write func(format, []byte, T) []byte) {
	if c.writing {
		c.keys++
		c.data = write(c.format, c.data, *v)
	} else if c.present() {
		*v, c.data, c.err = read(c.format, c.data)
	}
}

func narrow[T int32 | uint32](c *coder, v *T) {
	wide := int64(*v)
	c.i64(&wide)
	if c.writing {
		return
	}
	if *v = T(wide); int64(*v) != wide {
		c.fail(fmt.Errorf("%d does not fit in %T", wide, *v))
	}
}

func (c *coder) i32(v *int32)    { narrow(c, v) }
func (c *coder) u32(v *uint32)   { narrow(c, v) }
func (c *coder) i64(v *int64)    { scalar(c, v, format.readInt, format.appendInt) }
func (c *coder) f32(v *float32)  { scalar(c, v, format.readFloat32, format.appendFloat32) }
func (c *coder) f64(v *float64)  { scalar(c, v, format.readFloat64, format.appendFloat64) }
func (c *coder) flag(v *bool)    { scalar(c, v, format.readBool, format.appendBool) }
func (c *coder) text(v *string)  { scalar(c, v, format.readText, format.appendText) }
func (c *coder) guid(v *GUID)    { scalar(c, v, format.readGUID, format.appendGUID) }
func (c *coder) bytes(v *[]byte) { scalar(c, v, format.readBytes, format.appendBytes) }

// trailingU32 is a last key that older servers leave off.
func (c *coder) trailingU32(v **uint32) {
	if !c.writing && c.keys > 0 {
		*v = new(uint32)
	}
	if *v != nil {
		c.u32(*v)
	}
}

// unused is a key that is skipped when read and written as null.
func (c *coder) unused() {
	if c.writing {
		c.keys++
		c.data = c.format.appendNull(c.data)
	} else if c.present() {
		c.data, c.err = c.format.skip(c.data)
	}
}

// object reads or writes a nested layout, and reports whether it had a value.
func (c *coder) object(v layout) bool {
	if c.writing {
		c.writeArray(func() { v.fields(c) })
		return true
	}
	if c.present() {
		c.readArray(func() { v.fields(c) })
		return true
	}
	n, ok := v.(nullable)
	if ok {
		n.setNull()
	}
	return ok
}

func (c *coder) readArray(body func()) {
	outer := c.keys
	var terminated bool
	if c.keys, terminated, c.data, c.err = c.format.readArray(c.data); c.err != nil {
		return
	}
	body()
	for c.err == nil && c.keys > 0 {
		c.unused()
	}
	if c.err == nil && terminated {
		c.data = c.data[1:]
	}
	c.keys = outer
}

// writeArray puts the header in once body has shown how many keys there are.
func (c *coder) writeArray(body func()) {
	outer, start := c.keys, len(c.data)
	c.keys = 0
	body()
	end := len(c.data)
	c.data = c.format.appendArray(c.data, c.keys)
	var header [9]byte
	size := copy(header[:], c.data[end:])
	copy(c.data[start+size:], c.data[start:end])
	copy(c.data[start:], header[:size])
	c.keys = outer + 1
}

func optional[T any, P layoutPointer[T]](c *coder, v **T) {
	switch {
	case !c.writing:
		if value := new(T); c.object(P(value)) {
			*v = value
		}
	case *v == nil:
		c.unused()
	default:
		c.object(P(*v))
	}
}

// list drops null items, unless the game gives them a value.
func list[T any, P layoutPointer[T]](c *coder, v *[]T) {
	if c.writing {
		c.writeArray(func() {
			for i := range *v {
				c.object(P(&(*v)[i]))
			}
		})
		return
	}
	if !c.present() {
		return
	}
	c.readArray(func() {
		if c.items += c.keys; c.items > MaxListItems {
			c.fail(fmt.Errorf("more than the limit of %d list items", MaxListItems))
			return
		}
		// The format has checked that each item has at least a byte of input.
		items, kept := make([]T, c.keys), 0
		for c.err == nil && c.keys > 0 {
			if c.object(P(&items[kept])) {
				kept++
			}
		}
		*v = items[:kept]
	})
}

var errIntegerRange = errors.New("an integer does not fit in 64 signed bits")

func signed(v uint64) (int64, error) {
	if v > math.MaxInt64 {
		return 0, errIntegerRange
	}
	return int64(v), nil
}

// wrongType is the error for a value of another type than the one that it names.
type wrongType string

func (want wrongType) Error() string { return string(want) + " is needed" }
