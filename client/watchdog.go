package client

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// epoch turns a time into a monotonic number that an atomic can hold.
var epoch = time.Now()

var errStalled = errors.New("the server stalled")

// secondLook is how long a bot gets to read what may be waiting, in case it was this process that stood still.
const secondLook = 100 * time.Millisecond

// watchdog closes a link that brings no bundle. Feeding it is one store, where a timer per bundle would cost more
// than the tick's simulation.
type watchdog struct {
	fed atomic.Int64

	mu              sync.Mutex
	timer           *time.Timer
	paused, suspect bool
}

func (w *watchdog) start(limit time.Duration, l *link) {
	w.feed(time.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(limit, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		left := limit - (time.Since(epoch) - time.Duration(w.fed.Load()))
		switch {
		case w.paused:
		case left > 0:
			w.suspect = false
			w.timer.Reset(left)
		case !w.suspect:
			w.suspect = true
			w.timer.Reset(secondLook)
		default:
			l.close(errStalled)
		}
	})
}

func (w *watchdog) feed(at time.Time) { w.fed.Store(int64(at.Sub(epoch))) }

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.paused = true
	w.timer.Stop()
}

func (w *watchdog) resume() {
	w.feed(time.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.paused, w.suspect = false, false
	w.timer.Reset(0)
}
