package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

var faultKinds = []string{
	KindHashTiming, KindEncoding, KindIDs, KindDiff, KindPhysics, KindSilentChange, KindStaleSnapshot, KindLostEvent,
}

// faultType is one entry of the list of faults.
type faultType struct {
	name, kind, help string
	size             sizeRange
	// group, if set, is the heading that it stands under in place of its kind. Random never draws such a fault.
	group string
	// basic is set for a fault that draws from the world's own random source, and is too large to be rounded away.
	basic bool
	// install sets the fault's hooks, if it has any.
	install func(*fault)
}

// sizeRange is the sizes that a fault takes: 1 to max, and their negatives if signed. With max 0 it takes none.
type sizeRange struct {
	unit          string
	standard, max int64
	signed        bool
}

var (
	ulps      = sizeRange{"ulps", 1, 1 << 44, true}
	kilograms = sizeRange{"kg", 500, 10_000, true}
)

func ticksUpTo(most int64) sizeRange { return sizeRange{"ticks", 1, most, false} }

func (r sizeRange) allows(size int64) bool {
	return size != 0 && size <= r.max && size >= -r.max && (size > 0 || r.signed)
}

func (t *faultType) sizeError() error {
	if t.size.max == 0 {
		return fmt.Errorf("the fault %s takes no size", t.name)
	}
	sign := ""
	if t.size.signed {
		sign = ", with either sign"
	}
	return fmt.Errorf("the size of %s is a whole number of %s from 1 to %d%s", t.name, t.size.unit, t.size.max, sign)
}

// allFaultTypes is filled by init, since the faults' code refers back to the list.
var allFaultTypes []*faultType

func init() {
	allFaultTypes = slices.Concat(
		basicFaults(), timingFaults(),
		ofKind(KindHashTiming, hashTimingFaults()), ofKind(KindEncoding, encodingFaults()), ofKind(KindIDs, idFaults()),
		ofKind(KindDiff, diffFaults()), ofKind(KindPhysics, physicsFaults()), ofKind(KindSilentChange, silentFaults()),
		ofKind(KindStaleSnapshot, staleFaults()), ofKind(KindLostEvent, lostEventFaults()),
		gameFaults(), actionBugs(),
	)
}

func ofKind(kind string, types []*faultType) []*faultType {
	for _, t := range types {
		t.kind = cmp.Or(t.kind, kind)
	}
	return types
}

func faultTypeNamed(name string) (*faultType, error) {
	at := slices.IndexFunc(allFaultTypes, func(t *faultType) bool { return t.name == name })
	if at < 0 {
		return nil, fmt.Errorf("no fault is called %q; trainbot serve --list-faults lists them", name)
	}
	return allFaultTypes[at], nil
}

// The groups of faults beside the kinds of cause.
const (
	timingGroup  = "timing, with no desync"
	gameGroup    = "the game's own desyncs, which bring --rules game with them"
	actionsGroup = "set off only by a combination of player actions"
)

func typesIn(group string) []*faultType {
	return slices.DeleteFunc(slices.Clone(allFaultTypes), func(t *faultType) bool {
		return group != cmp.Or(t.group, t.kind, timingGroup)
	})
}

// Names lists the faults in alphabetical order.
func Names() []string {
	var names []string
	for _, t := range allFaultTypes {
		names = append(names, t.name)
	}
	slices.Sort(names)
	return names
}

// Help lists the faults for a person to read, one line each, under the kind of cause that they are.
func Help() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, group := range slices.Concat(faultKinds, []string{timingGroup, gameGroup, actionsGroup}) {
		_, _ = fmt.Fprintf(table, "\n%s:\n", group) // a Builder never fails
		for _, t := range typesIn(group) {
			usage, help := t.name, t.help
			if (Fault{Name: t.name}).takesDuration() {
				usage += "@TICK:DURATION"
			} else if t.size.max != 0 {
				usage, help = usage+"[:N]", fmt.Sprintf("%s (default %d)", help, t.size.standard)
			}
			_, _ = fmt.Fprintf(table, "  %s\t%s\n", usage, help)
		}
	}
	_ = table.Flush()
	return text.String()[1:]
}
