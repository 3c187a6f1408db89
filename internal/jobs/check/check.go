// Package check examines a server against the rules of the manual. It first visits the server with a few connections
// and keeps all that they receive, and then judges that record. A rule passes only if the record holds evidence for it.
//
// A client.Bot gives up a connection at its first flaw and never misbehaves, where a check has to read on, and to stop
// reading. So the connections are the package's own. Decoding, the replica and the search for causes are the bots'.
package check

import (
	"context"
	"fmt"
	"time"

	"example.com/trainbot/internal/analysis/result"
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
