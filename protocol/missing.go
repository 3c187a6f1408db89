package protocol

import "errors"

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
