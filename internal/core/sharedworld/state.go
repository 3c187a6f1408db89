// Package sharedworld lets replicas that have the same world and apply the same events simulate it once between them.
//
// A State is a world at one point of a stream, and its value never changes. The first replica to apply an event to
// it does the work, and the others get the State that came of it. Another event leads to another State, which is a
// fork; Pool.Merge joins States that are equal. Ordering, checking and incidents stay with each replica.
//
// Everything here is safe for concurrent use. Timing and the garbage collector decide how much work is shared, and
// never what a replica sees.
package sharedworld

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// A base keeps its world for good. There is one every so many ticks or events, which bounds the work of a rebuild.
const (
	baseTicks  = 64
	baseEvents = 1024
)

// State is a world at one point of a stream.
//
// Most States hold no world. One world is stepped in place and handed from each State to the next, and an earlier
// State that is asked for its own rebuilds it from the last base.
type State struct {
	steps atomic.Pointer[step]
	// moved and failure are what event did to parent.
	moved   bool
	failure error

	hashing, merging      sync.Once
	trainsHash, railsHash uint32
	merged                *State

	pool *Pool
	// parent is nil for a base, and depth counts the events since one.
	parent *State
	event  protocol.Ordered
	depth  int
	base   *sim.World

	mu sync.Mutex
	// unseen is a world that nobody has been given, so the next step may change it. seen is read-only.
	unseen *sim.World
	seen   weak.Pointer[sim.World]
	// compareFrom is the first tick at which Merge compares whole worlds again.
	compareFrom uint32
}

// step leads from a State to the one that an event makes of it.
type step struct {
	event protocol.Ordered
	to    *State
	// toBase is weak, so that a replica that has stalled holds on to no more than the States up to the next base.
	toBase  weak.Pointer[State]
	sibling *step
	encoded []byte // belongs to the State's lock
}

func (s *step) target() *State {
	if s.to != nil {
		return s.to
	}
	return s.toBase.Value()
}

// Apply returns the State that an event makes of s, and what sim.World's Tick or Apply returned.
func (s *State) Apply(event protocol.Ordered) (next *State, moved bool, failure error) {
	if _, skipped := event.(*protocol.Skipped); skipped {
		return s, false, nil
	}
	// Replicas that got the same bytes nearly always have the same decoded message.
	if latest := s.steps.Load(); latest != nil && latest.event == event {
		next = latest.target()
	}
	if next == nil {
		next = s.findOrStep(event)
	}
	return next, next.moved, next.failure
}

func (s *State) findOrStep(event protocol.Ordered) *State {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := &step{event: event, sibling: s.steps.Load()}
	for known := taken.sibling; known != nil; known = known.sibling {
		if next := known.target(); next != nil && known.sameEffect(taken) {
			return next
		}
	}
	world := s.takeWorld()
	next := &State{pool: s.pool, compareFrom: s.compareFrom}
	next.moved, next.failure = Apply(world, event)
	bundle, isTick := event.(*protocol.TickDiffBundle)
	if s.depth == baseEvents || (isTick && bundle.ServerTick%baseTicks == 0) {
		next.base, taken.toBase = readOnly(world), weak.Make(next)
	} else {
		next.parent, next.event, next.depth, next.unseen, taken.to = s, event, s.depth+1, world, next
	}
	if isTick {
		s.pool.stepped(bundle.ServerTick, next)
	}
	s.steps.Store(taken)
	return next
}

// sameEffect leaves a bundle's hashes out: they do nothing to the world, and each replica checks its own.
func (s *step) sameEffect(other *step) bool {
	if s.event == other.event {
		return true
	}
	a, isTick := s.event.(*protocol.TickDiffBundle)
	b, otherIsTick := other.event.(*protocol.TickDiffBundle)
	if isTick || otherIsTick {
		return isTick && otherIsTick && a.ServerTick == b.ServerTick && slices.Equal(a.Diffs, b.Diffs)
	}
	return bytes.Equal(s.bytes(), other.bytes())
}

func (s *step) bytes() []byte {
	if s.encoded == nil {
		s.encoded = protocol.CBOR.EncodeEvent(s.event)
	}
	return s.encoded
}

// Apply carries out one event on a world, and reports whether a train moved.
func Apply(world *sim.World, event protocol.Ordered) (moved bool, failure error) {
	if bundle, isTick := event.(*protocol.TickDiffBundle); isTick {
		return world.Tick(bundle.Diffs)
	}
	return false, world.Apply(event)
}

// World returns the world, for reading. It never changes, so the next step has to copy it: ask only when needed.
func (s *State) World() *sim.World {
	if s.base != nil {
		return s.base
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.show()
}

func (s *State) show() *sim.World {
	world := s.shown()
	if world == nil {
		world = s.takeWorld()
		s.seen = weak.Make(readOnly(world))
	}
	return world
}

// shown returns the read-only world, if there is one at hand.
func (s *State) shown() *sim.World {
	if s.base != nil {
		return s.base
	}
	return s.seen.Value()
}

// readOnly freezes the rails now, since a copy would otherwise do so while others read them.
func readOnly(world *sim.World) *sim.World {
	world.Rails().Freeze()
	return world
}

// takeWorld returns a world of s that the caller may change. The caller holds the lock of s.
func (s *State) takeWorld() *sim.World {
	world := s.unseen
	if world == nil {
		return s.rebuild()
	}
	s.unseen = nil
	return world
}

// rebuild returns a world of s that is the caller's own. It runs with the lock of s, and takes those of its
// ancestors one at a time; nothing takes them in the other order.
func (s *State) rebuild() *sim.World {
	var events []protocol.Ordered
	from := s.shown()
	for at := s; from == nil; {
		events, at = append(events, at.event), at.parent
		at.mu.Lock()
		from = at.shown()
		at.mu.Unlock()
	}
	world := new(sim.World)
	from.CopyTo(world)
	for _, event := range slices.Backward(events) {
		_, _ = Apply(world, event) // each State has its outcome already
	}
	return world
}

// Hashes returns the hashes of the trains and of the rails. Every caller has to name the same scheme.
func (s *State) Hashes(scheme sim.Scheme) (trains, rails uint32) {
	s.hashing.Do(func() {
		s.peek(func(world *sim.World) {
			s.trainsHash, s.railsHash = world.TrainsHash(scheme), world.Rails().Hash(scheme)
		})
	})
	return s.trainsHash, s.railsHash
}

// peek reads the world without making the next step copy it.
func (s *State) peek(read func(*sim.World)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unseen != nil {
		read(s.unseen)
	} else {
		read(s.show())
	}
}
