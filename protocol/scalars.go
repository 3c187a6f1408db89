package protocol

import (
	"cmp"
	"fmt"
	"reflect"
	"unsafe"
)

var scalarLayouts = map[reflect.Kind]layout{
	reflect.Int32:   narrow[int32],
	reflect.Uint32:  narrow[uint32],
	reflect.Int64:   scalar("a 64-bit integer", format.readInt, format.appendInt),
	reflect.Float32: scalar("a 32-bit float", format.readFloat32, format.appendFloat32),
	reflect.Float64: scalar("a float", format.readFloat64, format.appendFloat64),
	reflect.Bool:    scalar("true or false", format.readBool, format.appendBool),
	reflect.Slice:   scalar("a byte string", format.readBytes, format.appendBytes),
	reflect.String:  textLayout,
	reflect.Array:   scalar("", format.readGUID, format.appendGUID), // each format has its own words for a guid
}

var textLayout = scalar("a text", format.readText, format.appendText)

// scalar is not inlined, since the compiler would then inline no call in the function that it returns.
//
//go:noinline
func scalar[T any](
	expected string, read func(format, []byte) (T, []byte, error), write func(format, []byte, T) []byte,
) layout {
	return func(c *coder, name string, at unsafe.Pointer) bool {
		if c.writing {
			c.data, c.count = write(c.format, c.data, *(*T)(at)), c.count+1
		} else if !c.present(name) {
			return false
		} else if value, rest, err := read(c.format, c.data); err == nil {
			*(*T)(at), c.data = value, rest
		} else {
			c.refuse(c.data, name, cmp.Or(expected, c.format.guidForm()), err)
		}
		return true
	}
}

// narrow is the layout of an integer of 32 bits.
func narrow[T int32 | uint32](c *coder, name string, at unsafe.Pointer) bool {
	switch v := (*T)(at); {
	case c.writing:
		c.data, c.count = c.format.appendInt(c.data, int64(*v)), c.count+1
	case !c.present(name):
		return false
	case len(c.data) > 0 && c.data[0] < 24: // in both encodings, such a byte is its own value
		*v, c.data = T(c.data[0]), c.data[1:]
	default:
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
	return true
}

func nodeIDLayout(c *coder, name string, at unsafe.Pointer) bool {
	start := c.data
	found := narrow[int32](c, name, at)
	if err := (&RailNode{ID: *(*int32)(at)}).Validate(); err != nil && !c.writing {
		c.refuse(start, name, "a node id", err)
	}
	return found
}

// tag and id serve the head of every frame, and so go round the cache of layouts.
func (c *coder) id(id *int32) { narrow[int32](c, "", unsafe.Pointer(id)) }

func (c *coder) tag(tag *string) {
	at := c.data
	textLayout(c, "", unsafe.Pointer(tag))
	if !c.writing && len(*tag) > maxTagBytes {
		*tag = ""
		c.refuse(at, "", "a short text", fmt.Errorf("a tag is longer than the limit of %d bytes", maxTagBytes))
	}
}
