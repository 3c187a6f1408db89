package cohort_test

import (
	"bytes"
	"context"
	"io"

	"example.com/trainbot/internal/network/attempt"
	"example.com/trainbot/internal/server"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// Nothing listens at these. A URL only picks the encoding of a memoryConn.
var urls = []string{"ws://127.0.0.1:1", "tcp://127.0.0.1:1"}

// memoryConn is one end of a connection that works in virtual time.
type memoryConn struct {
	encoding protocol.Encoding
	in, out  chan []byte
	ended    context.Context
	close    func()
	// deliver gives the frames that arrive in place of one that is written.
	deliver func(protocol.Encoding, []byte) [][]byte
}

func unchanged(_ protocol.Encoding, frame []byte) [][]byte { return [][]byte{frame} }

// dialInMemory connects to a server, and passes each frame from it through deliver. The witness gets its frames
// unchanged, since chance decides which bot dials for it.
func dialInMemory(s *server.Server, deliver func(protocol.Encoding, []byte) [][]byte) func(context.Context, wire.Address) (wire.Conn, error) {
	return func(ctx context.Context, address wire.Address) (wire.Conn, error) {
		deliver := deliver
		if attempt.From(ctx).Witness != "" {
			deliver = unchanged
		}
		const queue = 256
		up, down := make(chan []byte, queue), make(chan []byte, queue)
		ended, closeBoth := context.WithCancel(context.Background())
		s.Accept(&memoryConn{address.Encoding(), up, down, ended, closeBoth, deliver})
		return &memoryConn{address.Encoding(), down, up, ended, closeBoth, unchanged}, nil
	}
}

func (c *memoryConn) Encoding() protocol.Encoding { return c.encoding }
func (c *memoryConn) ClientAddr() string          { return "memory" }

func (c *memoryConn) Close() error {
	c.close()
	return nil
}

func (c *memoryConn) ReadFrame() ([]byte, error) {
	select {
	case frame := <-c.in:
		if c.ended.Err() == nil {
			return frame, nil
		}
	case <-c.ended.Done():
	}
	return nil, io.EOF
}

func (c *memoryConn) WriteFrame(frame []byte) error {
	for _, frame := range c.deliver(c.encoding, bytes.Clone(frame)) {
		select {
		case c.out <- frame:
		case <-c.ended.Done():
			return io.ErrClosedPipe
		}
	}
	return nil
}
