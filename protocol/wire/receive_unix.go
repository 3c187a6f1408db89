//go:build unix && (!linux || race)

package wire

import "syscall"

// receive is the ordinary read, from which the race detector learns that the peer's write came first.
func receive(socket uintptr, into []byte) (int, error) { return syscall.Read(int(socket), into) }
