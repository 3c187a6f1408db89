package client

import (
	"context"
	"reflect"
	"sync"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

const (
	// A probe ends after this many ticks, or lastProbeTicks once it has been asked to finish.
	probeTicks, lastProbeTicks = 40, 10
	// It also ends after this much time, or when it has read this much.
	probeTime, lastProbeTime = 4 * time.Second, time.Second
	maxProbeBytes            = 16 << 20
	// maxProbeRequests may await their replies at once, so that a slow server is asked less often.
	maxProbeRequests = 4
	// A join is much work for the game, so the probe makes few, and rests between them.
	maxProbeJoins = 8
	probeRest     = 2 * time.Second / protocol.TicksPerSecond
)

// Probe is the witness while it fetches snapshots tick after tick, as evidence for the cause of a desync. It is for
// trainbot's own runs, and may change between releases. It is safe for concurrent use.
type Probe struct {
	// bot never runs. It holds the options, and shows the probe's state to whoever steps the server.
	bot  *Bot
	stop context.CancelFunc

	// These belong to the probe's goroutine. first and last are ticks that it has seen.
	snapshots   []reconcile.Snapshot
	first, last uint32
	bytes       int

	mu     sync.Mutex
	events []protocol.Message
	ended  bool
	pairs  []reconcile.Pair
}

// StartProbe starts fetching in the background, as the witness of options.Group. A probe that fails has no pairs.
func StartProbe(address wire.Address, options Options) *Probe {
	b := &Bot{address: address, options: options.withDefaults()}
	p := &Probe{bot: b}
	b.ctx, p.stop = context.WithCancel(context.Background())
	b.finishing = b.ctx
	for _, o := range b.options.observers {
		if o.Started != nil {
			o.Started(b)
		}
	}
	go p.run()
	return p
}

// Overhear takes an event of any connection. On the game's wire the probe is away between two snapshots, so it needs
// a bot's events to make a pair of them.
func (p *Probe) Overhear(message protocol.Message) {
	if _, ordered := message.(protocol.Ordered); ordered && p.bot.address.Encoding() != protocol.CBOR {
		p.keepEvent(message)
	}
}

func (p *Probe) keepEvent(message protocol.Message) {
	switch message.(type) {
	case protocol.Ordered, *protocol.RidingState:
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.ended && len(p.events) < buffer.DefaultLimit {
			p.events = append(p.events, message)
		}
	}
}

// Finish makes the probe end soon, and returns at once.
func (p *Probe) Finish() {
	if !p.bot.finishWanted.Swap(true) {
		p.bot.options.Clock.AfterFunc(lastProbeTime, p.stop)
	}
}

// Pairs returns what the probe has fetched, and false until it has ended.
func (p *Probe) Pairs() (pairs []reconcile.Pair, ended bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pairs, p.ended
}

func (p *Probe) run() {
	b := p.bot
	defer p.stop()
	defer b.options.Clock.AfterFunc(probeTime, p.stop).Stop()
	for joins := 1; p.visit() == nil && joins < maxProbeJoins && !p.hasEnough() && !b.finishWanted.Load(); joins++ {
		b.options.Sleep(b.ctx, probeRest)
	}
	p.mu.Lock()
	events := p.events
	p.mu.Unlock()
	pairs := reconcile.PairsOf(p.snapshots, events) // with no lock, since bots go on passing events
	p.mu.Lock()
	p.pairs, p.events, p.ended = pairs, nil, true
	p.mu.Unlock()
	b.state.Store(int32(StateEnded))
	for _, o := range b.options.observers {
		if o.Ended != nil {
			o.Ended()
		}
	}
}

func (p *Probe) hasEnough() bool {
	ticks := p.last - p.first
	return ticks >= probeTicks || ticks >= lastProbeTicks && p.bot.finishWanted.Load() || p.bytes > maxProbeBytes
}

func (p *Probe) sawTick(tick uint32) {
	if p.last == 0 {
		p.first = tick
	}
	p.last = max(p.last, tick)
}

// visit is one connection of the witness.
func (p *Probe) visit() error {
	b, w := p.bot, &p.bot.options.Group.witness
	if !w.takeTurn(b.ctx) {
		return b.ctx.Err()
	}
	defer w.endTurn()
	s, err := b.joinAsWitness(w.name)
	if err != nil {
		return err
	}
	defer context.AfterFunc(b.ctx, s.interrupt)()
	p.bytes += s.greeting.bytes
	p.sawTick(s.greeting.snapshot.Trains.ServerTick)
	for _, event := range s.greeting.early {
		p.keepEvent(event)
	}
	if s.encoding == protocol.CBOR {
		err = p.askEachTick(s, w)
	} else {
		p.keep(s.greeting.snapshot)
	}
	if s.link.endCalls(ErrNotJoined) {
		s.leave(true)
	}
	return err
}

// askEachTick gives way as soon as a bot needs the witness.
func (p *Probe) askEachTick(s *session, w *witness) error {
	var asked []snapshotCalls
	s.link.lastID = protocol.ProbeID - 1
	for !p.hasEnough() && w.waiting.Load() == 0 {
		envelope, size, err := s.read()
		if err != nil {
			return err
		}
		p.bytes += size
		p.keepEvent(envelope.Event)
		if envelope.Event == nil {
			s.link.answer(envelope, s.arrival)
		}
		for ; len(asked) > 0 && asked[0].finished(); asked = asked[1:] {
			snapshot, err := asked[0].result()
			if err != nil {
				return err
			}
			p.keep(snapshot)
		}
		if bundle, isBundle := envelope.Event.(*protocol.TickDiffBundle); isBundle {
			p.sawTick(bundle.ServerTick)
			if len(asked) < maxProbeRequests {
				asked = append(asked, s.link.askForSnapshot())
			}
		}
	}
	return nil
}

// keep holds the track only once for as long as it stays the same.
func (p *Probe) keep(snapshot reconcile.Snapshot) {
	if !snapshot.Complete() || !snapshot.Aligned() {
		return
	}
	if len(p.snapshots) > 0 {
		last := p.snapshots[len(p.snapshots)-1]
		if snapshot.Watermark() <= last.Watermark() {
			return
		}
		if same := last.Rails.At(snapshot.Trains); reflect.DeepEqual(same, snapshot.Rails) {
			snapshot.Rails = same
		}
	}
	p.snapshots = append(p.snapshots, snapshot)
}
