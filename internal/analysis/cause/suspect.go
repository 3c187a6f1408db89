package cause

import (
	"math"
	"slices"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// suspect is the search for something that happened once, to one train.
type suspect struct {
	*search
	index int
	name  string
	// seen is the server's own account of the train at the point seenAt: the reference if exact is set, or else the
	// event that replaced the train, which may have changed anything. It is nil if there is neither.
	seen   *protocol.Train
	seenAt int
	exact  bool
	// before is the latest point at which it may have happened.
	before int
	// earlier is an event that has already been put down to the train.
	earlier *option
	found   []option
}

// option is an event, or several, that would explain one train.
type option struct {
	edits  []edit
	cost   float64
	claims []claim
	unseen sim.Fields
}

// onceCost is the cost of naming a tick and a train for an event.
const onceCost = 12

func (s *search) newSuspect(index, before int) *suspect {
	u := &suspect{search: s, index: index, name: names.Train(s.ids[index]), before: before, seenAt: s.end}
	if s.differing[index] != 0 {
		u.seen, u.exact = s.reference.trains[index], true
	} else if point := s.replacedAt(index, s.good); point >= 0 {
		u.seen, u.seenAt, u.before = s.entries[point].replaces.Snapshot, point, min(before, point)
		for next := point; next >= 0 && next < before; next = s.replacedAt(index, next+1) {
			// A change that a replacement erased before any hash did no harm, so the one that counts comes after it.
			if later := s.replacedAt(index, next+1); later >= 0 {
				u.seen, u.seenAt = s.entries[later].replaces.Snapshot, later
			} else {
				u.seen, u.seenAt = nil, s.end
			}
			u.before = min(before, u.seenAt)
		}
	}
	return u
}

// replacedAt returns the point of the first snapshot event for a train from a point on, or -1.
func (s *search) replacedAt(index, from int) int {
	for point := from; point < s.end; point++ {
		if e := &s.entries[point]; e.replaces != nil && e.subject == index {
			return point
		}
	}
	return -1
}

// points lists the moments at which a change to the train could make a difference of its own.
func (u *suspect) points() (points []int) {
	const limit = 48
	if u.mayBeStale() {
		points = append(points, 0)
	}
	for point := u.good; point <= u.before && len(points) < limit; point++ {
		hashed := slices.ContainsFunc(u.checks[u.firstBad:], func(c check) bool { return c.point == point })
		if (u.justReplaced(point) || hashed || point == u.end || u.entries[point].step != nil) && !slices.Contains(points, point) {
			points = append(points, point)
		}
	}
	return points
}

func (u *suspect) justReplaced(point int) bool {
	return point > 0 && u.entries[point-1].replaces != nil && u.entries[point-1].subject == u.index
}

// mayBeStale reports whether the bot's snapshot could be what was wrong. At tick 0 there is no past to be left over.
func (s *search) mayBeStale() bool {
	return s.fromSnapshot() && !s.others.SnapshotRight && s.id.Tick() > 0
}

// simulate takes the train to a point under some edits, on top of any earlier event.
func (u *suspect) simulate(to int, edits ...edit) *train {
	if u.earlier != nil {
		edits = slices.Concat(u.earlier.edits, edits)
	}
	return u.runOne(new(withEdits(edits...)), u.index, to)
}

func (u *suspect) change(point int, change func(*train)) edit {
	return edit{train: u.index, point: point, change: change}
}

// matches is the test of one train by itself: against the reference if that shows a difference, or else against the first
// bad hash, with every other train as the game has it.
func (u *suspect) matches(o option) bool {
	if u.exact {
		return u.simulate(u.end, o.edits...).differences(u.seen, u.rails[u.end])&^o.unseen == 0
	}
	u.guesses++
	t := u.simulate(u.bad, o.edits...)
	if t.failed || !t.Position.Exists() || !u.hashFailed() {
		return !t.failed && (!u.hashFailed() || !t.exists)
	}
	term, found := u.hashTerms()[t.ID]
	u.work += workPerHash
	return found && term.Fits(t.SnapshotIn(&u.room[u.index]))
}

func (u *suspect) offer(o option) {
	if u.spent() || !u.matches(o) {
		return
	}
	for i := range o.claims {
		o.claims[i].trains = []int{u.index}
	}
	if u.earlier != nil {
		o.edits, o.cost, o.claims = slices.Concat(u.earlier.edits, o.edits), o.cost+u.earlier.cost, slices.Concat(u.earlier.claims, o.claims)
	}
	u.found = append(u.found, o)
}

// offerChange offers a change of state at a point, which cost bits to state. Before the first step, it is also
// offered as a fault of the snapshot.
func (u *suspect) offerChange(point int, cost float64, unseen sim.Fields, change func(*train)) {
	o := option{edits: []edit{u.change(point, change)}, cost: onceCost + cost, unseen: unseen}
	if u.spent() || !u.matches(o) {
		return
	}
	before, after := u.simulate(point), u.simulate(point, o.edits...)
	changed := before.differencesFrom(after, u.rails[point])
	if changed == 0 {
		return
	}
	if point == 0 && u.mayBeStale() {
		stale := o
		stale.cost, stale.claims = cost+4, []claim{u.staleClaim(changed, before, after)}
		if diff, _ := u.diffAt(u.stepNear(-1, 1), u.index); changed == sim.FieldMascon && diff.MasconLevelDiff != 0 && !u.others.Verified {
			stale.cost = o.cost // a wrong first diff is as likely
		}
		if u.trusted(point, changed, before, after, cost) {
			u.offer(stale)
		}
	}
	if changed&^(sim.FieldMascon|sim.FieldBranch) == 0 && !u.justReplaced(point) {
		return // that is a diff's to say, and tryDiffs says it
	}
	if (point == u.end || u.entries[point].step != nil || point > 0) && u.trusted(point, changed, before, after, cost) {
		o.claims = []claim{u.silentClaim(point, changed, before, after)}
		u.offer(o)
	}
}

// trusted reports whether a change to the motion can be told from a rule that the search does not know. Such a rule
// could move a train in just the same way, so the server must have been seen to follow the game in steps like these.
func (u *suspect) trusted(point int, changed sim.Fields, before, after *train, cost float64) bool {
	const lastBits, manySteps, roundValue = 64, 20, 20
	if changed&^sim.MotionFields != 0 || u.others.Verified {
		return true
	}
	steps := u.steps(u.good, u.bad)
	tiny := changed&sim.PlaceFields == 0 && ulps(before.Speed, after.Speed) <= lastBits && math.Abs(before.Accumulated-after.Accumulated) < 1e-11
	if changed == sim.FieldSpeed && !tiny {
		if after.Speed != 0 && cost <= roundValue {
			return true
		}
		// The accumulated distance pins a change of speed to the steps on either side of it.
		steps = slices.DeleteFunc(steps, func(step int) bool { return step != u.stepNear(point-1, 1) && step != u.stepNear(point, -1) })
	}
	var own [activities]int
	for _, step := range steps {
		u.runOne(new(hypothesis), u.index, step+1).did.countIn(&own)
	}
	for a, n := range own {
		common := activity(1<<a)&(powering|braking|coasting) != 0
		if n > 0 && (u.simulated[a] <= n || (tiny && common && u.verified[a] < manySteps)) {
			return false
		}
	}
	return true
}

// hashTerms gives what each train would have to come to, if it alone is to give the first bad hash.
func (s *search) hashTerms() map[protocol.GUID]sim.HashTerm {
	if s.terms == nil {
		s.terms = sim.HashTerms(s.scheme, s.badState.trains, s.checks[s.firstBad].trains)
	}
	return s.terms
}
