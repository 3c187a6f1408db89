package hunt

import (
	"cmp"
	"slices"

	"example.com/trainbot/protocol"
)

// This file lists the simpler plans that a shrinker tries, the most rewarding first.

// fewSteps is as many as a person takes in at a glance. A repro of that size is spared the costlier trials.
const fewSteps = 6

// slack is how much later than before an incident may come.
func (r *repro) slack() int { return afterIncident + r.delay()/2 }

// keeping is the plan with only some of its steps. Bots that are left with none go, but for one that stays to watch.
func (r *repro) keeping(keep func(index int) bool) plan {
	p := r.plan(r.slack())
	bots := p.bots()
	p.moves = nil
	for i, s := range r.steps {
		if keep(i) {
			p.moves = append(p.moves, s.move)
		}
	}
	p.watchers = min(bots-len(p.players()), max(1, p.watchers))
	return p
}

func (r *repro) without(indexes ...int) plan {
	return r.keeping(func(i int) bool { return !slices.Contains(indexes, i) })
}

// reliesOn reports whether a step could not be taken without an earlier one of that sort.
func (s *step) reliesOn(earlier *step) bool {
	if s.train == (trainRef{placedBy, earlier.id}) {
		return true
	}
	needs := actions[s.action].needs
	return s.bot == earlier.bot && ((needs == seated && earlier.action == ride) || (needs == away && earlier.action == disconnect) ||
		(needs == supplied && (earlier.action == unlock || earlier.action == give)))
}

// withPreparation is the plan with some steps and all that they need.
func (r *repro) withPreparation(indexes []int) plan {
	kept := make([]bool, len(r.steps))
	for _, i := range indexes {
		kept[i] = true
	}
	for i, s := range slices.Backward(r.steps) {
		latest := map[action]bool{}
		for j := i - 1; j >= 0 && kept[i]; j-- {
			earlier := &r.steps[j]
			frees := isInput(s.action) && earlier.action == autoRunOff && earlier.trainID == s.trainID
			if (s.reliesOn(earlier) || frees) && (!latest[earlier.action] || earlier.action == give) {
				kept[j], latest[earlier.action] = true, true
			}
		}
	}
	// A bot that is to act again must first come back, or leave its seat.
	for i, s := range r.steps {
		for j := i + 1; j < len(r.steps) && kept[i]; j++ {
			if later := r.steps[j]; later.bot == s.bot && ((s.action == disconnect && later.action == rejoin) || (s.action == ride && later.action == dismount)) {
				for k := j + 1; k < len(r.steps); k++ {
					kept[j] = kept[j] || (kept[k] && r.steps[k].bot == s.bot)
				}
				break
			}
		}
	}
	return r.keeping(func(i int) bool { return kept[i] })
}

// suspects lists the trains that the incident names, and then those that were acted on last.
func (r *repro) suspects() (trains []protocol.GUID) {
	add := func(id *protocol.GUID) {
		if id != nil && !id.IsZero() && !slices.Contains(trains, *id) && slices.ContainsFunc(r.steps, func(s step) bool { return s.concerns(*id) }) {
			trains = append(trains, *id)
		}
	}
	if cause := r.incident.Cause; cause != nil {
		add(cause.Train)
	}
	for _, d := range r.incident.Diff {
		add(d.Train)
	}
	most := 3
	if len(trains) > 0 {
		most = 1
	}
	for _, s := range slices.Backward(r.steps) {
		add(&s.trainID)
	}
	return trains[:min(len(trains), most)]
}

func (s *step) concerns(train protocol.GUID) bool { return s.trainID == train || s.placed == train }

// guesses are bold cuts, which most often work: the last few steps at one train or at all of them, as they were timed
// and hurried. They can spare a long episode nearly all its trials.
func guesses(r *repro, realTime bool) []plan {
	plans := []plan{r.keeping(func(int) bool { return false })}
	if len(r.steps) <= fewSteps {
		return plans
	}
	for _, train := range append(r.suspects(), protocol.GUID{}) {
		var indexes []int
		for i := range r.steps {
			if train.IsZero() || r.steps[i].concerns(train) {
				indexes = append(indexes, i)
			}
		}
		for count := 2; count < 2*len(indexes); count *= 2 {
			if p := r.withPreparation(indexes[max(0, len(indexes)-count):]); len(p.moves) < len(r.steps) {
				plans = append(plans, p.hurried(2*replyTicks), p)
			}
		}
	}
	slices.SortStableFunc(plans, func(a, b plan) int {
		if realTime { // where the time goes by the tick
			return cmp.Compare(a.end*(len(a.moves)+fewSteps), b.end*(len(b.moves)+fewSteps))
		}
		return cmp.Compare(len(a.moves), len(b.moves))
	})
	return plans
}

// halves drops a half of the steps, then a quarter, and so on, as delta debugging does.
func halves(r *repro) (plans []plan) {
	const leftToSingles = 12
	for size := (len(r.steps) + 1) / 2; size > 1 && len(r.steps) > leftToSingles; size /= 2 {
		for from := 0; from < len(r.steps); from += size {
			plans = append(plans, r.keeping(func(i int) bool { return i < from || i >= from+size }))
		}
	}
	return plans
}

