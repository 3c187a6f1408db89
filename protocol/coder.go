package protocol

import (
	"errors"
	"fmt"
	"math"
	"reflect"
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
	// describe says in words what value in starts with.
	describe(in []byte) string
	// guidForm says in words what a guid looks like.
	guidForm() string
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

// require refuses an array with fewer keys. It must come before the first of them.
func (c *coder) require(keys int) {
	if !c.writing && c.keys < keys {
		c.refuseArray("an array of at least "+count(uint64(keys), "item"), nil)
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

func scalar[T any](c *coder, v *T, expected string, read func(format, []byte) (T, []byte, error), write func(format, []byte, T) []byte) {
	if c.writing {
		c.keys++
		c.data = write(c.format, c.data, *v)
	} else if c.present() {
		if value, rest, err := read(c.format, c.data); err == nil {
			*v, c.data = value, rest
		} else {
			c.refuse(c.data, address(v), expected, err)
		}
	}
}

func narrow[T int32 | uint32](c *coder, v *T) {
	if c.writing {
		c.keys++
		c.data = c.format.appendInt(c.data, int64(*v))
	} else if c.present() {
		wide, rest, err := c.format.readInt(c.data)
		if err == nil && int64(T(wide)) != wide {
			err = fmt.Errorf("it does not fit in %T", *v)
		}
		if err == nil {
			*v, c.data = T(wide), rest
		} else {
			c.refuse(c.data, address(v), "an integer", err)
		}
	}
}

func (c *coder) i32(v *int32)  { narrow(c, v) }
func (c *coder) u32(v *uint32) { narrow(c, v) }
func (c *coder) i64(v *int64)  { scalar(c, v, "a 64-bit integer", format.readInt, format.appendInt) }
func (c *coder) f32(v *float32) {
	scalar(c, v, "a 32-bit float", format.readFloat32, format.appendFloat32)
}
func (c *coder) f64(v *float64)  { scalar(c, v, "a float", format.readFloat64, format.appendFloat64) }
func (c *coder) flag(v *bool)    { scalar(c, v, "true or false", format.readBool, format.appendBool) }
func (c *coder) text(v *string)  { scalar(c, v, "a text", format.readText, format.appendText) }
func (c *coder) guid(v *GUID)    { scalar(c, v, c.format.guidForm(), format.readGUID, format.appendGUID) }
func (c *coder) bytes(v *[]byte) { scalar(c, v, "a byte string", format.readBytes, format.appendBytes) }

// trailingU32 is a last key that older servers leave off.
func (c *coder) trailingU32(v **uint32) {
	if c.err != nil && !c.writing {
		return
	}
	if !c.writing && c.keys > 0 {
		*v = new(uint32)
	}
	if *v != nil {
		c.u32(*v)
		c.blame(address(v))
	}
}

// blame names the field that was just read, if that failed.
func (c *coder) blame(field uintptr) {
	if c.err != nil {
		c.failure().field = field
	}
}

// unused is a key that is skipped when read and written as null.
func (c *coder) unused() {
	if c.writing {
		c.keys++
		c.data = c.format.appendNull(c.data)
	} else if c.present() {
		if rest, err := c.format.skip(c.data); err == nil {
			c.data = rest
		} else {
			c.refuse(c.data, 0, "any complete value", err)
		}
	}
}

// object reads or writes a nested layout, and reports whether it had a value.
func (c *coder) object(v layout) bool {
	if c.writing {
		c.writeArray(func() { v.fields(c) })
		return true
	}
	if c.present() {
		if c.readArray(func() { c.fieldsOf(v) }); c.err != nil {
			c.blame(reflect.ValueOf(v).Pointer())
		}
		return true
	}
	n, ok := v.(nullable)
	if ok {
		n.setNull()
	}
	return ok
}

// fieldsOf reads or writes v within the current array.
func (c *coder) fieldsOf(v layout) {
	if v.fields(c); c.err != nil {
		f := c.failure()
		f.name = fieldName(v, f.field)
	}
}

func (c *coder) readArray(body func()) {
	outer, start := c.keys, c.data
	keys, terminated, rest, err := c.format.readArray(start)
	if err != nil {
		c.refuse(start, 0, "an array", err)
		return
	}
	c.keys, c.data = keys, rest
	body()
	for c.err == nil && c.keys > 0 {
		c.unused()
	}
	if c.err != nil {
		c.leaveArray(start, keys-c.keys-1)
	} else if terminated {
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
	case !c.writing && c.err != nil:
	case !c.writing:
		if value := new(T); c.object(P(value)) {
			*v = value
		}
		c.blame(address(v))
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
			c.refuseArray(fmt.Sprintf("at most the limit of %d list items in one message", MaxListItems), nil)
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
	c.blame(address(v))
}

var errIntegerRange = errors.New("an integer does not fit in 64 signed bits")

func signed(v uint64) (int64, error) {
	if v > math.MaxInt64 {
		return 0, errIntegerRange
	}
	return int64(v), nil
}
