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

// maxDials is how many bots of a group may be dialling at once.
const maxDials = 64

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
}

// Group is what the bots of one run against one server share: decoded messages, the rail graph, the hash scheme and
// the witness. Each bot simulates and hashes its own replica, unless GroupOptions.ShareReplicas is set. It is
// safe for concurrent use.
type Group struct {
	decoder *wire.Decoder
	shared  reconcile.Shared
	dials   chan struct{}
	witness witness
	support serverSupport

	mu        sync.Mutex
	data      *sim.TrainData
	dataText  string
	firstTick *uint32
	// replicas counts the bots that have loaded a replica and not ended.
	replicas, peakReplicas int
}

// NewGroup returns an empty group.
func NewGroup(options GroupOptions) *Group {
	return &Group{
		decoder: wire.NewDecoder(options.Skips),
		shared:  reconcile.Shared{ShareWorlds: options.ShareReplicas},
		dials:   make(chan struct{}, maxDials),
		witness: witness{name: cmp.Or(options.WitnessName, DefaultName+"-witness"), turn: make(chan struct{}, 1)},
	}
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
	if !s.awaitDialTurn(ctx) {
		return nil, ctx.Err()
	}
	dialing := Dialing{Finishing: b.finishing.Done(), EndTurn: sync.OnceFunc(func() { <-b.options.Group.dials })}
	defer dialing.EndTurn()
	if name != b.options.Name {
		dialing.Witness = name
	}
	for _, o := range s.observers {
		if o.Dialing != nil {
			o.Dialing(dialing)
		}
	}
	s.greeting.queued = time.Since(asked)
	return b.options.Dial(ctx, b.address)
}

func (s *session) awaitDialTurn(ctx context.Context) bool {
	dials := s.bot.options.Group.dials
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
