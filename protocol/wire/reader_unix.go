//go:build unix

package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// readyReader returns a function that reads from socket into r's room as socket.Read would, with the same errors,
// but holds no buffer while it waits.
func readyReader(socket *net.TCPConn, r *reader) func() (int, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	var n int
	var errno error
	// The runtime forgets that a socket was ready whenever a read begins, so each wait must follow a try.
	try := func(fd uintptr) (done bool) {
		for errno = syscall.EINTR; errno == syscall.EINTR; {
			n, errno = syscall.Read(int(fd), r.room())
		}
		if errno == syscall.EAGAIN {
			r.idle()
			return false
		}
		return true
	}
	return func() (int, error) {
		switch err := raw.Read(try); {
		case err != nil:
			return 0, readError(socket, errors.Unwrap(err))
		case errno != nil:
			return 0, readError(socket, os.NewSyscallError("read", errno))
		case n == 0:
			return 0, io.EOF
		}
		return n, nil
	}
}

func readError(socket net.Conn, cause error) error {
	return &net.OpError{Op: "read", Net: "tcp", Source: socket.LocalAddr(), Addr: socket.RemoteAddr(), Err: cause}
}
