package botset

import (
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/protocol"
)

const (
	// TickTime is the length of a tick in the game.
	TickTime = time.Second / protocol.TicksPerSecond
	// catchUp is the longest that a bot is taken to need for the ticks that queued up while trainbot held it up.
	catchUp = 500 * time.Millisecond
	// unseenPause is how much of a pause can go by before the engine's timer shows it.
	unseenPause = TickTime + clock.Slack
)

// tickWait measures how long one bot waits for ticks, across its connections: a bot that the server has cut off or
// refused is still waiting. The times are in the serverTime of the bot's account.
type tickWait struct {
	// waiting is set while the server owes the bot a tick, and first until the first one after a planned join.
	waiting, first bool
	since, counted time.Duration
	lastGap        time.Duration
	// servedAt is the time of the last tick, if there has been one.
	served   bool
	servedAt time.Duration
	// own is the account's own time at the last tick.
	own time.Duration
	// dialledAt is by the wall. Once the connection is streaming, fromJoin is how many more ticks may have queued up
	// behind its join. They come in a rush, and are left out.
	dialledAt time.Duration
	streaming bool
	fromJoin  int64

	// ticks and waited have yet to be added to the metrics.
	ticks   int64
	waited  time.Duration
	backlog backlog
}

// backlog is the ticks that queue up while trainbot holds a bot up, and then come in a rush. They say something of
// the server's rate only together with the whole delay, and only once all have been read.
type backlog struct {
	open         bool
	ticks        int64
	time, readBy time.Duration
}

// dialled drops a backlog that the last connection took with it.
func (w *tickWait) dialled(a *account) { w.dialledAt, w.streaming, w.backlog = a.now, false, backlog{} }

// begin starts a wait that has already lasted for some time, unless one is under way.
func (w *tickWait) begin(a *account, age time.Duration, first bool) {
	if !w.waiting {
		w.waiting, w.first, w.since, w.counted = true, first, a.serverTime()-age, a.serverTime()-age
	}
}

func (w *tickWait) age(a *account) time.Duration {
	if !w.waiting {
		return 0
	}
	return a.serverTime() - w.since
}

func (w *tickWait) count(a *account) {
	w.waited, w.counted = w.waited+a.serverTime()-w.counted, a.serverTime()
}

// tick returns the gap before a tick. It is negative where it says nothing about the server: in a backlog, and for
// the first tick after a join, which may fall anywhere in a tick.
func (w *tickWait) tick(a *account) time.Duration {
	gap, b := w.age(a), &w.backlog
	rushed := w.noteRush(a, gap)
	switch {
	case !w.waiting || (w.first && gap <= a.expect.patience):
		gap = -1
	case rushed && w.fromJoin > 0:
		w.fromJoin, gap = w.fromJoin-1, -1
	case b.open && gap <= a.expect.tick+unseenPause:
		b.ticks, b.time, gap = b.ticks+1, b.time+gap, -1
	default:
		w.count(a)
		w.ticks, w.lastGap = w.ticks+1, gap
	}
	w.waiting, w.first, w.since, w.counted = true, false, a.serverTime(), a.serverTime()
	w.streaming, w.own, w.served, w.servedAt = true, a.own, true, a.serverTime()
	return gap
}

// noteRush keeps track of the ticks that have queued up, and reports whether the one in hand is such a tick.
func (w *tickWait) noteRush(a *account, gap time.Duration) (rushed bool) {
	if !w.streaming {
		w.fromJoin = int64((a.now - w.dialledAt) / a.expect.tick)
		return false
	}
	b := &w.backlog
	rushed = gap < a.expect.tick/2
	switch held := a.own - w.own; {
	case held > 0 && w.fromJoin > 0 && gap <= a.expect.tick+unseenPause:
		w.fromJoin += 1 + int64(held/a.expect.tick)
		return true
	case held > 0:
		b.open, b.time, b.readBy = true, b.time+held, a.now+catchUp
	case b.open && (!rushed || a.now >= b.readBy):
		w.ticks, w.waited, *b = w.ticks+b.ticks, w.waited+b.time, backlog{}
	}
	if !rushed {
		w.fromJoin = 0
	}
	return rushed
}

// behind reports whether the last tick had been waiting for the bot, because of trainbot or of a join.
func (w *tickWait) behind() bool { return w.backlog.open || w.fromJoin > 0 }

// end stops waiting. It returns the age of the open gap, or a negative one if that is too short to mean anything.
func (w *tickWait) end(a *account) time.Duration {
	gap, ordinary := w.age(a), 2*max(a.expect.tick, min(w.lastGap, a.expect.patience))
	if w.first {
		ordinary = a.expect.patience
	} else if a.own != w.own {
		ordinary += unseenPause
	}
	w.waiting = false
	if gap <= ordinary {
		return -1
	}
	w.count(a)
	return gap
}

// take returns what has gathered for the rate of ticks. A long wait counts while it lasts. A short one counts with
// its tick, so that a steady server gives a steady rate wherever a sample falls.
func (w *tickWait) take(a *account) (ticks int64, waited time.Duration) {
	if w.age(a) > a.expect.patience {
		w.count(a)
	}
	ticks, waited, w.ticks, w.waited = w.ticks, w.waited, 0, 0
	return ticks, waited
}
