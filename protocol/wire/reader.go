package wire

import (
	"io"
	"net"
	"sync/atomic"
)

const (
	// maxReadAhead is the most that one read takes from the socket. Frames up to this size are returned where
	// they were read.
	maxReadAhead = 64 << 10
	// shrinkAfter is how many reads in a row must use under a quarter of the buffer before the next is smaller.
	shrinkAfter = 8
)

// reader takes all that a socket holds in one read. It differs from bufio.Reader in that its buffer is borrowed,
// follows the size of the bursts and, on a plain TCP socket, is given back while nothing arrives.
type reader struct {
	stream net.Conn
	// early is read first. It is the stream, after any bytes that came with the upgrade's response.
	early  io.Reader
	socket readySocket
	// leaving is set once another goroutine may be taking bytes from the stream.
	leaving atomic.Bool

	held       *buffer
	unread     []byte // within held, with the free room as its capacity
	size       int    // of the next buffer
	smallReads int
	err        error
}

func (r *reader) init(stream net.Conn, early io.Reader) {
	r.stream, r.early, r.size = stream, early, smallestBuffer
	if socket, plain := stream.(*net.TCPConn); plain {
		r.watchSocket(socket)
	}
}

// need reads until at least n bytes are unread. It may move or overwrite all bytes that were taken before.
func (r *reader) need(n int) error {
	for len(r.unread) < n {
		if r.err != nil {
			return r.err
		}
		r.size = max(r.size, n)
		r.fill()
	}
	return nil
}

// take returns the next n bytes, which need has made sure of.
func (r *reader) take(n int) []byte {
	taken := r.unread[:n:n]
	r.unread = r.unread[n:]
	return taken
}

func (r *reader) fill() {
	var n int
	var err error
	switch {
	case r.early != nil:
		room := r.room()
		// A short read has emptied the upgrade's buffer, which can now be collected.
		if n, err = r.early.Read(room); n < len(room) {
			r.early = nil
		}
	case r.socket.raw != nil:
		n, err = r.readWhenReady()
	default:
		n, err = r.stream.Read(r.room())
	}
	if n = r.accept(n, err); n > 0 {
		r.unread = r.unread[:len(r.unread)+n]
		r.adaptSize()
	}
}

// accept notes the result of a read, and returns how many of its bytes may be used.
func (r *reader) accept(n int, err error) int {
	if r.err = err; r.leaving.Load() {
		r.err = net.ErrClosed
		return 0
	}
	return n
}

// room moves the unread bytes to the front of a buffer of the current size, and returns what is free after them.
func (r *reader) room() []byte {
	if old := r.held; old == nil || sizeIndex(cap(old.data)) != sizeIndex(r.size) {
		r.held = borrow(r.size)
		if old != nil {
			defer old.giveBack()
		}
	}
	r.unread = append(r.held.data, r.unread...)
	return r.unread[len(r.unread):cap(r.unread)]
}

// idle gives the buffer back, unless it holds a part of a frame.
func (r *reader) idle() {
	if len(r.unread) == 0 && r.held != nil {
		r.held.giveBack()
		r.held, r.unread = nil, nil
	}
}

// shrink gives up a buffer that is far larger than its unread bytes. It may move or overwrite all that were taken.
func (r *reader) shrink() {
	old := r.held
	switch {
	case old == nil || cap(old.data) == smallestBuffer || len(r.unread) > cap(old.data)/4:
	case len(r.unread) == 0:
		r.idle()
	default:
		r.held = borrow(len(r.unread))
		r.unread = append(r.held.data, r.unread...)
		old.giveBack()
	}
}

func (r *reader) adaptSize() {
	switch used, size := len(r.unread), cap(r.unread); {
	case used == size:
		r.size, r.smallReads = min(4*size, maxReadAhead), 0
	case used > size/4:
		r.smallReads = 0
	default:
		if r.smallReads++; r.smallReads == shrinkAfter {
			r.size, r.smallReads = max(size/4, smallestBuffer), 0
		}
	}
}

// Read serves the body of a long or fragmented message. Long parts go straight from the socket into p.
func (r *reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && len(p) >= r.size && r.early == nil && r.err == nil {
		r.idle()
		return r.accept(r.stream.Read(p)), nil
	}
	if err := r.need(1); err != nil {
		return 0, err
	}
	return copy(p, r.take(min(len(p), len(r.unread)))), nil
}

// cutOff is the error of a read inside a frame, where the end of the stream is not an orderly one.
func cutOff(err error) error {
	if err == io.EOF { //nolint:errorlint // readers return io.EOF itself
		return io.ErrUnexpectedEOF
	}
	return err
}

// needHeader is need at the start of a frame, where the stream may end.
func (r *reader) needHeader(n int) error {
	err := r.need(n)
	if err != nil && len(r.unread) > 0 {
		return cutOff(err)
	}
	return err
}
