package cause

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// party is whom a cause is about. here says that a value is its own, and there that it is the replica's.
type party struct{ name, here, there string }

var (
	server  = party{"the server", "on the server", "on clients"}
	program = party{"the program", "in the program", "in the game"}
)

func trainName(id protocol.GUID) string { return "train " + names.ShortTrain(id) }

func trainNames(ids []protocol.GUID) string {
	var all []string
	for _, id := range ids {
		all = append(all, trainName(id))
	}
	return listed(all, ", ")
}

// number writes a float as people do: without an exponent unless it is very small or large.
func number(x float64) string {
	if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e15) {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// listed joins the first few of a list.
func listed(list []string, separator string) string {
	const most = 4
	if len(list) > most+1 {
		list = append(list[:most:most], fmt.Sprintf("%d more", len(list)-most))
	}
	return strings.Join(list, separator)
}

// andOthers ends a sentence about one train with how many more there are, if any.
func andOthers(words string, trains int) string {
	if trains == 0 {
		return ""
	}
	return words + text.Plural(trains, "other train")
}

func inTicks(first, last uint32) string {
	if first == last {
		return fmt.Sprintf("in tick %d", first)
	}
	return fmt.Sprintf("in one of the ticks %d to %d", first, last)
}

// contrast is one thing that has two values.
type contrast struct{ what, first, second string }

// worded joins contrasts, each by a format that takes what it is and then both values.
func worded(all []contrast, format string) string {
	var parts []string
	for _, c := range all {
		parts = append(parts, fmt.Sprintf(format, c.what, c.first, c.second))
	}
	return listed(parts, ", and ")
}

// contrasts puts some of the fields in which two states of a train differ into words, root first.
func contrasts(fields sim.Fields, a, b *protocol.Train, rails *sim.Graph) (all []contrast) {
	fields &= sim.Compare(a, b)
	if fields&sim.FieldCars != 0 {
		all = carContrasts(a.Simulation.Cars, b.Simulation.Cars)
	}
	for _, plain := range []struct {
		field sim.Fields
		what  string
	}{
		{sim.FieldLength, "the length"}, {sim.FieldMascon, "the mascon"}, {sim.FieldBranch, "the branch index"},
		{sim.FieldSpeed, "the speed"}, {sim.FieldAccumulated, "the accumulated distance"},
	} {
		for field := range (fields & plain.field).All() {
			all = append(all, contrast{plain.what, string(field.JSON(a)), string(field.JSON(b))})
		}
	}
	if fields&sim.PlaceFields == 0 {
		return all
	}
	if ours, theirs := nose(a, rails), nose(b, rails); ours != theirs {
		return append(all, contrast{"the place of the nose", ours, theirs})
	}
	return append(all, contrast{"the list of nodes", nodeList(a, rails), nodeList(b, rails)})
}

func nodeName(dest protocol.Dest, rails *sim.Graph) string {
	if node := rails.Find(dest); node != nil {
		return names.Node(node.ID)
	}
	return "the unknown node " + dest.String()
}

func nose(t *protocol.Train, rails *sim.Graph) string {
	p := t.RailPosition
	if p == nil || len(p.RailNodes) == 0 {
		return "nowhere"
	}
	return text.Plural(int(p.DistanceToNextNode), "unit") + " before " + nodeName(p.RailNodes[0], rails)
}

func nodeList(t *protocol.Train, rails *sim.Graph) string {
	var list []string
	for i := 0; t.RailPosition != nil && i < len(t.RailPosition.RailNodes); i++ {
		list = append(list, nodeName(t.RailPosition.RailNodes[i], rails))
	}
	return "[" + listed(list, ", ") + "]"
}

func carList(cars []protocol.Car) string {
	var list []string
	for _, car := range cars {
		list = append(list, fmt.Sprint(car.ID))
	}
	return "[" + listed(list, ", ") + "]"
}

var facings = map[bool]string{true: "forward", false: "backward"}

func carContrasts(first, second []protocol.Car) (all []contrast) {
	if !slices.EqualFunc(first, second, func(a, b protocol.Car) bool { return a.ID == b.ID }) {
		return []contrast{{"the list of cars", carList(first), carList(second)}}
	}
	for i, a := range first {
		b := second[i]
		for _, c := range []contrast{
			{"weight", fmt.Sprint(a.Weight), fmt.Sprint(b.Weight)},
			{"facing", facings[a.IsFacingForward], facings[b.IsFacingForward]},
			{"type", a.TypeID.String(), b.TypeID.String()},
		} {
			if c.first != c.second {
				all = append(all, contrast{fmt.Sprintf("car %d's %s", a.ID, c.what), c.first, c.second})
			}
		}
	}
	return all
}

// sentence says how a trial comes out, and no more.
func (t *trial) sentence(who party, kind Kind, root sim.Fields) string {
	name, when := trainName(t.train()), inTicks(t.ticks())
	if t.game == nil || t.server == nil {
		return t.stretch.existenceSentence(t.index, t.to, when, t.server != nil)
	}
	if root&sim.PlaceFields != 0 {
		root = sim.PlaceFields
	}
	differences := contrasts(root, t.server, t.game, t.stretch.graphs[t.to])
	if len(differences) == 0 {
		return fmt.Sprintf("the game cannot simulate %s %s, and %s goes on with it", name, when, who.name)
	}
	format := "%s comes out as %s " + who.here + " and as %s " + who.there
	if t.before != nil && t.from < t.to && sim.Compare(t.before, t.server)&root == 0 {
		format = who.name + " leaves %s at %s, where it changes to %s " + who.there
	}
	sentence := fmt.Sprintf("%s %s, %s%s", t.occasion(kind), name, worded(differences, format), t.size(root))
	if kind == SilentChange {
		sentence += ", and no event said so"
	}
	return sentence
}

// occasion is the start of a sentence, up to the train's name. It says when the difference was seen, and not where it
// was made.
func (t *trial) occasion(kind Kind) string {
	s := t.stretch
	points := s.stepPoints(t.from, t.to)
	act := map[string]circumstances{reversalPart: reversing, dockingPart: docking}[t.part]
	switch at := slices.IndexFunc(t.steps, func(one step) bool { return one.did&act != 0 }); {
	case kind == Diff && at >= 0:
		return fmt.Sprintf("after the %s on clients in tick %d of", t.part, t.steps[at].tick)
	case len(points) == 0:
		return fmt.Sprintf("in tick %d, for", s.tickAt(t.from))
	case len(points) == 1:
		return fmt.Sprintf("after the step of tick %d of", s.tickAt(points[0]))
	}
	return fmt.Sprintf("after the steps of ticks %d to %d of", s.tickAt(points[0]), s.tickAt(t.to-1))
}

// size says how far apart two values are, where that is hard to see from them.
func (t *trial) size(root sim.Fields) string {
	const fewUlps = 1000
	game, server := t.game.Simulation.CurrentSpeed, t.server.Simulation.CurrentSpeed
	switch root {
	case sim.FieldSpeed:
	case sim.FieldAccumulated:
		// The fraction wraps, so its own difference can have the wrong sign.
		if t.differs&sim.PlaceFields != 0 {
			return t.size(sim.PlaceFields)
		}
		game, server = t.game.Simulation.AccumulatedDistance, t.server.Simulation.AccumulatedDistance
	case sim.PlaceFields:
		units, found := lead(t.server.RailPosition, t.game.RailPosition, t.stretch.graphs[t.to])
		if !found || t.part == nodePart {
			return ""
		}
		return fmt.Sprintf(" (%+d units along the track)", units)
	default:
		return ""
	}
	if apart := ulps(game, server); apart <= fewUlps {
		return " (" + text.Plural(apart, "ulp") + ")"
	}
	return fmt.Sprintf(" (%+.3g)", server-game)
}
