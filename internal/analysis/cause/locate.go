package cause

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// wrongState is for a server whose rails or trains are not the game's, or were not at some hash.
func (s *search) wrongState() *Cause {
	if s.agrees() {
		return nil
	}
	if c := s.unknownCar(); c != nil {
		return c
	}
	var causes []*Cause
	if s.railsDiffer {
		// Trains that differ too may only follow from the rails, unless an event of their own explains them.
		causes = append(s.solveEvents().causes(), s.railCause())
	} else {
		causes = s.trainCauses()
	}
	for _, c := range causes[1:] {
		if !c.Same(causes[0]) && !slices.ContainsFunc(causes[0].Also, c.Same) {
			causes[0].Also = append(causes[0].Also, c)
		}
	}
	return causes[0]
}

// unknownCar is for a stream that the bot's train data cannot simulate, which says nothing about the server.
func (s *search) unknownCar() *Cause {
	if t := s.failure(); t != nil {
		if _, err := s.data.Body(t.Cars()); err != nil {
			return &Cause{Kind: Unknown, Text: err.Error()}
		}
	}
	return nil
}

// trainCauses prefers the explanation that takes the least to state, since it had the least freedom to fit by chance.
func (s *search) trainCauses() []*Cause {
	rule := s.bestRule()
	var events *solution
	wrong := s.wrongTrials()
	s.allow(workForRules)
	later := s.laterTrials(sim.AllFields)
	s.rounding = s.isRounding(slices.Concat(wrong, later))
	if !s.rounding && (rule == nil || rule.cost > onceCost) {
		events = s.solveEvents()
	}
	var causes []*Cause
	switch {
	case rule != nil && (events == nil || rule.cost <= events.cost):
		causes = []*Cause{s.ruleCause(rule)}
	case events != nil:
		causes = events.causes()
	case len(wrong) == 0 && len(later) == 0:
		return []*Cause{s.unlocated()}
	default:
		causes = []*Cause{s.locate(wrong, solvedAs{})}
	}
	s.refuteNames(causes[0])
	for _, c := range causes {
		s.blameEarlier(c)
	}
	return causes
}

// blameEarlier makes a cause part of an earlier one that can pass for it. Two wrong lever diffs can cancel out, and
// leave a speed that nothing else accounts for. They, or a wrong watermark, also make a snapshot look stale.
func (s *search) blameEarlier(c *Cause) {
	oddSpeed := c.Field == sim.FieldSpeed.Name() && c.needs == 0 && c.clarity < named && !c.Is(Encoding)
	oddLever := c.Is(StaleSnapshot) && c.Field == sim.FieldMascon.Name()
	for _, e := range s.earlier {
		wrongLevers := e.Lasting() && e.Is(Diff) && e.Field == sim.FieldMascon.Name()
		if (wrongLevers && (oddSpeed || oddLever)) || (e.Rule == wrongWatermark && c.Is(StaleSnapshot)) {
			c.related, c.clarity = append(c.related, e.Rule), blurred
		}
	}
}

// laterTrials are the pairs' wrong trials whose root is among some fields.
func (s *search) laterTrials(roots sim.Fields) (all []trial) {
	for _, p := range s.pairs {
		for _, t := range p.wrongTrials() {
			if t.differs.Root()&roots != 0 {
				all = append(all, t)
			}
		}
	}
	return all
}

// rootField is the one that most trials have as their root, where all of the motion counts as one.
func rootField(trials []trial) sim.Fields {
	var all sim.Fields
	for _, t := range trials {
		all |= t.differs.Root()
	}
	if all&^sim.MotionFields != 0 {
		return all.Root()
	}
	// Over many steps any wrong motion spreads to all of its fields, so the shortest trials tell best.
	fewest, counts := len(shortest(trials).steps), map[sim.Fields]int{}
	root := shortest(trials).differs.Root()
	for _, t := range trials {
		if len(t.steps) <= fewest {
			counts[t.differs.Root()]++
		}
	}
	for field := range all.All() {
		// A difference of speed always spreads, but rounding may also hide it.
		if counts[field.Is] > counts[root] || (field.Is == sim.FieldSpeed && 4*counts[field.Is] >= counts[root]) {
			root = field.Is
		}
	}
	return root
}

// solvedAs is what an explanation adds to the trials that it has narrowed down.
type solvedAs struct {
	// kind is set if the explanation settles it.
	kind Kind
	// round is set if the trains were changed to values that a step does not give by itself.
	round bool
	// right are the trains' other steps.
	right []step
}

