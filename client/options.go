package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// The defaults of Options.
const (
	DefaultName           = "trainbot"
	DefaultRequestTimeout = 10 * time.Second
	DefaultStallAfter     = 5 * time.Second
	DefaultJoinTimeout    = 10 * time.Second
	DefaultMaxOutage      = 60 * time.Second
	DefaultEventQueue     = 256
)

// Options configures a Bot. The zero value verifies every hash of a server on the native wire.
type Options struct {
	// Name decides the bot's identity, so the same name is the same player on every run.
	Name string
	// Seed decides the jitter of reconnects, together with Name.
	Seed uint64
	// Group is shared by the bots of one run. Nil gives the bot its own.
	Group *Group

	// TrainData is the server's train.json. tcp:// needs it; on the native wire it overrides what the server sends.
	TrainData *sim.TrainData
	// OrderOnly checks the sequence of ids and nothing else. The bot then has no world.
	OrderOnly bool
	// GapWindow is how many ticks an id may be late. Zero means reconcile.DefaultGapWindow.
	GapWindow uint32
	// BufferLimit bounds the entries that wait for their turn. Zero means buffer.DefaultLimit.
	BufferLimit int
	// StopOnDesync ends the bot at its first desync, where it would otherwise resync.
	StopOnDesync bool
	// Ticks, unless zero, ends the bot that many ticks past its group's first snapshot.
	Ticks uint32
	// AuditEvery, unless zero, compares the replica with a fresh join snapshot every so many ticks.
	AuditEvery uint32
	// Resume takes over the routes of a checkpoint. The world always comes from the server.
	Resume *reconcile.Checkpoint

	// RequestTimeout bounds every request, the handshake included. Like the next three, it stands still while the
	// client itself holds the bot up: in the queue for dials or for large messages, or while it uses the witness.
	RequestTimeout time.Duration
	// StallAfter is how long a joined bot may go without a bundle.
	StallAfter time.Duration
	// JoinTimeout and MaxOutage are how long the bot may stay unjoined, at first and later, before that is an
	// incident. It keeps trying either way.
	JoinTimeout, MaxOutage time.Duration

	// OnTick runs on the bot's goroutine as each tick closes. It must not block, and so must not call View, Stats,
	// Checkpoint, Close or a method that takes a context. It may call Send and the other methods.
	OnTick func(Tick)
	// OnEvent, if set, gets the events in place of the queue behind Bot.Events, under the rules of OnTick.
	OnEvent func(Event)
	// EventQueue is the size of that queue. Zero means DefaultEventQueue.
	EventQueue int
	// CarEvents turns on CarAdded and CarRemoved.
	CarEvents bool

	// Dial opens connections. Nil means wire.Dialer{}.Dial; set up a wire.Dialer for TLS, headers or a source address.
	Dial func(context.Context, wire.Address) (wire.Conn, error)
	// Sleep waits between attempts to join, or until the context ends. Nil means the wall clock.
	Sleep func(context.Context, time.Duration)
	// Clock is this one bot's, and is set by a run so that its coverage and its time-outs agree. Nil gives the bot a
	// clock that knows of no pauses of the process.
	Clock *clock.Bot

	observers observers
}

// Tick is a tick that has just closed.
type Tick struct {
	reconcile.Tick
	Bot *Bot
	// Replica is exactly what the tick's hash covers. Read it, and only until OnTick returns.
	Replica *reconcile.Replica
}

func (o Options) withDefaults() Options {
	o.Name = cmp.Or(o.Name, DefaultName)
	o.RequestTimeout = cmp.Or(o.RequestTimeout, DefaultRequestTimeout)
	o.StallAfter = cmp.Or(o.StallAfter, DefaultStallAfter)
	o.JoinTimeout = cmp.Or(o.JoinTimeout, DefaultJoinTimeout)
	o.MaxOutage = cmp.Or(o.MaxOutage, DefaultMaxOutage)
	o.EventQueue = cmp.Or(o.EventQueue, DefaultEventQueue)
	if o.Group == nil {
		o.Group = NewGroup(GroupOptions{WitnessName: o.Name + "-witness"})
	}
	if o.Dial == nil {
		o.Dial = wire.Dialer{}.Dial
	}
	if o.Sleep == nil {
		o.Sleep = clock.Sleep
	}
	if o.Clock == nil {
		o.Clock = &clock.Bot{Run: clock.Start()}
	}
	return o
}

// Identity returns the identity under which a bot of that name joins.
func Identity(name string) string {
	sum := sha256.Sum256([]byte(name))
	return "device:" + hex.EncodeToString(sum[:])
}
