package cause

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// circumstances is a set of things that a train's tick can involve. A server's code can differ for any of them.
type circumstances uint32

const (
	standing circumstances = 1 << iota
	moving
	underPower
	braking
	coasting
	// The rest are events, which come and go within one tick.
	afterEvent
	reversing
	docking
	atDeadEnd
	// held is a train that stops short at a node, since no diff has named one beyond it.
	held
	landing
	passingNode
	atFork
	starting
	stopping
	afterRailEdit
	branchChosen
	leverMoved

	events = ^(afterEvent - 1)
)

// circumstanceNames is in the order of the constants. id is for a rule, steps follows the word "steps", and did follows
// "the train".
var circumstanceNames = []struct{ id, steps, did string }{
	{"standing", "at a standstill", "stood still"},
	{"", "on the move", ""},
	{"power", "under power", "was under power"},
	{"brake", "under the brake", "was braking"},
	{"coasting", "with the lever at 0", "was coasting"},
	{"after-event", "just after the train's snapshot event", "had just been sent in a snapshot event"},
	{"reversal", "with a reversal", "reversed"},
	{"docking", "into a dock", "docked"},
	{"dead-end", "into a dead end", "ran into a dead end"},
	{"held-at-node", "up to a node with no word of the next", "reached a node with no word of the next"},
	{"on-node", "ending exactly on a node", "ended exactly on a node"},
	{"node", "past a node", "passed a node"},
	{"fork", "past a fork", "took a fork"},
	{"start", "from rest", "started from rest"},
	{"stop", "to a stop", "came to a stop"},
	{"after-rail-edit", "just after a change to the rails", "ran on rails that had just been changed"},
	{"branch-change", "with a change of the branch index", "had its branch index changed"},
	{"lever-change", "with a change of the lever", "had its lever moved"},
}

func (c *circumstances) addIf(one circumstances, holds bool) {
	if holds {
		*c |= one
	}
}

// step is one tick of one train, as the game simulates it.
type step struct {
	train protocol.GUID
	point int
	tick  uint32
	did   circumstances
	// These are as they were after it. node is the one ahead of the nose.
	cars  int
	speed float64
	node  int32
}

func involved(steps []step) (all circumstances) {
	for _, s := range steps {
		all |= s.did
	}
	return all
}

// condition is something that the wrong steps may have in common.
type condition struct {
	id, words string
	is        circumstances
	// fitted is set if it has a number that was chosen to fit them.
	fitted bool
	holds  func(step) bool
}

func (c *condition) isEvent() bool { return c.is&events != 0 }

// tally sets the trials that went wrong beside the steps that were right.
type tally struct {
	wrong []trial
	right []step
	// shared is what the wrong ones have in common, and too many of the right ones lack for that to be chance.
	shared []condition
}

func newTally(wrong []trial, right []step) *tally {
	t := &tally{wrong: wrong, right: right}
	t.choose(right)
	// If the server used to get such steps right, the circumstances of that time say nothing.
	if suspect, before, since := t.counts(); len(wrong) > 1 && before > 0 && since < suspect {
		first := t.ticks()[0]
		t.choose(slices.DeleteFunc(slices.Clone(right), func(s step) bool { return s.tick < first }))
	}
	return t
}

// choose finds the conditions that set the wrong trials apart from some right steps.
func (t *tally) choose(right []step) {
	const mostShared = 2
	t.shared = nil
	for candidates := t.candidates(); len(t.shared) < mostShared; {
		best := t.rarest(candidates, right)
		if best < 0 {
			break
		}
		t.shared = append(t.shared, candidates[best])
	}
	if t.needs() == 0 {
		t.shared = append(t.period(), t.shared...)
	}
}

// ticks lists the first tick of each wrong trial, once each.
func (t *tally) ticks() (ticks []uint32) {
	for _, w := range t.wrong {
		ticks = append(ticks, w.steps[0].tick)
	}
	slices.Sort(ticks)
	return slices.Compact(ticks)
}

const periodic = "periodic"

