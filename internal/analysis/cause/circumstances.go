package cause

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/names"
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
	boarded
	seatLeft
	afterEvent
	afterRailEdit
	reversing
	docking
	atDeadEnd
	// held is a train that stops short at a node, since no diff has named one that it can get to.
	held
	landing
	passingNode
	atFork
	starting
	stopping
	branchChosen
	leverMoved
	emptyDiff

	events = ^(boarded - 1)
	// requests are the traces that a request leaves in the stream.
	requests = boarded | seatLeft | afterEvent | afterRailEdit
	// stepEvents take the step through code of their own.
	stepEvents = reversing | docking | atDeadEnd | passingNode | atFork | starting | stopping
)

// circumstanceNames is in the order of the constants. steps follows the word "steps", and did follows "the train",
// except for a request.
var circumstanceNames = []struct{ steps, did string }{
	{"at a standstill", "stood still"},
	{"on the move", ""},
	{"under power", "was under power"},
	{"under the brake", "was braking"},
	{"while coasting", "was coasting"},
	{"just after a player boarded", "a player boarded"},
	{"just after some player dismounted", "some player dismounted"},
	{"just after the train's snapshot event", "the train had a snapshot event"},
	{"just after a change to the rails", "the rails changed"},
	{"with a reversal", "reversed"},
	{"into a dock", "docked"},
	{"into a dead end", "ran into a dead end"},
	{"up to a node that no diff leads on from", "reached a node that no diff led it on from"},
	{"ending exactly on a node", "ended exactly on a node"},
	{"past a node", "passed a node"},
	{"past a fork", "took a fork"},
	{"from rest", "started from rest"},
	{"to a stop", "came to a stop"},
	{"with a change of the branch index", "had its branch index changed"},
	{"with a change of the lever", "had its lever moved"},
	{"with a diff that says nothing", "had a diff that says nothing"},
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
	cars        int
	speed       float64
	lever, node int32
}

func (s step) reverses() bool { return s.did&reversing != 0 }

// account is the slip that a cause shows, and whom it is about.
type account struct {
	slip
	who party
}

// happened ends a when with what the game's train did in its ticks, since the steps of the other side are not seen. It
// leaves out some circumstances.
func (w *account) happened(beside circumstances) string {
	who := w.who
	var parts, asked []string
	for bit, name := range circumstanceNames {
		at := slices.IndexFunc(w.steps, func(s step) bool { return s.did&(1<<bit) != 0 })
		switch {
		case at < 0 || name.did == "" || beside&(1<<bit) != 0:
		case 1<<bit&requests != 0:
			asked = append(asked, "about then "+name.did)
		case 1<<bit == passingNode:
			parts = append(parts, name.did+" on its way to "+names.Node(w.steps[at].node))
		case 1<<bit&(docking|atDeadEnd|held|landing) != 0:
			parts = append(parts, fmt.Sprintf("%s (%s)", name.did, names.Node(w.steps[at].node)))
		default:
			parts = append(parts, name.did)
		}
	}
	var clauses []string
	switch {
	case len(parts) > 0:
		clauses = append(clauses, who.there+" the train "+strings.Join(parts, ", "))
	case w.did()&^requests != 0:
	case w.differs&sim.FieldExists != 0:
		clauses = append(clauses, "there was no such train "+who.there)
	default:
		clauses = append(clauses, who.there+" the train made no step")
	}
	clauses = append(clauses, asked...)
	switch {
	case len(clauses) == 0:
		return ""
	case len(w.steps) > 1:
		return "; in the course of the ticks shown, " + strings.Join(clauses, "; ")
	}
	return "; at the time shown, " + strings.Join(clauses, "; ")
}
