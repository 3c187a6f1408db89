package wire

import (
	"bytes"
	"errors"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gobwas/ws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/secret"
)

func onEveryEnd(t *testing.T, name string, test func(*testing.T, Conn, peer)) {
	for end, open := range webSocketEnds {
		t.Run(name+"/"+end, func(t *testing.T) {
			conn, p := open(t)
			test(t, conn, p)
		})
	}
}

func expectFrame(t *testing.T, conn Conn, want string) {
	t.Helper()
	frame, err := conn.ReadFrame()
	require.NoError(t, err)
	require.True(t, want == string(frame), "%d bytes in place of %d", len(frame), len(want))
}

func digits(size int) string { return strings.Repeat("0123456", size/7+1)[:size] }

func TestWhatRFC6455Allows(t *testing.T) {
	onEveryEnd(t, "lengths", func(t *testing.T, conn Conn, p peer) {
		sizes := []int{0, 1, 125, 126, 127, 65535, 65536, 65537, largestBuffer, largestBuffer + 1, testLimit, 3}
		var frames [][]byte
		for _, size := range sizes {
			frames = append(frames, p.frame(0x82, digits(size)))
		}
		p.send(frames...)
		for _, size := range sizes {
			expectFrame(t, conn, digits(size))
		}
		_, err := conn.ReadFrame()
		assert.Equal(t, io.EOF, err)
	})
	onEveryEnd(t, "fragments around pings", func(t *testing.T, conn Conn, p peer) {
		p.send(p.frame(0x02, ""), p.frame(0x00, "ab"), p.frame(0x89, "one"), p.frame(0x8a, "unasked"),
			p.frame(0x89, digits(125)),
			p.frame(0x00, digits(testLimit-2)), p.frame(0x80, ""), p.frame(0x82, "next"))
		expectFrame(t, conn, "ab"+digits(testLimit-2))
		expectFrame(t, conn, "next")
		p.expect(t, ws.OpPong, "one")
		p.expect(t, ws.OpPong, digits(125))
	})
	onEveryEnd(t, "writes", func(t *testing.T, conn Conn, p peer) {
		for _, size := range []int{1, 125, 126, 65535, 65536, testLimit} {
			frame, written := []byte(digits(size)), make(chan error)
			go func() { written <- conn.WriteFrame(frame) }()
			p.expect(t, ws.OpBinary, digits(size))
			require.NoError(t, <-written)
			require.True(t, digits(size) == string(frame), "the caller's frame was masked")
		}
	})
}

func TestACloseFrameGivesItsCodeAndReasonAndIsAnswered(t *testing.T) {
	for payload, want := range map[string]CloseError{
		"": {1005, ""}, "\x03\xe8": {1000, ""}, "\x03\xf5voll ☹": {1013, "voll ☹"}, "\x0f\xa1banned": {4001, "banned"},
	} {
		onEveryEnd(t, want.Error(), func(t *testing.T, conn Conn, p peer) {
			p.send(p.frame(0x02, "half"), p.frame(0x88, payload))
			_, err := conn.ReadFrame()
			assert.Equal(t, &want, err)
			p.expect(t, ws.OpClose, payload[:min(len(payload), 2)])
			assert.Error(t, conn.WriteFrame([]byte{1}))
		})
	}
}

