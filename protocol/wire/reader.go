package wire

import (
	"io"
	"net"
	"sync/atomic"
)

// maxReadAhead is the most that one read takes from the socket. Frames up to this size are returned where they were
// read.
const maxReadAhead = 64 << 10

// reader takes all that a socket holds in one read, if one of the process's few read-ahead buffers is free, and
// otherwise little more than the frame in hand. Unlike bufio.Reader it borrows its buffer and, on a plain TCP socket,
// gives it back while nothing arrives.
type reader struct {
	stream net.Conn
	// early is read first. It is the stream, after any bytes that came with the upgrade's response.
	early  io.Reader
	socket readySocket
	// parked stands in for the socket while a shared reader has it, and until all that was noted there is read.
	parked interface{ fill(*reader) }
	// leaving is set once another goroutine may be taking bytes from the stream.
	leaving atomic.Bool

	held   *buffer
	unread []byte // within held, with the free room as its capacity, or else from add
	wanted int    // by the call of need that is under way
	// filled is set if the last read of a stream that is not a plain socket left no room, so that more is likely
	// waiting.
	filled bool
	err    error
}

func (r *reader) init(stream net.Conn, early io.Reader) {
	r.stream, r.early = stream, early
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
		r.wanted = n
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
	case r.parked != nil:
		r.parked.fill(r)
	case r.early != nil:
		room := r.room(false)
		// A short read has emptied the upgrade's buffer, which can now be collected.
		n, err = r.early.Read(room)
		if n < len(room) {
			r.early = nil
		}
	case r.socket.raw != nil:
		n, err = r.readWhenReady()
	default:
		room := r.room(r.filled)
		n, err = r.stream.Read(room)
		r.filled = n == len(room)
	}
	r.unread = r.unread[:len(r.unread)+r.accept(n, err)]
	if r.err != nil {
		r.idle()
	}
}

// add appends bytes that another reader took from the socket. They never change, so they need no copy.
func (r *reader) add(read []byte) {
	if len(r.unread) == 0 {
		r.idle()
		r.unread = read[:len(read):len(read)]
		return
	}
	r.moveTo(borrow(len(r.unread) + len(read)))
	r.unread = append(r.unread, read...)
}

// accept notes the result of a read, and returns how many of its bytes may be used.
func (r *reader) accept(n int, err error) int {
	r.err = err
	if r.leaving.Load() {
		r.err = net.ErrClosed
		return 0
	}
	return n
}

// room moves the unread bytes to the front of a buffer, and returns where to read to. A read that may have to wait
// must not ask for readAhead.
func (r *reader) room(readAhead bool) []byte {
	size, into := max(r.wanted, smallestBuffer), r.held
	if into != nil && into.readAhead && readAhead {
		return r.moveTo(into)
	}
	if readAhead && len(r.unread) < smallestBuffer {
		if free := borrowReadAhead(); free != nil {
			return r.moveTo(free)
		}
	}
	if into == nil || into.readAhead || sizeIndex(cap(into.data)) != sizeIndex(size) {
		into = borrow(size)
	}
	room := r.moveTo(into)
	return room[:min(len(room), size+smallestBuffer/2-len(r.unread))]
}

// moveTo puts the unread bytes at the front of a buffer, and returns what is free after them.
func (r *reader) moveTo(b *buffer) []byte {
	r.unread = append(b.data, r.unread...)
	if r.held != nil && r.held != b {
		r.held.giveBack()
	}
	r.held = b
	return r.unread[len(r.unread):cap(r.unread)]
}

// idle gives the buffer back before a wait. A part of a frame stays, in a buffer of that frame's size.
func (r *reader) idle() {
	switch {
	case r.held == nil:
	case len(r.unread) == 0:
		r.held.giveBack()
		r.held, r.unread = nil, nil
	case r.held.readAhead:
		r.moveTo(borrow(max(r.wanted, len(r.unread))))
	}
}

// shrink gives up a buffer that is far larger than its unread bytes. It may move or overwrite all that were taken.
func (r *reader) shrink() {
	switch {
	case r.held == nil || cap(r.held.data) == smallestBuffer || len(r.unread) > cap(r.held.data)/4:
	case len(r.unread) == 0:
		r.idle()
	default:
		r.moveTo(borrow(len(r.unread)))
	}
}

// Read serves the body of a long or fragmented message. Long parts go straight from the socket into p.
func (r *reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && len(p) >= smallestBuffer && r.early == nil && r.parked == nil && r.err == nil {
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
