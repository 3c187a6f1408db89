//go:build unix

package wire

import (
	"cmp"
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

func (r *reader) watchSocket(socket syscall.Conn) {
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
	if err := r.socket.raw.Read(r.socket.try); err != nil {
		// A socket that has been parked is a file, whose one error here is that it is closed.
		return 0, socketError("read", r.stream, cmp.Or(errors.Unwrap(err), net.ErrClosed))
	}
	switch {
	case r.socket.errno != 0:
		return 0, socketError("read", r.stream, os.NewSyscallError("read", r.socket.errno))
	case r.socket.n == 0:
		return 0, io.EOF
	}
	return r.socket.n, nil
}

func socketError(op string, socket net.Conn, cause error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: socket.LocalAddr(), Addr: socket.RemoteAddr(), Err: cause}
}
