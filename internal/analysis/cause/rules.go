package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/sim"
)

// explanation is a hypothesis with its words.
type explanation struct {
	hypothesis
	// cost is roughly how many bits it takes to state.
	cost float64
	kind Kind
	// rule is set for one of the game's own desyncs, and field if the root field is not just the first to differ.
	rule  string
	field sim.Fields
	text  string
	// tick is set if the mistake is not made in the tick in which it first has an effect.
	tick *uint32
	// free is set if it has a number that could have been fitted to anything, and unproven if it is only a guess.
	free, unproven bool
	// alike is set if it rests on too few sorts of case to show that it holds beyond them.
	alike bool
	// recent is set if the server has made steps that it does not give, and few since.
	recent bool
}

// ofOneTrain reports whether it is about one train's own numbers, which other trains and later cars cannot refute.
func (e *explanation) ofOneTrain() bool { return e.physics != nil && !e.physics.only.IsZero() }

const (
	// onceCost is the cost of naming a tick and a train for a single event.
	onceCost = 12
	// lateCost is that of a rule that the server has not always followed.
	lateCost = 8
	// unprovenCost lets any single event that is easy to state go before a guess at a rule.
	unprovenCost = onceCost + 10
)

// ruleSearch looks for something that the server does as a rule, and that gives all the evidence.
type ruleSearch struct {
	*search
	// wrong are the trials of the bot's own stretch, and then those of the pairs.
	wrong []trial
	best  *explanation
}

func (s *search) bestRule() *explanation {
	s.allow(workForRules)
	r := &ruleSearch{search: s, wrong: slices.Concat(s.wrongTrials(), s.later)}
	for _, c := range s.earlier {
		if c.clarity == named && c.repeat != nil && r.fits(c.repeat) && s.fitsHistory(c.repeat.hypothesis) {
			return c.repeat
		}
	}
	r.tryGameCommands()
	r.tryGarbledEvents()
	if !s.others.Verified {
		// Otherwise an older replica has followed the game's rules through the same ticks, and agreed with the server.
		r.tryDiffRules()
		r.tryPhysics()
	}
	return r.best
}

// onsets lists the ticks from which a rule may have held. The first, 0, stands for all of the stretch.
func (r *ruleSearch) onsets() []uint32 {
	const most = 4
	ticks := []uint32{0}
	for n, point := range r.stepPoints(r.good, r.bad) {
		if 0 < n && n < most {
			ticks = append(ticks, r.tickAt(point))
		}
	}
	return ticks
}

// consider tries a rule from each tick at which it may have begun, and keeps it if it fits and is the cheapest so far.
func (r *ruleSearch) consider(e explanation) bool {
	for _, e.from = range r.onsets() {
		if r.spent() || (r.best != nil && r.best.cost <= e.cost) {
			return false
		}
		if r.fits(&e) {
			r.keep(e)
			return true
		}
	}
	return false
}

func (r *ruleSearch) keep(e explanation) {
	if e.edits == nil {
		r.weigh(&e)
	}
	if r.best == nil || e.cost < r.best.cost {
		r.best = &e
	}
}

// weigh says how far the cases in hand show a lasting rule.
func (r *ruleSearch) weigh(e *explanation) {
	const manyCases = 8
	always := e.hypothesis
	always.from = 0
	late := !r.fitsHistory(always)
	if late {
		e.cost, e.from = e.cost+lateCost, max(e.from, r.tickAt(r.good))
	}
	cases, _ := onceEach(slipsOf(r.wrong), nil)
	e.recent = late && e.rule == "" && (len(cases) < manyCases || e.ofOneTrain())
	// One case does not show a rule if a single slip, or some other number, would explain as much.
	switch len(cases) {
	case 0:
		e.unproven = r.wrongValues() < 2
	case 1:
		e.unproven = late || e.diffs != nil || e.free || cases[0].lastBits
	case 2:
		e.unproven = e.free
	}
	if e.unproven {
		e.cost += unprovenCost
	}
	e.alike = e.alike || e.confounded(cases)
}

