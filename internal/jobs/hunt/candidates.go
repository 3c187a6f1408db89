package hunt

import (
	"cmp"
	"slices"

	"example.com/trainbot/internal/bots/action"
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
	prepares := preparedBy[needs[s.Verb]] == earlier.Verb
	unlocks := needs[s.Verb] == unlocked && earlier.Verb == action.Unlock
	needsTrack := s.Verb == action.DisconnectRails || s.Verb == action.Place
	lays := needsTrack && earlier.Verb == action.ConnectRails && earlier.From == s.From && earlier.To == s.To
	return s.train == (trainRef{placedBy, earlier.id}) || (s.Bot == earlier.Bot && prepares) || unlocks || lays
}

var (
	preparedBy = map[need]action.Verb{seated: action.Ride, away: action.Disconnect}
	undoneBy   = map[action.Verb]action.Verb{action.Ride: action.Dismount, action.Disconnect: action.Rejoin}
)

// isFreedBy reports whether an earlier step took the train off auto-run for this one's lever.
func (s *step) isFreedBy(earlier *step) bool {
	return isInput(s.Verb) && earlier.Verb == action.AutoRun && !earlier.Enabled && earlier.trainID == s.trainID
}

// withPreparation is the plan with some steps and all that they need.
func (r *repro) withPreparation(indexes []int) plan {
	kept := make([]bool, len(r.steps))
	for _, i := range indexes {
		kept[i] = true
	}
	for i, s := range slices.Backward(r.steps) {
		latest := map[action.Verb]bool{}
		for j := i - 1; j >= 0 && kept[i]; j-- {
			earlier := &r.steps[j]
			if (s.reliesOn(earlier) || s.isFreedBy(earlier)) && !latest[earlier.Verb] {
				kept[j], latest[earlier.Verb] = true, true
			}
		}
	}
	r.keepUndoing(kept)
	return r.keeping(func(i int) bool { return kept[i] })
}

// keepUndoing keeps the step by which a bot comes back or leaves its seat, if it is to act again.
func (r *repro) keepUndoing(kept []bool) {
	for i, s := range r.steps {
		undoes := func(later step) bool { return later.Bot == s.Bot && later.Verb == undoneBy[s.Verb] }
		at := i + slices.IndexFunc(r.steps[i:], undoes)
		for k := at + 1; kept[i] && at > i && k < len(r.steps); k++ {
			kept[at] = kept[at] || (kept[k] && r.steps[k].Bot == s.Bot)
		}
	}
}

// suspects lists the trains that the incident names, and then those that were acted on last.
func (r *repro) suspects() (trains []protocol.GUID) {
	add := func(id *protocol.GUID) {
		isNew := id != nil && !id.IsZero() && !slices.Contains(trains, *id)
		if isNew && slices.ContainsFunc(r.steps, func(s step) bool { return s.concerns(*id) }) {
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
		return p.moves[0].Tick
	}
	return p.moves[index].Tick - p.moves[index-1].Tick
}

// sooner brings a move and all after it forward.
func (p plan) sooner(index, ticks int) plan {
	p.moves = slices.Clone(p.moves)
	for i := index; i < len(p.moves); i++ {
		p.moves[i].Tick -= ticks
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
		if m.Bot == from && slices.ContainsFunc(p.moves, func(o move) bool { return o.Bot == to && o.Tick == m.Tick }) {
			return p, false
		} else if m.Bot == from {
			p.moves[i].Bot = to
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
		alone.watchers = watchers
		if watchers >= 0 && alone.bots() < p.bots() {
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
	if realTime {
		return plans
	}
	return append(plans, p.withOneBotLess()...)
}

func (p plan) withOneBotLess() (plans []plan) {
	players := p.players()
	for i, from := range slices.Backward(players) {
		for _, to := range players[:i] {
			if q, fits := p.merged(from, to); fits {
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
	// A step may be there only because later ones have found their train by it.
	for i, s := range r.steps {
		for _, later := range r.steps[i+1:] {
			if ref := later.train; ref != s.train && (ref.origin == newcomer || ref == trainRef{placedBy, s.id}) {
				plans = append(plans, r.without(i).retargeted(ref, r.trains())...)
			}
		}
	}
	return plans
}

// trains lists those that the steps act on, some more than once, and the first few of the world.
func (r *repro) trains() (refs []trainRef) {
	for _, s := range r.steps {
		if s.train.origin != noTrain {
			refs = append(refs, s.train)
		}
	}
	return append(refs, trainRef{atStart, 0}, trainRef{atStart, 1}, trainRef{atStart, 2})
}

// retargeted has the moves at one train act on each of some others.
func (p plan) retargeted(from trainRef, others []trainRef) (plans []plan) {
	for _, to := range others {
		q := p
		q.moves = slices.Clone(p.moves)
		for i := range q.moves {
			if q.moves[i].train == from {
				q.moves[i].train = to
			}
		}
		plans = append(plans, q)
	}
	return plans
}
