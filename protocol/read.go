package protocol

import (
	"errors"
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"
	"github.com/tinylib/msgp/msgp"
)

// read walks a frame's tag and id, and has body read what follows. Its error is a *DecodeError.
func (e Encoding) read(frame []byte, body func(c *coder, tag string, id int32)) error {
	c := coder{format: e.format(), data: frame}
	var tag string
	c.readArray("", func() {
		var id int32
		c.require(2)
		c.tag(&tag)
		c.root("tag")
		c.i32("", &id)
		c.root("id")
		if c.err == nil {
			body(&c, tag, id)
		}
	})
	if e == CBOR {
		if err := cborLibrary.Wellformed(frame); err != nil {
			return c.malformed(frame, tag, err)
		}
	}
	if c.err != nil {
		return c.err.complete(frame, tag)
	}
	return nil
}

// malformed gives the library's error a place, which is where the coder failed or stopped.
func (c *coder) malformed(frame []byte, tag string, cause error) *DecodeError {
	if len(frame) == 0 {
		cause = io.ErrUnexpectedEOF // the library says io.EOF, which a reader of a file would take for its end
	}
	if _, extra := errors.AsType[*cbor.ExtraneousDataError](cause); extra {
		c.refuse(c.data, "", endOfMessage, nil)
	} else {
		c.refuse(frame, "", "well-formed CBOR", cause)
	}
	err := c.err.complete(frame, tag)
	err.Err, err.malformed = cause, true
	return err
}

func (c *coder) tag(tag *string) {
	at := c.data
	c.text("", tag)
	if len(*tag) > maxTagBytes {
		*tag = ""
		c.refuse(at, "", "a short text", fmt.Errorf("a tag is longer than the limit of %d bytes", maxTagBytes))
	}
}

// needed is present for a key that must have a value.
func (c *coder) needed(expected, what string) bool {
	if c.err != nil {
		return false
	}
	if c.keys == 0 {
		c.refuseArray("one more item", errors.New(what+" is missing"))
	} else if c.format.isNull(c.data) {
		c.refuse(c.data, "", expected, errors.New(what+" is missing"))
	}
	return c.err == nil
}

// payload reads or writes a message as an array of its own, from which the paths in errors start.
func (c *coder) payload(m Message) {
	if c.writing || c.needed("an array", "the payload") {
		c.object("", m)
	}
	c.root("body")
}

// readGameEvent reads [tag, payload], where the payload is MessagePack inside a byte string.
func readGameEvent(c *coder, skips []SkipRule) (event Message) {
	defer c.root("body")
	if !c.needed("an array", "the event") || !c.present("") {
		return nil
	}
	c.readArray("", func() {
		var tag string
		c.tag(&tag)
		c.root("tag")
		if c.err != nil {
			return
		}
		event = eventFor(tag, skips)
		if !hasPayload(event) || c.needed("a byte string", "the payload") {
			c.nestedEvent(event)
		}
		c.root("body")
		if c.err != nil {
			c.err.Tag = tag
		}
	})
	return event
}

func (c *coder) nestedEvent(event Message) {
	if !c.present("") {
		return
	}
	payload, rest, err := msgp.ReadBytesZC(c.data)
	if err != nil {
		c.refuse(c.data, "", "a byte string", err)
		return
	}
	nested := coder{format: c.format, data: payload, keys: 1}
	nested.event(event)
	c.data, c.err = rest, nested.err
	if c.err != nil {
		c.err.left += len(rest)
	}
}

// MissingField finds the first array that ends too soon in a native event, which Decode accepts by giving the missing
// fields their defaults. The result's Path names the first of them. It is nil if the event is whole.
func MissingField(frame []byte) *DecodeError {
	var missing missingKeys
	err := CBOR.read(frame, func(c *coder, tag string, _ int32) {
		c.missing = &missing
		c.event(eventFor(tag, nil))
	})
	if found, ok := errors.AsType[*DecodeError](err); ok && missing.count > 0 {
		return found
	}
	return nil
}

// missingKeys counts the fields that were asked for past the end of an array.
type missingKeys struct {
	first string
	count int
}

func (m *missingKeys) add(name string) {
	if m == nil {
		return
	}
	if m.count == 0 {
		m.first = name
	}
	m.count++
}

// refuseMissing fails at the end of an array that has only so many keys.
func (c *coder) refuseMissing(keys int) {
	array := func(items int) string { return "an array of " + count(uint64(items), "item") }
	found := DecodeError{Expected: array(keys + c.missing.count), Got: array(keys)}
	c.err = &failure{DecodeError: found, left: len(c.data), name: c.missing.first}
}
