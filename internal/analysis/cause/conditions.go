package cause

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/sim"
)

// unlikely is the chance below which something is not put down to chance.
const unlikely = 0.01

// fewestWithout right steps have to lack a condition for it to say anything.
const fewestWithout = 5

// condition is something that the wrong steps may have in common.
type condition struct {
	words string
	is    circumstances
	// fitted counts its numbers that were chosen to fit them.
	fitted int
	holds  func(step) bool
}

func (c condition) and(other condition) condition {
	holds := func(s step) bool { return c.holds(s) && other.holds(s) }
	return condition{is: c.is | other.is, fitted: c.fitted + other.fitted, holds: holds}
}

// choose finds the one or two conditions that best set the slips apart from some right steps.
func (t *tally) choose(right []step) {
	candidates := t.candidates()
	// Some one of many candidates will always seem to fit.
	limit := unlikely / float64(len(candidates))
	candidates = filter(candidates, func(c condition) bool { return t.allHave(c.holds) })
	withs := make([]int, len(candidates))
	for n, c := range candidates {
		withs[n] = count(right, c.holds)
	}
	t.shared = nil
	least := limit
	offer := func(chance float64, shared ...condition) {
		if chance < least {
			t.shared, least = shared, chance
		}
	}
	for _, first := range candidates {
		meeting := filter(right, first.holds)
		chance := t.chance(&first, len(meeting), len(right))
		if chance >= limit {
			continue
		}
		if t.tells(&first, len(meeting)) {
			offer(chance, first)
		}
		for n, second := range candidates {
			both, with := first.and(second), count(meeting, second.holds)
			needsBoth := t.chance(&second, with, len(meeting)) < limit && t.chance(&first, with, withs[n]) < limit
			// Two fitted numbers can box in any few slips.
			if needsBoth && first.fitted*second.fitted == 0 && t.allHave(both.holds) && t.tells(&both, with) {
				offer(t.chance(&both, with, len(right)), first, second)
			}
		}
	}
	slices.SortStableFunc(t.shared, func(a, b condition) int { return cmp.Compare(a.is&requests, b.is&requests) })
}

// tells is false for a fitted number within which most steps are right. It only stands for something else.
func (t *tally) tells(c *condition, with int) bool {
	for _, w := range t.wrong {
		with -= len(w.steps)
	}
	return c.fitted == 0 || with <= 0
}

func (t *tally) candidates() (candidates []condition) {
	for bit, name := range circumstanceNames {
		is := circumstances(1) << bit
		candidates = append(candidates, condition{name.steps, is, 0, func(s step) bool { return s.did&is != 0 }})
	}
	const fewTrains = 3
	ids := trainsOf(t.wrong)
	if len(ids) <= fewTrains {
		ofTrains := func(s step) bool { return slices.Contains(ids, s.train) }
		candidates = append(candidates, condition{"of " + trainNames(ids), 0, len(ids) - 1, ofTrains})
	}
	// One train has one length, and much the same speed from one tick to the next.
	const enoughRuns = 3
	if len(t.wrong)-t.repeats < enoughRuns {
		return candidates
	}
	slowest, fastest, fewest, gentlest, hardest := math.Inf(1), 0.0, math.MaxInt, 0.0, math.Inf(1)
	pull := func(s step) float64 { return math.Abs(float64(s.lever)) }
	for _, w := range t.wrong {
		last, least, most := w.steps[len(w.steps)-1], math.Inf(1), 0.0
		for _, s := range filter(w.steps, func(s step) bool { return s.lever != 0 }) {
			least, most = min(least, pull(s)), max(most, pull(s))
		}
		slowest, fastest = min(slowest, math.Floor(last.speed)), max(fastest, math.Ceil(last.speed))
		fewest, gentlest, hardest = min(fewest, last.cars), max(gentlest, least), min(hardest, most)
	}
	if all(t.right, func(s step) bool { return pull(s) <= gentlest }) {
		gentlest = 0
	}
	if all(t.right, func(s step) bool { return s.lever == 0 || pull(s) >= hardest }) {
		hardest = 0
	}
	// A least speed that next to no moving train was right below only stands for moving at all.
	if count(t.right, func(s step) bool { return s.did&moving != 0 && s.speed < slowest }) < fewestWithout {
		slowest = 0
	}
	fitted := func(words string, holds func(step) bool) condition { return condition{words, 0, 1, holds} }
	// For any other field, a range of speeds would only stand for something that goes with them.
	if t.root()&sim.MotionFields != 0 {
		candidates = append(candidates,
			fitted("ending at "+number(slowest)+" m/s or more", func(s step) bool { return s.speed >= slowest }),
			fitted("ending at "+number(fastest)+" m/s or less", func(s step) bool { return s.speed <= fastest }))
	}
	return append(candidates,
		fitted(fmt.Sprintf("of trains of %d cars or more", fewest), func(s step) bool { return s.cars >= fewest }),
		fitted("with the lever off 0 by at least "+number(hardest), func(s step) bool { return pull(s) >= hardest }),
		fitted("with the lever off 0 by at most "+number(gentlest), func(s step) bool {
			return s.lever != 0 && pull(s) <= gentlest
		}))
}

