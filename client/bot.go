// Package client is a headless player of the train game. A Bot joins a server, keeps a replica of its world in
// lockstep, checks every hash, reports what goes wrong and recovers from it, and can act as a player does.
package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

var (
	// ErrNeedTrainData is returned for a tcp:// URL with neither Options.TrainData nor Options.OrderOnly.
	ErrNeedTrainData = errors.New(
		"the game's wire does not carry train data, so the bot needs the server's mods/<mod>/master/train.json")
	// ErrNotJoined is the result of a request while the bot has no connection, or if it loses it before the reply.
	ErrNotJoined = errors.New("the bot is not joined")
	// ErrDropped is why a connection ended after Drop.
	ErrDropped = errors.New("the connection was dropped on purpose")
	// ErrTimeout is the result of a request that got no reply in time. Silence is how the game refuses a bad request.
	ErrTimeout = errors.New("the server did not reply in time")
)

// State is where a bot stands with its server.
type State int32

// The states of a bot.
const (
	StateConnecting State = iota
	StateJoined
	StateResyncing
	// StateAway is between Leave and Rejoin.
	StateAway
	StateEnded
)

func (s State) String() string {
	return [...]string{"connecting", "joined", "resyncing", "away", "ended"}[s]
}

// Stats counts what a bot has done over all its connections.
type Stats struct {
	reconcile.Stats
	// Resyncs and Reconnects count those that succeeded. A Rejoin is neither.
	Resyncs, Reconnects uint64
	Incidents           uint64
	DroppedEvents       uint64
	// AuditsDue counts the audits that should have come to a result, and AuditsElsewhere those of them whose
	// witness got into another world.
	AuditsDue, AuditsElsewhere uint64
}

// Bot is one player. It runs on one goroutine of its own until it ends, and its methods are safe for concurrent use.
// With 50 trains it takes about 100 KiB, when it shares a Group.
type Bot struct {
	mu                    sync.Mutex // held while a message is applied
	replica               *reconcile.Replica
	leaving, finishWanted atomic.Bool
	// drives and followsRoutes spare a bot that only watches from looking at driver and routes.
	drives, followsRoutes atomic.Bool
	lastTick, nextAudit   uint32
	lateness              lateness // outlives a connection, and belongs to the bot's goroutine

	address wire.Address
	options Options
	events  chan Event
	earlier Stats // belongs to mu

	ctx, finishing context.Context
	cancel, finish context.CancelFunc
	firstOutcome   chan struct{} // closed at the first join or outage
	done           chan struct{}
	err            error

	state              atomic.Int32
	link               atomic.Pointer[link]
	dropped, incidents atomic.Uint64
	lastIncident       atomic.Pointer[reconcile.Incident]
	driver             driver
	routes             routes
	resync             resyncs
	silent             time.Duration // outlives a connection too

	presence sync.Mutex // orders Leave and Rejoin with the bot's going
	comeBack bool
	rejoin   chan struct{}
}

// Start returns a bot that is joining in the background. Call Close when done with it.
func Start(url string, options Options) (*Bot, error) {
	address, err := wire.ParseAddress(url)
	if err != nil {
		return nil, err
	}
	if address.Encoding() == protocol.MessagePack && options.TrainData == nil && !options.OrderOnly {
		return nil, ErrNeedTrainData
	}
	if err := options.TrainData.Unmodelled(); err != nil && !options.OrderOnly {
		return nil, err
	}
	b := &Bot{
		address: address, options: options.withDefaults(),
		firstOutcome: make(chan struct{}), done: make(chan struct{}), rejoin: make(chan struct{}, 1),
	}
	queue := b.options.EventQueue
	if options.OnEvent != nil {
		queue = 0
	}
	b.events = make(chan Event, queue)
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.finishing, b.finish = context.WithCancel(b.ctx)
	if options.Resume != nil {
		b.followsRoutes.Store(true)
		b.routes.restore(options.Resume.Routes())
	}
	for _, o := range b.options.observers {
		if o.Started != nil {
			o.Started(b)
		}
	}
	go func() {
		b.run()
		for _, o := range b.options.observers {
			if o.Ended != nil {
				o.Ended()
			}
		}
	}()
	return b, nil
}

