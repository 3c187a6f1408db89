package cause

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// start is the state that an incident's evidence begins with, and the events that came after it.
type start struct {
	id     buffer.TickUnifiedID
	scheme sim.Scheme
	rails  *sim.Graph
	trains []train
	// sent is the trains of the bot's snapshot. It is nil if the evidence begins later than that.
	sent []protocol.Train
	// arrivals is in the order in which the events came.
	arrivals []protocol.Ordered
}

func readStart(incident *reconcile.Incident, data *sim.TrainData) (*start, error) {
	evidence, s := incident.Evidence, new(start)
	var world *sim.World
	switch {
	case evidence == nil || (evidence.Checkpoint == nil && evidence.Join == nil):
		return nil, errors.New("there is no evidence to search")
	case evidence.Checkpoint != nil:
		if evidence.Checkpoint.Data() == nil {
			data = nil
		}
		replica, err := reconcile.Resume(evidence.Checkpoint, reconcile.Options{Data: data})
		if err != nil {
			return nil, err
		}
		s.id, s.scheme, s.arrivals, world = replica.Applied(), replica.Scheme(), replica.Pending(), replica.World()
	default:
		join := evidence.Join
		s.id, s.sent = join.Watermark(), join.Trains.Snapshots
		if data != nil {
			world, _ = sim.NewWorld(data, sim.NewGraph(&join.Rails.Snapshot), s.sent) // the search finds the failure again
			s.scheme = likelyScheme(*join)
		}
	}
	s.arrivals = append(s.arrivals, ordered(evidence.Messages)...)
	if world != nil {
		s.takeWorld(world, evidence.Join != nil, s.id.Tick() == incident.SnapshotTick)
	}
	return s, nil
}

func ordered(messages []protocol.Message) (events []protocol.Ordered) {
	for _, message := range messages {
		if event, ok := message.(protocol.Ordered); ok {
			events = append(events, event)
		}
	}
	return events
}

func (s *start) takeWorld(world *sim.World, asSent, atSnapshot bool) {
	s.rails = world.Rails().Freeze()
	if asSent {
		for i := range s.sent {
			if !s.sent[i].Simulation.TrainID.IsZero() {
				var t train
				t.restore(&s.sent[i], s.rails, world.Data())
				s.trains = append(s.trains, t)
			}
		}
		return
	}
	for t := range world.Trains() {
		if s.trains = append(s.trains, train{Train: t.Clone(), exists: true}); atSnapshot {
			s.sent = append(s.sent, t.Snapshot())
		}
	}
	if atSnapshot && s.sent == nil {
		s.sent = []protocol.Train{}
	}
}

// likelyScheme is the scheme under which either of a snapshot's own hashes fits.
func likelyScheme(snapshot reconcile.Snapshot) sim.Scheme {
	if sim.NewGraph(&snapshot.Rails.Snapshot).Hash(sim.FNV) == snapshot.Rails.Snapshot.GraphHash ||
		sim.HashTrains(sim.FNV, snapshot.Trains.Snapshots) == snapshot.Trains.UnitsHash {
		return sim.FNV
	}
	return sim.Additive
}

// entry is one id of the stream: an event, a bundle's diffs with the step that follows, or a bundle's hash.
type entry struct {
	id     buffer.TickUnifiedID
	event  protocol.Ordered
	isHash bool

	// step is set if the trains move here. firstDiff, by train, and nextDiff, by diff, chain each train's diffs by
	// their index plus one.
	step                *protocol.TickDiffBundle
	firstDiff, nextDiff []int32
	// replaces is set for a train snapshot, which acts on the train with the index subject.
	replaces *protocol.TrainSnapshot
	subject  int
}

// hashes is the pair that a bundle or a snapshot carries.
type hashes struct{ trains, rails uint32 }

// check is a real hash of the server's.
type check struct {
	point int
	tick  uint32
	hashes
	// own is set for the hashes inside the snapshot that the bot started from.
	own bool
}

// timeline is the evidence laid out for simulation. Point p is the moment before entry p.
type timeline struct {
	*start
	entries []entry
	// rails is the graph at each point.
	rails  []*sim.Graph
	checks []check
	// ids lists every train that exists at any time, in the order in which FNV hashes them. A train's index is its
	// place here.
	ids   []protocol.GUID
	index map[protocol.GUID]int
	// end is the point at which the reference was taken, or the last one if there is none.
	end       int
	reference *reference
}

// byID orders the arrivals as a replica does, up to the first id that is missing.
func (s *start) byID() (entries []entry) {
	var b buffer.TrainUnitFutureMessageBuffer[protocol.Ordered]
	b.Limit = math.MaxInt
	b.SkipTo(s.id)
	for _, event := range s.arrivals {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick > 0 {
			_ = b.EnqueueHash(hashID(bundle), event) // the buffer has no limit
		}
		_ = b.EnqueueEvent(idOf(event), event)
		for {
			next := b.Applied() + 1
			if event, found := b.Flush(next); found {
				entries = append(entries, entry{id: next, event: event})
			} else if event, found := b.Hash(next); found {
				entries = append(entries, entry{id: next, event: event, isHash: true})
				b.AdvanceTick()
			} else {
				break
			}
		}
	}
	return entries
}

func idOf(event protocol.Ordered) buffer.TickUnifiedID { return buffer.NewTickUnifiedID(event.Order()) }

