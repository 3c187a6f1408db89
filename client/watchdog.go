package client

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

var errStalled = errors.New("the server stalled")

const (
	// secondLook is how long a bot gets to read what may be waiting, in case it was this process that stood still.
	secondLook = 100 * time.Millisecond
	// freshStart is the least that a new connection gets for its first bundle, however silent the last ones were.
	freshStart = time.Second
)

// watchdog closes a link that brings no bundle. Feeding it is one store, where a timer per bundle would cost more
// than the tick's simulation.
type watchdog struct {
	fed atomic.Int64

	mu    sync.Mutex
	own   *ownTime
	timer *time.Timer
	// lastFed is fed as of the last look, and ownAtLook the own time then. ownAtFed is the same for the look before
	// the last bundle, which errs on the server's side.
	lastFed             int64
	ownAtLook, ownAtFed time.Duration
	stopped, suspect    bool
}

// start takes the silence of earlier connections, so that a server cannot reset the watchdog by cutting one.
func (w *watchdog) start(limit, silent time.Duration, l *link) {
	silent = max(0, min(silent, limit-freshStart))
	w.feed(time.Now().Add(-silent))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.own, w.ownAtLook = l.own, l.own.total()
	w.timer = time.AfterFunc(limit-silent, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		switch left := limit - w.silence(); {
		case w.stopped:
		case left > 0:
			w.suspect = false
			w.timer.Reset(max(left, shortestRetry))
		case !w.suspect:
			w.suspect = true
			w.timer.Reset(secondLook)
		default:
			l.close(errStalled)
		}
	})
}

func (w *watchdog) feed(at time.Time) { w.fed.Store(int64(at.Sub(epoch))) }

// silence is the server's time since the last bundle.
func (w *watchdog) silence() time.Duration {
	if fed := w.fed.Load(); fed != w.lastFed {
		w.lastFed, w.ownAtFed = fed, w.ownAtLook
	}
	w.ownAtLook = w.own.total()
	return time.Since(epoch) - time.Duration(w.lastFed) - (w.ownAtLook - w.ownAtFed)
}

// stop returns the silence that the next connection inherits.
func (w *watchdog) stop() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
	if w.suspect {
		return 0 // it has been reported
	}
	return w.silence()
}
