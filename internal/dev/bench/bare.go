//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/coder/websocket"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
)

// runBare holds connections that read and discard, as cheaply as each wire allows: no context on a read, and no
// buffer for a message.
func runBare(ctx context.Context, url string, connections int) error {
	failed := make(chan error, connections)
	for i := range connections {
		go func() {
			if address, isTCP := strings.CutPrefix(url, "tcp://"); isTCP {
				failed <- discardTCP(address, tcpHandshake(i))
			} else {
				failed <- discardWebSocket(url, webSocketHandshake(i))
			}
		}()
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

// handshake names a player after the process, since the server may not yet have freed those of the last client.
func handshake(encoding protocol.Encoding, index int) []byte {
	request := &protocol.Handshake{Identity: client.Identity(fmt.Sprint("bench-", os.Getpid(), "-", index))}
	return encoding.EncodeCall(request.Tag(), 1, request)
}

func webSocketHandshake(index int) []byte { return handshake(protocol.CBOR, index) }

func tcpHandshake(index int) []byte {
	frame := handshake(protocol.MessagePack, index)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
}

func discardWebSocket(url string, handshake []byte) error {
	ctx := context.Background()
	conn, _, err := websocket.Dial(ctx, url, nil)
	if err != nil {
		return err
	}
	conn.SetReadLimit(-1)
	for err = conn.Write(ctx, websocket.MessageBinary, handshake); err == nil; {
		var message io.Reader
		if _, message, err = conn.Reader(ctx); err == nil {
			_, err = io.Copy(io.Discard, message)
		}
	}
	return err
}

func discardTCP(address string, handshake []byte) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	in := bufio.NewReader(conn)
	for _, err = conn.Write(handshake); err == nil; {
		var header []byte
		if header, err = in.Peek(4); err == nil {
			_, err = in.Discard(4 + int(binary.BigEndian.Uint32(header)))
		}
	}
	return err
}
