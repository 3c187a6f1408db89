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
	asRequest[Raw]
	tag   string
	count int
	data  []byte
	known Request // the same request, if this package has a type that reads it
}

// ParseRaw reads a frame of the game's wire, [tag, id, fields...], and leaves out its id. The result refers to frame.
func ParseRaw(frame []byte) (*Raw, error) {
	c, tag, _ := MessagePack.head(frame)
	fields := c
	for fields.err == nil && fields.count > 0 {
		fields.unused()
	}
	if fields.err != nil {
		return nil, fmt.Errorf("undecodable message: %w", fields.err)
	}
	if tag == "" || len(fields.data) > 0 {
		return nil, errors.New("undecodable message: it is not one array with a tag")
	}
	m := &Raw{tag: tag, count: c.count, data: c.data}
	if requests[tag] != nil {
		if known, _, err := MessagePack.DecodeRequest(frame); err == nil {
			m.known = known
		}
	}
	return m, nil
}

// Tag implements Message.
func (m *Raw) Tag() string { return m.tag }

// NewReply implements Request. It is an *Unread for a request that this package does not know.
func (m *Raw) NewReply() Message {
	if m.known == nil {
		return &Unread{m.tag}
	}
	return m.known.NewReply()
}

// keys only writes. A known request goes to the native wire by its type, since a guid is not text there.
func (m *Raw) keys(c *coder) {
	switch {
	case !c.writing:
	case !c.native():
		c.data, c.count = append(c.data, m.data...), c.count+m.count
	case m.known != nil:
		c.keysOf(m.known)
	default:
		rest := m.data
		for range m.count {
			c.data, rest = appendAsCBOR(c.data, rest)
		}
		c.count += m.count
	}
}

// appendAsCBOR converts one value, which ParseRaw has checked. What CBOR has no plain form for becomes null.
//
// WHY_NEW_IMPLEMENTATION: msgp reads into a map only if its keys are text, and the game's dictionaries have others.
func appendAsCBOR(out, in []byte) (converted, rest []byte) {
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