// Connect starts a bot and waits until it has joined, for at most Options.JoinTimeout. The context bounds only that
// wait. Call Close when done with the bot.
func Connect(ctx context.Context, url string, options Options) (*Bot, error) {
	b, err := Start(url, options)
	if err != nil {
		return nil, err
	}
	select {
	case <-b.firstOutcome:
		if b.View(func(*reconcile.Replica) {}) {
			return b, nil
		}
		err = b.LastIncident()
	case <-b.done:
		err = b.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	b.Close()
	return nil, fmt.Errorf("joining %s: %w", b.address, err)
}

// Name returns the name that the bot was given.
func (b *Bot) Name() string { return b.options.Name }

// State returns where the bot stands now.
func (b *Bot) State() State { return State(b.state.Load()) }

// View calls read with the replica, and holds up the bot meanwhile. Keep nothing from it but copies. While the bot is
// not joined, the replica is the last one that it had; before the first join, View returns false.
func (b *Bot) View(read func(*reconcile.Replica)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.replica != nil {
		read(b.replica)
	}
	return b.replica != nil
}

// Checkpoint saves the bot's replica, with its bogie lanes and the routes in use.
func (b *Bot) Checkpoint() (*reconcile.Checkpoint, error) {
	var checkpoint *reconcile.Checkpoint
	err := ErrNotJoined
	b.View(func(r *reconcile.Replica) { checkpoint, err = r.Checkpoint() })
	return checkpoint, err
}

// Stats returns the counts so far.
func (b *Bot) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	stats := b.earlier
	if b.replica != nil {
		stats.Stats = stats.Add(b.replica.Stats())
	}
	stats.Incidents, stats.DroppedEvents = b.incidents.Load(), b.dropped.Load()
	return stats
}

// LastIncident returns the latest incident, without its evidence, or nil. Unlike the event, it cannot be lost
// to a full queue.
func (b *Bot) LastIncident() *reconcile.Incident { return b.lastIncident.Load() }

// Leave disconnects after the next bundle, or once the incident or the replies in hand are through, and stays away
// until Rejoin. From OnTick it acts on the bundle in hand.
func (b *Bot) Leave() {
	b.presence.Lock()
	defer b.presence.Unlock()
	b.comeBack = false
	if b.State() != StateAway {
		b.leaving.Store(true)
	}
}

// Rejoin joins again after a Leave, as a late joiner with a fresh replica.
func (b *Bot) Rejoin() {
	b.presence.Lock()
	defer b.presence.Unlock()
	if b.state.CompareAndSwap(int32(StateAway), int32(StateConnecting)) {
		b.rejoin <- struct{}{}
	} else {
		b.comeBack = b.leaving.Load()
	}
}

// Drop cuts the connection as a network fault would. The bot reconnects with its usual backoff.
func (b *Bot) Drop() {
	if l := b.link.Load(); l != nil {
		l.close(ErrDropped)
	}
}

// Finish ends the bot in good order, and returns at once. The bot first sees out what is in doubt: a missing id gets
// its gap window, a silent server its StallAfter, a mismatch its diff, a first join its time, and a lost server a
// last try.
func (b *Bot) Finish() {
	b.finishWanted.Store(true)
	b.finish()
}

// Close ends the bot at once, and waits until it has.
func (b *Bot) Close() {
	b.cancel()
	<-b.done
}

// Done is closed when the bot has ended.
func (b *Bot) Done() <-chan struct{} { return b.done }

// Err waits for the bot to end. It returns the incident that ended it, or nil.
func (b *Bot) Err() error {
	<-b.done
	return b.err
}
