// Package cause finds out why a desync happened. It locates first: it asks, in order, which thing that should hold does
// not, and that gives the kind, the root field, a counter-example and its circumstances for any bug. It names second,
// and only what reproduces all the evidence.
package cause

import (
	"cmp"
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
	// Rule is a stable id, such as "physics/speed". Every known cause has one. It leaves out the circumstances and the
	// name, since those depend on how far the evidence of a run goes.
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

// traits are what later searches of the run, and the list of incidents, need to know of a cause.
type traits struct {
	// related are other rules under which the same bug can come out.
	related []string
	clarity clarity
	// cases are the steps that it rests on, and shown the one that it shows.
	cases *tally
	shown account
	// seen is what the snapshots themselves showed of a single desync, before any event was solved for.
	seen []slip
	// pooled is set if its cases include an earlier cause's, and revises if together they give another rule.
	pooled, revises bool
	// name identifies the explanation that is stated or guessed, and repeat is that explanation if it holds for good.
	name   string
	repeat *explanation
	// atJoin is set if each of its desyncs came from a snapshot that no hash had borne out.
	atJoin bool
	// byHash is set if nothing but a wrong hash speaks for it.
	byHash bool
	// refuted has the names of the earlier guesses that its evidence does not fit.
	refuted []string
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

// Matches reports whether the cause has a rule, or could as well have it. "physics" takes in "physics/speed".
func (c *Cause) Matches(rule string) bool {
	under := func(own string) bool { return own == rule || strings.HasPrefix(own, rule+"/") }
	return c.Known() && (under(c.Rule) || slices.ContainsFunc(c.related, under))
}

// Same reports whether two causes, found in one run, are one bug.
func (c *Cause) Same(other *Cause) bool { return c.Includes(other) || other.Includes(c) }

// Includes reports whether another cause has c's rule, or one that c's bug can come out under. Either may be nil.
func (c *Cause) Includes(other *Cause) bool {
	if c == nil || other == nil || (other.Rule == "" && other.Field == "") {
		return false
	}
	return c.key() == other.key() || slices.Contains(c.related, other.key())
}

// key stands in for the rule of a cause whose field is known and whose kind is not.
func (c *Cause) key() string { return cmp.Or(c.Rule, ruleID(c.Kind, c.Field)) }

// Clearer reports whether c says more than another cause that is the Same.
func (c *Cause) Clearer(other *Cause) bool {
	return c.Known() && (!other.Known() || c.clarity > other.clarity || (c.revises && c.Rule != other.Rule))
}

// Since returns a copy of a named cause that has the tick and the train at which an earlier account first met it.
func (c *Cause) Since(earlier *Cause) *Cause {
	since := *c
	if earlier.Known() && c.clarity == named && c.cases != nil {
		since.Tick, since.Ticks, since.Train = earlier.Tick, earlier.Ticks, earlier.Train
	}
	return &since
}

// CountedAs returns the cause in the light of a later one that is the Same: without a guess that it refutes, and with
// its circumstances if it has counted them both.
func (c *Cause) CountedAs(later *Cause) *Cause {
	if c == nil || later == nil {
		return c
	}
	counted := *c
	counted.atJoin = c.atJoin && later.atJoin
	if slices.Contains(later.refuted, c.name) {
		counted.Guess, counted.name, counted.repeat = "", "", nil
	}
	if c.cases == nil || !later.pooled {
		return &counted
	}
	counted.cases, counted.When = later.cases, later.cases.words(&c.shown)
	counted.clarity = max(c.clarity, later.cases.clarity())
	counted.related = distinct(slices.Concat(c.related, later.related))
	return &counted
}

// Alike reports whether two causes are the same sort of mistake, whichever tick and train it hit. Use it to compare
// the causes of different runs.
func (c *Cause) Alike(other *Cause) bool {
	if !c.Known() || !other.Known() {
		return false
	}
	if c.Is(StaleSnapshot) && c.Field != "" && other.Field != "" {
		return c.Same(other) && family(sim.FieldNamed(c.Field)) == family(sim.FieldNamed(other.Field))
	}
	return c.Same(other)
}

// ruleID joins a kind and the parts that narrow it down.
func ruleID(kind Kind, parts ...string) string {
	return strings.Join(append([]string{string(kind)}, parts...), "/")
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
