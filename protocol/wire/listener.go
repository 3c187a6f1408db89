package wire

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"example.com/trainbot/internal/base/loopback"
	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/protocol"
)

const (
	upgradeTimeout   = 10 * time.Second
	acceptRetryDelay = 20 * time.Millisecond
)

// Listener is the server's end of one wire.
type Listener struct {
	address Address
	close   func() error
	serving sync.WaitGroup
}

// Listen accepts connections at a ws:// or tcp:// address, and passes each to accept, which owns it from then on,
// must not block, and may be called from several goroutines. Port 0 picks a free port. Frames from clients are
// bounded by protocol.MaxRequestBytes. On a loopback address, a WebSocket is opened only for a loopback Host.
func Listen(address Address, accept func(Conn)) (*Listener, error) {
	if address.url.Scheme == "wss" {
		return nil, errors.New("cannot listen on wss://; listen on ws:// behind a proxy that ends TLS")
	}
	if address.url.Port() == "" {
		return nil, errors.New("a URL to listen on needs a port, as in ws://127.0.0.1:8080; port 0 picks one")
	}
	socket, err := network.Listen("tcp", address.url.Host)
	if err != nil {
		return nil, err
	}
	address.url.Host = socket.Addr().String()
	l := &Listener{address: address, close: socket.Close}
	if address.Encoding() == protocol.MessagePack {
		l.serving.Go(func() { acceptTCP(socket, accept) })
		return l, nil
	}
	server := upgradeServer(accept)
	server.Handler = loopback.Guard(socket.Addr(), server.Handler)
	l.close = server.Close
	l.serving.Go(func() { _ = server.Serve(socket) })
	return l, nil
}

// Address is where clients connect.
func (l *Listener) Address() Address { return l.address }

// Close stops accepting. Accepted connections stay open.
func (l *Listener) Close() error {
	defer l.serving.Wait()
	return l.close()
}

func acceptTCP(listener net.Listener, accept func(Conn)) {
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// Most likely out of descriptors, which passes when a client leaves.
			time.Sleep(acceptRetryDelay)
		default:
			accept(newTCPConn(socket, socket.RemoteAddr(), protocol.MaxRequestBytes))
		}
	}
}

func upgradeServer(accept func(Conn)) *http.Server {
	return &http.Server{
		ReadHeaderTimeout: upgradeTimeout,
		IdleTimeout:       upgradeTimeout,
		ErrorLog:          log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if conn, err := acceptWebSocket(w, r, protocol.MaxRequestBytes); err == nil {
				accept(conn)
			}
		}),
	}
}
