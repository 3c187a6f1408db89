package cause

import (
	"maps"
	"slices"
)

// hypothesis is a way in which the server may have behaved. The zero value is the game.
type hypothesis struct {
	// physics and diffs hold from the tick from on.
	physics *physics
	diffs   *diffRule
	from    uint32
	// readEvents turns a train as an event has it into the train that the server has.
	readEvents garble
	edits      []edit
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
	return s.differences(t, s.reference.trains[index], s.graphs[s.end]) == 0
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

func (s *stretch) allTrains() []int { return slices.Sorted(maps.Values(s.index)) }

// serverStates simulates the server's side of the first few of some trains, at the end of each tick from a point on.
func (s *stretch) serverStates(h *hypothesis, trials []trial, from int) (states []ServerState) {
	const mostTrains, mostTicks = 8, 64
	for point := from; point <= s.end && len(states) < mostTicks; point++ {
		if point == s.end || s.entries[point].isHash {
			state := ServerState{Tick: s.tickAt(point)}
			for _, t := range trials[:min(len(trials), mostTrains)] {
				state.Trains = append(state.Trains, s.follow(h, t.index, point).Snapshot())
			}
			states = append(states, state)
		}
	}
	return states
}
