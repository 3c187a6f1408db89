// Package cause finds out why a desync happened. It simulates the evidence again under one explanation after
// another, and keeps an explanation only if it reproduces the server's hashes and its snapshot.
package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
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

// Cause is why a bot and the server disagreed. It is plain data, and its JSON form is part of the summary.
type Cause struct {
	Kind Kind `json:"kind"`
	// Tick is set if the mistake was made in one tick, and the evidence shows which.
	Tick *uint32 `json:"tick,omitempty"`
	// Ticks is set instead, to the first and the last, if several ticks fit the evidence equally well.
	Ticks *[2]uint32     `json:"ticks,omitempty"`
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
	// Field is the root field, under the name that it has in a diff. Other differences follow from it.
	Field string `json:"field,omitempty"`
	// Text is one sentence for the server's author.
	Text string `json:"text"`
	// Evidence says what the explanation reproduces.
	Evidence string `json:"evidence,omitempty"`
	// Rule names a mistake that the server makes every time, such as a formula. It is empty for a single event.
	Rule string `json:"rule,omitempty"`
	// AlsoFits lists the first few other explanations of the same kind that fit about as well.
	AlsoFits []string `json:"also_fits,omitempty"`

	// Also holds the further mistakes that were made before the bot took a new snapshot. Each is an incident of its own.
	Also []*Cause `json:"-"`
	// Server is the server's side of the first few trains that differ, as the explanation simulates it.
	Server []ServerState `json:"-"`

	// rules are all those that fit, or that could not be tested, and rivals counts the explanations that fit about as well.
	rules  []string
	rivals int
	// trains are all that it acted on. again are the rules that fitted, to be tried first on the next incident.
	trains []protocol.GUID
	again  []explanation
	// patterns are the lasting mistakes that a single event could be a case of.
	patterns   []pattern
	leverError int32
}

// ServerState is the server's state of some trains at the end of a tick. A listed train that has no RailPosition does
// not exist on the server.
type ServerState struct {
	Tick   uint32
	Trains []protocol.Train
}

// Known reports whether a cause was shown. It is false for nil.
func (c *Cause) Known() bool { return c != nil && c.Kind != Unknown }

// Is reports whether the cause is of a kind. It is false for nil.
func (c *Cause) Is(kind Kind) bool { return c != nil && c.Kind == kind }

func (c *Cause) String() string { return fmt.Sprintf("%s: %s", c.Kind, c.Text) }

// Same reports whether two causes, found in one run, are one mistake: a rule that fits both, or the same event at the
// same tick. Two unknown causes are never the same.
func (c *Cause) Same(other *Cause) bool {
	if c == nil || other == nil {
		return false
	}
	if c.fits(other) || other.fits(c) {
		return true
	}
	first, last := c.span()
	otherFirst, otherLast := other.span()
	return c.Alike(other) && first <= otherLast && otherFirst <= last && equal(c.Train, other.Train) && equal(c.Node, other.Node)
}

// fits reports whether the rule that another cause names could be behind this one.
func (c *Cause) fits(other *Cause) bool {
	return other.Rule != "" && (c.Rule == other.Rule || slices.Contains(c.rules, other.Rule))
}

// Clearer reports whether c says more than another cause that is the Same.
func (c *Cause) Clearer(other *Cause) bool {
	if c.Known() != other.Known() || !c.Known() {
		return c.Known()
	}
	first, last := c.span()
	otherFirst, otherLast := other.span()
	if (c.Rule == "") != (other.Rule == "") {
		return c.Rule != ""
	}
	return c.rivals < other.rivals || (c.Rule == "" && last-first < otherLast-otherFirst)
}

// Since returns a copy of a rule that has the tick and the train at which an earlier account first met it.
func (c *Cause) Since(earlier *Cause) *Cause {
	since := *c
	if earlier.Known() && c.Rule != "" {
		since.Tick, since.Ticks, since.Train = earlier.Tick, earlier.Ticks, earlier.Train
	}
	return &since
}

// Alike reports whether two causes are the same sort of mistake, whichever tick and train it hit. Use it to compare
// the causes of different runs.
func (c *Cause) Alike(other *Cause) bool {
	return c.Known() && other.Known() && c.Key() == other.Key()
}

// Key identifies a sort of mistake, whichever tick and train it hit. Only a mistake without a Rule has a Field.
type Key struct {
	Kind        Kind
	Rule, Field string
}

// Key returns the cause's identity.
func (c *Cause) Key() Key {
	if c.Rule != "" {
		return Key{Kind: c.Kind, Rule: c.Rule}
	}
	return Key{Kind: c.Kind, Field: c.Field}
}

func (c *Cause) span() (first, last uint32) {
	switch {
	case c.Tick != nil:
		return *c.Tick, *c.Tick
	case c.Ticks != nil:
		return c.Ticks[0], c.Ticks[1]
	}
	return 0, 0
}

func equal[T comparable](a, b *T) bool { return a == b || (a != nil && b != nil && *a == *b) }