// locate gives a cause from trials alone, and needs no idea of what the bug is. The pairs add their own trials.
func (s *search) locate(own []trial, as solvedAs) *Cause {
	roots := sim.AllFields
	if len(own) > 0 {
		roots = family(rootField(own))
	}
	later := s.laterTrials(roots)
	if roots == sim.MotionFields && (as.kind == Diff || as.kind == Encoding) {
		// Wrong motion is a case of that only if it comes with the same event.
		event := involved(own[0].steps) & events
		later = slices.DeleteFunc(later, func(t trial) bool { return involved(t.steps)&event&^leverMoved == 0 })
	}
	wrong := slices.Concat(own, later)
	root := rootField(wrong)
	wrong = slices.DeleteFunc(wrong, func(t trial) bool { return t.differs&family(root) == 0 })
	right := slices.Concat(as.right, s.rightSteps())
	for _, p := range s.pairs {
		right = append(right, p.rightSteps()...)
	}
	t, best := s.tallyOf(wrong, right), shortestIn(root, wrong)
	kind := cmp.Or(as.kind, s.kindOf(t, best, as.round))
	known, undecided := s.coveredBy(wrong), false
	if recurs := s.mayRecur(t, root); s.couldBeStep(kind, as, recurs && root&sim.PlaceFields != 0) {
		undecided = known == nil && (recurs || t.lacksLikeSteps())
		if known != nil {
			kind = Physics
		}
	}
	if seen := slices.Concat(s.wrongTrials(), later); as.kind == "" && (kind != SilentChange || undecided) {
		best = cmp.Or(shortestIn(root, seen), best) // a change that was solved for is not what happened
	}
	c := &Cause{Kind: kind, Field: root.Name(), When: t.words(), Example: best.example()}
	c.setTicks(wrong[0].ticks())
	c.setTrains(distinct(idsOf(wrong))...)
	if c.Kind == StaleSnapshot {
		return s.staleByElimination(c)
	}
	c.Rule, c.Text = ruleID(c.Kind, c.Field, t.idFor(c.Kind)), best.sentence(c.Kind, root)
	c.Evidence = s.observed(own, wrong)
	c.traits = t.traits(root, best)
	c.undecided = undecided
	c.advise(t, best, known)
	return c
}

// advise adds what depends on the kind. known is the earlier cause that covers it, if any.
func (c *Cause) advise(t *tally, best *trial, known *Cause) {
	root := sim.FieldNamed(c.Field)
	switch {
	case c.undecided:
		c.Text = best.sentence(Unknown, root)
		c.Next = "let the run go on: a wrong step fails again in like circumstances, and a change beside it does not"
	case c.Is(Physics):
		c.fields, c.Next = sim.MotionFields, t.termAdvice(root)
		if known != nil && !c.Lasting() {
			c.Rule = known.Rule
		}
	case c.Is(Diff):
		c.needs &= reversing // the other events come with most diffs
		c.fields = family(root)
		if best.missesDocking() {
			c.Next = "stop a train that docks as clients do, with its speed and its accumulated distance both at 0"
		}
	}
}

// couldBeStep reports whether what seems a silent change could as well be the result of a wrong step. A round
// value speaks against that, unless placeRecurs: a step that misplaces trains does so by whole units too.
func (s *search) couldBeStep(kind Kind, as solvedAs, placeRecurs bool) bool {
	return kind == SilentChange && as.kind == "" && (!as.round || placeRecurs) && !s.others.Verified
}

// mayRecur reports whether just one stretch has gone wrong, with no event to blame, in a root field that the step is
// known to get wrong. That is too little to show a second bug.
func (s *search) mayRecur(t *tally, root sim.Fields) bool {
	oneStretch := !slices.ContainsFunc(t.wrong, func(w trial) bool { return w.stretch != t.wrong[0].stretch })
	return oneStretch && t.needs()&(afterEvent|afterRailEdit) == 0 &&
		slices.ContainsFunc(s.earlier, func(e *Cause) bool { return e.keepsMissing(root) })
}

// coveredBy returns the earlier cause that some trials are further cases of, or nil.
func (s *search) coveredBy(wrong []trial) *Cause {
	for _, e := range s.earlier {
		if countFunc(wrong, e.covers) == len(wrong) {
			return e
		}
	}
	return nil
}

// lacksLikeSteps is for one wrong speed, where the train has not been seen to make such a step rightly: with that
// lever, and at about that speed.
func (t *tally) lacksLikeSteps() bool {
	const near = 1 // m/s
	w := &t.wrong[0]
	untried := involved(w.steps) & (underPower | braking | coasting)
	for _, r := range t.right {
		if r.train == w.train && math.Abs(r.speed-w.steps[0].speed) < near {
			untried &^= r.did
		}
	}
	return len(t.wrong) == 1 && len(t.shared) == 0 && w.differs.Root() == sim.FieldSpeed && untried != 0
}

