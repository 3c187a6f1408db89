package wire

import (
	"context"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// A message larger than largestBuffer needs a turn in a queue that the whole process shares. A thousand bots that
// each held a large world's snapshot would take gigabytes; those that wait leave theirs with the server.
const (
	queueBytes = 32 << 20
	// A longer message counts as this much, so that at least eight are read at once.
	maxTurnBytes = queueBytes / 8
	// After this long a turn passes on while its connection keeps reading. Otherwise a few slow or stalled
	// connections would hold up all others.
	maxTurnTime = 2 * time.Second
)

var largeMessages = semaphore.NewWeighted(queueBytes)

// turn is one connection's place in the queue. Only leaveQueue may be called from another goroutine.
type turn struct {
	queue      *semaphore.Weighted
	open       context.Context
	leaveQueue context.CancelFunc
	onWait     func(waiting bool)
	end        func() // nil without a turn
}

func newTurn(queue *semaphore.Weighted) turn {
	open, cancel := context.WithCancel(context.Background())
	return turn{queue: queue, open: open, leaveQueue: cancel}
}

func (t *turn) hasTurn() bool { return t.end != nil }

// awaitTurn returns once a message of size bytes may be read. A message needs only one turn.
func (t *turn) awaitTurn(size int) error {
	if t.hasTurn() {
		return nil
	}
	share := int64(min(size, maxTurnBytes))
	if !t.queue.TryAcquire(share) && !t.wait(share) {
		return net.ErrClosed
	}
	passOn := sync.OnceFunc(func() { t.queue.Release(share) })
	overdue, stopWatching := time.AfterFunc(maxTurnTime, passOn), context.AfterFunc(t.open, passOn)
	t.end = func() {
		overdue.Stop()
		stopWatching()
		passOn()
	}
	return nil
}

func (t *turn) wait(share int64) bool {
	if t.onWait != nil {
		t.onWait(true)
		defer t.onWait(false)
	}
	return t.queue.Acquire(t.open, share) == nil
}

func (t *turn) endTurn() {
	if t.hasTurn() {
		t.end()
		t.end = nil
	}
}
