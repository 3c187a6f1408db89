package buffer

import (
	"cmp"
	"errors"
	"iter"
	"slices"
)

// DefaultLimit is the number of entries that a buffer holds unless told otherwise.
const DefaultLimit = 1 << 16

// ErrFull reports that an entry was refused because the buffer is at its limit.
var ErrFull = errors.New("the future message buffer is full")

// TrainUnitFutureMessageBuffer holds events and hashes, each carried by a message of type M, until their id comes
// up. The zero value is an empty buffer at (0,0). Do not copy one that is in use.
type TrainUnitFutureMessageBuffer[M any] struct {
	// Limit bounds events and hashes together. Zero means DefaultLimit.
	Limit int

	applied        TickUnifiedID
	events, hashes queue[M]
}

// Applied returns the last id applied. It never goes back.
func (b *TrainUnitFutureMessageBuffer[M]) Applied() TickUnifiedID { return b.applied }

// Len returns the number of entries that wait.
func (b *TrainUnitFutureMessageBuffer[M]) Len() int {
	return len(b.events.live()) + len(b.hashes.live())
}

// EnqueueEvent queues an event. A stale id is dropped, and a repeated one replaces the earlier arrival.
func (b *TrainUnitFutureMessageBuffer[M]) EnqueueEvent(id TickUnifiedID, event M) error {
	return b.enqueue(&b.events, id, event)
}

// EnqueueHash queues a hash, by the same rules as EnqueueEvent.
func (b *TrainUnitFutureMessageBuffer[M]) EnqueueHash(id TickUnifiedID, hash M) error {
	return b.enqueue(&b.hashes, id, hash)
}

func (b *TrainUnitFutureMessageBuffer[M]) enqueue(q *queue[M], id TickUnifiedID, message M) error {
	if id <= b.Applied() {
		return nil
	}
	at, found := q.search(id)
	switch {
	case found:
		q.live()[at].message = message
	case b.Len() >= cmp.Or(b.Limit, DefaultLimit):
		return ErrFull
	case len(q.entries) == 0:
		q.entries = append(q.room[:0], entry[M]{id, message})
	default:
		q.entries = slices.Insert(q.entries, q.head+at, entry[M]{id, message})
	}
	return nil
}

// Flush takes out the event at id, for the caller to apply, and drops every entry before it. With no event there
// it changes nothing.
func (b *TrainUnitFutureMessageBuffer[M]) Flush(id TickUnifiedID) (M, bool) {
	event, found := b.events.get(id)
	if found {
		b.SkipTo(id)
	}
	return event, found
}

// Hash returns the hash at id, and leaves it queued.
func (b *TrainUnitFutureMessageBuffer[M]) Hash(id TickUnifiedID) (M, bool) { return b.hashes.get(id) }

// AdvanceTick closes the current tick and drops what is left of it.
func (b *TrainUnitFutureMessageBuffer[M]) AdvanceTick() {
	b.SkipTo(NewTickUnifiedID(b.applied.Tick()+1, 0))
}

// SkipTo counts everything up to a watermark as applied, and drops it.
func (b *TrainUnitFutureMessageBuffer[M]) SkipTo(watermark TickUnifiedID) {
	b.applied = max(b.applied, watermark)
	b.events.dropThrough(watermark)
	b.hashes.dropThrough(watermark)
}

// Events yields the waiting events in id order.
func (b *TrainUnitFutureMessageBuffer[M]) Events() iter.Seq2[TickUnifiedID, M] {
	return func(yield func(TickUnifiedID, M) bool) {
		for _, e := range b.events.live() {
			if !yield(e.id, e.message) {
				return
			}
		}
	}
}

type entry[M any] struct {
	id      TickUnifiedID
	message M
}

// queue is sorted by id. Entries nearly always arrive in order, which makes a slice cheaper than a map or a heap.
type queue[M any] struct {
	entries []entry[M]
	head    int
	// room is enough for a stream that is in order, and spares it a cache miss.
	room [1]entry[M]
}

func (q *queue[M]) live() []entry[M] { return q.entries[q.head:] }

func (q *queue[M]) search(id TickUnifiedID) (int, bool) {
	live := q.live()
	if len(live) == 0 || id <= live[0].id {
		return 0, len(live) > 0 && id == live[0].id
	}
	return slices.BinarySearchFunc(live, id, func(e entry[M], id TickUnifiedID) int { return cmp.Compare(e.id, id) })
}

func (q *queue[M]) get(id TickUnifiedID) (message M, found bool) {
	at, found := q.search(id)
	if found {
		message = q.live()[at].message
	}
	return message, found
}

func (q *queue[M]) dropThrough(id TickUnifiedID) {
	for q.head < len(q.entries) && q.entries[q.head].id <= id {
		q.head++
	}
	if q.head > 0 && 2*q.head >= len(q.entries) {
		q.entries, q.head = slices.Delete(q.entries, 0, q.head), 0
	}
}
