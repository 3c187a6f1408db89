package faults

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/internal/refserver/world"
)

const slowestClient = "slowest-client"

// timingFaults leave the state alone. The server asks its Set for them, since the world has no clock.
func timingFaults() []*faultType {
	return []*faultType{
		{name: "stall", help: "the server freezes until everyone who was connected has given up"},
		{name: "pause", help: "that tick comes late by that much"},
		{name: "delay", help: "from then on, every request waits that much longer", install: delayRequests},
		{name: slowestClient, help: "a tick waits until every client's socket has taken the one before"},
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

// Pause returns how much longer than usual the coming tick is to take.
func (s *Set) Pause() time.Duration {
	for _, f := range s.faults {
		if f.Name == "pause" && f.actsBeforeTick() && f.For > 0 {
			return f.For
		}
	}
	return 0
}

// Stalls reports whether the coming tick is held back, and with it all requests. That lasts until all who were
// connected at its start have given up. No two stalls hold back the same tick.
func (s *Set) Stalls() bool {
	for _, f := range s.faults {
		subscribers, coming := f.world.Stream.Subscribers, f.tick()+1
		if f.Name == "stall" && len(subscribers) > 0 && s.stalledBefore != coming && f.actsBeforeTick() {
			s.stalledBefore, s.stalledFor = coming, slices.Clone(subscribers)
		}
	}
	s.stalledFor = slices.DeleteFunc(s.stalledFor, (*world.Client).IsClosed)
	return len(s.stalledFor) > 0
}

// WaitForClients acts, if a fault says so, as a server that writes to its sockets from its tick loop. It takes the
// world's lock itself, and does not hold it while it waits.
func (s *Set) WaitForClients(ctx context.Context, interval time.Duration, lock sync.Locker) {
	for _, f := range s.faults {
		if f.Name == slowestClient {
			f.waitForClients(ctx, interval, lock)
		}
	}
}

func (f *fault) waitForClients(ctx context.Context, interval time.Duration, lock sync.Locker) {
	lock.Lock()
	due, subscribers := f.Tick <= f.tick(), slices.Clone(f.world.Stream.Subscribers)
	lock.Unlock()
	late := time.After(interval)
	for _, c := range subscribers {
		for backlog := c.Backlog(); due && backlog != nil; backlog = c.Backlog() {
			select {
			case <-backlog:
			case <-late:
				lock.Lock()
				f.actsBeforeTick()
				lock.Unlock()
			case <-ctx.Done():
				return
			}
		}
	}
}

func delayRequests(f *fault) {
	f.BeforeMove = f.whilePending(func() {
		f.set.RequestDelay = f.For
		f.report(f.effect(nil, ""))
	})
}
