package client

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	// maxDials is how many bots of a group may be dialling at once.
	maxDials = 64
	// The game listens with a backlog of 10, which its players need too. A connection may be waiting there until the
	// server first sends on it, so a turn to dial lasts that long, but no longer than longestTurn.
	maxGameDials = 8
	longestTurn  = time.Second
)

// GroupOptions configures a Group.
type GroupOptions struct {
	// Skips are the events to step over, beside those of belts and fluids.
	Skips []protocol.SkipRule
	// WitnessName names the one extra player through which snapshots are fetched for audits, and for diffs on the
	// game's wire. Empty means "trainbot-witness".
	WitnessName string
	// ShareReplicas lets bots whose whole world is equal, and that receive the same events, simulate it once between
	// them. Each bot still checks every hash, and its counts, incidents and hooks are what they would be alone. A bot
	// that receives anything else goes on with a world of its own, until that is equal to another's again.
	ShareReplicas bool
	// Unpaced lets bots dial tcp:// as they do ws://. Otherwise only a few at a time wait for the server's first
	// frame, since the game's listener has a backlog of 10.
	Unpaced bool
	// Decoder, if set, takes the place of Skips, and lets several groups decode each broadcast once between them.
	Decoder *wire.Decoder
}

// Group is what the bots of one run against one server share: decoded messages, the rail graph, the hash scheme and
// the witness. Each bot simulates and hashes its own replica, unless GroupOptions.ShareReplicas is set. It is
// safe for concurrent use.
type Group struct {
	decoder *wire.Decoder
	shared  reconcile.Shared
	witness witness
	support serverSupport
	// dials has a place for each bot whose turn it is to dial. gameDials, if set, does so for tcp://.
	dials, gameDials chan struct{}

	mu        sync.Mutex
	data      *sim.TrainData
	dataText  string
	firstTick *uint32
	// replicas counts the bots that have loaded a replica and not ended.
	replicas, peakReplicas int
}

// NewGroup returns an empty group.
func NewGroup(options GroupOptions) *Group {
	g := &Group{
		decoder: cmp.Or(options.Decoder, wire.NewDecoder(options.Skips)),
		shared:  reconcile.Shared{ShareWorlds: options.ShareReplicas},
		dials:   make(chan struct{}, maxDials),
		witness: witness{name: cmp.Or(options.WitnessName, DefaultName+"-witness"), turn: make(chan struct{}, 1)},
	}
	if !options.Unpaced {
		g.gameDials = make(chan struct{}, maxGameDials)
	}
	return g
}

// Scheme returns the server's hash scheme, once it has been recognised.
func (g *Group) Scheme() (sim.Scheme, bool) { return g.shared.Scheme() }

// PeakReplicas returns the most replicas that have been alive at once. Bots that shared a world count as one. Bots
// that check order only have none to share, and count as one each.
func (g *Group) PeakReplicas() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if worlds := g.shared.PeakWorlds(); worlds > 0 {
		return min(worlds, g.peakReplicas)
	}
	return g.peakReplicas
}

func (g *Group) countReplicas(change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.replicas += change
	g.peakReplicas = max(g.peakReplicas, g.replicas)
}

// trainData parses what the server sent, once for all bots.
func (g *Group) trainData(text string) (data *sim.TrainData, fresh bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.data != nil && g.dataText == text {
		return g.data, false, nil
	}
	data, err = sim.ParseTrainData([]byte(text))
	if err == nil {
		g.data, g.dataText = data, text
	}
	return data, true, err
}

// runStart returns the tick of the group's first snapshot.
func (g *Group) runStart(snapshotTick uint32) uint32 {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.firstTick == nil {
		g.firstTick = &snapshotTick
	}
	return *g.firstTick
}

func ticksAfter(tick, ticks uint32) uint32 {
	return uint32(min(uint64(tick)+uint64(ticks), math.MaxUint32))
}

func (s *session) dial(ctx context.Context, name string) (wire.Conn, error) {
	b, asked := s.bot, time.Now()
	dials := b.options.Group.dials
	paced := b.options.Group.gameDials != nil && b.address.Encoding() == protocol.MessagePack
	if paced {
		dials = b.options.Group.gameDials
	}
	if !s.awaitDialTurn(ctx, dials) {
		return nil, ctx.Err()
	}
	s.greeting.endTurn = sync.OnceFunc(func() { <-dials })
	dialing := Dialing{Finishing: b.finishing.Done(), EndTurn: s.greeting.endTurn}
	if name != b.options.Name {
		dialing.Witness = name
	}
	for _, o := range s.observers {
		if o.Dialing != nil {
			o.Dialing(dialing)
		}
	}
	s.greeting.queued = time.Since(asked)
	conn, err := b.options.Dial(ctx, b.address)
	if paced && err == nil {
		time.AfterFunc(longestTurn, dialing.EndTurn)
	} else {
		dialing.EndTurn()
	}
	return conn, err
}

func (s *session) awaitDialTurn(ctx context.Context, dials chan struct{}) bool {
	select {
	case dials <- struct{}{}:
		return true
	default:
	}
	s.clock.Hold(true)
	defer s.clock.Hold(false)
	select {
	case dials <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