// chance is how likely the slips are to all meet a condition that holds with so many of the right steps.
func (t *tally) chance(c *condition, with, right int) float64 {
	// Further slips would only take the product down to zero for every condition alike.
	const mostSlips, fitting = 48, 1000
	isEvent, share := c.is&events != 0, float64(with+1)/float64(right+2)
	chance, slips := math.Pow(fitting, float64(c.fitted)), min(len(t.wrong), mostSlips)
	if c.is&(afterRailEdit|seatLeft) != 0 {
		slips = min(slips, len(t.ticks)) // it comes to all trains at once
	}
	for _, w := range t.wrong[:slips] {
		if isEvent {
			chance *= min(1, share*float64(len(w.steps)))
		} else {
			chance *= share
		}
	}
	switch {
	case len(t.wrong) == 1, right-with < fewestWithout:
		return 1 // one slip has many circumstances by chance
	case isEvent && with == 0 && chance < unlikely && c.is&^events == 0 && c.fitted == 0:
		return 0 // an event that fails every time fits better than the state that it comes in
	}
	return chance
}

// beat returns the condition that the slips come at even intervals, or nil. A slip may have several ticks to choose
// from, so the interval is then only about known.
func (t *tally) beat() *condition {
	const fewestTicks, shortest, slack = 3, 8, 8
	if len(t.ticks) < fewestTicks {
		return nil
	}
	gap := int64(math.MaxUint32)
	for i := 1; i < len(t.ticks); i++ {
		if apart := int64(t.ticks[i] - t.ticks[i-1]); apart >= shortest {
			gap = min(gap, apart)
		}
	}
	var found *condition
	fitting := map[int64]bool{}
	for period := max(shortest, gap-slack); period <= gap+slack; period++ {
		for _, first := range t.wrong[0].steps {
			onBeat := func(s step) bool { return (int64(s.tick)-int64(first.tick))%period == 0 }
			if t.allHave(onBeat) && t.chanceOfBeat(period) < 5*unlikely {
				found, fitting[period] = &condition{words: fmt.Sprint(period), holds: onBeat}, true
			}
		}
	}
	if len(fitting) > 1 {
		found.words = "about " + found.words
	}
	if found != nil {
		found.words = "that lie " + found.words + " ticks apart"
	}
	return found
}

// chanceOfBeat leaves out the first two times, since any two have an interval.
func (t *tally) chanceOfBeat(period int64) float64 {
	times, steps := 1, 0
	for i := 1; i < len(t.ticks); i++ {
		if 2*int64(t.ticks[i]-t.ticks[i-1]) > period {
			times++
		}
	}
	for _, w := range t.wrong {
		steps += len(w.steps)
	}
	return math.Pow(float64(2*steps)/float64(len(t.wrong))/float64(period), float64(max(0, times-2)))
}
