// Package cause finds out why a desync happened. It locates first: it asks, in order, which thing that should hold does
// not, and that gives the kind, the root field, a counter-example and its circumstances for any bug. It names second,
// and only what reproduces all the evidence.
package cause

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Kind is the class of mistake that a server made.
type Kind string

// The kinds of cause. docs/desyncs.md describes them.
const (
	HashTiming    Kind = "hash_timing"
	Encoding      Kind = "encoding"
	IDs           Kind = "ids"
	Diff          Kind = "diff"
	Physics       Kind = "physics"
	SilentChange  Kind = "silent_change"
	StaleSnapshot Kind = "stale_snapshot"
	LostEvent     Kind = "lost_event"
	Unknown       Kind = "unknown"
)

// Kinds lists them all.
var Kinds = []Kind{HashTiming, Encoding, IDs, Diff, Physics, SilentChange, StaleSnapshot, LostEvent, Unknown}

// Cause is why a bot and the server disagreed. It is plain data, and its JSON form is part of the summary.
type Cause struct {
	Kind Kind `json:"kind"`
	// Rule is a stable id, such as "physics/speed-limit". Every known cause has one.
	Rule string `json:"rule,omitempty"`
	// Tick is where the mistake first shows, if the evidence says which tick that is.
	Tick *uint32 `json:"tick,omitempty"`
	// Ticks is set instead, to the first and the last, if several ticks fit the evidence equally well.
	Ticks *[2]uint32     `json:"ticks,omitempty"`
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
	// Field is the root field, under the name that it has in a diff. Other differences follow from it.
	Field string `json:"field,omitempty"`
	// Text is one sentence for the server's author. It states only what was shown.
	Text string `json:"text"`
	// When gives the circumstances in which it goes wrong, with their counts.
	When    string   `json:"when,omitempty"`
	Example *Example `json:"example,omitempty"`
	// Guess is an explanation that fits, and is not shown.
	Guess string `json:"guess,omitempty"`
	// Evidence says what the text rests on.
	Evidence string `json:"evidence,omitempty"`
	// Next says what to do about it.
	Next string `json:"next,omitempty"`

	// Also holds the further mistakes that were made before the bot took a new snapshot. Each is an incident of its
	// own.
	Also []*Cause `json:"-"`
	// Server is the server's side of the first few trains that differ, as the explanation simulates it.
	Server []ServerState `json:"-"`

	// trains are all that it acted on, or none if it bears on every train alike.
	trains []protocol.GUID
	traits
}

// ServerState is the server's state of some trains at the end of a tick. A listed train that has no RailPosition does
// not exist on the server.
type ServerState struct {
	Tick   uint32
	Trains []protocol.Train
}

// traits are what tells whether two causes with different rules are one bug, and which says more about it.
type traits struct {
	// fields are the root fields that the bug may show in. With none, only its rule identifies it.
	fields sim.Fields
	// needs are the events without which it has not been seen, and had all that came with it.
	needs, had circumstances
	// shared are the circumstances that set its wrong steps apart.
	shared []condition
	// related are other rules that could be behind it.
	related []string
	// lastBits is set if nothing differs that rounding could not explain.
	lastBits bool
	// once is the wrong trial, without its states, if there was only one.
	once *trial
	// undecided is set for a change that could as well be a wrong step.
	undecided bool
	clarity   clarity
	// name identifies the explanation that is stated or guessed, and repeat is that explanation if it holds for good.
	name   string
	repeat *explanation
}

// clarity ranks accounts of one bug.
type clarity int

const (
	// blurred is located from so long a stretch that even the root field may only follow from the true one.
	blurred clarity = iota + 1
	located
	solved
	recurring
	named
	// withdrawn has refuted a name, and so stands against any later one.
	withdrawn
)

// Known reports whether a cause was located. It is false for nil.
func (c *Cause) Known() bool { return c != nil && c.Kind != Unknown }

// Is reports whether the cause is of a kind. It is false for nil.
func (c *Cause) Is(kind Kind) bool { return c != nil && c.Kind == kind }

// Lasting reports whether the server has been seen to make the mistake again and again, or as a rule.
func (c *Cause) Lasting() bool { return c.Known() && c.clarity >= recurring }

func (c *Cause) String() string { return fmt.Sprintf("%s: %s", c.Kind, c.Text) }

// Matches reports whether the cause has a rule, or a narrower one: "physics/speed" takes in "physics/speed/power".
func (c *Cause) Matches(rule string) bool {
	return c.Known() && (c.Rule == rule || strings.HasPrefix(c.Rule, rule+"/"))
}

