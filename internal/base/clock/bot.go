package clock

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"
)

// ShortestWait keeps a wait that is nearly over from spinning through a long hold.
const ShortestWait = 10 * time.Millisecond

// Reading is what a bot's clock shows.
type Reading struct {
	// Now is the time since the run began.
	Now time.Duration
	// Own is the part of it in which trainbot held the bot up or was paused. Paused is only the latter.
	Own, Paused time.Duration
}

// Advanced returns a later reading. held says whether the bot was held up all the while. Time never goes back.
func (r Reading) Advanced(now, paused time.Duration, held bool) Reading {
	passed := max(0, now-r.Now)
	own := min(max(0, paused-r.Paused), passed)
	if held {
		own = passed
	}
	return Reading{Now: r.Now + passed, Own: r.Own + own, Paused: max(paused, r.Paused)}
}

// Bot is one bot's clock. Set Run before the first use.
type Bot struct {
	Run *Run

	mu    sync.Mutex
	holds int
	// wall and stepped are as of the last call of Hold.
	wall, stepped Reading
	readThrough   time.Time
}

// Hold begins or ends one reason for which trainbot holds the bot up, such as a queue. Reasons may overlap.
func (b *Bot) Hold(begins bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.wall, b.stepped = b.byTheWall(now), b.bySteps(now)
	if begins {
		b.holds++
	} else {
		b.holds--
	}
}

// Held reports whether the bot is being held up.
func (b *Bot) Held() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.holds > 0
}

func (b *Bot) byTheWall(t time.Time) Reading {
	now, paused := b.Run.byTheWall(t)
	return b.wall.Advanced(now, paused, b.holds > 0)
}

// bySteps has no pauses, since a stepped run waits for trainbot.
func (b *Bot) bySteps(t time.Time) Reading { return b.stepped.Advanced(b.Run.At(t), 0, b.holds > 0) }

// Read returns the reading at a moment that has just gone by, in the time of the run.
func (b *Bot) Read(t time.Time) Reading {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Run.Stepped() {
		return b.bySteps(t)
	}
	return b.byTheWall(t)
}

// ReadThrough says that the bot has yet to look at what came after a moment. The zero time ends that.
func (b *Bot) ReadThrough(t time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.readThrough = t
}

// Present returns the latest reading at which it is known what the bot had received.
func (b *Bot) Present() Reading {
	b.mu.Lock()
	t := cmp.Or(b.readThrough, time.Now())
	b.mu.Unlock()
	return b.Read(t)
}

// ServerTime returns the time that has not been trainbot's own. Time-outs go by it, so it follows the wall even in a
// stepped run.
func (b *Bot) ServerTime() time.Duration { return b.ServerTimeAt(time.Now()) }

// ServerTimeAt is ServerTime for a moment that has just gone by.
func (b *Bot) ServerTimeAt(t time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	reading := b.byTheWall(t)
	return reading.Now - reading.Own
}

// Timer is a time.Timer that goes by ServerTime.
type Timer struct {
	timer   *time.Timer
	stopped atomic.Bool
}

// AfterFunc calls do after d of the server's time, on a goroutine of its own.
func (b *Bot) AfterFunc(d time.Duration, do func()) *Timer {
	return b.Repeat(d, func() time.Duration {
		do()
		return 0
	})
}

// Repeat is AfterFunc, but calls do again after each wait that it returns, until that is zero.
func (b *Bot) Repeat(d time.Duration, do func() (again time.Duration)) *Timer {
	t, due := new(Timer), b.ServerTime()+d
	t.timer = time.AfterFunc(forever, func() {
		if t.stopped.Load() {
			return
		}
		if early := due - b.ServerTime(); early > 0 { // own time has put it off
			t.timer.Reset(max(early, ShortestWait))
		} else if again := do(); again > 0 {
			due = b.ServerTime() + again
			t.timer.Reset(again)
		}
	})
	t.timer.Reset(d) // only now that the function can see its timer
	return t
}

// Stop keeps the timer from firing again.
func (t *Timer) Stop() {
	t.stopped.Store(true)
	t.timer.Stop()
}