// period returns the condition that the wrong ticks are evenly spaced, if they are.
func (t *tally) period() []condition {
	const fewestTicks, shortest = 3, 4
	ticks := t.ticks()
	if len(ticks) < fewestTicks || slices.ContainsFunc(t.wrong, func(w trial) bool { return len(w.steps) > 1 }) {
		return nil
	}
	period := ticks[len(ticks)-1] - ticks[len(ticks)-2]
	onBeat := func(tick uint32) bool { return tick%period == ticks[0]%period }
	if period < shortest || countFunc(ticks, onBeat) < len(ticks) {
		return nil
	}
	words := fmt.Sprintf("that lie %d ticks apart", period)
	return []condition{{id: periodic, words: words, holds: func(s step) bool { return onBeat(s.tick) }}}
}

func (t *tally) candidates() (all []condition) {
	for bit, name := range circumstanceNames {
		is := circumstances(1) << bit
		all = append(all, condition{name.id, name.steps, is, false, func(s step) bool { return s.did&is != 0 }})
	}
	// One train has one length, and much the same speed from one tick to the next.
	const enoughTrains, farApart = 3, 40
	trains, ticks := distinct(idsOf(t.wrong)), t.ticks()
	if len(trains) == 1 {
		ofTrain := func(s step) bool { return s.train == trains[0] }
		all = append(all, condition{words: "of " + trainName(trains[0]), holds: ofTrain})
	}
	if len(trains) < enoughTrains && (len(t.wrong) != 2 || ticks[len(ticks)-1]-ticks[0] < farApart) {
		return all
	}
	slowest, fastest, fewest := math.Inf(1), 0.0, math.MaxInt
	for _, w := range t.wrong {
		last := w.steps[len(w.steps)-1]
		slowest, fastest = min(slowest, math.Floor(last.speed)), max(fastest, math.Ceil(last.speed))
		fewest = min(fewest, last.cars)
	}
	fitted := func(id, words string, holds func(step) bool) condition { return condition{id, words, 0, true, holds} }
	return append(all,
		fitted("fast", "at "+number(slowest)+" m/s or more", func(s step) bool { return s.speed >= slowest }),
		fitted("slow", "at "+number(fastest)+" m/s or less", func(s step) bool { return s.speed <= fastest }),
		fitted("long-train", fmt.Sprintf("of trains of %d cars or more", fewest), func(s step) bool {
			return s.cars >= fewest
		}))
}

func (t *tally) matches(s step) bool {
	return !slices.ContainsFunc(t.shared, func(c condition) bool { return !c.holds(s) })
}

// unlikely is the chance below which something is not put down to chance.
const unlikely = 0.01

// rarest picks the condition that the wrong trials are least likely to share by chance, or -1 if any could be chance.
func (t *tally) rarest(candidates []condition, right []step) int {
	const fewestWithout = 5
	best, least := -1, unlikely
	right = slices.DeleteFunc(slices.Clone(right), func(s step) bool { return !t.matches(s) })
	for n, c := range candidates {
		both := func(s step) bool { return c.holds(s) && t.matches(s) }
		if slices.ContainsFunc(t.wrong, func(w trial) bool { return !slices.ContainsFunc(w.steps, both) }) {
			continue
		}
		with := countFunc(right, c.holds)
		chance := t.chance(&c, float64(with+1)/float64(len(right)+2))
		if len(t.wrong) == 1 {
			chance = t.wrong[0].chanceAlone(&c, with)
		} else if c.isEvent() && with == 0 && chance < unlikely {
			chance = 0 // an event that fails every time fits better than the state that it comes in
		}
		if chance < least && len(right)-with >= fewestWithout {
			best, least = n, chance
		}
	}
	return best
}

// chanceAlone is for a single trial, which has many circumstances by chance. Only an event can tell, if it bears on the
// root field and has never gone well, or if the change came with it.
func (t *trial) chanceAlone(c *condition, right int) float64 {
	bears := t.differs&^sim.MotionFields == 0 || c.is == reversing
	// A train that is ahead of the server's for any reason is held at the next node.
	bears = bears && (c.is != held || len(t.steps) == 1 || t.differs&^sim.PlaceFields == 0)
	if (c.isEvent() && bears && right == 0) || (c.is == afterEvent && t.from == t.to) {
		return 0
	}
	return 1
}

