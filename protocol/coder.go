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
// extra keys are skipped, and the first error sticks. Each field comes with the name that errors give it: that of
// traces, with a small first letter. A value without a name is given by its index.
type coder struct {
	format  format
	writing bool
	data    []byte // the input that is left, or the output so far
	keys    int    // in the current array: keys left to read, or keys written
	items   int    // list items read so far
	err     *failure
	// missing is nil unless an array that ends too soon is to be refused.
	missing *missingKeys
}

// require refuses an array with fewer keys. It must come before the first of them.
func (c *coder) require(keys int) {
	if !c.writing && c.keys < keys {
		c.refuseArray("an array of at least "+count(uint64(keys), "item"), nil)
	}
}

// present moves to the next key, and reports whether there is a value to read.
func (c *coder) present(name string) bool {
	if c.err != nil {
		return false
	}
	if c.keys == 0 {
		c.missing.add(name)
		return false
	}
	c.keys--
	if c.format.isNull(c.data) {
		c.data = c.data[1:]
		return false
	}
	return true
}

func scalar[T any](
	c *coder, name string, v *T, expected string,
	read func(format, []byte) (T, []byte, error), write func(format, []byte, T) []byte,
) {
	if c.writing {
		c.keys++
		c.data = write(c.format, c.data, *v)
	} else if c.present(name) {
		if value, rest, err := read(c.format, c.data); err == nil {
			*v, c.data = value, rest
		} else {
			c.refuse(c.data, name, expected, err)
		}
	}
}

func narrow[T int32 | uint32](c *coder, name string, v *T) {
	if c.writing {
		c.keys++
		c.data = c.format.appendInt(c.data, int64(*v))
	} else if c.present(name) {
		wide, rest, err := c.format.readInt(c.data)
		if err == nil && int64(T(wide)) != wide {
			err = RangeError{Value: wide, Signed: ^T(0) < 0}
		}
		if err == nil {
			*v, c.data = T(wide), rest
		} else {
			c.refuse(c.data, name, "an integer", err)
		}
	}
}

func (c *coder) i32(name string, v *int32)  { narrow(c, name, v) }
func (c *coder) u32(name string, v *uint32) { narrow(c, name, v) }

func (c *coder) i64(name string, v *int64) {
	scalar(c, name, v, "a 64-bit integer", format.readInt, format.appendInt)
}

func (c *coder) f32(name string, v *float32) {
	scalar(c, name, v, "a 32-bit float", format.readFloat32, format.appendFloat32)
}

func (c *coder) f64(name string, v *float64) {
	scalar(c, name, v, "a float", format.readFloat64, format.appendFloat64)
}

func (c *coder) flag(name string, v *bool) {
	scalar(c, name, v, "true or false", format.readBool, format.appendBool)
}

func (c *coder) text(name string, v *string) {
	scalar(c, name, v, "a text", format.readText, format.appendText)
}

func (c *coder) guid(name string, v *GUID) {
	scalar(c, name, v, c.format.guidForm(), format.readGUID, format.appendGUID)
}

func (c *coder) bytes(name string, v *[]byte) {
	scalar(c, name, v, "a byte string", format.readBytes, format.appendBytes)
}

// trailingU32 is a last key that older servers leave off.
func (c *coder) trailingU32(name string, v **uint32) {
	if !c.writing && c.err == nil && c.keys > 0 {
		*v = new(uint32)
	}
	if *v != nil {
		c.u32(name, *v)
	}
}

// unused is a key that is skipped when read and written as null.
func (c *coder) unused() {
	if c.writing {
		c.keys++
		c.data = c.format.appendNull(c.data)
	} else if c.present("") {
		if rest, err := c.format.skip(c.data); err == nil {
			c.data = rest
		} else {
			c.refuse(c.data, "", "any complete value", err)
		}
	}
}

// object reads or writes a nested layout, and reports whether it had a value.
func (c *coder) object(name string, v layout) bool {
	if c.writing {
		c.writeArray(func() { v.fields(c) })
		return true
	}
	if c.present(name) {
		c.readArray(name, func() { v.fields(c) })
		return true
	}
	n, ok := v.(nullable)
	if ok {
		n.setNull()
	}
	return ok
}

func (c *coder) readArray(name string, body func()) {
	outer, start := c.keys, c.data
	keys, terminated, rest, err := c.format.readArray(start)
	if err != nil {
		c.refuse(start, name, "an array", err)
		return
	}
	c.keys, c.data = keys, rest
	body()
	for c.err == nil && c.keys > 0 {
		c.unused()
	}
	switch {
	case c.err != nil:
		c.leaveArray(start, name, keys-c.keys-1)
	case c.missing != nil && c.missing.count > 0:
		c.refuseMissing(keys)
		c.leaveArray(start, name, keys)
	case terminated:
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

func optional[T any, P layoutPointer[T]](c *coder, name string, v **T) {
	switch {
	case !c.writing:
		if value := new(T); c.object(name, P(value)) {
			*v = value
		}
	case *v == nil:
		c.unused()
	default:
		c.object(name, P(*v))
	}
}

// list drops null items, unless the game gives them a value.
func list[T any, P layoutPointer[T]](c *coder, name string, v *[]T) {
	if c.writing {
		c.writeArray(func() {
			for i := range *v {
				c.object("", P(&(*v)[i]))
			}
		})
		return
	}
	if !c.present(name) {
		return
	}
	c.readArray(name, func() {
		c.items += c.keys
		if c.items > MaxListItems {
			c.refuseArray(fmt.Sprintf("at most the limit of %d list items in one message", MaxListItems), nil)
			return
		}
		// The format has checked that each item has at least a byte of input.
		items, kept := make([]T, c.keys), 0
		for c.err == nil && c.keys > 0 {
			if c.object("", P(&items[kept])) {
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
