package cause

import (
	"math/bits"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// search is the state of the search for one incident's cause.
type search struct {
	*timeline
	incident *reconcile.Incident
	others   reconcile.Others
	data     *sim.TrainData
	earlier  []*Cause
	game     hashForm
	stepper  *stepper
	room     []sim.SnapshotRoom

	// ours is the game's hash at each check. firstBad indexes the first that differs, or is len(checks).
	ours     []hashes
	firstBad int
	// The mistake lies between the points good and bad.
	good, bad     int
	atGood, atEnd []train
	// badState is the game's state at the first bad check.
	badState sample
	terms    map[protocol.GUID]sim.HashTerm
	// differing is how each train differs from the reference.
	differing   []sim.Fields
	railsDiffer bool
	// verified counts the steps of each activity before good, and simulated those up to the end.
	verified, simulated [activities]int

	// work is counted in steps of one train, and not in time, so that a search always ends with the same result.
	work, limit int
	// guesses counts the explanations that only a hash could have refuted.
	guesses float64
	fits    []explanation
	// ruledOut and unfinished name the sorts of explanation that were tried, and open the rules that could not be tested.
	ruledOut, unfinished, open []string
}

func newSearch(line *timeline, incident *reconcile.Incident, data *sim.TrainData) *search {
	s := &search{timeline: line, incident: incident, data: data, game: gameForm(line.scheme), room: make([]sim.SnapshotRoom, len(line.ids))}
	s.stepper = newStepper(data, &s.work)
	if incident.Others != nil {
		s.others = *incident.Others
	}
	s.followGame()
	return s
}

// followGame simulates the timeline as the bot did, and notes where and how the server differs.
func (s *search) followGame() {
	s.firstBad, s.bad, s.atGood = len(s.checks), s.end, s.initial()
	r, agreed := s.runAll(new(hypothesis), true), true
	for {
		for next := len(s.ours); next < len(s.checks) && s.checks[next].point == r.point; next++ {
			state, ok := r.sample(s.room)
			s.ours = append(s.ours, s.hashOf(state))
			switch {
			case !agreed:
			case ok && s.ours[next] == s.checks[next].hashes:
				s.good, s.verified = r.point, s.simulated
			default:
				agreed, s.firstBad, s.bad = false, next, r.point
				s.badState, _ = r.sample(make([]sim.SnapshotRoom, len(r.world)))
			}
		}
		if r.point == s.end {
			break
		}
		if r.advance(); s.entries[r.point-1].step != nil {
			for i := range r.world {
				r.world[i].did.countIn(&s.simulated)
			}
		}
	}
	s.atEnd, s.differing = r.world, make([]sim.Fields, len(r.world))
	if s.reference != nil {
		for i := range r.world {
			s.differing[i] = r.differences(i)
		}
		s.railsDiffer = r.graph().Hash(s.scheme) != s.reference.rails.Hash(s.scheme)
	}
	if s.firstBad > 0 {
		s.good++ // the hash at that point has been passed
		r = s.runAll(new(hypothesis), true)
		r.advanceTo(min(s.good, s.end))
		s.good, s.atGood = r.point, r.world
	}
}

func (a activity) countIn(counts *[activities]int) {
	for ; a != 0; a &= a - 1 {
		counts[bits.TrailingZeros16(uint16(a))]++
	}
}

// differingTrains lists the trains that differ from the reference.
func (s *search) differingTrains() (indexes []int) {
	for i, f := range s.differing {
		if f != 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// statesDiffer reports whether the reference shows a difference.
func (s *search) statesDiffer() bool {
	return s.railsDiffer || slices.ContainsFunc(s.differing, func(f sim.Fields) bool { return f != 0 })
}

// hashFailed reports whether some hash differed. If none did, the game would have thrown, or a snapshot differs.
func (s *search) hashFailed() bool { return s.firstBad < len(s.checks) }

// agrees reports whether the game's own rules give all that the server sent.
func (s *search) agrees() bool {
	return !s.hashFailed() && !s.statesDiffer() && !s.anyFailed()
}

// anyFailed reports whether the game would have thrown for some train.
func (s *search) anyFailed() bool {
	return slices.ContainsFunc(s.atEnd, func(t train) bool { return t.failed })
}

// fromSnapshot reports whether the bot failed before any hash had confirmed its snapshot.
func (s *search) fromSnapshot() bool {
	return s.sent != nil && s.firstBad == 0
}

// steps lists the points between two others at which the trains step, up to a limit.
func (s *search) steps(from, to int) (points []int) {
	const limit = 32
	for point := from; point < to && len(points) < limit; point++ {
		if s.entries[point].step != nil {
			points = append(points, point)
		}
	}
	return points
}

// try runs one sort of explanation, with a share of the work.
func (s *search) try(what string, work int, explain func()) {
	s.limit = min(s.work+work, workForAll)
	if explain(); s.spent() {
		s.unfinished = append(s.unfinished, what)
	} else {
		s.ruledOut = append(s.ruledOut, what)
	}
}

func (s *search) spent() bool { return s.work > s.limit }

// wrongValues counts the different hashes that the game does not give. A world at rest repeats one, which adds nothing.
func (s *search) wrongValues() int {
	distinct := map[uint32]bool{}
	for i, c := range s.checks {
		if c.trains != s.ours[i].trains {
			distinct[c.trains] = true
		} else if c.rails != s.ours[i].rails {
			distinct[c.rails] = true
		}
	}
	return len(distinct)
}

// maxGuesses keeps the odds that any guess matches one 32-bit hash by chance below 1 in 16,000.
const maxGuesses = 1 << 18

// believable reports whether a match of the hashes alone is more than chance.
func (s *search) believable() bool { return s.guesses <= maxGuesses || s.wrongValues() > 1 }

// consider keeps an explanation if it reproduces all that the server sent since the last good state.
func (s *search) consider(e explanation) bool {
	byHashAlone := !s.statesDiffer() || e.unseen == sim.AllFields
	if !s.reproduces(&e.hypothesis, false) || (byHashAlone && s.hashFailed() && !s.believable()) {
		return false
	}
	s.fits = append(s.fits, e)
	return true
}

// lateStart is the cost of a rule that the server has not always followed, and seenOnce that of one that has acted in
// just one place, where a single slip explains as much.
const (
	lateStart = 8
	seenOnce  = onceCost + 2*margin
)

// considerRule tries a rule from each tick at which it may have begun. quick is a cheap test that must pass first.
func (s *search) considerRule(e explanation, quick func(*hypothesis) bool) bool {
	for _, from := range s.steps(s.good, s.bad) {
		if e.from = from; s.spent() {
			return false
		}
		if !quick(&e.hypothesis) || !s.consider(e) {
			continue
		}
		kept, always := &s.fits[len(s.fits)-1], e.hypothesis
		always.from = 0
		switch kept.late = !s.reproduces(&always, true); {
		case s.suspected(e.claims[0].rule):
		case e.diffs != nil && s.diffsRead(&e.hypothesis) < 2, e.solved && len(s.differingTrains()) < 2:
			kept.cost, kept.once = kept.cost+seenOnce, true
		}
		if kept.late {
			kept.cost += lateStart
		}
		return true
	}
	return false
}

// suspected reports whether a rule fitted an earlier incident of the run, and all that came before it.
func (s *search) suspected(rule string) bool {
	return slices.ContainsFunc(s.earlier, func(c *Cause) bool { return c.Rule == rule || slices.Contains(c.rules, rule) })
}

// quickTest returns the cheapest test that a rule has to pass: a few trains against the reference, or else the first bad hash.
func (s *search) quickTest() func(*hypothesis) bool {
	probes := s.differingTrains()
	probes = probes[:min(len(probes), 3)]
	return func(h *hypothesis) bool {
		if len(probes) > 0 && h.unseen != sim.AllFields {
			return !slices.ContainsFunc(probes, func(i int) bool {
				return s.runOne(h, i, s.end).differences(s.reference.trains[i], s.rails[s.end])&^h.unseen != 0
			})
		}
		if !s.hashFailed() {
			return true
		}
		s.guesses++
		r := s.runAll(h, false)
		r.advanceTo(s.bad)
		state, ok := r.sample(s.room)
		return ok && s.hashTrains(&s.game, state) == s.checks[s.firstBad].trains
	}
}