// chance is how likely the wrong trials are to all meet a condition that holds for some share of the steps.
func (t *tally) chance(c *condition, share float64) float64 {
	// Further trials would only take the product down to zero for every condition alike.
	const mostTrials, fitting = 48, 1000
	chance := 1.0
	if c.fitted {
		chance = fitting
	}
	trials := min(len(t.wrong), mostTrials)
	if c.is == afterRailEdit {
		trials = min(trials, len(t.ticks())) // it comes to all trains at once
	}
	for _, w := range t.wrong[:trials] {
		if c.isEvent() {
			chance *= min(1, share*float64(len(w.steps)))
		} else {
			chance *= share
		}
	}
	return chance
}

func countFunc[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// needs returns the events among the shared conditions.
func (t *tally) needs() (all circumstances) {
	for _, c := range t.shared {
		all |= c.is & events
	}
	return all
}

// id is the part of a rule that gives the circumstances.
func (t *tally) id() string {
	for _, c := range t.shared {
		if c.id != "" {
			return c.id
		}
	}
	return ""
}

// counts gives the steps in the shared conditions: those of wrong trials, and the right ones before and since the first
// that went wrong.
func (t *tally) counts() (suspect, before, since int) {
	for _, w := range t.wrong {
		suspect += countFunc(w.steps, t.matches)
	}
	first := t.ticks()[0]
	before = countFunc(t.right, func(s step) bool { return s.tick < first && t.matches(s) })
	return suspect, before, countFunc(t.right, t.matches) - before
}

// words says when it goes wrong.
func (t *tally) words() string {
	suspect, before, since := t.counts()
	if len(t.wrong) == 1 && len(t.shared) == 0 {
		return fmt.Sprintf("once, beside %s; %s", text.Plural(len(t.right), "right step"), t.wrong[0].happened())
	}
	// It has a start only if chance would hardly put all the wrong ticks after the first among the later steps.
	lateShare := float64(suspect+since) / float64(suspect+since+before)
	if math.Pow(lateShare, float64(len(t.ticks())-1)) >= unlikely {
		before, since = 0, since+before
	}
	such := text.Plural(suspect+since, "step")
	for _, c := range t.shared {
		such += " " + c.words
	}
	words := fmt.Sprintf("in %s of %s", text.Grouped(len(t.wrong)), such)
	if suspect > len(t.wrong) {
		words = fmt.Sprintf("in at least %s of %s", text.Grouped(len(t.wrong)), such)
	}
	if before > 0 {
		words += fmt.Sprintf(" from tick %d on (before that, in none of %s)", t.ticks()[0], text.Grouped(before))
	}
	if len(t.shared) > 0 {
		words += fmt.Sprintf(", and in none of %s", text.Plural(len(t.right)-before-since, "other step"))
	}
	if len(t.wrong) == 1 {
		words += "; " + t.wrong[0].happened()
	}
	return words
}

// happened says what the train did in the ticks of a trial.
func (t *trial) happened() string {
	var parts []string
	for bit, name := range circumstanceNames {
		at := slices.IndexFunc(t.steps, func(s step) bool { return s.did&(1<<bit) != 0 })
		switch {
		case at < 0 || name.did == "":
		case 1<<bit == passingNode:
			parts = append(parts, name.did+" on its way to "+names.Node(t.steps[at].node))
		case 1<<bit&(docking|atDeadEnd|held|landing) != 0:
			parts = append(parts, fmt.Sprintf("%s (%s)", name.did, names.Node(t.steps[at].node)))
		default:
			parts = append(parts, name.did)
		}
	}
	if len(parts) == 0 {
		return "clients did not have the train then"
	}
	if len(t.steps) > 1 {
		return "in the course of those ticks the train " + strings.Join(parts, ", ")
	}
	return "at the time the train " + strings.Join(parts, ", ")
}