// confounded reports whether all the cases come with one event that the rule is not about. They may be its doing.
func (e *explanation) confounded(cases []slip) bool {
	shared := stepEvents
	if e.physics != nil {
		shared &^= e.physics.during
	}
	// All the trains of a new world start at once. A rule that gives each of their later steps is no accident of that.
	movesOn := func(w slip) bool {
		return slices.ContainsFunc(w.steps, func(s step) bool { return s.did&(moving|starting) == moving })
	}
	if e.physics != nil && !e.ofOneTrain() && all(cases, movesOn) {
		shared &^= starting
	}
	for _, w := range cases {
		shared &= w.did()
	}
	return len(cases) > 0 && shared != 0 && e.rule == "" && e.readEvents == nil
}

// fits holds an explanation to every snapshot and hash in hand. The cheapest tests come first.
func (r *ruleSearch) fits(e *explanation) bool {
	const quick = 3
	h := &e.hypothesis
	for _, t := range r.wrong[:min(len(r.wrong), quick)] {
		if t.stretch.canTest(h) && (t.stretch == r.stretch || e.edits == nil) && !t.stretch.fitsTrain(h, t.index) {
			return false
		}
	}
	if !r.fitsHashes(h, r.allTrains(), maxBadChecks) {
		return false
	}
	fitsReference := r.hashFailed()
	if r.canTest(h) {
		fitsReference = all(r.allTrains(), func(i int) bool { return r.fitsTrain(h, i) })
	}
	refutes := func(p *stretch) bool { return p.contradicts(h) }
	return fitsReference && (e.edits != nil || !slices.ContainsFunc(r.pairs, refutes))
}

// canTest is false for a rule that needs a bundle which had not come when the reference was taken.
func (s *stretch) canTest(h *hypothesis) bool {
	return h.diffs == nil || !h.diffs.looksAhead || s.stepNear(s.end-1, 1) >= 0
}

// contradicts passes over the trains whose make-up differs, which is another bug's doing.
func (s *stretch) contradicts(h *hypothesis) bool {
	const makeUp = sim.FieldExists | sim.FieldLength
	return s.canTest(h) && slices.ContainsFunc(s.allTrains(), func(i int) bool {
		return s.differing[i]&makeUp == 0 && !s.excused[i] && !s.fitsTrain(h, i)
	})
}

// effects returns a trial for each train that a hypothesis takes away from the game, of the entry at which it first
// does. The earliest comes first.
func (s *search) effects(h *hypothesis) (trials []trial) {
	for i := range s.ids {
		differsAt := func(point int) bool {
			game := s.follow(new(hypothesis), i, point)
			return s.differences(game, s.follow(h, i, point).sent(), s.graphs[point]) != 0
		}
		if s.differing[i] == 0 && !differsAt(s.bad) {
			continue
		}
		for to := s.good; to <= s.end; to++ {
			if differsAt(to) {
				trials = append(trials, s.newTrial(i, max(s.good, to-1), to, s.follow(h, i, to).sent()))
				break
			}
		}
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return a.to - b.to })
	return trials
}

// ruleCause locates from the steps in which a rule first acts, and then words that as the rule.
func (s *search) ruleCause(e *explanation) *Cause {
	trials := s.effects(&e.hypothesis)
	if len(trials) == 0 {
		trials = s.wrongTrials()
	}
	if len(trials) == 0 {
		return s.unlocated()
	}
	if c := s.inPlaceOf(e); c != nil {
		return c
	}
	c := s.locate(trials, e.kind)
	if e.field != 0 {
		c.Field, c.related = e.field.Name(), append(c.related, c.Rule)
		c.setRule(e.field, "")
	}
	if e.physics != nil || e.diffs != nil {
		c.repeat = e
	}
	if !s.stateRule(c, e) {
		if len(s.differingTrains()) == 0 && s.hashFailed() {
			c.onlyByHash(trainName(trials[0].train()), s.checks[s.firstBad].tick)
		}
		return c
	}
	if e.tick != nil {
		c.setTicks(*e.tick, *e.tick)
	}
	c.show(&trials[0], s.who)
	c.asGame(e.rule)
	c.Evidence, c.Server = s.reproduced(&e.hypothesis), s.serverStates(&e.hypothesis, trials, trials[0].to)
	return c
}

