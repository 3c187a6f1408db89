//go:build unix

package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// readySocket reads from a TCP socket as its Read would, with the same errors, but holds no buffer while it waits.
type readySocket struct {
	raw syscall.RawConn // nil for any other stream
	try func(fd uintptr) (done bool)
	// n and errno are the result of the last try.
	n     int
	errno syscall.Errno
}

func (r *reader) watchSocket(socket *net.TCPConn) {
	if raw, err := socket.SyscallConn(); err == nil {
		r.socket = readySocket{raw: raw, try: r.tryRead}
	}
}

// tryRead comes before each wait, since the runtime forgets that a socket was ready whenever a read begins.
func (r *reader) tryRead(fd uintptr) (done bool) {
	s := &r.socket
	s.errno = syscall.EINTR
	for s.errno == syscall.EINTR {
		s.n, s.errno = receive(fd, r.room(true))
	}
	if s.errno == syscall.EAGAIN {
		r.idle()
		return false
	}
	return true
}

func (r *reader) readWhenReady() (int, error) {
	switch err := r.socket.raw.Read(r.socket.try); {
	case err != nil:
		return 0, readError(r.stream, errors.Unwrap(err))
	case r.socket.errno != 0:
		return 0, readError(r.stream, os.NewSyscallError("read", r.socket.errno))
	case r.socket.n == 0:
		return 0, io.EOF
	}
	return r.socket.n, nil
}

func readError(socket net.Conn, cause error) error {
	return &net.OpError{Op: "read", Net: "tcp", Source: socket.LocalAddr(), Addr: socket.RemoteAddr(), Err: cause}
}
