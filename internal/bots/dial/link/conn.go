package link

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"sync"

	"example.com/trainbot/client"
)

// conn is an impaired connection. One goroutine takes from the socket only what the link could carry, and leaves
// the rest there for the server to feel. Another writes what the bot sent, when it is due. A deadline applies to
// the socket, so its error arrives as late as data would.
type conn struct {
	net.Conn
	link     *Link
	down, up *direction
	// life ends with the connection, and its cause is the error of every later call.
	life context.Context
	end  context.CancelCauseFunc

	reading, writing sync.Mutex
	arrived          packet // what is left of the packet in hand
}

func newConn(l *Link, socket net.Conn, number uint64) *conn {
	c := &conn{Conn: socket, link: l}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.down = newDirection(l, c.life.Done(), 2*number)
	c.up = newDirection(l, c.life.Done(), 2*number+1)
	go c.receive()
	go c.send()
	if l.spec.CutEvery > 0 {
		go c.cutWhenDue()
	}
	return c
}

func (c *conn) receive() {
	const smallestBuffer = 2 << 10
	buffer := make([]byte, c.down.packetBytes)
	for c.link.awaitThaw(c.life.Done()) {
		n, err := c.Conn.Read(buffer)
		if !c.down.pace(n) || !c.down.put(packet{data: bytes.Clone(buffer[:n]), end: err}) || err != nil {
			return
		}
		// The buffer is held during each wait, so it follows the size of what arrives.
		fits := max(2*n, smallestBuffer)
		if n == len(buffer) && n < c.down.packetBytes {
			buffer = make([]byte, c.down.packetBytes)
		} else if fits <= len(buffer)/4 {
			buffer = make([]byte, fits)
		}
	}
}

// send drops what follows a failed write. The socket's reads fail too, after whatever the server had to say.
func (c *conn) send() {
	defer c.up.stop()
	for {
		p, ok := c.up.take()
		if !ok || !c.up.pace(len(p.data)) {
			return
		}
		if p.end != nil {
			if socket, ok := c.Conn.(interface{ CloseWrite() error }); ok {
				_ = socket.CloseWrite()
			}
			return
		}
		if _, err := c.Conn.Write(p.data); err != nil {
			return
		}
	}
}

// cutWhenDue resets the connection, as a router that has forgotten it would.
func (c *conn) cutWhenDue() {
	if !c.link.sleep(c.link.untilCut(), c.life.Done()) || c.link.isLifted() {
		return
	}
	if socket, ok := c.Conn.(*net.TCPConn); ok {
		_ = socket.SetLinger(0)
	}
	_ = c.closeWith(client.ErrDropped)
}

func (c *conn) Read(into []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	for len(c.arrived.data) == 0 && c.arrived.end == nil && c.life.Err() == nil {
		c.arrived, _ = c.down.take()
	}
	if c.life.Err() != nil {
		return 0, context.Cause(c.life)
	}
	if len(c.arrived.data) == 0 {
		return 0, c.arrived.end
	}
	n := copy(into, c.arrived.data)
	c.arrived.data = c.arrived.data[n:]
	return n, nil
}

// Write returns once the data is on its way, as it does on a socket, so the link's delay is not the bot's lateness.
func (c *conn) Write(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	for part := range slices.Chunk(data, c.up.packetBytes) {
		if !c.up.put(packet{data: bytes.Clone(part)}) && c.life.Err() != nil {
			return 0, context.Cause(c.life)
		}
	}
	return len(data), nil
}

// CloseWrite ends the stream to the server, behind what is on its way.
func (c *conn) CloseWrite() error {
	c.up.put(packet{end: io.EOF})
	return context.Cause(c.life)
}

// Close drops the connection at once, with all that is on its way.
func (c *conn) Close() error { return c.closeWith(net.ErrClosed) }

func (c *conn) closeWith(cause error) error {
	c.end(cause)
	c.down.stop()
	c.up.stop()
	return c.Conn.Close()
}
