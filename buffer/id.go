// Package buffer puts the train stream in order, and does nothing else. It has no I/O, clock or goroutine, and its
// types are not safe for concurrent use.
package buffer

import "fmt"

// TickUnifiedID orders the whole stream: the tick in the high 32 bits, the sequence id in the low 32. The first
// entry of a tick has sequence id 1; 0 means "the start of the tick".
type TickUnifiedID uint64

// NewTickUnifiedID packs a tick and a sequence id.
func NewTickUnifiedID(tick, seq uint32) TickUnifiedID {
	return TickUnifiedID(tick)<<32 | TickUnifiedID(seq)
}

// Tick returns the server tick.
func (id TickUnifiedID) Tick() uint32 { return uint32(id >> 32) }

// Seq returns the sequence id within the tick.
func (id TickUnifiedID) Seq() uint32 { return uint32(id) }

func (id TickUnifiedID) String() string { return fmt.Sprintf("(%d,%d)", id.Tick(), id.Seq()) }
