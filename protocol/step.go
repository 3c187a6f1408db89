package protocol

import "bytes"

// MaxStepTicks is the most that one Step may ask for.
const MaxStepTicks = 1000

// Step has a server whose clock is stopped take in all that the connection has sent, and then run some ticks. With
// none it is a barrier. It is optional on both wires, and may come before the handshake.
type Step struct {
	Ticks uint32
}

// Tag implements Message.
func (*Step) Tag() string { return "tb:step" }

// NewReply implements Request.
func (*Step) NewReply() Message { return new(StepReply) }

func (m *Step) fields(c *coder) { c.u32("ticks", &m.Ticks) }

// StepReply has the tick that the server is in after a Step.
type StepReply struct {
	Tick uint32
}

// Tag implements Message.
func (*StepReply) Tag() string { return new(Step).Tag() }

func (m *StepReply) fields(c *coder) {
	c.require(1)
	c.u32("tick", &m.Tick)
}

// ReplyTo returns a frame as the reply to a request, if it is that. It reads only the head, and keeps the frame.
func (e Encoding) ReplyTo(id int32, frame []byte) (Envelope, bool) {
	c, tag, got := e.head(frame)
	return Envelope{ID: got, encoding: e, tag: tag, frame: frame}, c.err == nil && got == id && !e.isEvent(tag, got)
}

// IsBundle reports whether a frame of either wire is tagged as a TickDiffBundle, without decoding it.
func IsBundle(frame []byte) bool {
	const head = 72 // enough for the game's two tags, with the longest form of each length
	return bytes.Contains(frame[:min(len(frame), head)], []byte(new(TickDiffBundle).Tag()))
}
