package botset

import (
	"sync/atomic"
	"time"
)

const (
	arrivalSlots = 4096
	// A slot packs the low bits of a tick above a time in microseconds, which wraps after twelve days.
	timeBits = 40
	timeMask = 1<<timeBits - 1
)

// arrivals knows when any bot first got each recent tick. Every bundle of every bot comes here, so it takes no lock.
type arrivals struct {
	slots  [arrivalSlots]atomic.Uint64
	newest atomic.Uint32
}

// note returns how long after the first bot this one got a tick. It is negative for the first, and for a bot so far
// behind that its tick has been forgotten.
func (a *arrivals) note(tick uint32, at time.Duration) time.Duration {
	slot := &a.slots[tick%arrivalSlots]
	mine := uint64(tick)<<timeBits | uint64(at.Microseconds())&timeMask
	for {
		held := slot.Load()
		switch ahead := int64(mine&^timeMask - held&^timeMask); {
		case held != 0 && ahead == 0:
			// Two bots may read the clock in one order and get here in the other.
			return time.Duration(max(int64((mine-held)<<(64-timeBits))>>(64-timeBits), 0)) * time.Microsecond
		case held != 0 && ahead < 0:
			return -1
		case slot.CompareAndSwap(held, mine):
			a.newest.Store(tick)
			return -1
		}
	}
}

func (a *arrivals) forget() {
	for i := range a.slots {
		a.slots[i].Store(0)
	}
}
