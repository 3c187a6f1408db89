package client

import (
	"sync"
	"time"
)

// epoch turns a time into a monotonic number that an atomic can hold.
var epoch = time.Now()

// ownTime counts the time that is the client's own doing: its queues, its use of the witness, and pauses of the
// whole process. No time-out runs, and no request is timed, during it. It is safe for concurrent use.
type ownTime struct {
	paused func() time.Duration
	trace  func(held bool)

	mu    sync.Mutex
	holds int
	// held counts the holds that have ended, and heldFrom is when the present one began. Both leave out pauses.
	held, heldFrom time.Duration
}

func (o *ownTime) unpaused() (now, paused time.Duration) {
	if o.paused != nil {
		paused = o.paused()
	}
	return time.Since(epoch) - paused, paused
}

// hold begins or ends one reason for which the client holds the bot up.
func (o *ownTime) hold(begins bool) {
	o.mu.Lock()
	now, _ := o.unpaused()
	if o.holds > 0 {
		o.held += now - o.heldFrom
	}
	if o.heldFrom, o.holds = now, o.holds-1; begins {
		o.holds += 2
	}
	o.mu.Unlock()
	if o.trace != nil {
		o.trace(begins)
	}
}

func (o *ownTime) isHeld() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.holds > 0
}

// total returns the own time so far.
func (o *ownTime) total() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	now, paused := o.unpaused()
	if o.holds > 0 {
		return o.held + paused + now - o.heldFrom
	}
	return o.held + paused
}

// serverTime is a clock that stands still during own time.
func (o *ownTime) serverTime() time.Duration { return time.Since(epoch) - o.total() }

// serverTimer is a time.Timer that goes by serverTime.
type serverTimer struct {
	mu      sync.Mutex
	timer   *time.Timer
	stopped bool
}

// shortestRetry keeps a timer that is nearly due from spinning through a long hold.
const shortestRetry = 10 * time.Millisecond

func (o *ownTime) afterFunc(d time.Duration, do func()) *serverTimer {
	t, due := new(serverTimer), o.serverTime()+d
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(d, func() {
		left := due - o.serverTime()
		t.mu.Lock()
		fires := left <= 0 && !t.stopped
		if left > 0 && !t.stopped {
			t.timer.Reset(max(left, shortestRetry))
		}
		if t.mu.Unlock(); fires {
			do()
		}
	})
	return t
}

func (t *serverTimer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.timer.Stop()
}
