//go:build unix

package check

import (
	"net"
	"syscall"
)

// shrinkBuffers makes a socket that is not read fill up soon, at both ends. Linux sizes the sender's buffer by the
// segment, and on loopback that comes to megabytes.
func shrinkBuffers(d *net.Dialer) {
	const receiveBytes, segmentBytes = 32 << 10, 1200
	earlier := d.Control
	d.Control = func(network, address string, socket syscall.RawConn) error {
		// A system that refuses either option only takes longer to fill.
		_ = socket.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, receiveBytes)
			_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, segmentBytes)
		})
		if earlier == nil {
			return nil
		}
		return earlier(network, address, socket)
	}
}
