package cause

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// unlikely is the chance below which something is not put down to chance.
const unlikely = 0.01

// condition is something that the wrong steps may have in common.
type condition struct {
	words string
	is    circumstances
	// fitted is set if it has a number that was chosen to fit them.
	fitted bool
	holds  func(step) bool
}

// trainTick is one tick of one train.
type trainTick struct {
	train protocol.GUID
	tick  uint32
}

// tally sets the slips of one bug beside the steps that were right. It does not change once it is made.
type tally struct {
	wrong []slip
	right []step
	// ticks has the first tick of each slip, in order and once each.
	ticks []uint32
	// repeats counts the slips whose train had gone wrong between the two states before as well.
	repeats int
	// shared is what the wrong ones have in common, and too many of the right ones lack for that to be chance.
	shared   []condition
	periodic bool
}

func newTally(wrong []slip, right []step) *tally {
	t := &tally{wrong: wrong, right: right}
	ends := map[trainTick]bool{}
	for _, w := range wrong {
		t.ticks, ends[trainTick{w.train(), w.between[1]}] = append(t.ticks, w.steps[0].tick), true
	}
	t.repeats = count(wrong, func(w slip) bool {
		return w.between[0] < w.between[1] && ends[trainTick{w.train(), w.between[0]}]
	})
	t.ticks = slices.Compact(slices.Sorted(slices.Values(t.ticks)))
	t.choose(right)
	// If the server used to get such steps right, the circumstances of that time say nothing.
	if suspect, before, since := t.counts(); len(wrong) > 1 && before > 0 && since < suspect {
		t.choose(filter(right, func(s step) bool { return s.tick >= t.ticks[0] }))
	}
	if suspect, _, since := t.counts(); t.needs() == 0 && suspect < since {
		if beat := t.beat(); beat != nil {
			t.shared, t.periodic = []condition{*beat}, true
		}
	}
	return t
}

// plus adds the steps of a later desync. What several bots have seen counts once, and the oldest are let go.
func (t *tally) plus(later *tally) *tally {
	const mostWrong, mostRight = 200, 50_000
	seen := map[trainTick]bool{}
	isNew := func(s step) bool {
		was := seen[trainTick{s.train, s.tick}]
		seen[trainTick{s.train, s.tick}] = true
		return !was
	}
	news := filter(later.wrong, func(w slip) bool { return !slices.ContainsFunc(t.wrong, w.mayBe) })
	wrong := filter(slices.Concat(t.wrong, news), func(w slip) bool {
		return count(w.steps, isNew) == len(w.steps)
	})
	right := filter(slices.Concat(t.right, later.right), isNew)
	if len(wrong) > mostWrong {
		wrong = wrong[len(wrong)-mostWrong:]
		right = filter(right, func(s step) bool { return s.tick >= wrong[0].steps[0].tick })
	}
	return newTally(wrong, slices.Clone(right[max(0, len(right)-mostRight):]))
}

// root is the first field in which a good part of the slips differ. Any wrong motion spreads to the fields after it,
// and now and then to one before, as when a train is held at a node.
func (t *tally) root() sim.Fields {
	for root := sim.FieldExists; root < sim.FieldNodes; root <<= 1 {
		if 4*count(t.wrong, func(w slip) bool { return w.differs.Root() == root }) >= len(t.wrong) {
			return root
		}
	}
	return sim.FieldNodes
}

// choose finds the conditions that set the slips apart from some right steps.
func (t *tally) choose(right []step) {
	const mostShared = 2
	t.shared = nil
	for candidates := t.candidates(); len(t.shared) < mostShared; {
		best := t.rarest(candidates, filter(right, t.matches))
		if best < 0 {
			break
		}
		t.shared = append(t.shared, candidates[best])
	}
	slices.SortStableFunc(t.shared, func(a, b condition) int { return cmp.Compare(a.is&requests, b.is&requests) })
}

