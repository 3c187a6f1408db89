package sharedworld_test

import (
	"bytes"
	"context"
	"sync/atomic"
	"time"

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
type parkingConn struct {
	wire.Conn
	arrivals chan arrival
	last     arrival
	parked   atomic.Bool
	// batch is how many of the arrivals came before batchAt.
	batch       int
	batchAt     time.Time
	readThrough func(time.Time)
}

type arrival struct {
	frame []byte
	err   error
	at    time.Time
}

var parkedFrames atomic.Int64

func newParkingConn(pipe wire.Conn) *parkingConn {
	c := &parkingConn{Conn: pipe, arrivals: make(chan arrival, 1000), readThrough: func(time.Time) {}}
	go func() {
		for next := (arrival{}); next.err == nil; c.arrivals <- next {
			next.frame, next.err = pipe.ReadFrame()
			next.at = time.Now()
		}
	}()
	return c
}

func (c *parkingConn) Park(readThrough func(time.Time)) {
	if !c.parked.Swap(true) {
		c.readThrough, c.batchAt = readThrough, time.Now()
	}
}

func (c *parkingConn) Arrival() (time.Time, bool) { return c.last.at, c.batch > 0 }

func (c *parkingConn) WriteFrame(frame []byte) error {
	c.parked.Store(false)
	return c.Conn.WriteFrame(frame)
}

func (c *parkingConn) ReadFrame() ([]byte, error) {
	for c.batch == 0 && c.parked.Load() {
		c.readThrough(c.batchAt)
		time.Sleep(wire.ParkDelay)
		c.batch, c.batchAt = len(c.arrivals), time.Now()
		parkedFrames.Add(int64(c.batch))
	}
	if c.batch == 0 {
		c.readThrough(time.Time{})
	}
	c.batch = max(0, c.batch-1)
	if c.last.err == nil {
		c.last = <-c.arrivals
	}
	return c.last.frame, c.last.err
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
		return newParkingConn(clientEnd), nil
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
