package protocol

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unsafe"
)

// layout reads or writes a value of one Go type as the next key, and reports whether the key had a value. One serves
// both directions and both encodings, so the four cannot drift apart.
//
// Reflection only builds the layouts. They take plain addresses, since reflect.Value made decoding twice as slow.
type layout func(c *coder, name string, at unsafe.Pointer) bool

// keys reads or writes the fields of a struct, within the current array.
type keys func(c *coder, at unsafe.Pointer)

// irregular is a struct whose keys are not just its fields.
type irregular interface{ keys(c *coder) }

// nullable is a struct to which the game gives a value other than zero when it is nil.
type nullable interface{ setNull() }

// unusedKey, in an array of any length, stands for keys that are skipped when read and written as null.
type unusedKey struct{}

// These are caches, by reflect.Type.
var layouts, structKeys sync.Map

func cached[T any](cache *sync.Map, t reflect.Type, build func(reflect.Type) T) T {
	found, known := cache.Load(t)
	if !known {
		found, _ = cache.LoadOrStore(t, build(t))
	}
	return found.(T)
}

// key reads or writes what a pointer points to, as the next key.
func (c *coder) key(name string, pointer any) {
	v := unwrapped(reflect.ValueOf(pointer))
	cached(&layouts, v.Type().Elem(), layoutOf)(c, name, v.UnsafePointer())
}

// keysOf reads or writes the keys of a message, within the current array.
func (c *coder) keysOf(m Message) {
	v := unwrapped(reflect.ValueOf(m))
	cached(&structKeys, v.Type().Elem(), keysOf)(c, v.UnsafePointer())
}

// unwrapped looks through a struct that starts with another message, as one does that gives it another tag.
func unwrapped(v reflect.Value) reflect.Value {
	if s := reflect.Indirect(v); s.Kind() == reflect.Struct && s.NumField() > 0 {
		if first := s.Field(0); first.Kind() == reflect.Interface {
			return unwrapped(first.Elem())
		} else if first.Kind() == reflect.Pointer {
			return unwrapped(first)
		}
	}
	return v
}

func layoutOf(t reflect.Type) layout {
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		return structLayout(t)
	case kind == reflect.Pointer:
		return pointerLayout(t)
	case kind == reflect.Slice && t != reflect.TypeFor[[]byte]():
		return listLayout(t)
	case kind == reflect.Array && t.Elem() == reflect.TypeFor[unusedKey]():
		return func(c *coder, _ string, _ unsafe.Pointer) bool {
			for range t.Len() {
				c.unused()
			}
			return false
		}
	case scalarLayouts[kind] == nil, kind == reflect.Array && t != reflect.TypeFor[GUID]():
		panic("protocol: a message cannot hold a " + t.String())
	}
	return scalarLayouts[t.Kind()]
}

func structLayout(t reflect.Type) layout {
	fields := keysOf(t)
	_, hasNull := reflect.New(t).Interface().(nullable)
	return func(c *coder, name string, at unsafe.Pointer) bool {
		switch {
		case c.writing:
			c.writeArray(func() { fields(c, at) })
		case c.present(name):
			c.readArray(name, func() { fields(c, at) })
		case hasNull:
			reflect.NewAt(t, at).Interface().(nullable).setNull()
		default:
			return false
		}
		return true
	}
}

func keysOf(t reflect.Type) keys {
	if _, is := reflect.New(t).Interface().(irregular); is {
		return func(c *coder, at unsafe.Pointer) { reflect.NewAt(t, at).Interface().(irregular).keys(c) }
	}
	fields, required := fieldsOf(t, 0), 0
	for i, f := range fields {
		if f.required {
			required = i + 1
		}
	}
	return func(c *coder, at unsafe.Pointer) {
		c.require(required)
		for i := range fields {
			fields[i].code(c, fields[i].name, unsafe.Add(at, fields[i].offset))
		}
	}
}

type field struct {
	name     string
	offset   uintptr
	code     layout
	required bool
}

// fieldsOf lists a struct's exported fields in their order, with those of an embedded struct in its place. The tag
// wire:"required" refuses an array that ends before the field, and wire:"node" a number that is no node's id. A field
// with wire:"-" or json:"-" does not travel.
func fieldsOf(t reflect.Type, offset uintptr) (fields []field) {
	for f := range t.Fields() {
		switch name, rule := nameOf(f), f.Tag.Get("wire"); {
		case f.Anonymous && f.Type.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(f.Type, offset+f.Offset)...)
		case name == "-", rule == "-", !f.IsExported() && f.Name != "_":
		case rule == "node" && f.Type.Kind() == reflect.Int32:
			fields = append(fields, field{name, offset + f.Offset, nodeIDLayout, false})
		default:
			fields = append(fields, field{name, offset + f.Offset, layoutOf(f.Type), rule == "required"})
		}
	}
	return fields
}

// nameOf returns what errors call a field: its name in traces, with a small first letter.
func nameOf(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	name = cmp.Or(name, f.Name)
	if name == strings.ToUpper(name) { // as in OK and ID
		return strings.ToLower(name)
	}
	return strings.ToLower(name[:1]) + name[1:]
}

// pointerLayout takes a nil pointer to a struct for null. One to a number is a last key, which older servers leave off.
func pointerLayout(t reflect.Type) layout {
	code, trailing := layoutOf(t.Elem()), t.Elem().Kind() != reflect.Struct
	return func(c *coder, name string, at unsafe.Pointer) bool {
		target := (*unsafe.Pointer)(at)
		switch {
		case c.writing && *target != nil:
			code(c, name, *target)
		case trailing && (c.writing || c.count == 0):
		case c.writing:
			c.unused()
		default:
			if value := reflect.New(t.Elem()).UnsafePointer(); code(c, name, value) || trailing {
				*target = value
			}
		}
		return *target != nil
	}
}

// listLayout drops null items, unless the game gives them a value.
func listLayout(t reflect.Type) layout {
	code := layoutOf(t.Elem())
	item := func(list reflect.Value, i int) unsafe.Pointer { return unsafe.Pointer(list.Index(i).UnsafeAddr()) }
	read := func(c *coder, list reflect.Value) {
		c.items += c.count
		if c.items > MaxListItems {
			c.refuseArray(fmt.Sprintf("at most the limit of %d list items in one message", MaxListItems), nil)
			return
		}
		// The format has checked that each item has at least a byte of input.
		list.Set(reflect.MakeSlice(t, c.count, c.count))
		kept := 0
		for c.err == nil && c.count > 0 {
			if code(c, "", item(list, kept)) {
				kept++
			}
		}
		list.SetLen(kept)
	}
	return func(c *coder, name string, at unsafe.Pointer) bool {
		list := reflect.NewAt(t, at).Elem()
		if c.writing {
			c.writeArray(func() {
				for i := range list.Len() {
					code(c, "", item(list, i))
				}
			})
		} else if c.present(name) {
			c.readArray(name, func() { read(c, list) })
		}
		return !list.IsNil()
	}
}
