//go:build !linux

package process

// Usage is known only on Linux.
func (s *Server) Usage() Usage { return Usage{} }

// SpareMemory is known only on Linux.
func SpareMemory() int64 { return 0 }
