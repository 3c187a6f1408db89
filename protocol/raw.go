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
	fields := c
	for fields.err == nil && fields.keys > 0 {
		fields.unused()
	}
	if fields.err != nil {
		return nil, fmt.Errorf("undecodable message: %w", fields.err)
	}
	if tag == "" || len(fields.data) > 0 {
		return nil, errors.New("undecodable message: it is not one array with a tag")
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

// NewReply implements Request. It is an *Unread for a request that this package does not know.
func (m *Raw) NewReply() Message {
	if m.known == nil {
		return &Unread{m.tag}
	}
	return m.known.NewReply()
}

// AlwaysAnswered reports whether every server answers a request, so that a client may wait for the reply.
func AlwaysAnswered(request Request) bool {
	switch r := request.(type) {
	case *RemoveCar:
		return false
	case *Raw:
		return r.known != nil && AlwaysAnswered(r.known)
	}
	return request.NewReply() != nil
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
		var err error // ParseRaw has checked the values, so this only makes sure that the loop ends
		for rest := m.data; len(rest) > 0 && err == nil; {
			c.data, rest, err = appendHeadAsCBOR(c.data, rest)
		}
		c.keys += m.keys
	}
}

// appendHeadAsCBOR converts one value. Of an array or a map it converts only the head, since the items follow it in
// both encodings. What CBOR has no plain form for becomes null.
//
// WHY_NEW_IMPLEMENTATION: msgp reads into a map only if its keys are text, and the game's dictionaries have others.
func appendHeadAsCBOR(out, in []byte) (converted, rest []byte, err error) {
	switch msgp.NextType(in) {
	case msgp.ArrayType:
		n, rest, err := msgp.ReadArrayHeaderBytes(in)
		return appendCBORHead(out, cborArray, uint64(n)), rest, err
	case msgp.MapType:
		n, rest, err := msgp.ReadMapHeaderBytes(in)
		return appendCBORHead(out, cborMap, uint64(n)), rest, err
	case msgp.StrType:
		text, rest, err := msgpackFormat{}.readText(in)
		return cborFormat{}.appendText(out, text), rest, err
	case msgp.BinType:
		n, rest, err := msgp.ReadBytesHeader(in)
		size := min(int64(n), int64(len(rest))) // an error may have to describe one that is cut off
		return append(appendCBORHead(out, cborBytes, uint64(n)), rest[:size]...), rest[size:], err
	case msgp.IntType, msgp.UintType, msgp.BoolType, msgp.Float32Type, msgp.Float64Type:
		value, rest, err := msgp.ReadIntfBytes(in)
		encoded, _ := cbor.Marshal(value) // it takes any such value
		return append(out, encoded...), rest, err
	default:
		rest, err = msgp.Skip(in)
		return append(out, cborNull), rest, err
	}
}
