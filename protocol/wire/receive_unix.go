//go:build unix && (!linux || race)

package wire

import (
	"errors"
	"syscall"
)

// receive is the ordinary read, from which the race detector learns that the peer's write came first.
func receive(socket uintptr, into []byte) (int, syscall.Errno) {
	n, err := syscall.Read(int(socket), into)
	errno, _ := errors.AsType[syscall.Errno](err) // it fails with no other type
	return n, errno
}
