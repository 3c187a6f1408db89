package wire

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// choosePortAtConnect keeps bind from choosing the source port. bind must have a port to itself, and so passes over
// every one that a closed connection still holds; connect knows the peer, and can use those again.
func choosePortAtConnect(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		// A kernel without the option still connects, with fewer ports.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
	})
}
