package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func (c *tcpConn) Park(handle func([]byte) bool)         { c.park(peekTCP, handle) }
func (c *webSocketClient) Park(handle func([]byte) bool) { c.park(peekWebSocket, handle) }

// movableSocket is a TCP socket that can leave the runtime's poller, which would otherwise still wake for each frame.
// That takes a new descriptor, so only the addresses of the embedded Conn stay valid.
type movableSocket struct {
	net.Conn
	conn *socketConn

	// serving is held while the shared reader uses conn.
	serving sync.Mutex
	peek    func(unread []byte) (headerBytes, length int)
	handle  func(frame []byte) (stay bool)

	mu sync.Mutex
	// reader and descriptor are set while the socket is parked, and polled is valid while it is not.
	reader     *sharedReader
	descriptor int
	polled     polledSocket
	calls      int
	unparked   chan struct{}
}

type polledSocket interface {
	io.ReadWriteCloser
	syscall.Conn
}

func (c *socketConn) allowParking() {
	if socket, plain := c.in.stream.(*net.TCPConn); plain {
		c.in.stream = &movableSocket{Conn: socket, conn: c, polled: socket}
	}
}

func (c *socketConn) park(peek func([]byte) (int, int), handle func([]byte) bool) {
	s, movable := c.in.stream.(*movableSocket)
	if !movable || len(c.in.unread) > 0 || c.in.early != nil || c.in.err != nil || c.ended != nil {
		return
	}
	c.message.release()
	c.in.idle()
	s.peek, s.handle = peek, handle
	if !s.leavePoller() {
		return
	}
	<-s.unparked
	s.serving.Lock()
	defer s.serving.Unlock()
	c.in.watchSocket(s.polled)
}

func (s *movableSocket) leavePoller() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls > 0 {
		return false
	}
	var err error
	duplicate := func(fd uintptr) { s.descriptor, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }
	if s.conn.in.socket.raw.Control(duplicate) != nil || err != nil {
		return false
	}
	if s.reader = addToSharedReader(s); s.reader == nil {
		_ = unix.Close(s.descriptor)
		return false
	}
	_ = s.polled.Close()
	s.unparked = make(chan struct{})
	return true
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
	if s.reader != nil {
		s.reader.remove(s)
		// net.FileConn would need one more descriptor, and the process may have none left.
		s.reader, s.polled = nil, os.NewFile(uintptr(s.descriptor), "socket")
		close(s.unparked)
	}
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

// serve runs on the shared reader when the socket is ready.
func (s *movableSocket) serve() {
	s.serving.Lock()
	defer s.serving.Unlock()
	if s.receive() && !s.handleFrames() {
		s.countCall(0)
	}
}

func (s *movableSocket) receive() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := &s.conn.in
	if s.reader == nil || !in.tryRead(uintptr(s.descriptor)) {
		return false
	}
	in.unread = in.unread[:len(in.unread)+in.accept(in.lastTry())]
	return true
}

func (s *movableSocket) handleFrames() (stay bool) {
	in := &s.conn.in
	defer in.idle()
	for len(in.unread) >= lengthBytes {
		headerBytes, length := s.peek(in.unread)
		if length <= 0 || length > min(maxReadAhead, s.conn.limit) {
			return false
		}
		in.wanted = headerBytes + length
		if len(in.unread) < in.wanted {
			return in.err == nil
		}
		if !s.handle(in.take(in.wanted)[headerBytes:]) {
			return false
		}
	}
	return in.err == nil && len(in.unread) == 0 // a whole ping or close frame may be as short as that
}

func peekTCP(unread []byte) (headerBytes, length int) {
	return lengthBytes, int(int32(binary.BigEndian.Uint32(unread)))
}

// peekWebSocket gives a length only to a whole binary message with a valid header of two or four bytes.
func peekWebSocket(unread []byte) (headerBytes, length int) {
	const finalBinary, twoMoreBytes = 0x82, 126
	short, long := int(unread[1]), int(binary.BigEndian.Uint16(unread[2:]))
	switch {
	case unread[0] != finalBinary:
	case short < twoMoreBytes:
		return 2, short
	case short == twoMoreBytes && long >= twoMoreBytes:
		return 4, long
	}
	return 0, 0
}