func hashID(bundle *protocol.TickDiffBundle) buffer.TickUnifiedID {
	return buffer.NewTickUnifiedID(bundle.ServerTick-1, bundle.HashTickSequenceID)
}

func newTimeline(s *start, entries []entry, snapshot *reconcile.Snapshot) *timeline {
	l := &timeline{start: s, entries: entries, end: len(entries)}
	if snapshot != nil {
		if point, found := l.pointOf(snapshot.Watermark()); found {
			l.end = point
		} else {
			snapshot = nil
		}
	}
	l.listTrains(snapshot)
	l.rails = append(make([]*sim.Graph, 0, len(entries)+1), s.rails)
	for point := range entries {
		l.prepare(point)
	}
	if snapshot != nil {
		l.reference = newReference(*snapshot, l)
	}
	return l
}

// pointOf finds the moment at which everything up to a watermark has been applied.
func (l *timeline) pointOf(watermark buffer.TickUnifiedID) (int, bool) {
	for point, e := range slices.Backward(l.entries) {
		if (!e.isHash && e.id == watermark) || (e.isHash && buffer.NewTickUnifiedID(e.id.Tick()+1, 0) == watermark) {
			return point + 1, true
		}
	}
	return 0, watermark == l.id
}

func (l *timeline) listTrains(snapshot *reconcile.Snapshot) {
	for i := range l.trains {
		l.ids = append(l.ids, l.trains[i].ID)
	}
	for _, e := range l.entries {
		if replaces, ok := e.event.(*protocol.TrainSnapshot); ok {
			l.ids = append(l.ids, replaces.Subject())
		}
	}
	if snapshot != nil {
		for i := range snapshot.Trains.Snapshots {
			l.ids = append(l.ids, snapshot.Trains.Snapshots[i].Simulation.TrainID)
		}
	}
	slices.SortFunc(l.ids, func(a, b protocol.GUID) int { return bytes.Compare(a[:], b[:]) })
	l.ids = slices.Compact(l.ids)
	l.index = make(map[protocol.GUID]int, len(l.ids))
	for i, id := range l.ids {
		l.index[id] = i
	}
}

func (l *timeline) prepare(point int) {
	e, rails := &l.entries[point], l.rails[point]
	switch event := e.event.(type) {
	case *protocol.TickDiffBundle:
		sent := hashes{event.UnitsHash, event.RailGraphHash}
		if !e.isHash {
			l.indexDiffs(e, event)
		} else if point <= l.end && sent != (hashes{protocol.DummyHash, protocol.DummyHash}) {
			l.checks = append(l.checks, check{point, e.id.Tick(), sent, false})
		}
	case *protocol.TrainSnapshot:
		e.replaces, e.subject = event, l.index[event.Subject()]
	default:
		if rails != nil {
			rails = rails.Apply(event).Freeze()
		}
	}
	l.rails = append(l.rails, rails)
}

func (l *timeline) indexDiffs(e *entry, bundle *protocol.TickDiffBundle) {
	if e.step = bundle; len(bundle.Diffs) == 0 {
		return
	}
	e.firstDiff, e.nextDiff = make([]int32, len(l.ids)), make([]int32, len(bundle.Diffs))
	for at := len(bundle.Diffs) - 1; at >= 0; at-- {
		if i, known := l.index[bundle.Diffs[at].TrainID]; known {
			e.nextDiff[at], e.firstDiff[i] = e.firstDiff[i], int32(at+1)
		}
	}
}

// diffs appends one train's diffs to room. A server sends at most one, but nothing makes it.
func (e *entry) diffs(train int, room []protocol.Diff) []protocol.Diff {
	if e != nil && e.firstDiff != nil {
		for at := e.firstDiff[train]; at != 0; at = e.nextDiff[at-1] {
			room = append(room, e.step.Diffs[at-1])
		}
	}
	return room
}

// stepNear returns the point of the nearest step after a point, or before it if direction is -1. It is -1 if there is none.
func (l *timeline) stepNear(point, direction int) int {
	for point += direction; point >= 0 && point < len(l.entries); point += direction {
		if l.entries[point].step != nil {
			return point
		}
	}
	return -1
}

// tickAt is the tick in which a change at a point is made: that of the entry which it precedes.
func (l *timeline) tickAt(point int) uint32 {
	switch {
	case point < len(l.entries):
		return l.entries[point].id.Tick()
	case point > 0:
		return l.entries[point-1].id.Tick()
	}
	return l.id.Tick()
}

// initial returns every train at point 0.
func (l *timeline) initial() []train {
	world := make([]train, len(l.ids))
	for i, id := range l.ids {
		world[i].ID = id
	}
	for i := range l.trains {
		world[l.index[l.trains[i].ID]] = l.trains[i].clone()
	}
	return world
}

// reference is the server's snapshot, with its trains by index. One that it lacks is nil.
type reference struct {
	reconcile.Snapshot
	rails  *sim.Graph
	trains []*protocol.Train
}

func newReference(snapshot reconcile.Snapshot, l *timeline) *reference {
	r := &reference{Snapshot: snapshot, rails: sim.NewGraph(&snapshot.Rails.Snapshot).Freeze(), trains: make([]*protocol.Train, len(l.ids))}
	for i := range snapshot.Trains.Snapshots {
		if sent := &snapshot.Trains.Snapshots[i]; !sent.Simulation.TrainID.IsZero() {
			r.trains[l.index[sent.Simulation.TrainID]] = sent
		}
	}
	return r
}
