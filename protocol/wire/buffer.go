package wire

import (
	"io"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
)

// Buffers come in sizes that double from the smallest to the largest. A connection borrows one only while it holds
// bytes, so idle connections cost none.
const (
	bufferSizes    = 7
	smallestBuffer = 2 << 10
	largestBuffer  = smallestBuffer << (bufferSizes - 1)
)

var (
	buffers [bufferSizes]sync.Pool
	// Buffers past the largest size go from one turn in the queue to the next, and keep what they have grown to.
	grownBuffers sync.Pool
)

// There are only a few buffers for reading ahead. After a pause every socket holds a backlog, and every bot may have
// to wait for the one that simulates the next tick; with 64 KiB each, they would treble the process's memory.
var (
	readAheadBuffers    sync.Pool
	readAheadCount      atomic.Int32
	maxReadAheadBuffers = int32(8 * runtime.GOMAXPROCS(0))
)

type buffer struct {
	data      []byte
	readAhead bool
}

func sizeIndex(size int) int { return bits.Len(uint(max(size, 1)-1) / smallestBuffer) }

func poolFor(size int) *sync.Pool {
	if size > largestBuffer {
		return &grownBuffers
	}
	return &buffers[sizeIndex(size)]
}

// borrow returns an empty buffer with room for size bytes.
func borrow(size int) *buffer {
	if b, ok := poolFor(size).Get().(*buffer); ok && cap(b.data) >= size {
		return b
	}
	if size <= largestBuffer {
		size = smallestBuffer << sizeIndex(size)
	}
	return &buffer{data: make([]byte, 0, size)}
}

// borrowReadAhead returns nil if all are in use.
func borrowReadAhead() *buffer {
	if b, ok := readAheadBuffers.Get().(*buffer); ok {
		return b
	}
	if readAheadCount.Add(1) > maxReadAheadBuffers {
		readAheadCount.Add(-1)
		return nil
	}
	b := &buffer{data: make([]byte, 0, maxReadAhead), readAhead: true}
	// The pool may drop a buffer, and a connection may be dropped with one.
	runtime.AddCleanup(b, func(count *atomic.Int32) { count.Add(-1) }, &readAheadCount)
	return b
}

func (b *buffer) giveBack() {
	b.data = b.data[:0]
	if b.readAhead {
		readAheadBuffers.Put(b)
	} else {
		poolFor(cap(b.data)).Put(b)
	}
}

func (b *buffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	return len(p), nil
}

// message collects a message that comes in fragments, or that is too long to be returned where it was read.
// Its memory grows with what has arrived, never by a length that the peer claimed.
type message struct {
	turn
	held *buffer
}

func (m *message) bytes() []byte {
	if m.held == nil {
		return nil
	}
	return m.held.data
}

func (m *message) release() {
	if m.held != nil {
		m.held.giveBack()
		m.held = nil
	}
	m.endTurn()
}

// readUpTo reads until the message is size bytes long, or r fails or ends. It will grow to no more than most bytes.
func (m *message) readUpTo(r io.Reader, size, most int) error {
	for len(m.bytes()) < size {
		if err := m.makeRoom(most); err != nil {
			return err
		}
		data := m.held.data
		n, err := r.Read(data[len(data):min(cap(data), size)])
		m.held.data = data[:len(data)+n]
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *message) makeRoom(most int) error {
	data := m.bytes()
	if len(data) < cap(data) {
		return nil
	}
	size := min(max(2*len(data), smallestBuffer), most)
	if size > largestBuffer {
		if err := m.awaitTurn(most); err != nil {
			return err
		}
	}
	larger := borrow(size)
	larger.data = append(larger.data, data...)
	// An outgrown buffer from grownBuffers would be outgrown again by the next connection.
	if m.held != nil && cap(data) <= largestBuffer {
		m.held.giveBack()
	}
	m.held = larger
	return nil
}
