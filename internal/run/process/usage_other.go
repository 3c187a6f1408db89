//go:build !linux

package process

import "time"

// Usage is known only on Linux.
func (s *Server) Usage() Usage { return Usage{} }

// SpareMemory is known only on Linux.
func SpareMemory() int64 { return 0 }

// IdleTime is known only on Linux.
func IdleTime() time.Duration { return 0 }