func TestWhatRFC6455OrTheWireForbidsIsABadFrame(t *testing.T) {
	one := func(first byte, payload string) func(peer) [][]byte {
		return func(p peer) [][]byte { return [][]byte{p.frame(first, payload)} }
	}
	for name, frames := range map[string]func(peer) [][]byte{
		"reserved bit 1": one(0xc2, "abc"), "reserved bit 2": one(0xa2, "abc"), "reserved bit 3": one(0x99, "abc"),
		"reserved opcode": one(0x83, ""), "reserved control opcode": one(0x8b, ""), "text": one(0x81, "{}"),
		"continuation of nothing": one(0x80, "a"), "long ping": one(0x89, digits(126)),
		"fragmented ping":   one(0x09, "a"),
		"half a close code": one(0x88, "\x03"), "close code 999": one(0x88, "\x03\xe7"),
		"close code 1005": one(0x88, "\x03\xed"),
		"close code 5000": one(0x88, "\x13\x88"), "too long": one(0x82, digits(testLimit+1)),
		"too long in fragments": func(p peer) [][]byte {
			return [][]byte{p.frame(0x02, digits(testLimit)), p.frame(0x80, "a")}
		},
		"message inside a message": func(p peer) [][]byte { return [][]byte{p.frame(0x02, "a"), p.frame(0x82, "b")} },
		"wrong mask": func(p peer) [][]byte {
			return [][]byte{peer{isClient: !p.isClient}.frame(0x82, "a")}
		},
		"length of 64 bits": func(p peer) [][]byte {
			frame := p.frame(0x82, digits(65536))[:20]
			frame[2] = 0x80
			return [][]byte{frame}
		},
	} {
		onEveryEnd(t, name, func(t *testing.T, conn Conn, p peer) {
			sent := frames(p)
			p.send(sent...)
			_, err := conn.ReadFrame()
			require.ErrorIs(t, err, ErrBadFrame)
			var refused *FrameError
			require.ErrorAs(t, err, &refused)
			if !p.isClient {
				assert.True(t, bytes.HasPrefix(sent[len(sent)-1], refused.Head), "% x", refused.Head)
				assert.GreaterOrEqual(t, len(refused.Head), 2)
				assert.LessOrEqual(t, len(refused.Head), maxHeadBytes)
				p.expect(t, ws.OpClose, "\x03")
			}
		})
	}
}

// coder/websocket lets these two pass, so the server's end does.
func TestAClientAlsoRefusesAPaddedLengthAndAReasonThatIsNotText(t *testing.T) {
	for _, frame := range []string{"\x82\x7e\x00\x01a", "\x88\x03\x03\xe8\xff"} {
		conn, p := webSocketEnds["client"](t)
		p.send([]byte(frame), p.frame(0x82, "next"))
		for range 2 {
			_, err := conn.ReadFrame()
			var refused *FrameError
			require.ErrorAs(t, err, &refused)
			assert.Equal(t, frame, string(refused.Head))
		}
	}
}

func TestACutOffMessageIsALostConnection(t *testing.T) {
	for name, cut := range map[string]func(peer) []byte{
		"in the header":     func(p peer) []byte { return p.frame(0x82, digits(300))[:3] },
		"in the payload":    func(p peer) []byte { return p.frame(0x82, digits(300))[:200] },
		"in a long payload": func(p peer) []byte { return p.frame(0x82, digits(testLimit))[:150_000] },
		"between fragments": func(p peer) []byte { return p.frame(0x02, "whole") },
		"in a close frame":  func(p peer) []byte { return p.frame(0x88, "\x03\xe8going")[:7] },
	} {
		onEveryEnd(t, name, func(t *testing.T, conn Conn, p peer) {
			p.send(cut(p))
			_, err := conn.ReadFrame()
			assert.Equal(t, io.ErrUnexpectedEOF, cutOff(err))
			assert.True(t, p.isClient || errors.Is(err, io.ErrUnexpectedEOF))
		})
	}
}

func TestFramesThatComeWithTheUpgradeAreKept(t *testing.T) {
	for _, count := range []int{1, 30, 100} { // less than one buffer of ours, than net/http's, and more
		conn, p := clientEnd(t, httptest.NewServer, nil, bytes.Repeat(peer{}.frame(0x82, digits(100)), count))
		for range count {
			expectFrame(t, conn, digits(100))
		}
		p.send(p.frame(0x82, "later"))
		expectFrame(t, conn, "later")
		assert.Nil(t, conn.(*webSocketClient).in.early)
	}
}

func TestWhatTheServerSaysIsQuotedWithoutSecrets(t *testing.T) {
	const token = "s3cr3t-t0ken"
	for frame, want := range map[string]error{
		string(peer{}.frame(0x88, "\x0f\xa1bad "+token)): &CloseError{4001, "bad [hidden]"},
		string(peer{}.frame(0x81, digits(248)+token)): &FrameError{
			textMessage, []byte("\x81\x7e\x01\x04" + digits(248) + "[hid"),
		},
	} {
		conn, p := webSocketEnds["client"](t)
		secret.AddSent(token)
		p.send([]byte(frame))
		_, err := conn.ReadFrame()
		assert.Equal(t, want, err)
	}
}
