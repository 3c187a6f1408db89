package bots

import "time"

// tickWait measures how long one bot waits for ticks, across its connections: a bot that the server has cut off or
// refused is still waiting. The times are those of the bot's account.
type tickWait struct {
	// waiting is set while the server owes the bot a tick, and first until the first one after a planned join.
	waiting, first bool
	// since is in the account's serverTime, and counted in its tickTime.
	since, counted time.Duration
	lastGap        time.Duration
	// servedAt is the serverTime of the last tick, if there has been one.
	served   bool
	servedAt time.Duration

	// ticks and waited have yet to be added to the metrics.
	ticks  int64
	waited time.Duration
}

// begin starts a wait that has already lasted for some time, unless one is under way.
func (w *tickWait) begin(a *account, age time.Duration, first bool) {
	if !w.waiting {
		w.waiting, w.first, w.since, w.counted = true, first, a.serverTime()-age, a.tickTime()-age
	}
}

func (w *tickWait) age(a *account) time.Duration {
	if !w.waiting {
		return 0
	}
	return a.serverTime() - w.since
}

func (w *tickWait) count(a *account) {
	w.waited, w.counted = w.waited+a.tickTime()-w.counted, a.tickTime()
}

// tick returns the gap before a tick. It is negative for the first after a join, which may fall anywhere in a tick.
func (w *tickWait) tick(a *account) time.Duration {
	gap := w.age(a)
	if w.waiting && (!w.first || gap > a.expect.patience) {
		w.count(a)
		w.ticks, w.lastGap = w.ticks+1, gap
	} else {
		gap = -1
	}
	w.waiting, w.first, w.since, w.counted = true, false, a.serverTime(), a.tickTime()
	w.served, w.servedAt = true, a.serverTime()
	return gap
}

// end stops waiting. It returns the age of the open gap, or a negative one if that is too short to mean anything.
func (w *tickWait) end(a *account) time.Duration {
	gap := w.age(a)
	if w.waiting = false; gap <= 2*max(a.expect.tick, min(w.lastGap, a.expect.patience)) {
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
