package locust

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/protocol"
)

const ioTimeout = 10 * time.Second

// link is a DEALER connection to the master. It dials for itself, because zmq4's sockets hide a lost connection and
// give the greeting no time-out.
type link struct {
	socket net.Conn
	zmq    *zmq4.Conn
	node   string
}

// message is what the master sent, with its data turned into JSON so that it can be read into typed structs.
type message struct {
	kind string
	data json.RawMessage
}

func dial(ctx context.Context, address, node string) (*link, error) {
	socket, err := (&net.Dialer{Timeout: ioTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	l := &link{socket: socket, node: node}
	_ = socket.SetDeadline(time.Now().Add(ioTimeout))
	err = guarded(func() (err error) {
		frames := &boundedFrames{Conn: socket, left: greetingBytes}
		l.zmq, err = zmq4.Open(frames, null.Security(), zmq4.Dealer, zmq4.SocketIdentity(node), false, nil)
		return err
	})
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("%s does not answer as a Locust master: %w", address, err)
	}
	return l, socket.SetDeadline(time.Time{})
}

// guarded turns zmq4's panic on a malformed command into an error.
func guarded(do func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("a malformed ZeroMQ frame: %v", failure)
		}
	}()
	return do()
}

// send takes data that is already MessagePack, or nil for none.
func (l *link) send(kind string, data []byte) error {
	if data == nil {
		data = msgp.AppendNil(nil)
	}
	_ = l.socket.SetWriteDeadline(time.Now().Add(ioTimeout))
	return l.zmq.SendMsg(zmq4.NewMsg(array([][]byte{str(kind), data, str(l.node)})))
}

// dropUnsent makes closing discard what is queued. If a cut link came back, those heartbeats would bring a worker that
// has gone back to life, and the master would give it users.
func (l *link) dropUnsent() {
	if socket, ok := l.socket.(*net.TCPConn); ok {
		_ = socket.SetLinger(0) // it is about to be closed either way
	}
}

func (l *link) receive() (m message, err error) {
	var received zmq4.Msg
	for received.Type != zmq4.UsrMsg || len(received.Frames) == 0 {
		if err := guarded(func() (err error) { received, err = l.zmq.RecvMsg(); return err }); err != nil {
			return m, err
		}
	}
	return parseMessage(received.Frames[len(received.Frames)-1])
}

func parseMessage(frame []byte) (m message, err error) {
	var text bytes.Buffer
	if _, err = msgp.UnmarshalAsJSON(&text, frame); err == nil {
		err = json.Unmarshal(text.Bytes(), &[]any{&m.kind, &m.data})
	}
	if err != nil || m.kind == "" {
		return m, errors.Join(errors.New("the master sent something other than [type, data, node id]"), err)
	}
	return m, nil
}

const greetingBytes = 64

// boundedFrames refuses a ZMTP frame that claims too much, since zmq4 allocates whatever is claimed.
type boundedFrames struct {
	net.Conn
	header []byte
	left   uint64
}

func (b *boundedFrames) Read(p []byte) (int, error) {
	if len(b.header) == 0 && b.left == 0 {
		if err := b.readHeader(); err != nil {
			return 0, err
		}
	}
	if len(b.header) > 0 {
		n := copy(p, b.header)
		b.header = b.header[n:]
		return n, nil
	}
	n, err := b.Conn.Read(p[:min(uint64(len(p)), b.left)])
	b.left -= uint64(n)
	return n, err
}

func (b *boundedFrames) readHeader() error {
	const longSizeFlag = 2
	header := make([]byte, 9)
	if _, err := io.ReadFull(b.Conn, header[:2]); err != nil {
		return err
	}
	b.header, b.left = header[:2], uint64(header[1])
	if header[0]&longSizeFlag == 0 {
		return nil
	}
	if _, err := io.ReadFull(b.Conn, header[2:]); err != nil {
		return err
	}
	b.header, b.left = header, binary.BigEndian.Uint64(header[1:])
	if b.left > protocol.MaxMessageBytes {
		return fmt.Errorf("a message from the master is larger than the limit of %d bytes", protocol.MaxMessageBytes)
	}
	return nil
}