func (t *tally) candidates() (candidates []condition) {
	for bit, name := range circumstanceNames {
		is := circumstances(1) << bit
		candidates = append(candidates, condition{name.steps, is, false, func(s step) bool { return s.did&is != 0 }})
	}
	if id := t.wrong[0].train(); all(t.wrong, func(w slip) bool { return w.train() == id }) {
		ofTrain := func(s step) bool { return s.train == id }
		candidates = append(candidates, condition{words: "of " + trainName(id), holds: ofTrain})
	}
	// One train has one length, and much the same speed from one tick to the next.
	const enoughRuns = 3
	if len(t.wrong)-t.repeats < enoughRuns {
		return candidates
	}
	slowest, fastest, fewest, gentlest := math.Inf(1), 0.0, math.MaxInt, 0.0
	pull := func(s step) float64 { return math.Abs(float64(s.lever)) }
	for _, w := range t.wrong {
		last, least := w.steps[len(w.steps)-1], math.Inf(1)
		for _, s := range filter(w.steps, func(s step) bool { return s.lever != 0 }) {
			least = min(least, pull(s))
		}
		slowest, fastest = min(slowest, math.Floor(last.speed)), max(fastest, math.Ceil(last.speed))
		fewest, gentlest = min(fewest, last.cars), max(gentlest, least)
	}
	if all(t.right, func(s step) bool { return pull(s) <= gentlest }) {
		gentlest = 0
	}
	fitted := func(words string, holds func(step) bool) condition { return condition{words, 0, true, holds} }
	// For any other field, a range of speeds would only stand for something that goes with them.
	if t.root()&sim.MotionFields != 0 {
		candidates = append(candidates,
			fitted("at "+number(slowest)+" m/s or more", func(s step) bool { return s.speed >= slowest }),
			fitted("at "+number(fastest)+" m/s or less", func(s step) bool { return s.speed <= fastest }))
	}
	return append(candidates,
		fitted(fmt.Sprintf("of trains of %d cars or more", fewest), func(s step) bool { return s.cars >= fewest }),
		fitted("with the lever off 0 by at most "+number(gentlest), func(s step) bool {
			return s.lever != 0 && pull(s) <= gentlest
		}))
}

func (t *tally) matches(s step) bool {
	return all(t.shared, func(c condition) bool { return c.holds(s) })
}

func (t *tally) allHave(holds func(step) bool) bool {
	return all(t.wrong, func(w slip) bool { return slices.ContainsFunc(w.steps, holds) })
}

// rarest picks the condition that the slips are least likely to share by chance, or -1 if any could be chance.
func (t *tally) rarest(candidates []condition, right []step) int {
	const fewestWithout = 5
	best, least := -1, unlikely
	for n, c := range candidates {
		if t.allHave(func(s step) bool { return c.holds(s) && t.matches(s) }) {
			with := count(right, c.holds)
			if chance := t.chance(&c, with, len(right)); chance < least && len(right)-with >= fewestWithout {
				best, least = n, chance
			}
		}
	}
	return best
}

// chance is how likely the slips are to all meet a condition that holds with so many of the right steps.
func (t *tally) chance(c *condition, with, right int) float64 {
	// Further slips would only take the product down to zero for every condition alike.
	const mostSlips, fitting = 48, 1000
	isEvent, share, chance := c.is&events != 0, float64(with+1)/float64(right+2), 1.0
	slips := min(len(t.wrong), mostSlips)
	if c.fitted {
		chance = fitting
	} else if c.is&(afterRailEdit|seatLeft) != 0 {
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
	case len(t.wrong) == 1:
		return 1 // one slip has many circumstances by chance
	case isEvent && with == 0 && chance < unlikely:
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

// needs returns the events among the shared conditions.
func (t *tally) needs() (needs circumstances) {
	for _, c := range t.shared {
		needs |= c.is & events
	}
	return needs
}

// counts gives the steps in the shared conditions: those of slips, and the right ones before and since the first slip.
func (t *tally) counts() (suspect, before, since int) {
	for _, w := range t.wrong {
		suspect += count(w.steps, t.matches)
	}
	before = count(t.right, func(s step) bool { return s.tick < t.ticks[0] && t.matches(s) })
	return suspect, before, count(t.right, t.matches) - before
}

// words says when it goes wrong, and then what happened in the case that is shown.
func (t *tally) words(happened string) string {
	if len(t.wrong) == 1 {
		return fmt.Sprintf("in one case, beside %s; %s", text.Plural(len(t.right), "right step"), happened)
	}
	// It has a start only if chance would hardly put all the wrong ticks after the first among the later steps.
	suspect, before, since := t.counts()
	lateShare := float64(suspect+since) / float64(suspect+since+before)
	if math.Pow(lateShare, float64(len(t.ticks)-1)) >= unlikely {
		before, since = 0, since+before
	}
	words := "in "
	if suspect > len(t.wrong) || slices.ContainsFunc(t.wrong, func(w slip) bool { return w.workedOut }) {
		words = "in at least "
	}
	words += text.Grouped(len(t.wrong)) + " of " + text.Plural(suspect+since, "step")
	for _, c := range t.shared {
		words += " " + c.words
	}
	if before > 0 {
		words += fmt.Sprintf(" from tick %d on (before that, in none of %s)", t.ticks[0], text.Grouped(before))
	}
	if len(t.shared) > 0 {
		words += ", and in none of " + text.Plural(len(t.right)-before-since, "other step")
	}
	return words + "; " + happened
}
