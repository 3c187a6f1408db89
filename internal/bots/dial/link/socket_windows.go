package link

import (
	"os"
	"syscall"
)

// shrinkBuffers must come before the socket connects, when the window is agreed.
func shrinkBuffers(fd uintptr, receiveBytes int) error {
	err := syscall.SetsockoptInt(syscall.Handle(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, receiveBytes)
	return os.NewSyscallError("setsockopt", err)
}
