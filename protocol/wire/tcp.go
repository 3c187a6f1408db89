package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"example.com/trainbot/protocol"
)

const lengthBytes = 4

// tcpConn is either end of the game's wire, where each frame follows its length.
type tcpConn struct{ socketConn }

func newTCPConn(socket net.Conn, client net.Addr, limit int) *tcpConn {
	c := new(tcpConn)
	c.init(socket, nil, client, limit)
	return c
}

func (c *tcpConn) Encoding() protocol.Encoding { return protocol.MessagePack }

func (c *tcpConn) ReadFrame() (frame []byte, err error) {
	c.message.release()
	if c.ended == nil {
		frame, c.ended = c.readFrame()
	}
	return frame, c.ended
}

func (c *tcpConn) readFrame() ([]byte, error) {
	if err := c.in.needHeader(lengthBytes); err != nil {
		return nil, err
	}
	switch length := int(int32(binary.BigEndian.Uint32(c.in.unread))); {
	case length <= 0:
		return nil, c.refuse(fmt.Sprintf("its length is %d", length), lengthBytes, maxHeadBytes)
	case length > c.limit:
		return nil, c.refuse(tooLarge(c.limit), lengthBytes, int64(length))
	default:
		return c.body(lengthBytes, length)
	}
}

func (c *tcpConn) WriteFrame(frame []byte) error {
	if lengthBytes+len(frame) > largestBuffer {
		// A server sends one snapshot to many joiners at once, and a copy for each would take gigabytes.
		parts := net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame}
		_, err := parts.WriteTo(c.in.stream)
		return err
	}
	out := borrow(lengthBytes + len(frame))
	defer out.giveBack()
	_, err := c.in.stream.Write(append(binary.BigEndian.AppendUint32(out.data, uint32(len(frame))), frame...))
	return err
}

func (c *tcpConn) Leave(wait time.Duration) bool {
	c.leave(wait, func() error {
		if socket, ok := c.in.stream.(interface{ CloseWrite() error }); ok {
			return socket.CloseWrite()
		}
		return errors.ErrUnsupported
	})
	return true
}
