package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// movableSocket is a TCP socket that can leave the runtime's poller, which would otherwise still wake for each frame.
// That takes a new descriptor, so only the addresses of the embedded Conn stay valid.
type movableSocket struct {
	mu sync.Mutex
	// reader and descriptor are set while the socket is parked, and polled is valid while it is not.
	reader     *sharedReader
	descriptor int
	parking
	polled polledSocket
	calls  int

	net.Conn
}

type polledSocket interface {
	io.ReadWriteCloser
	syscall.Conn
}

// leavePoller needs the lock.
func (s *movableSocket) leavePoller() bool {
	raw, err := s.polled.SyscallConn()
	if s.calls > 0 || err != nil {
		return false
	}
	duplicate := func(fd uintptr) { s.descriptor, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }
	if raw.Control(duplicate) != nil || err != nil {
		return false
	}
	s.reader = addToSharedReader(s)
	if s.reader == nil {
		_ = unix.Close(s.descriptor)
		return false
	}
	_ = s.polled.Close()
	return true
}

// unpark needs the lock.
func (s *movableSocket) unpark() {
	if s.reader != nil {
		s.reader.remove(s)
		// net.FileConn would need one more descriptor, and the process may have none left.
		s.reader, s.polled = nil, os.NewFile(uintptr(s.descriptor), "socket")
		s.wake.Reset(0)
	}
}

// use gives the socket back to the runtime's poller, and keeps it there during a call.
func (s *movableSocket) use(op string, call func(polledSocket) (int, error)) (int, error) {
	socket := s.countCall(1)
	defer s.countCall(-1)
	n, err := call(socket)
	if ofFile, ok := errors.AsType[*os.PathError](err); ok {
		cause := os.NewSyscallError(op, ofFile.Err)
		if errors.Is(err, os.ErrClosed) {
			cause = net.ErrClosed
		}
		err = socketError(op, s, cause)
	}
	return n, err
}

func (s *movableSocket) countCall(change int) polledSocket {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls += change
	s.unpark()
	return s.polled
}

func (s *movableSocket) Read(p []byte) (int, error) {
	return s.use("read", func(socket polledSocket) (int, error) { return socket.Read(p) })
}

func (s *movableSocket) Write(p []byte) (int, error) {
	return s.use("write", func(socket polledSocket) (int, error) { return socket.Write(p) })
}

func (s *movableSocket) Close() error {
	_, err := s.use("close", func(socket polledSocket) (int, error) { return 0, socket.Close() })
	return err
}

func (s *movableSocket) CloseWrite() error {
	_, err := s.use("close", func(socket polledSocket) (int, error) {
		raw, err := socket.SyscallConn()
		if err != nil {
			return 0, err
		}
		// A failure shows in the next read.
		return 0, raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
	})
	return err
}
