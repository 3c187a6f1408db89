package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http/httptrace"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/trainbot/internal/base/host"
	"example.com/trainbot/internal/base/network"
)

// inVirtualTime reports whether the caller runs under synctest.Test, whose clock starts in the year 2000.
func inVirtualTime() bool { return time.Now().Year() == 2000 }

// prepareVirtualTime gives such callers a loopback in memory, since a wait on a real socket would stop their clock,
// and a processor that is never short.
func prepareVirtualTime() {
	listen, dial, cpuTime := network.Listen, network.Dial, host.CPUTime
	host.CPUTime = func() time.Duration {
		if inVirtualTime() {
			return 0
		}
		return cpuTime()
	}
	network.Listen = func(kind, address string) (net.Listener, error) {
		if inVirtualTime() {
			return listenInMemory(address)
		}
		return listen(kind, address)
	}
	network.Dial = func(dialer *net.Dialer, ctx context.Context, kind, address string) (net.Conn, error) {
		if inVirtualTime() {
			return dialInMemory(ctx, dialer, address)
		}
		return dial(dialer, ctx, kind, address)
	}
}

var (
	memoryListeners sync.Map // by address
	memoryPorts     atomic.Uint32
)

func newMemoryAddress() *net.TCPAddr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1024 + int(memoryPorts.Add(1)%64_000)}
}

type memoryListener struct {
	address *net.TCPAddr
	backlog chan net.Conn
	closed  chan struct{}
}

func listenInMemory(hostPort string) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", hostPort)
	if err != nil {
		return nil, err
	}
	if address.Port == 0 {
		address = newMemoryAddress()
	}
	l := &memoryListener{address, make(chan net.Conn, 1024), make(chan struct{})}
	if _, taken := memoryListeners.LoadOrStore(address.String(), l); taken {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Addr: address, Err: syscall.EADDRINUSE}
	}
	return l, nil
}

func (l *memoryListener) Addr() net.Addr { return l.address }

func (l *memoryListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.backlog:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *memoryListener) Close() error {
	if memoryListeners.CompareAndDelete(l.address.String(), l) {
		close(l.closed)
	}
	return nil
}

func dialInMemory(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
	found, listens := memoryListeners.Load(address)
	if !listens {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError(address, syscall.ECONNREFUSED)}
	}
	if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.ConnectDone != nil {
		trace.ConnectDone("tcp", address, nil)
	}
	l, room := found.(*memoryListener), 4<<20
	if dialer.Control != nil { // a slow reader shrinks its socket's buffers that way
		room = 8 << 10
	}
	up, down, client := newStream(room), newStream(room), newMemoryAddress()
	l.backlog <- &memoryConn{in: up, out: down, local: l.address, remote: client}
	return &memoryConn{in: down, out: up, local: client, remote: l.address}, nil
}

// stream is one direction of a connection.
type stream struct {
	changed *sync.Cond
	unread  bytes.Buffer
	room    int
	// readErr and writeErr end the calls of either side, and ended is set once no more will be written.
	readErr, writeErr error
	ended             bool
	deadline          time.Time
}

func newStream(room int) *stream { return &stream{changed: sync.NewCond(new(sync.Mutex)), room: room} }

func (s *stream) change(do func()) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	do()
	s.changed.Broadcast()
}

// memoryConn acts as a TCP socket does, but has no deadline for writes.
type memoryConn struct {
	in, out       *stream
	local, remote net.Addr
}

func (c *memoryConn) Read(into []byte) (int, error) {
	s := c.in
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for {
		switch {
		case s.readErr != nil:
			return 0, s.readErr
		case !s.deadline.IsZero() && time.Until(s.deadline) <= 0:
			return 0, os.ErrDeadlineExceeded
		case s.unread.Len() > 0:
			s.changed.Broadcast()
			return s.unread.Read(into)
		case s.ended:
			return 0, io.EOF
		}
		s.changed.Wait()
	}
}

func (c *memoryConn) Write(data []byte) (written int, err error) {
	s := c.out
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for written < len(data) && s.writeErr == nil {
		n := min(len(data)-written, s.room-s.unread.Len())
		s.unread.Write(data[written : written+n])
		written += n
		s.changed.Broadcast()
		if written < len(data) {
			s.changed.Wait()
		}
	}
	return written, s.writeErr
}

func (c *memoryConn) CloseWrite() error {
	c.out.change(func() { c.out.ended, c.out.writeErr = true, net.ErrClosed })
	return nil
}

func (c *memoryConn) Close() error {
	c.in.change(func() { c.in.readErr, c.in.writeErr = net.ErrClosed, syscall.EPIPE })
	return c.CloseWrite()
}

func (c *memoryConn) SetReadDeadline(t time.Time) error {
	c.in.change(func() { c.in.deadline = t })
	if time.Until(t) > 0 {
		time.AfterFunc(time.Until(t), func() { c.in.change(func() {}) })
	}
	return nil
}

func (c *memoryConn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *memoryConn) SetWriteDeadline(time.Time) error { return nil }
func (c *memoryConn) LocalAddr() net.Addr              { return c.local }
func (c *memoryConn) RemoteAddr() net.Addr             { return c.remote }
