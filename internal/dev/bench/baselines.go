//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"syscall"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
)

// nodeScript holds one connection of Node's ws for each handshake on its input, and discards every message.
const nodeScript = `
const WebSocket = require("ws");
for (const hex of require("fs").readFileSync(0, "utf8").trim().split("\n")) {
  const socket = new WebSocket(process.argv[1], { perMessageDeflate: false });
  socket.on("open", () => socket.send(Buffer.from(hex, "hex")));
  socket.on("message", () => {});
  socket.on("close", () => process.exit(1));
}
process.on("SIGINT", () => process.exit(0));`

func nodeCommand(ctx context.Context, url string, connections int) *exec.Cmd {
	var handshakes bytes.Buffer
	for range connections {
		fmt.Fprintf(&handshakes, "%x\n", handshake(protocol.CBOR))
	}
	node := exec.CommandContext(ctx, "node", "-e", nodeScript, url)
	node.Stdin = &handshakes
	return node
}

// runLimit is the least that any client can do: one epoll loop, one read for each socket that is ready, and no parsing.
func runLimit(url string, connections int, failed chan<- error) {
	poller, err := syscall.EpollCreate1(0)
	if err == nil {
		go func() { failed <- readAll(poller) }()
	}
	for i := 0; err == nil && i < connections; i++ {
		err = addConnection(poller, url)
	}
	if err != nil {
		failed <- err
	}
}

// handshake names a new player each time, since the server may not yet have freed those of the last client.
func handshake(encoding protocol.Encoding) []byte {
	request := &protocol.Handshake{Identity: client.Identity(fmt.Sprint("bench-", rand.Text()))}
	return encoding.EncodeCall(request.Tag(), 1, request)
}

// join connects on either wire, and sends the handshake.
func join(url string) (net.Conn, error) {
	address, isTCP := strings.CutPrefix(url, "tcp://")
	if !isTCP {
		conn, _, _, err := ws.Dial(context.Background(), url)
		if err != nil {
			return nil, err
		}
		return conn, wsutil.WriteClientBinary(conn, handshake(protocol.CBOR))
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	frame := handshake(protocol.MessagePack)
	_, err = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return conn, err
}

// addConnection shakes hands, then moves the socket from Go's poller to ours.
func addConnection(poller int, url string) error {
	conn, err := join(url)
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
