package sharedworld

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	// MaxLag is how many ticks a replica may fall behind the others and still be sure to share their work. One that
	// is further behind simulates for itself until it has caught up, and then merges again.
	MaxLag = 2 * baseTicks
	// compareEvery is the pause, in ticks, after two worlds that looked alike have proved to differ.
	compareEvery = 64
)

// Pool is where the States of one run find each other. The zero value is ready.
type Pool struct {
	mu    sync.Mutex
	ticks [MaxLag]recentTick
	peak  int
}

// recentTick has the States of one tick, and keeps them from being collected.
type recentTick struct {
	number  uint32
	loaded  map[origin]*State
	stepped []*State
	log     *Log
	// verified are those that others may merge into.
	verified map[fingerprint][]*State
}

// origin is what a world was loaded from. None of the three ever changes.
type origin struct {
	data   *sim.TrainData
	rails  *sim.Graph
	trains *protocol.TrainFullSnapshot
}

// fingerprint is the same for equal worlds. It picks the ones that are worth comparing, and decides no merge.
type fingerprint struct {
	trainsHash, railsHash uint32
	slots                 int32
	unhashed              uint64
}

func (p *Pool) at(tick uint32) *recentTick {
	recent := &p.ticks[tick%MaxLag]
	if recent.number != tick {
		clear(recent.stepped)
		clear(recent.verified)
		*recent = recentTick{number: tick, stepped: recent.stepped[:0], verified: recent.verified}
	}
	return recent
}

// Load returns the State of a snapshot on a frozen graph, and the error of sim.NewWorld.
func (p *Pool) Load(data *sim.TrainData, rails *sim.Graph, trains *protocol.TrainFullSnapshot) (*State, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	recent, from := p.at(trains.ServerTick), origin{data, rails, trains}
	s := recent.loaded[from]
	if s == nil {
		s = &State{pool: p}
		s.base, s.failure = sim.NewWorld(data, rails, trains.Snapshots)
		// A server that stands still, or starts again and again, would otherwise fill one tick without end.
		if recent.loaded == nil || len(recent.loaded) == maxLoadedPerTick {
			recent.loaded = map[origin]*State{}
		}
		recent.loaded[from], p.peak = s, max(p.peak, 1)
	}
	return s, s.failure
}

const maxLoadedPerTick = 8

func (p *Pool) stepped(tick uint32, s *State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	recent := p.at(tick)
	recent.stepped = append(recent.stepped, s)
	p.peak = max(p.peak, len(recent.stepped))
}

// Peak returns the most worlds that have been simulated through any one tick.
func (p *Pool) Peak() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// Merge returns the State to go on from, once s has passed the server's hashes at a tick: one that passed them before
// and whose whole world is equal, or else s.
func (s *State) Merge(tick uint32, scheme sim.Scheme) *State {
	s.merging.Do(func() { s.merged = s.findEqual(tick, s.fingerprint(scheme)) })
	return s.merged
}

func (s *State) findEqual(tick uint32, key fingerprint) *State {
	p := s.pool
	for compared := 0; ; compared++ {
		p.mu.Lock()
		recent := p.at(tick)
		alike := recent.verified[key]
		if compared >= len(alike) {
			if recent.verified == nil {
				recent.verified = map[fingerprint][]*State{}
			}
			recent.verified[key] = append(alike, s)
			p.mu.Unlock()
			if compared > 0 {
				s.pauseComparing(tick)
			}
			return s
		}
		p.mu.Unlock()
		if other := alike[compared]; s.comparesAt(tick) && s.World().Equal(other.World()) {
			return other
		}
	}
}

func (s *State) comparesAt(tick uint32) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return tick >= s.compareFrom
}

func (s *State) pauseComparing(tick uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if tick >= s.compareFrom {
		s.compareFrom = tick + compareEvery
	}
}

var seed = maphash.MakeSeed()

func (s *State) fingerprint(scheme sim.Scheme) (f fingerprint) {
	f.trainsHash, f.railsHash = s.Hashes(scheme)
	s.peek(func(world *sim.World) {
		f.slots = world.Rails().Slots()
		for train := range world.Trains() {
			type unhashed struct {
				before uint64 // makes the order of the trains count
				train  protocol.GUID
				target int32
				docks  bool
			}
			fields := unhashed{f.unhashed, train.ID, protocol.NoNode, train.DockPending}
			if train.Target != nil {
				fields.target = train.Target.ID
			}
			f.unhashed = maphash.Comparable(seed, fields)
		}
	})
	return f
}

// Log is a list of messages that never changes. Replicas that start at the same Log and append the same messages get
// the same Logs, so the list is kept once between them.
type Log struct {
	last   protocol.Message
	before *Log
	after  atomic.Pointer[Log]
}

// EmptyLog returns the Log for the replicas that begin one at a tick.
func (p *Pool) EmptyLog(tick uint32) *Log {
	p.mu.Lock()
	defer p.mu.Unlock()
	recent := p.at(tick)
	if recent.log == nil {
		recent.log = new(Log)
	}
	return recent.log
}

// Append returns l with one more message.
func (l *Log) Append(message protocol.Message) *Log {
	for {
		known := l.after.Load()
		if known != nil && known.last == message {
			return known
		}
		if longer := (&Log{last: message, before: l}); l.after.CompareAndSwap(known, longer) {
			return longer
		}
	}
}

// Messages returns a copy of the list. A nil Log is empty.
func (l *Log) Messages() (messages []protocol.Message) {
	for ; l != nil && l.before != nil; l = l.before {
		messages = append(messages, l.last)
	}
	slices.Reverse(messages)
	return messages
}