// gap is the wait before a move.
func (p plan) gap(index int) int {
	if index == 0 {
		return p.moves[0].tick
	}
	return p.moves[index].tick - p.moves[index-1].tick
}

// sooner brings a move and all after it forward.
func (p plan) sooner(index, ticks int) plan {
	p.moves = slices.Clone(p.moves)
	for i := index; i < len(p.moves); i++ {
		p.moves[i].tick -= ticks
	}
	// An incident that takes long to come may be waiting for a train that no move has hurried.
	if p.end-p.lastTick()-ticks <= 2*afterIncident {
		p.end -= ticks
	}
	return p
}

// hurried cuts every wait down to some ticks.
func (p plan) hurried(longest int) plan {
	for i := range p.moves {
		p = p.sooner(i, max(0, p.gap(i)-longest))
	}
	return p
}

// merged gives one bot's moves to another. It reports false if they have any in one tick.
func (p plan) merged(from, to int) (plan, bool) {
	p.moves = slices.Clone(p.moves)
	for i, m := range p.moves {
		if m.bot == from && slices.ContainsFunc(p.moves, func(o move) bool { return o.bot == to && o.tick == m.tick }) {
			return p, false
		} else if m.bot == from {
			p.moves[i].bot = to
		}
	}
	return p, true
}

// tidied has the same steps with fewer bots or shorter waits. In real time, where each trial takes seconds and a tight
// schedule reproduces less often, it goes only for the larger gains.
func tidied(r *repro, realTime bool) (plans []plan) {
	p, tightest, leastGain := r.plan(r.slack()), 1, 1+r.bad/10
	if realTime {
		tightest, leastGain = 2*replyTicks, max(protocol.TicksPerSecond/2, r.bad/4)
	}
	worthwhile := func(q plan) bool { return p.lastTick()-q.lastTick() >= leastGain }
	hurried, alone := p.hurried(tightest), p
	for _, watchers := range []int{0, 1, p.watchers - 1} {
		if alone.watchers = watchers; watchers >= 0 && alone.bots() < p.bots() {
			if worthwhile(hurried) {
				plans = append(plans, alone.hurried(tightest))
			}
			plans = append(plans, alone)
		}
	}
	if worthwhile(hurried) {
		plans = append(plans, hurried)
	}
	for _, share := range []int{1, 2, 4} {
		for i := range p.moves {
			if q := p.sooner(i, max(0, p.gap(i)-tightest)/share); worthwhile(q) {
				plans = append(plans, q)
			}
		}
	}
	players := p.players()
	for i, from := range slices.Backward(players) {
		for _, to := range players[:i] {
			if q, fits := p.merged(from, to); fits && !realTime {
				plans = append(plans, q)
			}
		}
	}
	return plans
}

// reworked has the plans that need two changes at once to lose a step.
func reworked(r *repro) (plans []plan) {
	// A step that prepares another goes only together with it.
	for i := range r.steps {
		group := []int{i}
		for j := i + 1; j < len(r.steps); j++ {
			if slices.ContainsFunc(group, func(g int) bool { return r.steps[j].reliesOn(&r.steps[g]) }) {
				group = append(group, j)
			}
		}
		if len(group) > 1 && len(group) < len(r.steps) {
			plans = append(plans, r.without(group...))
		}
	}
	if len(r.steps) > 2*fewSteps {
		return plans
	}
	// A step may be there only because later ones have found their train or their place by it.
	for i, s := range r.steps {
		plans = append(plans, r.inPlace(r.without(i)))
		for _, later := range r.steps[i+1:] {
			if ref := later.train; ref != s.train && (ref.origin == newcomer || ref == trainRef{placedBy, s.id}) {
				for _, other := range append(r.trains(), trainRef{atStart, 0}, trainRef{atStart, 1}, trainRef{atStart, 2}) {
					plans = append(plans, r.without(i).retargeted(ref, other))
				}
			}
		}
	}
	return plans
}

// trains lists those that the steps act on, some more than once.
func (r *repro) trains() (refs []trainRef) {
	for _, s := range r.steps {
		if s.train.origin != noTrain {
			refs = append(refs, s.train)
		}
	}
	return refs
}

// inPlace has a plan's moves build just where they did in the repro, wherever their trains now are.
func (r *repro) inPlace(p plan) plan {
	for i, m := range p.moves {
		s := r.steps[slices.IndexFunc(r.steps, func(s step) bool { return s.id == m.id })]
		if m.action.isOnTrack() {
			p.moves[i].fixed = s.argument
		}
	}
	return p
}

// retargeted has the moves at one train act on another.
func (p plan) retargeted(from, to trainRef) plan {
	p.moves = slices.Clone(p.moves)
	for i := range p.moves {
		if p.moves[i].train == from {
			p.moves[i].train = to
		}
	}
	return p
}
