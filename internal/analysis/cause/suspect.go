package cause

import (
	"cmp"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// event is something that may have happened once, to one train.
type event struct {
	suspect *suspect
	edits   []edit
	// cost is in bits, beside onceCost.
	cost  float64
	kind  Kind
	field sim.Fields
	// part is what a wrong diff has wrong, and rule is set for one of the game's own desyncs.
	part, rule string
	// It lies between the points from and to, and is put down to a tick.
	from, to int
	tick     uint32
	// says words it, given the ticks that fit.
	says func(first, last uint32) string
	// beforeStep words a change just before a step, if no other moment fits.
	beforeStep string
	// round is set for a change to a value that a step does not give by itself.
	round bool
}

// asIf starts the words for an event that gives all the evidence, but whose values no snapshot has shown.
const asIf = "it is as if "

// saying words an event with the same sentence, whichever ticks fit.
func saying(before, after string) func(first, last uint32) string {
	return func(first, last uint32) string { return before + " " + inTicks(first, last) + after }
}

func (e *event) sentence() string { return cmp.Or(e.beforeStep, e.says(e.tick, e.tick)) }

// earliest allows for a change before a step to have come at the end of the tick before, unless that was hashed.
func (e *event) earliest() uint32 {
	if e.beforeStep != "" && e.to > e.suspect.good && !e.suspect.isHashed(e.to-1) {
		return e.tick - 1
	}
	return e.tick
}

// ruleID is the rule that a cause of just this event has.
func (e *event) ruleID() string {
	c := Cause{Kind: e.kind}
	c.setRule(e.field, e.part)
	return c.Rule
}

// isChange reports whether nothing is known of it but that a state changed.
func (e *event) isChange() bool { return e.kind == SilentChange && e.rule == "" }

// settlesKind is false for a change and for a wrong lever or branch index, for which other bugs can pass.
func (e *event) settlesKind() bool {
	return e.rule != "" || (e.kind != SilentChange && sim.FieldNamed(e.part) == 0)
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
	found  []*event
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
	points := u.stepPoints(u.points[0], min(u.points[len(u.points)-1]+1, u.end))
	return filter(points, func(point int) bool { return u.simulate(point).exists })
}

// simulate takes the train to a point under some edits.
func (u *suspect) simulate(to int, edits ...edit) *train {
	return u.follow(&hypothesis{edits: append(edits, u.given...)}, u.index, to)
}

func (u *suspect) change(point int, change func(*train)) edit {
	return edit{train: u.index, point: point, change: change}
}

// stepWith gives a train another diff for one step.
func (s *stretch) stepWith(index, point int, diff protocol.Diff) edit {
	return edit{train: index, point: point, step: func(t *train) { s.step(t, s.graphs[point], nil, diff) }}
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
		u.keep(e)
	}
}

func (u *suspect) keep(e event) {
	// A bug that the run has met is likelier than a new one.
	const metCost = -2.5
	if u.hasMet(e.ruleID()) {
		e.cost += metCost
	}
	e.suspect = u
	u.found = append(u.found, &e)
}

// An event rules out another if it is cheaper by margin bits, and one of another kind by rivalMargin.
const margin, rivalMargin = 5, 3

// try runs some searches, and reports whether they have found an event. The cheapest comes first.
func (u *suspect) try(searches ...func(*suspect)) bool {
	for _, search := range searches {
		search(u)
	}
	slices.SortStableFunc(u.found, func(a, b *event) int { return cmp.Compare(a.cost, b.cost) })
	return len(u.found) > 0
}
