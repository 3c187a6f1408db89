package cause

import (
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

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
	// lone counts those whose train's next step is known to be right.
	lone int
	// shared is what the wrong ones have in common, and too many of the right ones lack for that to be chance.
	shared   []condition
	periodic bool
}

func newTally(wrong []slip, right []step) *tally {
	wrong, right = onceEach(wrong, right)
	t := &tally{wrong: wrong, right: right}
	ends := map[trainTick]bool{}
	for _, w := range wrong {
		t.ticks, ends[trainTick{w.train(), w.between[1]}] = append(t.ticks, w.steps[0].tick), true
	}
	t.repeats = count(wrong, func(w slip) bool {
		return w.between[0] < w.between[1] && ends[trainTick{w.train(), w.between[0]}]
	})
	for _, s := range right {
		if ends[trainTick{s.train, s.tick - 1}] {
			t.lone++
		}
	}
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

// onceEach drops what several bots, or a bot and the pairs, have all seen.
func onceEach(wrong []slip, right []step) ([]slip, []step) {
	seen, ofTrain := map[trainTick]bool{}, map[protocol.GUID][]slip{}
	isNew := func(s step) bool {
		was := seen[trainTick{s.train, s.tick}]
		seen[trainTick{s.train, s.tick}] = true
		return !was
	}
	wrong = filter(wrong, func(w slip) bool {
		if slices.ContainsFunc(ofTrain[w.train()], w.mayBe) || count(w.steps, isNew) < len(w.steps) {
			return false
		}
		ofTrain[w.train()] = append(ofTrain[w.train()], w)
		return true
	})
	return wrong, filter(right, isNew)
}

// plus adds the steps of a later desync. Once there are enough, it adds only those that widen the circumstances. To let
// the oldest go would narrow them to whatever the trains have done lately.
func (t *tally) plus(later *tally) *tally {
	const enoughWrong, mostWrong, mostRight = 200, 1000, 50_000
	if len(t.wrong) >= enoughWrong && later.allHave(t.matches) {
		return t
	}
	wrong := slices.Concat(t.wrong[:min(len(t.wrong), mostWrong)], later.wrong[:min(len(later.wrong), enoughWrong)])
	right := slices.Concat(t.right, later.right)
	return newTally(wrong, right[max(0, len(right)-mostRight):])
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

func (t *tally) matches(s step) bool {
	return all(t.shared, func(c condition) bool { return c.holds(s) })
}

func (t *tally) allHave(holds func(step) bool) bool {
	return all(t.wrong, func(w slip) bool { return slices.ContainsFunc(w.steps, holds) })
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
		if t.needs() != 0 {
			suspect++ // the steps on both sides of a request bear its mark
		} else {
			suspect += count(w.steps, t.matches)
		}
	}
	before = count(t.right, func(s step) bool { return s.tick < t.ticks[0] && t.matches(s) })
	return suspect, before, count(t.right, t.matches) - before
}

// besideThePoint are the circumstances that a good part of the slips have come without. What a step itself does, such
// as a reversal, is needed to follow the example all the same.
func (t *tally) besideThePoint() (beside circumstances) {
	for bit := range circumstanceNames {
		with := count(t.wrong, func(w slip) bool { return w.did()&(1<<bit) != 0 })
		beside.addIf(1<<bit, 10*with < 9*len(t.wrong))
	}
	return beside &^ (stepEvents | held | landing)
}

// words says when it goes wrong, and then what happened in the case that is shown.
func (t *tally) words(shown *account) string {
	happened := shown.happened(t.besideThePoint())
	if len(t.wrong) == 1 {
		return "in one case, beside " + text.Plural(len(t.right), "right step") + happened
	}
	// A train that only one side has makes no step to count, and one mistake can take away one and add another.
	if t.root() == sim.FieldExists {
		return "in at least " + text.Plural(len(t.ticks), "tick") + happened
	}
	// It has a start only if most such steps fail since, and chance would hardly put all of those last.
	suspect, before, since := t.counts()
	lateShare := float64(suspect+since) / float64(suspect+since+before)
	if since > suspect || math.Pow(lateShare, float64(len(t.ticks)-1)) >= unlikely {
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
	return words + happened
}