// Same reports whether two causes, found in one run, are one bug: they have one rule, or they have one root field and
// their circumstances do not tell them apart. Two unknown causes are never the same.
func (c *Cause) Same(other *Cause) bool {
	switch {
	case c == nil || other == nil:
		return false
	case c.couldBe(other) || other.couldBe(c):
		return true
	case c.excludes(other) || other.excludes(c):
		return false
	case c.Kind == other.Kind && c.fields&other.fields != 0:
		return true
	}
	// A single case can pass for another kind, or have another part of the motion as its root.
	sameEvent := c.needs&other.had != 0 || other.needs&c.had != 0
	vague := c.clarity == blurred || other.clarity == blurred || (c.lastBits && other.lastBits)
	return family(c.fields)&family(other.fields) != 0 && (sameEvent || vague)
}

// excludes reports whether c needs an event that another cause has done without. What one case came with says little
// against a bug that has been seen to recur.
func (c *Cause) excludes(other *Cause) bool {
	return c.needs&^other.had != 0 && (c.Lasting() || !other.Lasting())
}

func (c *Cause) couldBe(other *Cause) bool {
	if c.undecided && c.once != nil && other.covers(*c.once) {
		return true
	}
	return other.Rule != "" && (c.Rule == other.Rule || slices.Contains(c.related, other.Rule))
}

// covers reports whether c is a step that keeps going wrong in the root field and the circumstances of a trial. One
// with a name does not, since the name would have fitted.
func (c *Cause) covers(t trial) bool {
	return c.keepsMissing(t.differs.Root()) && c.clarity != named &&
		slices.ContainsFunc(t.steps, (&tally{shared: c.shared}).matches)
}

// keepsMissing reports whether c is a step that keeps going wrong in a root field, by more than a rounding.
func (c *Cause) keepsMissing(root sim.Fields) bool {
	return c.Is(Physics) && c.Lasting() && !c.lastBits && c.Field == root.Name()
}

// Clearer reports whether c says more than another cause that is the Same.
func (c *Cause) Clearer(other *Cause) bool {
	return c.Known() && (!other.Known() || c.clarity > other.clarity)
}

// Since returns a copy of a named cause that has the tick and the train at which an earlier account first met it.
func (c *Cause) Since(earlier *Cause) *Cause {
	since := *c
	if earlier.Known() && c.clarity == named && c.fields != 0 {
		since.Tick, since.Ticks, since.Train = earlier.Tick, earlier.Ticks, earlier.Train
	}
	return &since
}

// Repeated returns the cause of an incident that came several times, which must not say that it happened once.
func (c *Cause) Repeated(times int) *Cause {
	if times < 2 || c == nil || c.once == nil || c.When == "" {
		return c
	}
	repeated := *c
	if len(c.shared) == 0 {
		repeated.When = c.once.happened()
	}
	repeated.When = fmt.Sprintf("in %d desyncs of the run; as for the one shown, %s", times, repeated.When)
	return &repeated
}

// Alike reports whether two causes are the same sort of mistake, whichever tick and train it hit. Use it to compare
// the causes of different runs, whose evidence may not go equally far.
func (c *Cause) Alike(other *Cause) bool {
	switch {
	case !c.Known() || !other.Known() || c.Kind != other.Kind:
		return false
	case c.Field == "" || gameRemedies[c.Rule] != "" || gameRemedies[other.Rule] != "":
		return c.Rule == other.Rule
	}
	return c.couldBe(other) || c.Field == other.Field || c.fields&other.fields != 0
}

// ruleID joins a kind and the parts that narrow it down. Empty parts are left out.
func ruleID(kind Kind, parts ...string) string {
	parts = slices.DeleteFunc(append([]string{string(kind)}, parts...), func(part string) bool { return part == "" })
	return strings.Join(parts, "/")
}

func (c *Cause) setTicks(first, last uint32) {
	c.Tick, c.Ticks = &first, nil
	if first != last {
		c.Tick, c.Ticks = nil, &[2]uint32{first, last}
	}
}

func (c *Cause) setTrains(trains ...protocol.GUID) {
	c.trains, c.Train = trains, nil
	if len(trains) == 1 {
		c.Train = &trains[0]
	}
}

// nextSteps is what to do about a cause that has no better advice of its own.
var nextSteps = map[Kind]string{
	HashTiming: "take both hashes after the tick's step and events, and before the next tick's diffs",
	Encoding:   "compare what the server hashes and sends with docs/spec/hashes.md and docs/spec/wire.md",
	IDs:        "give each event the next id of its tick as it is sent; a snapshot's watermark is the last id given",
	Diff: "build each diff after the step, from what clients were last told; a change between ticks belongs in " +
		"the next diff or in a snapshot event",
	Physics:       "make the example a unit test of the server's step, and compare that with docs/spec/motion.md",
	SilentChange:  "find the code that makes this change, and have it send an event once the change is complete",
	StaleSnapshot: "build a joiner's snapshots from the live state, in the same moment as their watermark",
	LostEvent:     "send every event after its watermark to every client, from the moment that its snapshot is taken",
}