// shortestIn returns the shortest of the trials that differ in a field, or nil.
func shortestIn(field sim.Fields, trials []trial) *trial {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.differs&field == 0 })
	if len(trials) == 0 {
		return nil
	}
	return shortest(trials)
}

// tallyOf sets a single trial beside one from an earlier incident, if the two share what has never gone well.
func (s *search) tallyOf(wrong []trial, right []step) *tally {
	for _, e := range s.earlier {
		if len(wrong) > 1 || e.once == nil || e.once.differs != wrong[0].differs.Root() || e.Is(Diff) {
			continue
		}
		both := newTally([]trial{*e.once, wrong[0]}, right)
		if _, before, since := both.counts(); both.id() != "" && before+since == 0 && len(both.ticks()) > 1 {
			return both
		}
	}
	return newTally(wrong, right)
}

// family is the fields that one bug with some root may show in.
func family(root sim.Fields) sim.Fields {
	if root&sim.MotionFields != 0 {
		return root | sim.MotionFields
	}
	return root
}

func (t *tally) traits(root sim.Fields, best *trial) traits {
	const longStretch = 12
	all := traits{fields: root, needs: t.needs(), shared: t.shared, lastBits: inLastBits(t.wrong), clarity: located}
	if root&sim.PlaceFields != 0 {
		all.fields = sim.PlaceFields
	}
	for _, w := range t.wrong {
		all.had |= involved(w.steps)
	}
	if len(t.wrong) == 1 {
		all.once = &trial{train: best.train, differs: root, steps: t.wrong[0].steps}
	}
	all.had.addIf(passingNode, all.had&(held|landing) != 0)
	switch {
	case len(best.stretch.stepPoints(best.from, best.to)) > longStretch:
		all.clarity, all.needs = blurred, 0
	case len(t.ticks()) > 1 && (len(t.wrong) > 2 || len(t.shared) > 0):
		all.clarity = recurring
	case all.needs != 0:
		all.clarity = solved
	}
	return all
}

func inLastBits(trials []trial) bool {
	return !slices.ContainsFunc(trials, func(w trial) bool { return !w.inLastBits() })
}

func (s *search) observed(own, all []trial) string {
	if len(all) > len(own) {
		return fmt.Sprintf("stepped from each of %s to the next", text.Plural(len(s.pairs), "later snapshot"))
	}
	return fmt.Sprintf("compared with the server's snapshot of tick %d", s.tickAt(max(0, s.end-1)))
}

// kindOf asks the last questions: was it the snapshot, a field that diffs set, the step, or a change beside it?
func (s *search) kindOf(t *tally, best *trial, round bool) Kind {
	root := best.differs.Root()
	onlyOwn := !slices.ContainsFunc(t.wrong, func(w trial) bool { return w.stretch != s.stretch })
	switch {
	case s.looksStale(t, onlyOwn):
		return StaleSnapshot
	case root&(sim.FieldMascon|sim.FieldBranch) != 0, best.missesReversal(), best.missesNode():
		return Diff
	case best.missesDocking(), t.needs()&docking != 0 && len(t.ticks()) > 1:
		return Diff
	case root&sim.MotionFields != 0 && s.stepIsWrong(t, round):
		return Physics
	}
	return SilentChange
}

// looksStale is for trains that differ from the moment of the bot's snapshot.
func (s *search) looksStale(t *tally, onlyOwn bool) bool {
	if !s.mayBeStale() || t.wrong[0].stretch != s.stretch || t.wrong[0].from > 0 || t.wrong[0].to < s.end {
		return false
	}
	if s.others.Verified || (s.earlierOf(StaleSnapshot) != nil && onlyOwn) {
		return true
	}
	// Many trains do not go wrong at once, and then never again, unless they were wrong to begin with.
	return onlyOwn && len(s.pairs) > 1 && len(t.wrong) > 2 && !inLastBits(t.wrong)
}

// missesReversal reports whether the same cars are on both sides, and only one side has turned them round, or has
// turned them in another way.
func (t *trial) missesReversal() bool {
	if t.differs.Root() != sim.FieldCars || t.differs&sim.FieldLength != 0 {
		return false
	}
	game, server := t.game.Simulation.Cars, t.server.Simulation.Cars
	weights := func(cars []protocol.Car) map[protocol.CarID]int32 {
		byID := map[protocol.CarID]int32{}
		for _, car := range cars {
			byID[car.ID] = car.Weight
		}
		return byID
	}
	if involved(t.steps)&reversing != 0 {
		return maps.Equal(weights(game), weights(server))
	}
	return slices.Equal(turned(game), server) && t.differs&sim.FieldNodes != 0
}

