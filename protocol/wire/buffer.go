package wire

import (
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

const (
	// Only so many connections at once may hold a frame past this size. A thousand bots that each held a large
	// world's snapshot would take gigabytes; those that wait leave theirs with the server.
	largeFrameBytes = 1<<20 + 1
	maxLargeFrames  = 8
)

var (
	// A connection borrows a buffer only while it holds a frame, so idle ones cost none.
	buffers = sync.Pool{New: func() any { return new(make([]byte, 0, 4096)) }}
	// Large buffers go from one turn to the next. In the common pool, each connection would grow its own.
	largeBuffers = sync.Pool{New: func() any { return new([]byte) }}
	largeFrames  = make(chan struct{}, maxLargeFrames)
)

// frameBuffer is where one connection reads its frames. Only close may be called from another goroutine.
type frameBuffer struct {
	borrowed *[]byte
	lender   *sync.Pool
	hasTurn  atomic.Bool
	closed   chan struct{}
	closing  sync.Once
}

func (b *frameBuffer) release() {
	if b.borrowed != nil {
		b.lender.Put(b.borrowed)
		b.borrowed = nil
		b.endTurn()
	}
}

func (b *frameBuffer) endTurn() {
	if b.hasTurn.Load() && b.hasTurn.Swap(false) {
		<-largeFrames
	}
}

func (b *frameBuffer) close() {
	b.closing.Do(func() { close(b.closed) })
	b.endTurn()
}

func (b *frameBuffer) awaitTurn() error {
	select {
	case largeFrames <- struct{}{}:
		b.hasTurn.Store(true)
	case <-b.closed:
	}
	select {
	case <-b.closed:
		b.endTurn()
		return net.ErrClosed
	default:
		return nil
	}
}

// readUpTo reads until r ends or limit bytes are in. The buffer grows with what has arrived, never by a length
// that the peer claimed.
func (b *frameBuffer) readUpTo(r io.Reader, limit int) ([]byte, error) {
	b.borrowed, b.lender = buffers.Get().(*[]byte), &buffers
	data, err := fill((*b.borrowed)[:0], r, min(limit, largeFrameBytes))
	if err == nil && len(data) < limit {
		if err = b.awaitTurn(); err == nil {
			data, err = fill(b.moveToLargeBuffer(data), r, limit)
		}
	}
	*b.borrowed = data
	return data, err
}

func (b *frameBuffer) moveToLargeBuffer(data []byte) []byte {
	small, large := b.borrowed, largeBuffers.Get().(*[]byte)
	*small, *large = data, append((*large)[:0], data...)
	buffers.Put(small)
	b.borrowed, b.lender = large, &largeBuffers
	return *large
}

func fill(data []byte, r io.Reader, limit int) (_ []byte, err error) {
	for len(data) < limit && err == nil {
		if len(data) == cap(data) {
			data = append(make([]byte, 0, min(2*cap(data), limit)), data...)
		}
		var n int
		n, err = r.Read(data[len(data):min(cap(data), limit)])
		data = data[:len(data)+n]
	}
	return data, err
}

func errTooLarge(limit int) error {
	return fmt.Errorf("%w: a message is larger than the limit of %d bytes", ErrBadFrame, limit)
}
