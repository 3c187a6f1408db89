//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

// runLimit is the least that any client can do: one epoll loop, one read for each socket that is ready, and no parsing.
func runLimit(ctx context.Context, url string, connections int) error {
	poller, err := syscall.EpollCreate1(0)
	if err != nil {
		return err
	}
	failed := make(chan error, 2)
	go func() { failed <- readAll(poller) }()
	go func() {
		for i := range connections {
			if err := addConnection(ctx, poller, url, i); err != nil {
				failed <- err
				return
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

// addConnection shakes hands, then moves the socket from Go's poller to ours.
func addConnection(ctx context.Context, poller int, url string, index int) (err error) {
	var conn net.Conn
	if address, isTCP := strings.CutPrefix(url, "tcp://"); isTCP {
		if conn, err = net.Dial("tcp", address); err == nil {
			_, err = conn.Write(tcpHandshake(index))
		}
	} else if conn, _, _, err = ws.Dial(ctx, url); err == nil {
		err = wsutil.WriteClientBinary(conn, webSocketHandshake(index))
	}
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	var socket int
	if failure := raw.Control(func(fd uintptr) { socket, err = syscall.Dup(int(fd)) }); failure != nil || err != nil {
		return errors.Join(failure, err)
	}
	return syscall.EpollCtl(poller, syscall.EPOLL_CTL_ADD, socket, &syscall.EpollEvent{Events: syscall.EPOLLIN, Fd: int32(socket)})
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
