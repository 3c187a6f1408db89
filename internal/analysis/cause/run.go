package cause

import (
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// hypothesis is a way in which the server may have behaved. The zero value is the game.
type hypothesis struct {
	// physics and diffs are rules, which hold from the point from on.
	physics *physics
	diffs   diffRule
	from    int
	// edits are single events, by the point at which they happen.
	edits map[int][]edit
	// rails takes the place of the timeline's graphs.
	rails []*sim.Graph
	// readEvent and readSnapshot turn a train as it was sent into the train that the server has.
	readEvent, readSnapshot func(*protocol.Train) *protocol.Train
	// hash gives the hashes that the server sends for a state, if they are not the game's.
	hash func(sample) hashes
	// unseen are the fields that the server's snapshot cannot confirm.
	unseen sim.Fields
}

// edit is something that happens to one train at one point. diffs and extraSteps need a point at which trains step.
type edit struct {
	train, point int
	change       func(*train)
	// diffs takes the place of the train's diffs, unless it is nil.
	diffs      []protocol.Diff
	extraSteps int
}

func withEdits(edits ...edit) hypothesis {
	h := hypothesis{edits: make(map[int][]edit, 1)}
	for _, e := range edits {
		h.edits[e.point] = append(h.edits[e.point], e)
	}
	return h
}

// run simulates some trains along the timeline under a hypothesis.
type run struct {
	*search
	h *hypothesis
	// world holds the trains with the indexes from first on.
	world []train
	first int
	point int
}

func (s *search) newRun(h *hypothesis, world []train, first, point int) *run {
	r := &run{s, h, world, first, point}
	s.work += 4 + 3*len(world)
	r.applyEdits()
	return r
}

// runAll starts every train at the last state that is known to be good, or at the very start.
func (s *search) runAll(h *hypothesis, fromStart bool) *run {
	if fromStart {
		return s.newRun(h, s.initial(), 0, 0)
	}
	return s.newRun(h, cloneWorld(s.atGood), 0, s.good)
}

// runOne takes one train from the last good state to a point.
func (s *search) runOne(h *hypothesis, index, to int) *train {
	r := s.newRun(h, []train{s.atGood[index].clone()}, index, s.good)
	r.advanceTo(to)
	return &r.world[0]
}

func (r *run) graph() *sim.Graph {
	if r.h.rails != nil {
		return r.h.rails[r.point]
	}
	return r.rails[r.point]
}

func (r *run) train(index int) *train {
	if index < r.first || index >= r.first+len(r.world) {
		return nil
	}
	return &r.world[index-r.first]
}

func (r *run) applyEdits() {
	for _, e := range r.h.edits[r.point] {
		if t := r.train(e.train); t != nil && e.change != nil {
			e.change(t)
		}
	}
}

func (r *run) advanceTo(point int) {
	for r.point < point {
		r.advance()
	}
}

func (r *run) advance() {
	r.work++
	switch e := &r.entries[r.point]; {
	case e.step != nil:
		edits := r.h.edits[r.point]
		for i := range r.world {
			if t := &r.world[i]; t.exists && !t.failed {
				r.step(t, r.first+i, edits)
			}
		}
	case e.replaces != nil:
		if t := r.train(e.subject); t != nil {
			r.replace(t, e.replaces)
		}
	}
	r.point++
	r.applyEdits()
}

func (r *run) replace(t *train, event *protocol.TrainSnapshot) {
	switch sent := event.Snapshot; {
	case event.IsDeleted:
		*t = absent(t.ID)
	case sent != nil:
		if r.h.readEvent != nil {
			sent = r.h.readEvent(sent)
		}
		r.work += 8 + len(sent.Simulation.Cars)
		t.restore(sent, r.graph(), r.data)
	}
}

func (r *run) step(t *train, index int, edits []edit) {
	var room [2]protocol.Diff
	rails, steps := r.graph(), 1
	before, after := r.entries[r.point].diffs(index, room[:0]), []protocol.Diff(nil)
	var rules *physics
	if r.point >= r.h.from {
		if rules = r.h.physics; r.h.diffs != nil {
			early, late := r.h.diffs(r.diffsAround(t, index))
			before, after = append(room[:0], early), []protocol.Diff{late}
			r.work += 3
		}
	}
	for i := range edits {
		if e := &edits[i]; e.train == index {
			if steps += e.extraSteps; e.diffs != nil {
				before = e.diffs
			}
		}
	}
	t.did = 0
	for i := range before {
		t.applyDiff(&before[i], rails)
	}
	for range steps {
		if r.work++; rules != nil {
			r.work += 4 + t.NumCars()
		}
		r.stepper.step(t, rules, rails)
	}
	for i := range after {
		t.applyDiff(&after[i], rails)
	}
}

// sample is a state to be hashed: the trains that have a position, sorted by id, and the graph.
type sample struct {
	trains []protocol.Train
	rails  *sim.Graph
}

// sample returns the state, which is valid until room is used again. It fails if the game would have thrown.
func (r *run) sample(room []sim.SnapshotRoom) (s sample, ok bool) {
	s = sample{make([]protocol.Train, 0, len(r.world)), r.graph()}
	ok = true
	for i := range r.world {
		if t := &r.world[i]; t.Position.Exists() {
			s.trains = append(s.trains, *t.SnapshotIn(&room[i]))
		}
		ok = ok && !r.world[i].failed
	}
	r.work += len(r.world)
	return s, ok
}

// hashOf hashes a state as the game does.
func (s *search) hashOf(state sample) hashes {
	return hashes{s.hashTrains(&s.game, state), state.rails.Hash(s.scheme)}
}

// workPerHash is the work of hashing one train or node, in steps of one train.
const workPerHash = 6

func (s *search) hashTrains(f *hashForm, state sample) uint32 {
	s.work += 4 + workPerHash*len(state.trains)
	return f.trains(state.trains)
}

func (s *search) hashRails(f *hashForm, rails *sim.Graph) uint32 {
	s.work += 4 + workPerHash*int(rails.Slots())
	return f.Rails(rails)
}

// reproduces reports whether a hypothesis gives every hash from a point on, and the server's snapshot.
func (s *search) reproduces(h *hypothesis, fromStart bool) bool {
	r := s.runAll(h, fromStart)
	for i, c := range s.checks {
		if c.point < r.point {
			continue
		}
		r.advanceTo(c.point)
		state, ok := r.sample(s.room)
		switch {
		case !ok:
			return false
		case h.hash == nil:
			ok = s.hashOf(state) == c.hashes
		default:
			// A form that differs only at times, as on a join, still explains the hashes that it gives.
			ok = h.hash(state) == c.hashes || (!fromStart && s.ours[i] == c.hashes)
		}
		if !ok {
			return false
		}
	}
	r.advanceTo(s.end)
	return r.fitsReference()
}

func (r *run) fitsReference() bool {
	for i := range r.world {
		if r.world[i].failed || (r.reference != nil && r.differences(i)&^r.h.unseen != 0) {
			return false
		}
	}
	return r.reference == nil || r.h.unseen == sim.AllFields || r.graph().Hash(r.scheme) == r.reference.rails.Hash(r.scheme)
}

// differences compares one of the run's trains with the reference.
func (r *run) differences(i int) sim.Fields {
	sent := r.reference.trains[r.first+i]
	if sent != nil && r.h.readSnapshot != nil {
		sent = r.h.readSnapshot(sent)
	}
	return r.world[i].differences(sent, r.graph())
}
