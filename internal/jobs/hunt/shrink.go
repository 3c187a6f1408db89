package hunt

import (
	"context"
	"fmt"
	"slices"
)

// shrinker looks for simpler steps that bring back one incident's cause.
type shrinker struct {
	*hunter
	ctx context.Context
	// history has every repro that was the simplest in its time. The last is the best.
	history []*repro
	// better is told of each new best.
	better func(*repro)
	// tried counts the runs of each plan, which may have as many as retries.
	tried   map[string]int
	retries int
	err     error
}

func (s *shrinker) best() *repro { return s.history[len(s.history)-1] }

// shrink goes on until no plan is left to try or the context ends, and reports whether it was the first.
func (s *shrinker) shrink() bool {
	s.retries++
	for s.ctx.Err() == nil && s.err == nil {
		if !s.first(guesses(s.best(), s.realTime)) && !s.first(halves(s.best())) && !s.removeSteps() &&
			!s.first(slices.Concat(tidied(s.best(), s.realTime), reworked(s.best()))) {
			break
		}
	}
	return s.ctx.Err() == nil && s.err == nil
}

// try runs the plans that still have a try left, and hands take each that brings the cause back in a simpler way.
func (s *shrinker) try(plans []plan, take func(index int, r *repro) (more bool)) {
	var due []int
	inLine := map[string]bool{}
	for i, p := range plans {
		if key := p.key(); s.tried[key] < s.retries && !inLine[key] {
			due, inLine[key] = append(due, i), true
		}
	}
	if s.err != nil {
		return
	}
	best := s.best()
	s.err = s.each(s.ctx, len(due), func(ctx context.Context, i int) (*attempt, error) {
		return s.perform(ctx, plans[due[i]], best.rank, nil)
	}, func(i int, a *attempt) bool {
		s.countTrial()
		s.tried[plans[due[i]].key()]++
		if at := a.find(&best.incident); at >= 0 {
			if r := a.repro(at); r.simplerThan(best) {
				return take(due[i], r)
			}
		}
		return true
	})
}

func (s *shrinker) adopt(r *repro) {
	s.history = append(s.history, r)
	s.better(r)
}

// first adopts the first of some plans that works, and reports whether there was one.
func (s *shrinker) first(plans []plan) (found bool) {
	s.try(plans, func(_ int, r *repro) bool {
		found = true
		s.adopt(r)
		return false
	})
	return found
}

// removeSteps tries the plan without each of its moves, and then without all those that it could spare. In real time
// that takes two rounds, where one move at a time would take a round for each.
func (s *shrinker) removeSteps() bool {
	// More are left to halves, which finds the spare ones in fewer runs.
	const mostAtOnce = 32
	from := s.best()
	var plans []plan
	for i := range from.steps {
		plans = append(plans, from.without(i))
	}
	var spare []int
	s.try(plans, func(i int, r *repro) bool {
		spare = append(spare, i)
		if r.simplerThan(s.best()) {
			s.adopt(r)
		}
		return len(from.steps) <= mostAtOnce
	})
	slices.Sort(spare)
	plans = nil
	for count := len(spare); count > 1; count-- {
		plans = append(plans, from.without(spare[:count]...), from.without(spare[len(spare)-count:]...))
	}
	s.first(plans)
	return len(spare) > 0
}

// key is the same for two plans that do the same.
func (p plan) key() string {
	players, moves := p.players(), slices.Clone(p.moves)
	for i := range moves {
		moves[i].Bot = slices.Index(players, moves[i].Bot)
	}
	return fmt.Sprintf("%#v %d", moves, p.watchers)
}

func (h *hunter) countTrial() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trials++
}
