package link

import (
	"os"
	"syscall"
)

// shrinkBuffers must come before the socket connects, when the window is agreed.
func shrinkBuffers(fd uintptr, receiveBytes int) error {
	return os.NewSyscallError("setsockopt", syscall.SetsockoptInt(syscall.Handle(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, receiveBytes))
}
