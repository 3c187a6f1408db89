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

// excuseUnloadable passes over the trains that a client does not take up as they were sent. Stepping from another state
// than the server's says nothing about its step.
func (s *stretch) excuseUnloadable() {
	s.excused = make([]bool, len(s.ids))
	loaded := s.initial()
	for i, sent := range s.byIndex(s.sent) {
		if sim.Compare(loaded[i].sent(), sent) != 0 {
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
	did := t.did
	for before := point; before > 0 && !s.isStep(before-1); before-- {
		did.addIf(afterEvent, s.justReplaced(index, before))
		did.addIf(afterRailEdit, s.graphs[before] != s.graphs[before-1])
	}
	s.steps[index] = append(s.steps[index], step{
		train: t.ID, point: point, tick: s.tickAt(point), did: did,
		cars: t.NumCars(), speed: t.Speed, node: t.Position.Nodes[0].ID,
	})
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

// hypothesis is a way in which the server may have behaved. The zero value is the game.
type hypothesis struct {
	// physics and diffs hold from the tick from on.
	physics *physics
	diffs   *diffRule
	from    uint32
	// readEvents and readSnapshots turn a train as it was sent into the train that the server has.
	readEvents, readSnapshots garble
	edits                     []edit
}

// edit is something that happens to one train at one point: a change, or another step than the game's.
type edit struct {
	train, point int
	change, step func(*train)
}

// advance takes a train over one entry.
func (s *stretch) advance(t *train, index, point int, h *hypothesis) {
	e, rails := &s.entries[point], s.graphs[point]
	switch {
	case e.replaces != nil && e.subject == index:
		if e.replaces.IsDeleted {
			*t = absent(t.ID)
		} else if sent := e.replaces.Snapshot; sent != nil {
			s.work += 8
			t.load(h.readEvents.of(sent), rails, s.data)
		}
	case e.step == nil || !t.exists:
	case e.id.Tick() < h.from:
		s.step(t, rails, nil, s.diffs(point, index)...)
	case h.diffs != nil:
		h.diffs.step(s, t, index, point)
	default:
		s.step(t, rails, h.physics, s.diffs(point, index)...)
	}
}

// follow takes one train from the last good state to a point.
func (s *stretch) follow(h *hypothesis, index, to int) *train {
	t := s.atGood[index].clone()
	if h.readSnapshots != nil && s.good == 0 && s.sent != nil && t.exists {
		sent := slices.IndexFunc(s.sent, func(sent protocol.Train) bool { return sent.Simulation.TrainID == t.ID })
		t.load(h.readSnapshots.of(&s.sent[sent]), s.rails, s.data)
	}
	own := make([]edit, 0, 4)
	for _, e := range h.edits {
		if e.train == index {
			own = append(own, e)
		}
	}
	s.work += 4
	for point := s.good; ; point++ {
		step := applyEdits(own, &t, point)
		switch {
		case point >= to:
			return &t
		case step != nil && t.exists:
			step(&t)
		default:
			s.advance(&t, index, point, h)
		}
	}
}

// applyEdits makes the changes of a point, and returns the step that takes the game's place there, if any.
func applyEdits(edits []edit, t *train, point int) (step func(*train)) {
	for _, e := range edits {
		if e.point == point && e.change != nil {
			e.change(t)
		} else if e.point == point {
			step = e.step
		}
	}
	return step
}

// fitsTrain reports whether a hypothesis gives one train as the reference has it.
func (s *stretch) fitsTrain(h *hypothesis, index int) bool {
	t := s.follow(h, index, s.end)
	if s.reference == nil {
		return t.failed == nil
	}
	return s.differences(t, h.readSnapshots.of(s.reference.trains[index]), s.graphs[s.end]) == 0
}

// fitsHashes reports whether a hypothesis, which bears only on some trains, gives the first few bad train hashes.
func (s *stretch) fitsHashes(h *hypothesis, trains []int, count int) bool {
	for n, state := range s.badStates[:min(count, len(s.badStates))] {
		c, state := s.checks[s.firstBad+n], slices.Clone(state)
		for _, i := range trains {
			state[i] = s.follow(h, i, c.point).Snapshot()
		}
		if s.hashTrains(state) != c.trains {
			return false
		}
	}
	return true
}

// fitsHistory reports whether a hypothesis could also have held through all the ticks that were verified.
func (s *stretch) fitsHistory(h hypothesis) bool {
	h.from = 0
	for i, t := range s.initial() {
		for point := range s.good {
			s.advance(&t, i, point, &h)
		}
		if s.differences(&t, s.atGood[i].sent(), s.graphs[s.good]) != 0 {
			return false
		}
	}
	return true
}

func (s *stretch) allTrains() []int {
	all := make([]int, len(s.ids))
	for i := range all {
		all[i] = i
	}
	return all
}

// firstEffect finds the first entry at which a hypothesis takes a train away from the game. It returns the points on
// either side of it, which are one for a change between two entries.
func (s *stretch) firstEffect(h *hypothesis, index int) (from, to int, found bool) {
	for to = s.good; to <= s.end; to++ {
		if s.differences(s.follow(new(hypothesis), index, to), s.follow(h, index, to).sent(), s.graphs[to]) != 0 {
			return max(s.good, to-1), to, true
		}
	}
	return 0, 0, false
}

// serverStates simulates the server's side of the first few of some trains, at the end of each tick from a point on.
func (s *stretch) serverStates(h *hypothesis, trains []int, from int) (states []ServerState) {
	const mostTrains, mostTicks = 8, 64
	for point := from; point <= s.end && len(states) < mostTicks; point++ {
		if point == s.end || s.entries[point].isHash {
			state := ServerState{Tick: s.tickAt(point)}
			for _, i := range trains[:min(len(trains), mostTrains)] {
				state.Trains = append(state.Trains, s.follow(h, i, point).Snapshot())
			}
			states = append(states, state)
		}
	}
	return states
}
