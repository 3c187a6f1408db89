package protocol

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/tinylib/msgp/msgp"
)

// Encoding is the form of a wire's frames.
type Encoding uint8

// The two encodings.
const (
	// CBOR is the native wire's: [tag, id, body].
	CBOR Encoding = iota
	// MessagePack is the game's: [tag, id, fields...], with each event's payload nested as bytes.
	MessagePack
)

const (
	gameEventTag = "va:event"
	errorTag     = "tb:error"
	maxTagBytes  = 256
)

func (e Encoding) format() format {
	if e == MessagePack {
		return msgpackFormat{}
	}
	return cborFormat{}
}

// Envelope is a decoded frame from a server: an event, or the reply to request ID.
type Envelope struct {
	// Event is nil for a reply.
	Event Message
	ID    int32

	encoding Encoding
	tag      string
	frame    []byte
}

// Tag returns the tag that the frame came under. A game's reply need not have one.
func (env Envelope) Tag() string {
	if env.Event != nil {
		return env.Event.Tag()
	}
	return env.tag
}

// Frame returns a reply as it came, and nil for an event. Do not change it.
func (env Envelope) Frame() []byte { return env.frame }

// DecodeReply reads a reply into the type that its request expects. The game matches replies by id alone, so the
// frame does not say which. An error reply is returned as an *ErrorReply.
func (env Envelope) DecodeReply(into Message) error {
	if env.tag == errorTag {
		into = new(ErrorReply)
	}
	err := env.encoding.read(env.frame, func(c *coder, _ string, _ int32) { env.encoding.body(c, into) })
	if bad, ok := errors.AsType[*DecodeError](err); ok && bad.Tag == "" {
		bad.Tag = into.Tag()
	}
	if refusal, ok := into.(*ErrorReply); ok && err == nil {
		return refusal
	}
	return err
}

// EncodeEvent returns the frame that broadcasts m.
func (e Encoding) EncodeEvent(m Message) []byte {
	if e == CBOR {
		return e.EncodeCall(m.Tag(), 0, m)
	}
	return e.write(gameEventTag, 0, func(c *coder) {
		c.writeArray(func() {
			tag := m.Tag()
			c.text("", &tag)
			c.data = msgp.AppendBytes(c.data, e.encodePayload(m))
			c.keys++
			c.unused()
		})
	})
}

// EncodeCall returns the frame of a request or of its reply. Both carry the request's tag and id.
func (e Encoding) EncodeCall(tag string, id int32, body Message) []byte {
	return e.write(tag, id, func(c *coder) { e.body(c, body) })
}

// Decode reads a frame from a server. The result does not refer to frame. Tags that neither this package nor skips
// know become an *Unknown.
//
// An error means that the tick stream cannot be trusted any more. So only the head of a reply is read here, and an
// event beside the stream that does not decode becomes a *BadEvent.
func (e Encoding) Decode(frame []byte, skips []SkipRule) (Envelope, error) {
	env := Envelope{encoding: e}
	if event := e.Unread(frame); event != nil {
		env.Event = event
		return env, nil
	}
	if c, tag, id := e.head(frame); c.err == nil && !e.isEvent(tag, id) {
		env.ID, env.tag, env.frame = id, tag, bytes.Clone(frame)
		return env, nil
	}
	err := e.read(frame, func(c *coder, tag string, _ int32) {
		if e == MessagePack {
			env.Event = readGameEvent(c, skips)
		} else {
			env.Event = eventFor(tag, skips)
			c.event(env.Event)
		}
	})
	if err == nil {
		return env, nil
	}
	if bad, ok := errors.AsType[*DecodeError](err); ok && bad.malformed {
		return Envelope{}, err
	}
	switch env.Event.(type) {
	case *RidingState, *Notification:
		env.Event, err = &BadEvent{env.Event.Tag(), err}, nil
	case *Unknown:
		err = nil
	}
	return env, err
}

func (e Encoding) isEvent(tag string, id int32) bool {
	if e == MessagePack {
		return tag == gameEventTag
	}
	return id == 0
}

// head reads a frame's tag and id, and returns the coder that stands after them.
func (e Encoding) head(frame []byte) (c coder, tag string, id int32) {
	c = coder{format: e.format()}
	var err error
	c.keys, _, c.data, err = c.format.readArray(frame)
	if err != nil {
		c.refuse(frame, "", "an array", err)
	}
	c.require(2)
	c.tag(&tag)
	c.i32("", &id)
	return c, tag, id
}

// DecodeRequest reads a frame from a client. The id is valid even with an error, if the frame got that far.
func (e Encoding) DecodeRequest(frame []byte) (request Request, id int32, err error) {
	var unknown error
	err = e.read(frame, func(c *coder, tag string, requestID int32) {
		id = requestID
		if newMessage := newRequest[tag]; newMessage != nil {
			request = newMessage()
			e.body(c, request)
		} else {
			unknown = unknownRequest(tag)
		}
	})
	return request, id, cmp.Or(err, unknown)
}

func (e Encoding) body(c *coder, m Message) {
	if e == MessagePack {
		m.fields(c)
	} else {
		c.payload(m)
	}
}

func (c *coder) event(m Message) {
	if hasPayload(m) {
		c.payload(m)
	}
}

// hasPayload reports whether an event's payload is read at all.
func hasPayload(event Message) bool {
	switch event.(type) {
	case *Unknown, *Unread:
		return false
	}
	return true
}

func (e Encoding) encodePayload(m Message) []byte {
	c := coder{format: e.format(), writing: true}
	c.object("", m)
	return c.data
}

func (e Encoding) write(tag string, id int32, body func(*coder)) []byte {
	c := coder{format: e.format(), writing: true, data: make([]byte, 0, 128)}
	c.writeArray(func() {
		c.text("", &tag)
		c.i32("", &id)
		body(&c)
	})
	return c.data
}
