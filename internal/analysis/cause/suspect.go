package cause

import (
	"cmp"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// event is something that may have happened once, to one train.
type event struct {
	edits []edit
	// cost is in bits, beside onceCost.
	cost  float64
	kind  Kind
	field sim.Fields
	// id is the rule of one that has a name.
	id string
	// It lies between the points from and to, and is put down to a tick.
	from, to int
	tick     uint32
	// says words it, given when it happened.
	says func(when string) string
	// saysOfTicks, if set, takes its place where several ticks fit.
	saysOfTicks func(first, last uint32) string
	// round is set for a change to a value that a step does not give by itself.
	round bool
}

// suspect is the search for an event that explains one train.
type suspect struct {
	*search
	index int
	name  string
	// seen is the server's own account of the train at the point seenAt: the reference if exact is set, or else the
	// event that replaced the train, which may have changed anything. It is nil if there is neither.
	seen   *protocol.Train
	seenAt int
	exact  bool
	// term tests a train that does not differ from the reference, against the first bad hash.
	term *sim.HashTerm
	// points are the moments at which a change would make a difference of its own.
	points []int
	found  []event
	// detours are the other routes that it could have taken, and given the one that is taken for granted, if any.
	detours []event
	given   []edit
}

func (s *search) newSuspect(index int) *suspect {
	const mostPoints = 24
	u := &suspect{search: s, index: index, name: trainName(s.ids[index]), seenAt: s.end}
	last := s.bad
	if s.differing[index] != 0 {
		u.seen, u.exact, last = s.reference.trains[index], true, s.end
	} else if point := s.replacedAt(index, s.bad); point >= 0 {
		u.seen, u.seenAt = s.entries[point].replaces.Snapshot, point
	}
	for point := s.good; point <= last; point++ {
		if s.justReplaced(index, point) {
			u.points = []int{point} // a snapshot event erases all that went before it
		} else if (point == s.good || point == last || s.isStep(point) || s.isHashed(point)) &&
			len(u.points) < mostPoints {
			u.points = append(u.points, point)
		}
	}
	return u
}

// stepsToTry are the points at which the train's step or diff may have been another.
func (u *suspect) stepsToTry() []int {
	first := u.points[0]
	return slices.DeleteFunc(u.stepPoints(first, min(u.points[len(u.points)-1]+1, u.end)), func(point int) bool {
		return !u.simulate(point).exists
	})
}

// simulate takes the train to a point under some edits.
func (u *suspect) simulate(to int, edits ...edit) *train {
	return u.follow(&hypothesis{edits: append(edits, u.given...)}, u.index, to)
}

func (u *suspect) change(point int, change func(*train)) edit {
	return edit{train: u.index, point: point, change: change}
}

// stepWith gives the train other diffs or other physics for one step.
func (u *suspect) stepWith(point int, p *physics, diffs ...protocol.Diff) edit {
	return edit{train: u.index, point: point, step: func(t *train) { u.step(t, u.graphs[point], p, diffs...) }}
}

// matches tests the train by itself. One that the reference does not show to differ must also give the first bad hash,
// with every other train as the game has it.
func (u *suspect) matches(edits ...edit) bool {
	if u.spent() {
		return false
	}
	h := &hypothesis{edits: append(edits, u.given...)}
	if u.term != nil {
		u.work += workPerHash
		if t := u.follow(h, u.index, u.bad); t.Position.Exists() && !u.term.Fits(t.SnapshotIn(&u.room)) {
			return false
		} else if !t.Position.Exists() && !u.fitsHashes(h, []int{u.index}, 1) {
			return false
		}
	}
	return u.fitsTrain(h, u.index)
}

// offerStep keeps an event in the step at a point, if it matches.
func (u *suspect) offerStep(point int, e event) {
	if u.matches(e.edits...) {
		e.from, e.to, e.tick = point, point+1, u.tickAt(point)
		u.found = append(u.found, e)
	}
}

// margin is by how many bits an event has to be cheaper than another to rule that one out.
const margin = 5

// rivalMargin is by how many it has to be cheaper than one of another kind.
const rivalMargin = 3

func (u *suspect) sort() {
	slices.SortStableFunc(u.found, func(a, b event) int { return cmp.Compare(a.cost, b.cost) })
}
