package client

import (
	"errors"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/base/clock"
)

// ErrStalled is why a bot hung up on a server that sent no ticks.
var ErrStalled = errors.New("the server stalled")

const (
	// secondLook is how long a bot gets to read what may be waiting, in case it was this process that stood still.
	secondLook = 100 * time.Millisecond
	// freshStart is the least that a new connection gets for its first bundle, however silent the last ones were.
	freshStart = time.Second
)

// watchdog closes a link that brings no bundle. Feeding it is one store, where a timer per bundle would cost more
// than the tick's simulation.
type watchdog struct {
	// fed is the server's time at the last bundle.
	fed     atomic.Int64
	suspect atomic.Bool
	clock   *clock.Bot
	timer   *clock.Timer
}

// start takes the silence of earlier connections, so that a server cannot reset the watchdog by cutting one.
func (w *watchdog) start(limit, silent time.Duration, l *link) {
	silent = max(0, min(silent, limit-freshStart))
	w.clock = l.clock
	w.feed(w.clock.ServerTime() - silent)
	w.timer = w.clock.Repeat(limit-silent, func() time.Duration {
		if left := limit - w.silence(); left > 0 {
			w.suspect.Store(false)
			return max(left, clock.ShortestWait)
		}
		if w.suspect.CompareAndSwap(false, true) {
			return secondLook
		}
		l.close(ErrStalled)
		return 0
	})
}

func (w *watchdog) feed(serverTime time.Duration) { w.fed.Store(int64(serverTime)) }

func (w *watchdog) silence() time.Duration { return w.clock.ServerTime() - time.Duration(w.fed.Load()) }

// stop returns the silence that the next connection inherits.
func (w *watchdog) stop() time.Duration {
	w.timer.Stop()
	if w.suspect.Load() {
		return 0 // it has been reported
	}
	return w.silence()
}
