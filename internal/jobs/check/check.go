// Package check examines a server against the rules of the manual. It first visits the server with a few connections
// and keeps all that they receive, and then judges that record. A rule passes only if the record holds evidence for it.
//
// A client.Bot gives up a connection at its first flaw and never misbehaves, where a check has to read on, and to stop
// reading. So the connections are the package's own. Decoding, the replica and the search for causes are the bots'.
package check

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/cookiejar"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

// Config says which server to examine, and how.
type Config struct {
	// Target names the server in the result, and Encoding is that of its wire.
	Target   string
	Encoding protocol.Encoding
	// Dial is the transport, and all that a check knows of the network. See Over and UnreachedError.
	Dial Dial
	// NamePrefix starts the names from which the clients' identities are made.
	NamePrefix string
	// TrainData, if set, is used in place of what the server sends.
	TrainData *sim.TrainData
	Skips     []protocol.SkipRule
	// TicksPerSecond is the rate that the server is meant to keep.
	TicksPerSecond float64
	// Actions allows requests that change the world. RailTool, if set, is the connect tool to lay track with.
	Actions  bool
	RailTool protocol.GUID
}

// Dial opens a connection for a client.
type Dial func(context.Context, Client) (wire.Conn, error)

// Client is one of the players that a check connects as.
type Client struct {
	Number int
	Name   string
}

// The clients, by number.
const (
	watcherClient = iota
	joinerClient
	visitorClient
	slowClient
	playerClient
)

// Clients lists those that a check with this Config connects as.
func (c Config) Clients() (clients []Client) {
	for number := range playerClient + 1 {
		if number != playerClient || c.Actions {
			clients = append(clients, Client{number, fmt.Sprintf("%s-%d", c.NamePrefix, number)})
		}
	}
	return clients
}

// Run examines the server. If the context ends first, the rules that lack evidence are skipped.
func Run(ctx context.Context, config Config) result.Result {
	started := time.Now()
	r := judgeVisit(visitServer(ctx, config), ctx.Err() != nil)
	r.Target = result.TargetURL
	r.URL, r.Started, r.Elapsed = config.Target, started.UTC(), time.Since(started)
	return r
}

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
			socket, err := network.Dial(d, ctx, "tcp", hostPort)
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
