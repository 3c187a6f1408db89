// Package reconcile is the replica: it drains the buffer into a world in id order, gates each tick on the server's
// hash, and explains a difference when there is one.
//
// It is a pure state machine, with no I/O, clock or goroutine, so a live bot, a replay and a test get the same
// result from the same messages. A Replica is not safe for concurrent use.
package reconcile

import (
	"cmp"
	"fmt"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/core/sharedworld"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	// DefaultGapWindow is how many ticks a missing id may be late.
	DefaultGapWindow = 20
	// UnverifiedTicks is how long a stream may go without a real hash before that is an incident.
	UnverifiedTicks = 200
)

// Options configures a Replica. The callbacks run inside its methods, and may read it but not feed it.
type Options struct {
	// Data is the server's train data. With nil the replica checks order only, and has no world.
	Data *sim.TrainData
	// Shared is common to the replicas of one run. Nil gives this one its own.
	Shared *Shared
	// GapWindow is in ticks. Zero means DefaultGapWindow.
	GapWindow uint32
	// BufferLimit bounds the entries that wait. Zero means buffer.DefaultLimit.
	BufferLimit int
	// LastTick, unless zero, is the last tick to step.
	LastTick uint32
	// IgnoreHashes closes each tick without checking its hashes, and so goes on past a mismatch.
	IgnoreHashes bool

	// OnTick runs as each tick closes, while the world is exactly what that tick's hash covers.
	OnTick func(Tick)
	// OnApplied runs after each event or bundle is applied.
	OnApplied func(protocol.Ordered)
	// OnCar runs for each car that a train snapshot adds or removes.
	OnCar func(CarChange)
	// OnIncident gets each incident, once it is explained as far as it can be.
	OnIncident func(*Incident)
	// Routes gives the path owners to store in a checkpoint.
	Routes func() []RouteState
}

// Tick is a tick that has closed.
type Tick struct {
	Number uint32
	// Verified is set if the tick had a real hash, which matched.
	Verified bool
}

// Stats counts what a replica has done.
type Stats struct {
	Ticks, MovingTicks   uint64
	Verified, Mismatched uint64
	// Audits counts those that came to a result.
	Audits uint64
}

// Add returns the sum of two counts.
func (s Stats) Add(o Stats) Stats {
	return Stats{
		s.Ticks + o.Ticks, s.MovingTicks + o.MovingTicks, s.Verified + o.Verified, s.Mismatched + o.Mismatched,
		s.Audits + o.Audits,
	}
}

// progress is where a replica stands in the stream, beside its buffer.
type progress struct {
	SnapshotTick, LastGood uint32
	// HashDue is the tick by which a real hash has to come. It is zero once that has been reported.
	HashDue      uint64
	NewestBundle uint32
}

// Replica follows a server from one snapshot up to its first gap, mismatch or simulation failure, and then halts.
// To go on, load a new one.
type Replica struct {
	buffer buffer.TrainUnitFutureMessageBuffer[protocol.Ordered]
	// The world is either the replica's own or shared with others. Both are nil when only order is checked.
	own     *sim.World
	shared  *sharedworld.State
	at      progress
	options Options
	scheme  sim.Scheme
	stats   Stats
	history history
	done    bool
	fault   *fault
	audit   *audit
	strays  *strays
	unknown []unknownTag
	// tickClosed is set from a tick's hash until the step after it.
	tickClosed bool
	// caughtUp is set once all that came before the snapshot has been received.
	caughtUp bool
	// overflow is why an event could not be queued.
	overflow error
}

func newReplica(at buffer.TickUnifiedID, options Options) *Replica {
	options.GapWindow = cmp.Or(options.GapWindow, DefaultGapWindow)
	r := &Replica{options: options}
	r.buffer.Limit = options.BufferLimit
	r.buffer.SkipTo(at)
	r.done = options.LastTick != 0 && at.Tick() >= options.LastTick
	return r
}

// Load starts a replica at a snapshot. It returns an *Incident as its error if this is the run's first snapshot and
// no known hash scheme fits it. Any later snapshot that misfits gives a replica that has already halted.
func Load(snapshot Snapshot, options Options) (*Replica, error) {
	r := newReplica(snapshot.Watermark(), options)
	tick := snapshot.Trains.ServerTick
	r.at = progress{SnapshotTick: tick, LastGood: tick, HashDue: uint64(tick) + UnverifiedTicks, NewestBundle: tick}
	r.history.join = &snapshot
	if options.Data != nil {
		if options.Shared == nil {
			r.options.Shared = new(Shared)
		}
		rails := r.options.Shared.graph(&snapshot.Rails.Snapshot)
		var err error
		r.scheme, err = r.options.Shared.recognise(snapshot, rails)
		if err != nil {
			incident := r.Report(KindUnverified, err.Error())
			incident.UnknownHash = true
			return nil, incident
		}
		err = r.loadWorld(rails, snapshot.Trains)
		if seen := snapshot.ownHashes(r.scheme, rails); seen.hashesDiffer() {
			r.haltOnMismatch(tick, seen)
		} else if err != nil {
			r.halt(KindSimulation, tick, err.Error())
		}
	}
	if r.fault == nil {
		r.mergeWorld()
		r.rotateHistory()
	}
	return r, nil
}

// Scheme returns the hash scheme in use.
func (r *Replica) Scheme() sim.Scheme { return r.scheme }

// Applied returns the last id applied.
func (r *Replica) Applied() buffer.TickUnifiedID { return r.buffer.Applied() }

