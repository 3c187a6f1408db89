package protocol

import (
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"
	"github.com/tinylib/msgp/msgp"
)

// Raw is a message whose fields are given as MessagePack, such as a request from one of the game's packet logs. On
// the game's wire they go out byte for byte.
type Raw struct {
	tag   string
	keys  int
	data  []byte
	known Request // the same request, if this package has a type that reads it
}

// ParseRaw reads a frame of the game's wire, [tag, id, fields...], and leaves out its id. The result refers to frame.
func ParseRaw(frame []byte) (*Raw, error) {
	c, tag, _ := MessagePack.head(frame)
	rest := c.data
	for key := 0; key < c.keys && c.err == nil; key++ {
		rest, c.err = c.format.skip(rest)
	}
	if c.err == nil && (tag == "" || len(rest) > 0) {
		c.err = errors.New("it is not one array with a tag")
	}
	if c.err != nil {
		return nil, fmt.Errorf("undecodable message: %w", c.err)
	}
	m := &Raw{tag: tag, keys: c.keys, data: c.data}
	if newRequest[tag] != nil {
		if known, _, err := MessagePack.DecodeRequest(frame); err == nil {
			m.known = known
		}
	}
	return m, nil
}

// Tag implements Message.
func (m *Raw) Tag() string { return m.tag }

// NewReply implements Request. It is nil for a request that this package does not know.
func (m *Raw) NewReply() Message {
	if m.known == nil {
		return nil
	}
	return m.known.NewReply()
}

// NewOptionalReply returns an empty reply if the request may or may not be answered, and otherwise nil.
func (m *Raw) NewOptionalReply() Message {
	switch known := m.known.(type) {
	case nil:
		return &Unread{m.tag}
	case *RemoveCar:
		return known.NewOptionalReply()
	}
	return nil
}

// fields only writes. A known request goes to the native wire by its type, since a guid is not text there.
func (m *Raw) fields(c *coder) {
	_, native := c.format.(cborFormat)
	switch {
	case !c.writing:
	case !native:
		c.data, c.keys = append(c.data, m.data...), c.keys+m.keys
	case m.known != nil:
		m.known.fields(c)
	default:
		rest := m.data
		for range m.keys {
			c.data, rest = appendAsCBOR(c.data, rest)
		}
		c.keys += m.keys
	}
}

// appendAsCBOR converts one value, which ParseRaw has checked. What CBOR has no plain form for becomes null.
//
// WHY_NEW_IMPLEMENTATION: msgp reads into a map only if its keys are text, and the game's dictionaries have others.
func appendAsCBOR(out, in []byte) (converted, rest []byte) {
	const cborMap = 5 << 5
	var values uint64
	switch msgp.NextType(in) {
	case msgp.ArrayType:
		n, after, _ := msgp.ReadArrayHeaderBytes(in)
		out, rest, values = appendCBORHead(out, cborArray, uint64(n)), after, uint64(n)
	case msgp.MapType:
		n, after, _ := msgp.ReadMapHeaderBytes(in)
		out, rest, values = appendCBORHead(out, cborMap, uint64(n)), after, 2*uint64(n)
	case msgp.StrType:
		text, after, _ := msgpackFormat{}.readText(in)
		return cborFormat{}.appendText(out, text), after
	case msgp.BinType, msgp.IntType, msgp.UintType, msgp.BoolType, msgp.Float32Type, msgp.Float64Type:
		value, after, _ := msgp.ReadIntfBytes(in)
		encoded, _ := cbor.Marshal(value)
		return append(out, encoded...), after
	default:
		rest, _ = msgp.Skip(in)
		return append(out, cborNull), rest
	}
	for range values {
		out, rest = appendAsCBOR(out, rest)
	}
	return out, rest
}
