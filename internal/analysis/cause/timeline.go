package cause

import (
	"bytes"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// entry is one id of the stream: an event, a bundle's diffs with the step that follows, or a bundle's hash.
type entry struct {
	id     buffer.TickUnifiedID
	event  protocol.Ordered
	isHash bool

	// step is set if the trains move here, and diffs if it has any, by the train's index.
	step  *protocol.TickDiffBundle
	diffs [][]protocol.Diff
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
}

// timeline is the evidence laid out for simulation. Point p is the moment before entry p.
type timeline struct {
	*start
	entries []entry
	// graphs has the rails at each point.
	graphs []*sim.Graph
	checks []check
	// ids lists every train that exists at any time. A train's index is its place here.
	ids   []protocol.GUID
	index map[protocol.GUID]int
	// end is the point at which the reference was taken, or the last one if there is none.
	end       int
	reference *reference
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
	l.graphs = append(make([]*sim.Graph, 0, len(entries)+1), s.rails)
	for point := range entries {
		l.prepare(point)
	}
	if snapshot != nil {
		l.reference = &reference{*snapshot, s.graphOf(*snapshot), l.byIndex(snapshot.Trains.Snapshots)}
	}
	return l
}

// pointOf finds the moment at which everything up to a watermark has been applied.
func (l *timeline) pointOf(watermark buffer.TickUnifiedID) (int, bool) {
	for point, e := range slices.Backward(l.entries) {
		applied := e.id
		if e.isHash {
			applied = buffer.NewTickUnifiedID(e.id.Tick()+1, 0)
		}
		if applied == watermark {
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
	e, rails := &l.entries[point], l.graphs[point]
	switch event := e.event.(type) {
	case *protocol.TickDiffBundle:
		sent := hashes{event.UnitsHash, event.RailGraphHash}
		if !e.isHash {
			l.indexDiffs(e, event)
		} else if point <= l.end && sent != (hashes{protocol.DummyHash, protocol.DummyHash}) {
			l.checks = append(l.checks, check{point, e.id.Tick(), sent})
		}
	case *protocol.TrainSnapshot:
		e.replaces, e.subject = event, l.index[event.Subject()]
	default:
		rails = rails.Apply(event).Freeze()
	}
	l.graphs = append(l.graphs, rails)
}

func (l *timeline) indexDiffs(e *entry, bundle *protocol.TickDiffBundle) {
	e.step = bundle
	if len(bundle.Diffs) > 0 {
		e.diffs = make([][]protocol.Diff, len(l.ids))
	}
	for _, diff := range bundle.Diffs {
		if i, known := l.index[diff.TrainID]; known {
			e.diffs[i] = append(e.diffs[i], diff)
		}
	}
}

// diffs returns one train's diffs at a point. A server sends at most one, but nothing makes it.
func (l *timeline) diffs(point, index int) []protocol.Diff {
	if point < 0 || l.entries[point].diffs == nil {
		return nil
	}
	return l.entries[point].diffs[index]
}

var noDiff = protocol.Diff{ApproachingNodeID: protocol.NoNode}

// diffAt returns what a bundle says of a train, as one diff. The point may be -1.
func (l *timeline) diffAt(point, index int) protocol.Diff {
	diff := noDiff
	for _, part := range l.diffs(point, index) {
		diff.MasconLevelDiff += part.MasconLevelDiff
		diff.ManualBranchSelectionIndexDiff += part.ManualBranchSelectionIndexDiff
		diff.IsReversedThisTick = diff.IsReversedThisTick != part.IsReversedThisTick
		diff.IsNowDockingSpeedZero = diff.IsNowDockingSpeedZero || part.IsNowDockingSpeedZero
		if part.ApproachingNodeID != protocol.NoNode {
			diff.ApproachingNodeID = part.ApproachingNodeID
		}
	}
	return diff
}

// stepNear returns the point of the nearest step after a point, or before it if direction is -1. It is -1 if there is
// none.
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

// lastStepped is the tick of the last step before a point.
func (l *timeline) lastStepped(point int) uint32 {
	if next := l.stepNear(point-1, 1); next >= 0 {
		return l.tickAt(next) - 1
	}
	if last := l.stepNear(point, -1); last >= 0 {
		return l.tickAt(last)
	}
	return l.id.Tick()
}

// initial returns every train at point 0.
func (l *timeline) initial() []train {
	world := make([]train, len(l.ids))
	for i, id := range l.ids {
		world[i] = absent(id)
	}
	for i := range l.trains {
		world[l.index[l.trains[i].ID]] = l.trains[i].clone()
	}
	return world
}

// byIndex lays out the trains of a snapshot. One that it lacks is nil.
func (l *timeline) byIndex(trains []protocol.Train) []*protocol.Train {
	indexed := make([]*protocol.Train, len(l.ids))
	for i := range trains {
		if id := trains[i].Simulation.TrainID; !id.IsZero() {
			indexed[l.index[id]] = &trains[i]
		}
	}
	return indexed
}

// reference is the server's snapshot, with its trains by index.
type reference struct {
	reconcile.Snapshot
	rails  *sim.Graph
	trains []*protocol.Train
}

// replacedAt returns the point of the first snapshot event for a train from a point on, or -1.
func (l *timeline) replacedAt(index, from int) int {
	for point := from; point < l.end; point++ {
		if l.justReplaced(index, point+1) {
			return point
		}
	}
	return -1
}

// justReplaced reports whether a snapshot event for a train is the last thing before a point.
func (l *timeline) justReplaced(index, point int) bool {
	return point > 0 && l.entries[point-1].replaces != nil && l.entries[point-1].subject == index
}

// isStep reports whether the trains step at a point.
func (l *timeline) isStep(point int) bool {
	return point < len(l.entries) && l.entries[point].step != nil
}

// isHashed reports whether a real hash covers a point.
func (l *timeline) isHashed(point int) bool {
	return slices.ContainsFunc(l.checks, func(c check) bool { return c.point == point })
}

// stepPoints lists the first few points from one up to another at which the trains step.
func (l *timeline) stepPoints(from, to int) (points []int) {
	const limit = 16
	for point := from; point < to && len(points) < limit; point++ {
		if l.isStep(point) {
			points = append(points, point)
		}
	}
	return points
}
