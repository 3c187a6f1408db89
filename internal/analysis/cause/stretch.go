package cause

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// maxBadChecks bounds the hashes, from the first bad one on, that an explanation is held to.
const maxBadChecks = 6

// stretch is a timeline as the game simulates it, with where and how the server differs.
type stretch struct {
	*timeline
	// ours is the game's hash at each check. firstBad indexes the first that differs, or is len(checks).
	ours     []hashes
	firstBad int
	// The first mistake lies between the points good and bad.
	good, bad     int
	atGood, atEnd []train
	// badStates has the game's trains, by index, at the checks from firstBad on.
	badStates [][]protocol.Train
	// differing is how each train differs from the reference.
	differing   []sim.Fields
	railsDiffer bool
	// excused marks the trains of a pair that are left out.
	excused []bool
	// steps has what each train did in each tick.
	steps [][]step
}

func newStretch(from *start, entries []entry, snapshot *reconcile.Snapshot) *stretch {
	s := &stretch{timeline: newTimeline(from, entries, snapshot)}
	s.firstBad, s.bad, s.steps = len(s.checks), s.end, make([][]step, len(s.ids))
	s.atGood, s.atEnd, s.differing = s.initial(), s.initial(), make([]sim.Fields, len(s.ids))
	for point := 0; point <= s.end; point++ {
		if next := len(s.ours); next < len(s.checks) && s.checks[next].point == point {
			s.compareHashes(next)
		}
		for i := 0; i < len(s.ids) && point < s.end; i++ {
			s.advance(&s.atEnd[i], i, point, new(hypothesis))
			s.noteStep(i, point)
		}
	}
	if s.reference != nil {
		for i := range s.ids {
			s.differing[i] = s.differences(&s.atEnd[i], s.reference.trains[i], s.graphs[s.end])
		}
		s.railsDiffer = s.graphs[s.end].Hash(s.scheme) != s.reference.rails.Hash(s.scheme)
	}
	return s
}

// excuseUnloadable passes over the trains that a client does not take up as they were sent, or cannot step. They say
// nothing about the server's step.
func (s *stretch) excuseUnloadable() {
	s.excused = make([]bool, len(s.ids))
	loaded := s.initial()
	for i, sent := range s.byIndex(s.sent) {
		if sim.Compare(loaded[i].sent(), sent) != 0 || s.atEnd[i].failed != nil {
			s.excused[i], s.differing[i], s.steps[i] = true, 0, nil
		}
	}
}

// compareHashes is called while atEnd has come as far as a check.
func (s *stretch) compareHashes(n int) {
	c, state := s.checks[n], snapshots(s.atEnd)
	s.ours = append(s.ours, hashes{s.hashTrains(state), s.graphs[c.point].Hash(s.scheme)})
	switch {
	case n > s.firstBad:
	case s.ours[n] != c.hashes || s.failure() != nil:
		s.firstBad, s.bad = n, c.point
	default:
		s.good = min(c.point+1, s.end)
		for i := range s.atEnd {
			s.atGood[i] = s.atEnd[i].clone()
		}
	}
	if n >= s.firstBad && len(s.badStates) < maxBadChecks {
		s.badStates = append(s.badStates, state)
	}
}

func (s *stretch) noteStep(index, point int) {
	t := &s.atEnd[index]
	if !s.isStep(point) || !t.Position.Exists() {
		return
	}
	s.steps[index] = append(s.steps[index], step{
		train: t.ID, point: point, tick: s.tickAt(point), did: t.did | s.requestsBefore(index, point),
		cars: t.NumCars(), speed: t.Speed, lever: t.Mascon, node: t.Position.Nodes[0].ID,
	})
}

// requestsBefore returns the traces of requests that bear on a train, between the last step and a point.
func (s *stretch) requestsBefore(index, point int) (did circumstances) {
	for ; point > 0; point-- {
		e := &s.entries[point-1]
		did.addIf(afterEvent, s.justReplaced(index, point))
		did.addIf(afterRailEdit, s.graphs[point] != s.graphs[point-1])
		if !e.isHash {
			did |= seatChanges(s.seats[e.event], &s.atEnd[index])
		}
		if e.step != nil {
			return did
		}
	}
	return did | seatChanges(s.seats[nil], &s.atEnd[index])
}

func seatChanges(seats []*protocol.RidingState, t *train) (did circumstances) {
	for _, seat := range seats {
		// A dismount need not say from where.
		here := seat.Target == nil ||
			slices.ContainsFunc(t.Cars(), func(car protocol.Car) bool { return car.ID == seat.Target.Car })
		did.addIf(boarded, here && seat.Action == protocol.ActionRide)
		did.addIf(seatLeft, here && seat.Action == protocol.ActionDismount)
	}
	return did
}

// snapshots keeps a train that does not exist, with no position.
func snapshots(world []train) []protocol.Train {
	state := make([]protocol.Train, len(world))
	for i := range world {
		state[i] = world[i].Snapshot()
	}
	return state
}

// placed leaves out the trains that no hash covers.
func placed(state []protocol.Train) []protocol.Train {
	return slices.DeleteFunc(slices.Clone(state), func(t protocol.Train) bool { return t.RailPosition == nil })
}

// workPerHash is the work of hashing one train or node.
const workPerHash = 4

func (s *stretch) hashTrains(state []protocol.Train) uint32 {
	s.work += workPerHash * len(state)
	return sim.HashTrains(s.scheme, placed(state))
}

// hashFailed reports whether some hash differed. If none did, the game would have thrown, or a snapshot differs.
func (s *stretch) hashFailed() bool { return s.firstBad < len(s.checks) }

// wrongValues counts the different hashes that the game does not give. A world at rest repeats one, which adds nothing.
func (s *stretch) wrongValues() int {
	distinct := map[hashes]bool{}
	for i, c := range s.checks {
		if c.hashes != s.ours[i] {
			distinct[c.hashes] = true
		}
	}
	return len(distinct)
}

// differingTrains lists the trains that differ from the reference.
func (s *stretch) differingTrains() (indexes []int) {
	for i, f := range s.differing {
		if f != 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// statesDiffer reports whether the reference shows a difference.
func (s *stretch) statesDiffer() bool { return s.railsDiffer || len(s.differingTrains()) > 0 }

// failure returns a train for which the game would have thrown, or nil.
func (s *stretch) failure() *train {
	if at := slices.IndexFunc(s.atEnd, func(t train) bool { return t.failed != nil }); at >= 0 {
		return &s.atEnd[at]
	}
	return nil
}

// agrees reports whether the game's own rules give all that the server sent.
func (s *stretch) agrees() bool { return !s.hashFailed() && !s.statesDiffer() && s.failure() == nil }
