package session

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"regexp"
	"strings"

	"github.com/gobwas/ws"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

const (
	lengthBytes  = 4
	maxHeadBytes = http.DefaultMaxHeaderBytes
)

// The reasons for which a connection cannot be read that are no fault of the server's stream.
var (
	ErrCompressed = errors.New("its WebSocket frames are compressed; turn permessage-deflate off, or use trainbot tap")
	ErrNoUpgrade  = errors.New("the server did not answer with the upgrade to WebSocket")
)

// closed is a WebSocket's close frame, by its code.
type closed ws.StatusCode

func (c closed) Error() string { return fmt.Sprint("close code ", int(c)) }

// frames cuts one direction of a connection into frames. Its memory grows with what has arrived, never by a length
// that a peer claimed.
type frames struct {
	side   Side
	unread bytes.Buffer
	// upgraded is set after an HTTP head, and started after that or a first frame.
	upgraded, started bool
	// searched is how much of an unfinished head has no end in it.
	searched int

	state     ws.State
	fragments []byte
}

func (f *frames) encoding() protocol.Encoding {
	if f.upgraded {
		return protocol.CBOR
	}
	return protocol.MessagePack
}

// next returns nil until a frame is whole. The frame is valid until more is written.
func (f *frames) next() ([]byte, error) {
	// As a length, the G of GET or the H of HTTP would be far past the limit.
	if start := f.unread.Bytes(); !f.started && len(start) > 0 && start[0] == "GH"[f.side] {
		if err := f.readHead(); err != nil || !f.upgraded {
			return nil, err
		}
	}
	if f.upgraded {
		return f.nextMessage()
	}
	if f.unread.Len() < lengthBytes {
		return nil, nil
	}
	f.started = true
	length := int(int32(binary.BigEndian.Uint32(f.unread.Bytes())))
	if length <= 0 || length > protocol.MaxMessageBytes {
		return nil, fmt.Errorf("its length is %d, and the limit is %d bytes", length, protocol.MaxMessageBytes)
	}
	return f.take(lengthBytes, length), nil
}

// take returns nil until the body is all there.
func (f *frames) take(header, body int) []byte {
	if f.unread.Len() < header+body {
		return nil
	}
	return f.unread.Next(header + body)[header:]
}

func (f *frames) nextMessage() ([]byte, error) {
	for {
		h, payload, err := f.nextFragment()
		switch {
		case payload == nil:
			return nil, err
		case h.OpCode == ws.OpClose:
			code, _ := ws.ParseCloseFrameData(payload)
			return nil, closed(code)
		case h.OpCode.IsControl():
		case h.OpCode == ws.OpText && f.side == Server:
			return nil, errors.New("it is a text message, and the wire has only binary ones")
		case !h.Fin:
			f.state, f.fragments = ws.StateFragmented, append(f.fragments, payload...)
		case len(f.fragments) > 0:
			payload = append(f.fragments, payload...)
			fallthrough
		default:
			f.state, f.fragments = 0, nil
			return payload, nil
		}
	}
}

func (f *frames) nextFragment() (h ws.Header, payload []byte, err error) {
	rest := bytes.NewReader(f.unread.Bytes())
	h, err = ws.ReadHeader(rest)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return h, nil, nil
	} else if err == nil {
		reader := [...]ws.State{Client: ws.StateServerSide, Server: ws.StateClientSide}[f.side]
		err = ws.CheckHeader(h, f.state|reader)
	}
	if err != nil {
		return h, nil, fmt.Errorf("RFC 6455 forbids it: %w", err)
	}
	if h.Length > int64(protocol.MaxMessageBytes-len(f.fragments)) {
		return h, nil, fmt.Errorf("it is larger than the limit of %d bytes", protocol.MaxMessageBytes)
	}
	payload = f.take(f.unread.Len()-rest.Len(), int(h.Length))
	if h.Masked {
		ws.Cipher(payload, h.Mask, 0)
	}
	return h, payload, nil
}

var (
	headEnd = regexp.MustCompile(`\n\r?\n`)
	// plainHeader matches the headers that never hold a secret, and whose common words must stay readable.
	plainHeader = regexp.MustCompile(`^(Connection|Upgrade|Date|Server|Pragma|Cache-Control|Accept.*|Sec-Fetch-.*|` +
		`Sec-Websocket-(Key|Accept|Version|Extensions))$`)
)

// readHead takes the upgrade's request or its answer once that is whole, and makes its tokens secret.
func (f *frames) readHead() error {
	end := headEnd.FindIndex(f.unread.Bytes()[f.searched:])
	if end == nil {
		if f.searched = max(0, f.unread.Len()-len("\n\r")); f.searched > maxHeadBytes {
			return ErrNoUpgrade
		}
		return nil
	}
	head := textproto.NewReader(bufio.NewReader(bytes.NewReader(f.unread.Next(f.searched + end[1]))))
	line, _ := head.ReadLine() // the head has a line
	header, err := head.ReadMIMEHeader()
	words := strings.Fields(line)
	switch {
	case err != nil || len(words) < 2 || (f.side == Server && words[1] != "101"):
		return ErrNoUpgrade
	case f.side == Server && header.Get("Sec-WebSocket-Extensions") != "":
		return ErrCompressed
	}
	_, query, _ := strings.Cut(words[1], "?")
	secret.AddSent(secret.OfURL(&url.URL{RawQuery: query})...)
	for name, values := range header {
		if !plainHeader.MatchString(name) {
			value := strings.ReplaceAll(strings.Join(values, ","), wire.Subprotocol, "")
			secret.AddSent(secret.OfHeaderLine(name + ":" + value)...)
		}
	}
	f.upgraded, f.started = true, true
	return nil
}
