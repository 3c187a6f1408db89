// Package protocol holds the messages of the train stream and their three forms: CBOR for the native wire,
// MessagePack for the game's wire, and JSON for traces. docs/spec/wire.md states the layouts.
//
// A decoded message is immutable by agreement: bots and their recorders share one copy, so never write to one
// that you received.
package protocol

// Limits on what a peer may send. docs/results.md lists them all.
const (
	// MaxMessageBytes bounds one frame from a server.
	MaxMessageBytes = 64 << 20
	// MaxRequestBytes bounds one frame from a client.
	MaxRequestBytes = 1 << 20
	// MaxNesting bounds the depth of arrays and maps in a frame.
	MaxNesting = 32
	// MaxListItems bounds the items of all lists in one frame together.
	MaxListItems = 1 << 21
	// MaxNodeID is the highest id that a rail node may have.
	MaxNodeID = 1<<20 - 1
)

// TicksPerSecond is the game's tick rate.
const TicksPerSecond = 20

// Message is an event, a request or a reply. Pointers to this package's message types implement it.
type Message interface {
	// Tag is the name that the message travels under. A reply has the tag of its request.
	Tag() string
	layout
}

// Request is a message that a client sends.
type Request interface {
	Message
	// NewReply returns an empty reply to decode into, or nil for a request that is never answered.
	NewReply() Message
}

// Ordered is an event that takes an id in the stream's order.
type Ordered interface {
	Message
	// Order returns the event's tick and its sequence id in that tick.
	Order() (tick, seq uint32)
}
