package protocol

import "github.com/tinylib/msgp/msgp"

// format is the primitive values of one encoding. Readers return the input that is left.
type format interface {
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

// coder walks a message to read or to write it. When it reads, missing trailing keys and nulls keep their defaults,
// extra keys are skipped, and the first error sticks. Errors give a value without a name by its index.
type coder struct {
	format  format
	writing bool
	data    []byte // the input that is left, or the output so far
	count   int    // in the current array: keys left to read, or keys written
	items   int    // list items read so far
	err     *failure
	// missing is nil unless an array that ends too soon is to be refused.
	missing *missingKeys
}

func (c *coder) native() bool {
	_, native := c.format.(cborFormat)
	return native
}

func (c *coder) atNull() bool {
	if c.native() {
		return len(c.data) > 0 && (c.data[0] == cborNull || c.data[0] == cborUndefined)
	}
	return msgp.IsNil(c.data)
}

// require refuses an array with fewer keys. It must come before the first of them.
func (c *coder) require(keys int) {
	if !c.writing && c.count < keys {
		c.refuseArray("an array of at least "+count(uint64(keys), "item"), nil)
	}
}

// present moves to the next key, and reports whether there is a value to read.
func (c *coder) present(name string) bool {
	if c.err != nil {
		return false
	}
	if c.count == 0 {
		c.missing.add(name)
		return false
	}
	c.count--
	if c.atNull() {
		c.data = c.data[1:]
		return false
	}
	return true
}

// unused is a key that is skipped when read and written as null.
func (c *coder) unused() {
	if c.writing {
		c.count++
		c.data = c.format.appendNull(c.data)
	} else if c.present("") {
		if rest, err := c.format.skip(c.data); err == nil {
			c.data = rest
		} else {
			c.refuse(c.data, "", "any complete value", err)
		}
	}
}

func (c *coder) readArray(name string, body func()) {
	outer, start := c.count, c.data
	keys, terminated, rest, err := c.format.readArray(start)
	if err != nil {
		c.refuse(start, name, "an array", err)
		return
	}
	c.count, c.data = keys, rest
	body()
	for c.err == nil && c.count > 0 {
		c.unused()
	}
	switch {
	case c.err != nil:
		c.leaveArray(start, name, keys-c.count-1)
	case c.missing != nil && c.missing.count > 0:
		c.refuseMissing(keys)
		c.leaveArray(start, name, keys)
	case terminated:
		c.data = c.data[1:]
	}
	c.count = outer
}

// writeArray puts the header in once body has shown how many keys there are.
func (c *coder) writeArray(body func()) {
	outer, start := c.count, len(c.data)
	c.count = 0
	body()
	end := len(c.data)
	c.data = c.format.appendArray(c.data, c.count)
	var header [9]byte
	size := copy(header[:], c.data[end:])
	copy(c.data[start+size:], c.data[start:end])
	copy(c.data[start:], header[:size])
	c.count = outer + 1
}
