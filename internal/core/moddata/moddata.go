// Package moddata reads the ids and costs that building needs from a mod's master folder. The game's own data is not
// public, so docs/game.md lists which keys are inferred.
package moddata

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
)

// Kind is a list of the master data.
type Kind string

// The kinds, in the words of a message.
const (
	Item     Kind = "item"
	Block    Kind = "block"
	Car      Kind = "car type"
	Tool     Kind = "connect tool"
	Research Kind = "research"
)

// Entry is one thing in the master data.
type Entry struct {
	Kind Kind
	GUID protocol.GUID
	Name string
	// Type is a block's blockType or a tool's toolType.
	Type string
	// ID is the number under which an item or a block travels.
	ID int32
	// Cost is what building the thing takes, or completing the research.
	Cost []Stack
	// Needs and Unlocks are set for research: the research that comes before it, and every guid in its clearedActions.
	Needs, Unlocks []protocol.GUID
	// MaxStack is the most of an item that one slot holds, MetresPerUnit the track that a tool's Cost buys, and
	// LongestTrack the metres that a block lets one span. Each is 0 if the file does not say.
	MaxStack                    int32
	MetresPerUnit, LongestTrack float64

	sortPriority float64
}

// InventorySlots is the size of a player's main inventory in the game, before any upgrade.
const InventorySlots = 45

// UnitsFor returns how many times a tool's Cost a track takes.
func (e *Entry) UnitsFor(metres float64) int {
	return int(min(math.Ceil(metres/cmp.Or(e.MetresPerUnit, 1)), math.MaxInt32))
}

// CostOf returns the Cost of several.
func (e *Entry) CostOf(times int) []Stack {
	cost := slices.Clone(e.Cost)
	for i, stack := range cost {
		cost[i].Count = int32(min(int64(stack.Count)*int64(times), math.MaxInt32))
	}
	return cost
}

// Stack is some of one item. Count is -1 if the file gives none, which matters only to whoever needs that cost.
type Stack struct {
	Item  protocol.GUID
	Count int32
}

// Data is a mod's master data. It is immutable.
type Data struct {
	entries []*Entry
	byGUID  map[key]*Entry
}

type key struct {
	kind Kind
	guid protocol.GUID
}

// All returns the entries of some kinds, in file order.
func (d *Data) All(kinds ...Kind) []*Entry {
	return slices.DeleteFunc(slices.Clone(d.entries), func(e *Entry) bool { return !slices.Contains(kinds, e.Kind) })
}

// Get returns an entry, or nil.
func (d *Data) Get(kind Kind, guid protocol.GUID) *Entry { return d.byGUID[key{kind, guid}] }

// Find looks up an entry of one of the kinds by its guid or its name, or else takes the first of that type. Letter
// case does not count.
func (d *Data) Find(text string, kinds ...Kind) (*Entry, error) {
	text = strings.TrimSpace(text)
	var named, typed []*Entry
	var names []string
	for _, e := range d.All(kinds...) {
		names = append(names, e.Name)
		if strings.EqualFold(e.Name, text) || strings.EqualFold(e.GUID.String(), text) {
			named = append(named, e)
		} else if e.Type != "" && strings.EqualFold(e.Type, text) {
			typed = append(typed, e)
		}
	}
	switch {
	case len(named) > 1:
		return nil, fmt.Errorf("%q is the name of both the %s %s and the %s %s; give the guid",
			text, named[0].Kind, named[0].GUID, named[1].Kind, named[1].GUID)
	case len(named) == 1:
		return named[0], nil
	case typed != nil:
		return typed[0], nil
	}
	wanted := make([]string, len(kinds))
	for i, kind := range kinds {
		wanted[i] = string(kind)
	}
	return nil, &NotFoundError{strings.Join(wanted, " or "), text, names}
}

// NotFoundError is a name that the master data does not have.
type NotFoundError struct {
	Kinds, Name string
	// Known is the names that there are.
	Known []string
}

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("the master data has no %s called %q", e.Kinds, e.Name)
}

// ResearchFor returns the first research that unlocks an entry, after all that it needs, in an order in which they
// can be completed. It is empty if none does.
func (d *Data) ResearchFor(entry *Entry) (order []*Entry) {
	seen := map[*Entry]bool{nil: true}
	var visit func(*Entry)
	visit = func(research *Entry) {
		if seen[research] {
			return
		}
		seen[research] = true
		for _, id := range research.Needs {
			visit(d.Get(Research, id))
		}
		order = append(order, research)
	}
	for _, research := range d.All(Research) {
		if slices.Contains(research.Unlocks, entry.GUID) {
			visit(research)
			break
		}
	}
	return order
}
