package check

import (
	"context"
	"errors"
	"net"
	"net/http/cookiejar"
	"sync/atomic"

	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/protocol/wire"
)

// UnreachedError is how a Dial says that it did not get as far as the server. Any other error is the server's fault.
type UnreachedError struct{ Err error }

func (u UnreachedError) Error() string { return u.Err.Error() }
func (u UnreachedError) Unwrap() error { return u.Err }

// Over returns a Dial that connects over the network, with the dialler and address that setUp gives a client. The
// clients share their cookies, so that a load balancer sends them all to one world.
func Over(setUp func(number int, name string) (wire.Dialer, wire.Address, error)) Dial {
	jar, _ := cookiejar.New(nil) // it never fails
	return func(ctx context.Context, c Client) (wire.Conn, error) {
		dialer, address, err := setUp(c.Number, c.Name)
		if err != nil {
			return nil, UnreachedError{err}
		}
		dialer.Jar = jar
		var connected atomic.Bool
		dialer.Connect = func(ctx context.Context, d *net.Dialer, hostPort string) (net.Conn, error) {
			if c.Number == slowClient {
				link.Shrink(d, slowReaderBytes)
			}
			socket, err := d.DialContext(ctx, "tcp", hostPort)
			connected.Store(err == nil)
			return socket, err
		}
		conn, err := dialer.Dial(ctx, address)
		refusal, refused := errors.AsType[*wire.RefusedError](err)
		if err != nil && (!connected.Load() || refused && refusal.ByProxy) {
			return nil, UnreachedError{err}
		}
		return conn, err
	}
}
