package faults

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/internal/refserver/world"
)

const slowestClient = "slowest-client"

// timingFaults leave the state alone.
func timingFaults() []*faultType {
	return []*faultType{
		{name: "stall", help: "the server freezes until everyone who was connected has given up",
			install: stall},
		{name: "pause", help: "that tick comes late by that much", install: pause},
		{name: "delay", help: "from then on, every request waits that much longer",
			install: delayRequests},
		{name: slowestClient, help: "a tick waits until every client's socket has taken the one before",
			install: waitForSlowestClient},
	}
}

// actsBeforeTick reports the fault and returns true, once, when it is due at the coming tick.
func (f *fault) actsBeforeTick() bool {
	if f.reported || f.Tick > f.tick()+1 {
		return false
	}
	f.report(Report{Tick: f.tick() + 1})
	return true
}

func pause(f *fault) {
	f.Pause = func() time.Duration {
		if f.actsBeforeTick() {
			return f.For
		}
		return 0
	}
}

// stall lasts until all who were connected at its start have given up. No two stalls hold back the same tick.
func stall(f *fault) {
	var waiting []*world.Client
	f.Freezes = func() bool {
		subscribers, coming := f.world.Stream.Subscribers, f.tick()+1
		if len(subscribers) > 0 && f.set.stalledBefore != coming && f.actsBeforeTick() {
			waiting = slices.Clone(subscribers)
			f.set.stalledBefore = coming
		}
		waiting = slices.DeleteFunc(waiting, (*world.Client).IsClosed)
		return len(waiting) > 0
	}
}

// waitForSlowestClient acts as a server that writes to its sockets from its tick loop.
func waitForSlowestClient(f *fault) {
	f.WaitAfterTick = func(ctx context.Context, interval time.Duration, lock sync.Locker) {
		subscribers := slices.Clone(f.world.Stream.Subscribers)
		lock.Unlock()
		defer lock.Lock()
		late := time.NewTimer(interval)
		defer late.Stop()
		for _, c := range subscribers {
			for backlog := c.Backlog(); backlog != nil; backlog = c.Backlog() {
				select {
				case <-backlog:
				case <-late.C:
					lock.Lock()
					f.actsBeforeTick()
					lock.Unlock()
				case <-ctx.Done():
					return
				}
			}
		}
	}
}

func delayRequests(f *fault) {
	f.BeforeMove = f.whilePending(func() {
		f.world.RequestDelay = f.For
		f.report(f.effect(nil, ""))
	})
}
