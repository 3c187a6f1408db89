package sharedworld_test

import (
	"bytes"
	"context"
	"sync/atomic"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// Nothing listens at these. A URL only picks the encoding of a pipe.
var urls = []string{"ws://127.0.0.1:1", "tcp://127.0.0.1:1"}

// changingConn is the server's end of a pipe.
type changingConn struct {
	wire.Conn
	// deliver gives the frames that arrive in place of one that is written.
	deliver func(protocol.Encoding, []byte) [][]byte
}

// parkingConn is the client's end of a pipe, which parks as a socket does.
type parkingConn struct{ wire.Conn }

var parkedFrames atomic.Int64

func (c parkingConn) Park(handle func([]byte) bool) {
	for frame, err := c.ReadFrame(); err == nil && handle(frame); frame, err = c.ReadFrame() {
		parkedFrames.Add(1)
	}
}

func unchanged(_ protocol.Encoding, frame []byte) [][]byte { return [][]byte{frame} }

// dialInMemory makes a bot connect to a server, and passes each frame from it through deliver. The witness gets its
// frames unchanged, since chance decides which bot dials for it.
func dialInMemory(options *client.Options, s *refserver.Server, deliver func(protocol.Encoding, []byte) [][]byte) {
	var next client.Dialing
	options.Observe(client.Observer{Dialing: func(dialing client.Dialing) { next = dialing }})
	options.Dial = func(_ context.Context, address wire.Address) (wire.Conn, error) {
		deliver := deliver
		if next.Witness != "" {
			deliver = unchanged
		}
		const queue = 256
		clientEnd, serverEnd := fixture.Pipe(address.Encoding(), queue, queue)
		s.Accept(changingConn{serverEnd, deliver})
		return parkingConn{clientEnd}, nil
	}
}

func (c changingConn) WriteFrame(frame []byte) error {
	for _, frame := range c.deliver(c.Encoding(), bytes.Clone(frame)) {
		if err := c.Conn.WriteFrame(frame); err != nil {
			return err
		}
	}
	return nil
}
