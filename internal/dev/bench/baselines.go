//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/coder/websocket"
	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
)

// runBare holds connections that read and discard, as cheaply as each wire allows: no context on a read, and no
// buffer for a message.
func runBare(url string, connections int, failed chan<- error) {
	discard := discardWebSocket
	if strings.HasPrefix(url, "tcp://") {
		discard = discardTCP
	}
	for i := range connections {
		go func() { failed <- discard(url, i) }()
	}
}

// runLimit is the least that any client can do: one epoll loop, one read for each socket that is ready, and no parsing.
func runLimit(url string, connections int, failed chan<- error) {
	poller, err := syscall.EpollCreate1(0)
	if err == nil {
		go func() { failed <- readAll(poller) }()
	}
	for i := 0; err == nil && i < connections; i++ {
		err = addConnection(poller, url, i)
	}
	if err != nil {
		failed <- err
	}
}

// handshake names a player after the process, since the server may not yet have freed those of the last client.
func handshake(encoding protocol.Encoding, index int) []byte {
	request := &protocol.Handshake{Identity: client.Identity(fmt.Sprint("bench-", os.Getpid(), "-", index))}
	return encoding.EncodeCall(request.Tag(), 1, request)
}

// join connects on either wire, and sends the handshake.
func join(url string, index int) (net.Conn, error) {
	address, isTCP := strings.CutPrefix(url, "tcp://")
	if !isTCP {
		conn, _, _, err := ws.Dial(context.Background(), url)
		if err != nil {
			return nil, err
		}
		return conn, wsutil.WriteClientBinary(conn, handshake(protocol.CBOR, index))
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	frame := handshake(protocol.MessagePack, index)
	_, err = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return conn, err
}

func discardWebSocket(url string, index int) error {
	ctx := context.Background()
	conn, _, err := websocket.Dial(ctx, url, nil)
	if err != nil {
		return err
	}
	conn.SetReadLimit(-1)
	err = conn.Write(ctx, websocket.MessageBinary, handshake(protocol.CBOR, index))
	for err == nil {
		var message io.Reader
		_, message, err = conn.Reader(ctx)
		if err == nil {
			_, err = io.Copy(io.Discard, message)
		}
	}
	return err
}

func discardTCP(url string, index int) error {
	conn, err := join(url, index)
	in := bufio.NewReader(conn)
	for err == nil {
		var header []byte
		header, err = in.Peek(4)
		if err == nil {
			_, err = in.Discard(4 + int(binary.BigEndian.Uint32(header)))
		}
	}
	return err
}

// addConnection shakes hands, then moves the socket from Go's poller to ours.
func addConnection(poller int, url string, index int) error {
	conn, err := join(url, index)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	var socket int
	failure := raw.Control(func(fd uintptr) { socket, err = syscall.Dup(int(fd)) })
	if failure != nil || err != nil {
		return errors.Join(failure, err)
	}
	event := syscall.EpollEvent{Events: syscall.EPOLLIN, Fd: int32(socket)}
	return syscall.EpollCtl(poller, syscall.EPOLL_CTL_ADD, socket, &event)
}

func readAll(poller int) error {
	ready, discard := make([]syscall.EpollEvent, 1024), make([]byte, 64<<10)
	for {
		count, err := syscall.EpollWait(poller, ready, -1)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
		for _, event := range ready[:max(count, 0)] {
			switch n, err := syscall.Read(int(event.Fd), discard); {
			case err == nil && n == 0:
				return io.ErrUnexpectedEOF
			case err != nil && !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR):
				return err
			}
		}
	}
}
