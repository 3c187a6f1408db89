package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/gobwas/ws"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
)

// webSocketClient is the client's end of the native wire.
//
// WHY_NEW_IMPLEMENTATION: coder/websocket keeps two buffers for each connection, copies each message, and gives
// violations of RFC 6455 neither a type nor their bytes. gobwas/ws reads and checks the headers here.
type webSocketClient struct {
	socketConn
	out     webSocketWriter
	header  bytes.Reader
	scratch [ws.MaxHeaderSize]byte
}

func newWebSocketClient(stream net.Conn, early io.Reader, limit int) *webSocketClient {
	c := new(webSocketClient)
	c.init(stream, early, stream.LocalAddr(), limit)
	c.allowParking()
	c.out.stream = c.in.stream
	return c
}

func (c *webSocketClient) Encoding() protocol.Encoding { return protocol.CBOR }

func (c *webSocketClient) ReadFrame() (frame []byte, err error) {
	c.message.release()
	if c.ended == nil {
		// Waiting here, and not in readMessage, keeps the stack of an idle connection small.
		c.ended = c.in.needHeader(ws.MinHeaderSize)
	}
	if c.ended == nil {
		frame, c.ended = c.readMessage()
	}
	return frame, c.ended
}

func (c *webSocketClient) readMessage() ([]byte, error) {
	state := ws.StateClientSide
	for {
		h, headerBytes, err := c.readHeader(state)
		switch {
		case err != nil && state.Fragmented():
			return nil, cutOff(err)
		case err != nil:
			return nil, err
		case h.OpCode.IsControl():
			err = c.readControl(h, headerBytes)
		case h.OpCode == ws.OpText:
			err = c.fail(ws.StatusUnsupportedData, textMessage, headerBytes, h.Length)
		case h.Length > int64(c.limit-len(c.message.bytes())):
			err = c.fail(ws.StatusMessageTooBig, tooLarge(c.limit), headerBytes, h.Length)
		case h.Fin && !state.Fragmented():
			return c.body(headerBytes, int(h.Length))
		default:
			state = state.Set(ws.StateFragmented)
			c.in.take(headerBytes)
			err = c.message.readUpTo(&c.in, len(c.message.bytes())+int(h.Length), c.limit)
			if err == nil && h.Fin {
				return c.message.bytes(), nil
			}
		}
		if err != nil {
			return nil, cutOff(err)
		}
	}
}

// readHeader checks the next frame's header and leaves it unread, so that a refusal can show it.
func (c *webSocketClient) readHeader(state ws.State) (h ws.Header, headerBytes int, err error) {
	for want := ws.MinHeaderSize; ; want = len(c.in.unread) + 1 {
		if err = c.in.needHeader(want); err != nil {
			return h, 0, err
		}
		c.header.Reset(c.in.unread)
		h, err = ws.ReadHeaderBuffer(&c.header, c.scratch[:])
		headerBytes = len(c.in.unread) - c.header.Len()
		c.header.Reset(nil) // or it would keep a buffer alive while the connection is idle
		if err == nil || !errors.Is(cutOff(err), io.ErrUnexpectedEOF) {
			break
		}
	}
	if err == nil {
		err = ws.CheckHeader(h, state)
	}
	if err == nil && headerBytes != ws.HeaderSize(h) {
		err = errors.New("the length is not in its shortest form")
	}
	if err != nil {
		err = c.forbidden(err, h, headerBytes)
	}
	return h, headerBytes, err
}

func (c *webSocketClient) readControl(h ws.Header, headerBytes int) error {
	size := headerBytes + int(h.Length)
	if err := c.in.need(size); err != nil {
		return err
	}
	switch payload := c.in.unread[headerBytes:size]; h.OpCode {
	case ws.OpPing:
		c.out.queuePong(payload)
	case ws.OpClose:
		closed, err := parseClose(payload)
		if err != nil {
			return c.forbidden(err, h, headerBytes)
		}
		closed.Reason = secret.Hide(closed.Reason)
		c.answerClose(payload[:min(len(payload), closeCodeBytes)], closed)
		return closed
	}
	c.in.take(size)
	return nil
}

const closeCodeBytes = 2

func parseClose(payload []byte) (*CloseError, error) {
	if len(payload) == 0 {
		return &CloseError{Code: int(ws.StatusNoStatusRcvd)}, nil
	}
	if len(payload) < closeCodeBytes {
		return nil, errors.New("a close frame holds half a code")
	}
	code, reason := ws.ParseCloseFrameData(payload)
	if err := ws.CheckCloseFrameData(code, reason); err != nil {
		return nil, fmt.Errorf("close code %d: %w", code, err)
	}
	return &CloseError{Code: int(code), Reason: reason}, nil
}

func (c *webSocketClient) forbidden(cause error, h ws.Header, headerBytes int) error {
	reason := fmt.Sprintf("RFC 6455 forbids the frame that starts with % x: %v", c.quote(headerBytes), cause)
	return c.fail(ws.StatusProtocolError, reason, headerBytes, h.Length)
}

// fail refuses the next frame, and tells the server so with code.
func (c *webSocketClient) fail(code ws.StatusCode, reason string, headerBytes int, length int64) error {
	refusal := c.refuse(reason, headerBytes, length)
	c.answerClose(ws.NewCloseFrameBody(code, ""), refusal)
	return refusal
}
