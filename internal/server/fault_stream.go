package server

import (
	"slices"
	"time"
)

func skipID(s *Server, _ Fault, _ *FaultReport) bool {
	s.faults.skipID = true
	return true
}

func delayRequests(s *Server, f Fault, _ *FaultReport) bool {
	s.faults.delay = f.For
	return true
}

// takePause returns how much longer than usual the coming tick is to take.
func (s *Server) takePause() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, _ := s.takeBeforeTick("pause")
	return f.For
}

// stalls reports whether the server is frozen, which lasts until all who were connected at its start have given up.
func (s *Server) stalls() bool {
	if s.faults.stalledFor == nil && len(s.stream.audience) > 0 {
		if _, due := s.takeBeforeTick("stall"); due {
			s.faults.stalledFor = slices.Clone(s.stream.audience)
		}
	}
	if s.faults.stalledFor = slices.DeleteFunc(s.faults.stalledFor, (*peer).isClosed); len(s.faults.stalledFor) == 0 {
		s.faults.stalledFor = nil
	}
	return s.faults.stalledFor != nil
}
