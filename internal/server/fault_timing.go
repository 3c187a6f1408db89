package server

import (
	"context"
	"slices"
	"time"
)

const slowestClient = "slowest-client"

// timingFaults leave the state alone. All but delay act between ticks, where the server asks for them by name.
func timingFaults() []*faultType {
	betweenTicks := func(*fault) {}
	return []*faultType{
		{name: "stall", basic: true, install: betweenTicks, help: "the server freezes until everyone who was connected has given up"},
		{name: "pause", basic: true, install: betweenTicks, help: "that tick comes late by that much"},
		{name: "delay", basic: true, install: delayRequests, help: "from then on, every request waits that much longer"},
		{name: slowestClient, install: betweenTicks, help: "a tick waits until every client's socket has taken the one before"},
	}
}

func delayRequests(f *fault) {
	f.beforeMove = func() {
		if !f.reported {
			f.server.requestDelay = f.For
			f.report(f.effect(nil, ""))
		}
	}
}

// takeBeforeTick reports and returns a fault of that name which is due at the coming tick, or nil.
func (s *Server) takeBeforeTick(name string) *fault {
	for _, f := range s.stream.faults {
		if f.Name == name && !f.reported && f.Tick <= s.stream.tick+1 {
			f.report(FaultReport{Tick: s.stream.tick + 1})
			return f
		}
	}
	return nil
}

// takePause returns how much longer than usual the coming tick is to take.
func (s *Server) takePause() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.takeBeforeTick("pause"); f != nil {
		return f.For
	}
	return 0
}

// stalls reports whether the server is frozen, which lasts until all who were connected at its start have given up.
func (s *Server) stalls() bool {
	if s.stalledFor == nil && len(s.stream.subscribers) > 0 && s.takeBeforeTick("stall") != nil {
		s.stalledFor = slices.Clone(s.stream.subscribers)
	}
	if s.stalledFor = slices.DeleteFunc(s.stalledFor, (*peer).isClosed); len(s.stalledFor) == 0 {
		s.stalledFor = nil
	}
	return s.stalledFor != nil
}

// waitForSlowestClient acts as a server that writes to its sockets from its tick loop. It holds no lock as it waits.
func (s *Server) waitForSlowestClient(ctx context.Context, interval time.Duration) {
	var subscribers []*peer
	s.mu.Lock()
	for f := range s.stream.dueFaults() {
		if f.Name == slowestClient {
			subscribers = slices.Clone(s.stream.subscribers)
		}
	}
	s.mu.Unlock()
	if len(subscribers) == 0 {
		return
	}
	late := time.NewTimer(interval)
	defer late.Stop()
	for _, p := range subscribers {
		for p.hasBacklog() {
			select {
			case <-p.drained:
			case <-late.C:
				s.mu.Lock()
				s.takeBeforeTick(slowestClient)
				s.mu.Unlock()
			case <-ctx.Done():
				return
			}
		}
	}
}