// missesDocking reports whether a diff has docked the train, and the server has not left it at rest as that says.
func (t *trial) missesDocking() bool {
	const stopped = sim.FieldSpeed | sim.FieldAccumulated
	return involved(t.steps)&docking != 0 && t.differs.Root()&stopped != 0 && t.game != nil &&
		t.game.Simulation.CurrentSpeed == 0 && t.game.Simulation.AccumulatedDistance == 0
}

// missesNode reports whether the server took the train, at the game's speed, to nodes that no diff led clients to.
func (t *trial) missesNode() bool {
	if t.differs&^sim.PlaceFields != 0 || t.differs&sim.FieldNodes == 0 || t.server.RailPosition == nil {
		return false
	}
	if involved(t.steps)&held != 0 {
		return true
	}
	if t.game.RailPosition == nil || len(t.server.RailPosition.RailNodes) == 0 {
		return false
	}
	game, server := t.game.RailPosition.RailNodes, t.server.RailPosition.RailNodes
	return involved(t.steps)&atFork != 0 && !slices.Contains(game, server[0]) && !slices.Contains(server, game[0])
}

// stepIsWrong tells a step that fails whenever its circumstances recur from a change that is made beside it.
func (s *search) stepIsWrong(t *tally, round bool) bool {
	suspect, before, since := t.counts()
	switch {
	case s.rounding:
		return true
	case t.id() == periodic || t.needs()&(afterEvent|afterRailEdit) != 0 || s.others.Verified:
		return false
	case len(t.wrong) == 1:
		return s.oneStepIsWrong(t, round)
	case t.id() != "" && !round && len(t.wrong) > 2:
		return true // only the step knows of these circumstances
	case len(t.ticks()) == 1 && round:
		return before+since == 0 && t.needs() != 0
	}
	noLaterSteps := len(t.ticks()) == 1 && len(s.pairs) == 0
	return noLaterSteps || t.keepsFailing(suspect, since)
}

// keepsFailing reports whether most steps in the circumstances go wrong, or those of one train do twice running. A
// rounding shows only in some.
func (t *tally) keepsFailing(suspect, right int) bool {
	if suspect >= right || inLastBits(t.wrong) {
		return true
	}
	next := map[protocol.GUID]uint32{}
	for _, w := range t.wrong {
		if tick, seen := next[w.train]; seen && w.steps[0].tick == tick {
			return true
		}
		next[w.train] = w.steps[len(w.steps)-1].tick + 1
	}
	return false
}

// oneStepIsWrong blames the step for a single trial if the server has not been seen to get the like of it right.
func (s *search) oneStepIsWrong(t *tally, round bool) bool {
	w := &t.wrong[0]
	if t.needs()&^(leverMoved|branchChosen) != 0 {
		return true
	}
	lever := involved(w.steps) & (standing | underPower | braking | coasting)
	if len(w.steps) == 1 {
		// It was solved for, or seen by itself.
		return !round && !slices.ContainsFunc(t.right, func(r step) bool { return r.did&lever != 0 })
	}
	// No one change explains these steps. The step is still not to blame if the train made it rightly afterwards.
	changedBefore := slices.ContainsFunc(s.earlier, func(c *Cause) bool {
		return c.Is(SilentChange) && c.fields&w.differs != 0
	})
	return !round && !changedBefore && lever != standing && !slices.ContainsFunc(t.right, func(r step) bool {
		return r.train == w.train && r.tick > w.steps[0].tick && r.did&lever != 0
	})
}

// unlocated is for a bad hash that no snapshot shows the reason for.
func (s *search) unlocated() *Cause {
	c := &Cause{Kind: Unknown}
	if t := s.failure(); t != nil {
		c.Text = fmt.Sprintf("clients cannot simulate %s: %v", trainName(t.ID), t.failed)
		c.Next = "replay the recording in the viewer, and look at the events just before"
		return c
	}
	bad := s.checks[s.firstBad]
	c.Text = fmt.Sprintf("the %s of tick %d is wrong", wrongSide(s.ours[s.firstBad], bad.hashes).words(), bad.tick)
	if s.reference == nil {
		c.Text += ", and there is no later snapshot to compare with"
		c.Next = "a snapshot from the ticks after it would show what differs; let the run go on past the desync"
		return c
	}
	c.Text += fmt.Sprintf(", but the states agree again by tick %d", s.tickAt(max(0, s.end-1)))
	c.Next = "a snapshot from that very tick would show what differed; so would a server that hashes every tick"
	c.related = []string{ruleID(HashTiming, "early"), ruleID(HashTiming, "late")}
	var replaced []string
	for i, id := range s.ids {
		if s.replacedAt(i, s.good) >= 0 {
			replaced = append(replaced, trainName(id))
		}
	}
	if len(replaced) > 0 {
		c.Guess = "the difference was in " + listed(replaced, " or ") + ", and a snapshot event erased it"
	}
	return c
}
