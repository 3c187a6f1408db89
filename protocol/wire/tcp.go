package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"

	"example.com/trainbot/protocol"
)

const lengthBytes = 4

type tcpConn struct {
	net.Conn
	client net.Addr
	reader *bufio.Reader
	limit  int
	large  frameBuffer
}

func newTCPConn(socket net.Conn, client net.Addr, limit int) *tcpConn {
	return &tcpConn{Conn: socket, client: client, reader: bufio.NewReader(socket), limit: limit, large: frameBuffer{closed: make(chan struct{})}}
}

func (c *tcpConn) Encoding() protocol.Encoding { return protocol.MessagePack }
func (c *tcpConn) ClientAddr() string          { return c.client.String() }

func (c *tcpConn) ReadFrame() ([]byte, error) {
	c.large.release()
	header, err := c.take(lengthBytes)
	if err != nil {
		return nil, err
	}
	switch length := int(int32(binary.BigEndian.Uint32(header))); {
	case length <= 0:
		return nil, fmt.Errorf("%w: its length is %d", ErrBadFrame, length)
	case length > c.limit:
		return nil, errTooLarge(c.limit)
	case length <= c.reader.Size():
		return c.take(length)
	default:
		return c.large.readUpTo(c.reader, length)
	}
}

// take returns the next n bytes where they lie in the reader's buffer.
func (c *tcpConn) take(n int) ([]byte, error) {
	data, err := c.reader.Peek(n)
	if err == nil {
		_, err = c.reader.Discard(n)
	}
	return data, err
}

func (c *tcpConn) WriteFrame(frame []byte) error {
	scratch := buffers.Get().(*[]byte)
	defer buffers.Put(scratch)
	_, err := c.Write(append(binary.BigEndian.AppendUint32((*scratch)[:0], uint32(len(frame))), frame...))
	return err
}

func (c *tcpConn) Close() error {
	c.large.close()
	return c.Conn.Close()
}