// inPlaceOf is for a rule of the diffs that so little speaks for that a wrong step can pass for it.
func (s *search) inPlaceOf(e *explanation) *Cause {
	wrong := s.wrongTrials()
	switch {
	case e.diffs == nil || (!e.alike && !e.unproven):
		return nil
	case len(wrong) == 0 && s.failure() != nil:
		return s.unlocated()
	case len(wrong) == 0:
		return nil
	}
	if c := s.locate(wrong, ""); e.alike || !c.Is(e.kind) {
		return c
	}
	return nil
}

// stateRule reports whether a rule is shown. A recent one may hold only in some circumstances, so it takes a second
// desync with no right step in between. More cases of one sort confirm nothing.
func (s *search) stateRule(c *Cause, e *explanation) bool {
	confirming := filter(s.earlier, func(earlier *Cause) bool { return !e.alike && !s.refutes(earlier) })
	return c.state(e.text, e.text, !e.unproven && !e.alike && !e.recent, confirming)
}

func (s *search) reproduced(h *hypothesis) string {
	var parts []string
	if n := len(s.badStates); n == 1 {
		parts = append(parts, fmt.Sprintf("the hash of tick %d", s.checks[s.firstBad].tick))
	} else if n > 1 {
		parts = append(parts, fmt.Sprintf("%d hashes from tick %d on", n, s.checks[s.firstBad].tick))
	}
	if s.reference != nil && s.canTest(h) {
		parts = append(parts, fmt.Sprintf("the snapshot of tick %d", s.reference.Trains.ServerTick))
	}
	if len(s.pairs) > 0 && h.edits == nil && s.pairs[0].canTest(h) {
		parts = append(parts, text.Plural(len(s.pairs), "later snapshot"))
	}
	if len(parts) == 0 {
		return "simulated, it lets the game go on"
	}
	return "simulated, it reproduces " + listed(parts, " and ")
}

// namedForAll reports whether the cause has a name that should fit every train from now on.
func (c *Cause) namedForAll() bool {
	return c.clarity == named && c.repeat != nil && !c.repeat.ofOneTrain()
}

// refutes reports whether the steps that were right, or the first wrong hash, are not what an earlier cause's lasting
// rule gives.
func (s *search) refutes(earlier *Cause) bool {
	if earlier.repeat == nil || earlier.repeat.rule != "" {
		return false
	}
	h := earlier.repeat.hypothesis
	contradicts := func(p *stretch) bool { return p.agrees() && p.contradicts(&h) }
	switch {
	case !s.fitsHistory(h), slices.ContainsFunc(s.pairs, contradicts):
		return true
	case earlier.repeat.ofOneTrain():
		i, known := s.index[h.physics.only]
		return known && h.physics.holdsFor(&s.atGood[i].Train, s.data) && s.replacedAt(i, s.good) < 0 &&
			!s.fitsTrain(&h, i)
	}
	return s.hashFailed() && !s.fitsHashes(&h, s.allTrains(), 1)
}

// refuteNames withdraws the name or the guess of an earlier cause that has gone wrong again, and not by that rule.
func (s *search) refuteNames(c *Cause) {
	for _, e := range s.earlier {
		if c.clarity == blurred || !e.Same(c) || (e.namedForAll() && e.Kind != c.Kind) || !s.refutes(e) {
			continue
		}
		if e.clarity != named {
			c.refuted = append(c.refuted, e.name)
			continue
		}
		if wrong := s.wrongTrials(); c.repeat != nil && len(wrong) > 0 {
			// Its own name has not been held to the earlier evidence.
			*c = *s.locate(wrong, c.Kind)
		}
		c.clarity = withdrawn
		c.Evidence += "; it refutes the earlier account, that " + e.Text
	}
}
