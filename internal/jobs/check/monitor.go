package check

import (
	"context"
	"sync"
	"time"

	"example.com/trainbot/internal/base/clock"
)

// pollEvery is how often those who wait look at the time and at their contexts.
const pollEvery = 10 * time.Millisecond

// monitor lets the tasks of a visit run one at a time. A task holds the lock except while it waits, so it may read and
// change any of the visit.
type monitor struct {
	clock   *clock.Run
	changed *sync.Cond
}

// newMonitor returns one that keeps time until it is stopped.
func newMonitor() (m *monitor, stop func()) {
	m = &monitor{clock.Start(), sync.NewCond(new(sync.Mutex))}
	return m, m.clock.Watch(pollEvery, clock.Sleep, func(time.Duration) { m.changed.Broadcast() })
}

// now is the server's time, which stands still while trainbot gets no CPU.
func (m *monitor) now() time.Duration { return m.clock.Now() - m.clock.Paused() }

// locked runs a task from outside the monitor.
func (m *monitor) locked(task func()) {
	m.changed.L.Lock()
	defer m.changed.L.Unlock()
	defer m.changed.Broadcast()
	task()
}

// unlocked lets the other tasks run during something that is slow or blocks.
func (m *monitor) unlocked(slow func()) {
	m.changed.Broadcast()
	m.changed.L.Unlock()
	defer m.changed.L.Lock()
	slow()
}

// together runs some tasks, and waits for them all.
func (m *monitor) together(tasks ...func()) {
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { m.locked(task) })
	}
	m.unlocked(running.Wait)
}

// wait reports whether done became true before the context ended.
func (m *monitor) wait(ctx context.Context, done func() bool) bool {
	for !done() && ctx.Err() == nil {
		m.changed.Wait()
	}
	return done()
}
