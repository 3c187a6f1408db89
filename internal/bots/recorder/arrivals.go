package recorder

import (
	"time"

	"example.com/trainbot/protocol"
)

const (
	// An incident's evidence is up to 200 ticks, and those that came while the bot waited for a snapshot.
	keptBundles = 224
	keptEvents  = 32
	// With 32 bits of this unit, a time can be told for eleven hours.
	arrivalMicros = 10
)

// arrivals remembers when the latest ordered events came, in 2 KiB. Bundles have a ring of their own, so that a
// burst of other events cannot push them out.
type arrivals struct {
	// newest is when the last frame came, in microseconds since 1970.
	newest                int64
	nextBundle, nextEvent uint8
	bundles               [keptBundles]arrival
	events                [keptEvents]arrival
}

// arrival has the low bits of an id, which is enough to tell recent events apart, and of a time.
type arrival struct{ key, at uint32 }

func (a *arrivals) ring(event protocol.Ordered) (ring []arrival, next *uint8, key uint32) {
	tick, seq := event.Order()
	key = 1<<31 | tick<<16 | seq&0xffff // never 0, which is an empty slot
	if _, isBundle := event.(*protocol.TickDiffBundle); isBundle {
		return a.bundles[:], &a.nextBundle, key
	}
	return a.events[:], &a.nextEvent, key
}

func (a *arrivals) note(message protocol.Message, at time.Time) {
	a.newest = at.UnixMicro()
	if event, ordered := message.(protocol.Ordered); ordered {
		ring, next, key := a.ring(event)
		ring[*next] = arrival{key, uint32(a.newest / arrivalMicros)}
		*next = uint8((int(*next) + 1) % len(ring))
	}
}

func (a *arrivals) last() time.Time { return time.UnixMicro(a.newest) }

// of returns when a message came, or zero if that is not known.
func (a *arrivals) of(message protocol.Message) time.Time {
	if event, ordered := message.(protocol.Ordered); ordered {
		ring, next, key := a.ring(event)
		for back := 1; back <= len(ring); back++ {
			if slot := ring[(int(*next)+len(ring)-back)%len(ring)]; slot.key == key {
				newest := a.newest / arrivalMicros
				return time.UnixMicro((newest - int64(uint32(newest)-slot.at)) * arrivalMicros)
			}
		}
	}
	return time.Time{}
}
