package check

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"example.com/trainbot/protocol/wire"
)

// unreached is a dial that did not get as far as the server.
type unreached struct{ error }

func (u unreached) Unwrap() error { return u.error }

// Over returns a Config.Dial that connects over the network, with the dialler and address that setUp gives a client.
func Over(setUp func(number int, name string) (wire.Dialer, wire.Address, error)) func(context.Context, Client) (wire.Conn, error) {
	return func(ctx context.Context, c Client) (wire.Conn, error) {
		dialer, address, err := setUp(c.Number, c.Name)
		if err != nil {
			return nil, unreached{err}
		}
		var connected atomic.Bool
		dialer.Connect = func(ctx context.Context, d *net.Dialer, hostPort string) (net.Conn, error) {
			if c.Number == slowClient {
				shrinkBuffers(d)
			}
			socket, err := d.DialContext(ctx, "tcp", hostPort)
			connected.Store(err == nil)
			return socket, err
		}
		conn, err := dialer.Dial(ctx, address)
		if refusal, refused := errors.AsType[*wire.RefusedError](err); err != nil && (!connected.Load() || refused && refusal.ByProxy) {
			return nil, unreached{err}
		}
		return conn, err
	}
}