// NewestTick returns the highest tick for which a bundle has arrived.
func (r *Replica) NewestTick() uint32 { return r.at.NewestBundle }

// Stats returns the counts so far.
func (r *Replica) Stats() Stats { return r.stats }

// Done reports whether the replica has stepped Options.LastTick.
func (r *Replica) Done() bool { return r.done }

// Waiting reports whether entries are held up behind one that has not arrived.
func (r *Replica) Waiting() bool { return r.fault == nil && !r.done && r.buffer.Len() > 0 }

// AwaitsLateID is Waiting, but for events so far ahead of the stream that nothing before them can be called late.
func (r *Replica) AwaitsLateID() bool {
	for id := range r.buffer.Events() {
		return r.Waiting() && uint64(id.Tick()) <= uint64(r.at.NewestBundle)+uint64(r.options.GapWindow)
	}
	return r.Waiting()
}

// Pending returns the messages that have arrived but are not applied, for the replica that takes over.
func (r *Replica) Pending() []protocol.Ordered {
	var pending []protocol.Ordered
	for _, event := range r.buffer.Events() {
		pending = append(pending, event)
	}
	return pending
}

// Receive takes one event from the server, and applies all that is now in order.
func (r *Replica) Receive(message protocol.Message) {
	for more := r.Queue(message); more; {
		_, more = r.Step()
	}
}

// Queue takes one event from the server, and leaves it to Step. It reports whether the event has an id.
func (r *Replica) Queue(message protocol.Message) bool {
	switch m := message.(type) {
	case *protocol.TickDiffBundle:
		r.noteBundle(m.ServerTick)
	case *protocol.Unknown:
		r.noteUnknown(m)
	case *protocol.RidingState:
		r.history.addSeat(m)
	case *protocol.RailFullSnapshot, *protocol.TrainFullSnapshot:
		r.noteUnasked(m)
	}
	event, ordered := message.(protocol.Ordered)
	if !ordered {
		return false
	}
	err := r.history.add(event)
	if err == nil {
		err = r.enqueue(event)
	}
	if err != nil {
		r.overflow = err
	}
	return true
}

// Step is what a replica did with one id. Either Event or Hash is set.
type Step struct {
	ID buffer.TickUnifiedID
	// Event was applied.
	Event protocol.Ordered
	// Hash is the bundle whose hashes end the tick of ID. Until the next step, the world is what they cover.
	Hash *protocol.TickDiffBundle
	// Verified is set if those hashes were real, and matched.
	Verified bool
}

// Step takes the next id. It reports false if that has not arrived, or the replica has halted.
func (r *Replica) Step() (Step, bool) {
	if r.tickClosed {
		r.tickClosed = false
		r.buffer.AdvanceTick()
	}
	if r.fault == nil && !r.done {
		if r.audit != nil {
			r.checkAudit()
		}
		switch id, event, hash := r.next(); {
		case event != nil:
			r.apply(event)
			return Step{ID: id, Event: event}, true
		case hash != nil:
			return Step{ID: id, Hash: hash, Verified: r.gate(hash)}, true
		}
	}
	r.settle()
	return Step{}, false
}

// next takes out the event with the next id, or else looks up the hash with it. There may be neither.
func (r *Replica) next() (id buffer.TickUnifiedID, event protocol.Ordered, hash *protocol.TickDiffBundle) {
	id = r.Applied() + 1
	event, found := r.buffer.Flush(id)
	if !found {
		carrier, _ := r.buffer.Hash(id)
		hash, _ = carrier.(*protocol.TickDiffBundle)
	}
	return id, event, hash
}

// settle runs when nothing more can be applied.
func (r *Replica) settle() {
	overflow := r.overflow
	r.overflow = nil
	switch {
	case r.fault != nil:
		r.pursue(overflow)
	case r.done:
	case overflow != nil:
		r.gap(overflow.Error())
	case r.pastGapWindow():
		r.gap(fmt.Sprintf("a bundle %d ticks later is in hand", r.at.NewestBundle-r.Applied().Tick()))
	case r.audit == nil && r.history.due(r.at.LastGood):
		r.rotateHistory()
	}
}

func (r *Replica) enqueue(event protocol.Ordered) error {
	if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick > 0 {
		r.at.NewestBundle = max(r.at.NewestBundle, bundle.ServerTick)
		hashID := buffer.NewTickUnifiedID(bundle.ServerTick-1, bundle.HashTickSequenceID)
		if err := r.buffer.EnqueueHash(hashID, event); err != nil {
			return err
		}
	}
	return r.buffer.EnqueueEvent(buffer.NewTickUnifiedID(event.Order()), event)
}

func (r *Replica) pastGapWindow() bool {
	return uint64(r.at.NewestBundle) >= uint64(r.Applied().Tick())+uint64(r.options.GapWindow)
}

func (r *Replica) apply(event protocol.Ordered) {
	watchCars := r.options.OnCar != nil && r.hasWorld()
	var before []CarChange
	if watchCars {
		before = r.carsTouchedBy(event)
	}
	moved, err := r.mutate(event)
	if bundle, ok := event.(*protocol.TickDiffBundle); ok {
		if r.stats.Ticks++; moved {
			r.stats.MovingTicks++
		}
		r.done = r.options.LastTick != 0 && bundle.ServerTick == r.options.LastTick
	}
	if err != nil {
		r.halt(KindSimulation, r.Applied().Tick(), err.Error())
		return
	}
	if watchCars {
		reportCarChanges(before, r.carsTouchedBy(event), r.options.OnCar)
	}
	if r.options.OnApplied != nil {
		r.options.OnApplied(event)
	}
}
