package protocol

import (
	"bytes"

	"github.com/tinylib/msgp/msgp"
)

// The tags of block states, which are nearly all that a player receives.
const (
	// BlockStatesTag is the event that carries a tick's block states.
	BlockStatesTag = "va:event:blockStatesTickBundle"
	// Older builds send one event for each block, with the block's position after this prefix.
	blockStateTag = "va:event:changeBlockState"
)

// Unread is a message whose content trainbot has no use for. As an event it is known to take no id, so unlike an
// Unknown it can never be the cause of a gap.
type Unread struct {
	Name string `json:"-"`
}

// Tag implements Message.
func (u *Unread) Tag() string { return u.Name }

func (*Unread) fields(*coder) {}

var (
	blockState   = &Unread{blockStateTag}
	unreadEvents = [...]*Unread{
		{BlockStatesTag},
		{"va:event:trainTimetable"},
		{"va:event:beltTransportFullSnapshot"},
		{"va:event:fluidNetworkFullSnapshot"},
	}
)

// unreadEvent gives all the per-block tags one name, so that no table by tag grows with the world.
func unreadEvent(tag []byte) *Unread {
	if bytes.HasPrefix(tag, []byte(blockStateTag)) {
		return blockState
	}
	for _, event := range unreadEvents {
		if string(tag) == event.Name {
			return event
		}
	}
	return nil
}

// Unread returns the event that Decode would, if the frame is an event that trainbot does not read, and otherwise
// nil. It looks only at the tag and allocates nothing, so its cost does not depend on the frame's size.
func (e Encoding) Unread(frame []byte) *Unread {
	if e == MessagePack {
		return unreadEvent(gameEventName(frame))
	}
	return unreadEvent(nativeEventName(frame))
}

// gameEventName returns nil for a frame that is no event.
func gameEventName(frame []byte) (tag []byte) {
	_, rest, err := msgp.ReadArrayHeaderBytes(frame)
	if err != nil {
		return nil
	}
	if tag, rest, err = msgp.ReadStringZC(rest); err != nil || string(tag) != gameEventTag {
		return nil
	}
	if _, rest, err = msgp.ReadInt64Bytes(rest); err != nil {
		return nil
	}
	if _, rest, err = msgp.ReadArrayHeaderBytes(rest); err != nil {
		return nil
	}
	tag, _, _ = msgp.ReadStringZC(rest) // nil on an error
	return tag
}

// nativeEventName returns nil for a frame that is no event, and for the rare forms of CBOR, which Decode reads.
func nativeEventName(frame []byte) []byte {
	_, rest, err := cborHead(frame, cborArray, "an array")
	if err != nil {
		return nil
	}
	length, rest, err := cborHead(rest, cborText, "a tag")
	if err != nil || length >= uint64(len(rest)) || rest[length] != cborUint {
		return nil
	}
	return rest[:length]
}

// BadEvent stands for an event that did not decode, but that the tick stream does not need.
type BadEvent struct {
	Name string `json:"-"`
	// Err names the tag and the key.
	Err error `json:"-"`
}

// Tag implements Message.
func (b *BadEvent) Tag() string { return b.Name }

func (*BadEvent) fields(*coder) {}
