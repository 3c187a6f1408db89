package wire

import (
	"bytes"
	"crypto/rand"
	"net"
	"sync"
	"time"

	"github.com/gobwas/ws"
)

const (
	// closeAnswerTimeout bounds the write of a close frame that answers the server, which may no longer read.
	closeAnswerTimeout = 250 * time.Millisecond
	// RFC 6455 lets a client that is behind answer only the latest pings.
	maxQueuedPongs = 32
)

func (c *webSocketClient) WriteFrame(frame []byte) error { return c.out.write(ws.OpBinary, frame, nil) }

func (c *webSocketClient) Leave(wait time.Duration) bool {
	c.leave(wait, func() error {
		return c.out.write(ws.OpClose, ws.NewCloseFrameBody(ws.StatusNormalClosure, ""), net.ErrClosed)
	})
	return true
}

func (c *webSocketClient) answerClose(payload []byte, cause error) {
	defer c.closeAfter(closeAnswerTimeout)()
	_ = c.out.write(ws.OpClose, payload, cause)
}

// webSocketWriter writes a client's frames, for any number of goroutines.
type webSocketWriter struct {
	stream net.Conn

	writing sync.Mutex
	closed  error // why a close frame was sent, after which nothing else may be

	mu      sync.Mutex
	pongs   [][]byte
	ponging bool
}

// write sends one masked frame in one write. If closed is not nil, all later writes fail with it.
func (w *webSocketWriter) write(op ws.OpCode, payload []byte, closed error) error {
	header := ws.Header{Fin: true, OpCode: op, Masked: true, Length: int64(len(payload))}
	_, _ = rand.Read(header.Mask[:]) // it never fails
	out := borrow(ws.MaxHeaderSize + len(payload))
	defer out.giveBack()
	if err := ws.WriteHeaderBuffer(out, header, out.data); err != nil {
		return err
	}
	frame := append(out.data, payload...) //nolint:gocritic // out has room, and keeps only its capacity
	ws.Cipher(frame[len(out.data):], header.Mask, 0)

	w.writing.Lock()
	defer w.writing.Unlock()
	if w.closed != nil {
		return w.closed
	}
	w.closed = closed
	_, err := w.stream.Write(frame)
	return err
}

// queuePong answers a ping on another goroutine. A server that pings and does not read must not stop the client's
// reading, which would look as if the server had stopped sending.
func (w *webSocketWriter) queuePong(payload []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pongs) == maxQueuedPongs {
		w.pongs = w.pongs[1:]
	}
	w.pongs = append(w.pongs, bytes.Clone(payload))
	if !w.ponging {
		w.ponging = true
		go w.writePongs()
	}
}

func (w *webSocketWriter) writePongs() {
	for pongs := w.takePongs(); len(pongs) > 0; pongs = w.takePongs() {
		for _, payload := range pongs {
			_ = w.write(ws.OpPong, payload, nil) // the reader learns of a lost connection by itself
		}
	}
}

func (w *webSocketWriter) takePongs() (pongs [][]byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pongs, w.pongs = w.pongs, nil
	w.ponging = len(pongs) > 0
	return pongs
}
