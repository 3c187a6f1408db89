//go:build unix

package link

import (
	"os"
	"syscall"
)

// segmentBytes is about what crosses the internet. Loopback's segments are 45 times larger, and Linux sizes the
// server's send buffer by them.
const segmentBytes = 1400

// shrinkBuffers must come before the socket connects, when the window and the segment size are agreed.
func shrinkBuffers(fd uintptr, receiveBytes int) error {
	// Some systems refuse this on a socket that is not connected, and the small window works without it.
	_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, segmentBytes)
	err := syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, receiveBytes)
	return os.NewSyscallError("setsockopt", err)
}
