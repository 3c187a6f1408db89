package botset

import (
	"sync/atomic"
	"time"
)

const (
	// timerSlack is how late a timer may be before trainbot counts as paused.
	timerSlack = 50 * time.Millisecond
)

// Clock is the time of a run, from its start. It also knows for how long trainbot itself has got no CPU. It is safe
// for concurrent use.
type Clock struct {
	started time.Time
	// stepped makes the time that of the game, so that a stepped run's figures do not depend on the machine.
	stepped bool
	steps   atomic.Int64
	timer   atomic.Pointer[watchedTimer]
}

// watchedTimer is when the engine's timer should next fire, and the pauses before that.
type watchedTimer struct{ due, paused time.Duration }

// NewClock starts a clock: by the wall, or one that moves only on Step.
func NewClock(stepped bool) *Clock { return &Clock{started: time.Now(), stepped: stepped} }

// Now returns the time since the start.
func (c *Clock) Now() time.Duration { return c.at(time.Now()) }

func (c *Clock) at(t time.Time) time.Duration {
	if c.stepped {
		return time.Duration(c.steps.Load()) * TickTime
	}
	return t.Sub(c.started)
}

// ExpectTimer says that the engine's timer has just fired, and should fire again after d. Any time by which it is
// late counts as a pause from then on, so a bot that wakes from the pause first knows of it already.
func (c *Clock) ExpectTimer(d time.Duration) {
	now := time.Since(c.started)
	c.timer.Store(&watchedTimer{now + d, c.lateAt(now)})
}

// Paused returns for how long trainbot has got no CPU so far.
func (c *Clock) Paused() time.Duration { return c.pausedAt(c.Now()) }

func (c *Clock) pausedAt(now time.Duration) time.Duration {
	if c.stepped {
		return 0
	}
	return c.lateAt(now)
}

func (c *Clock) lateAt(now time.Duration) time.Duration {
	timer := c.timer.Load()
	if timer == nil {
		return 0
	}
	return timer.paused + max(0, now-timer.due-timerSlack)
}
