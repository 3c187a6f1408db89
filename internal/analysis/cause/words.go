package cause

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// contrast is one thing that has two values.
type contrast struct{ what, ours, theirs string }

// contrasts puts the differences of one train into words, root first.
func contrasts(f sim.Fields, ours, theirs *train, rails *sim.Graph) (all []contrast) {
	add := func(field sim.Fields, what, ours, theirs string) {
		if f&field != 0 {
			all = append(all, contrast{what, ours, theirs})
		}
	}
	if f&sim.FieldCars != 0 {
		all = carContrasts(ours.Cars(), theirs.Cars())
	}
	add(sim.FieldLength, "the length", fmt.Sprint(ours.Position.Length), fmt.Sprint(theirs.Position.Length))
	add(sim.FieldMascon, "the mascon", fmt.Sprint(ours.Mascon), fmt.Sprint(theirs.Mascon))
	add(sim.FieldBranch, "the branch index", fmt.Sprint(ours.BranchIndex), fmt.Sprint(theirs.BranchIndex))
	add(sim.FieldSpeed, "the speed", number(ours.Speed), number(theirs.Speed))
	add(sim.FieldAccumulated, "the accumulated distance", number(ours.Accumulated), number(theirs.Accumulated))
	if lead, found := ours.lead(theirs.Position.Snapshot(), rails); !found || lead != 0 || len(all) == 0 {
		add(sim.PlaceFields, "the place of the nose", nose(ours), nose(theirs))
	}
	return all
}

func nose(t *train) string {
	if !t.Position.Exists() {
		return "nowhere"
	}
	return fmt.Sprintf("%s before %s", counted(int(t.Position.DistanceToNext), "unit"), names.Node(t.Position.Nodes[0].ID))
}

func carContrasts(ours, theirs []protocol.Car) (all []contrast) {
	if !slices.EqualFunc(ours, theirs, func(a, b protocol.Car) bool { return a.ID == b.ID }) {
		ids := func(cars []protocol.Car) string {
			var list []string
			for _, car := range cars {
				list = append(list, fmt.Sprint(car.ID))
			}
			return "[" + strings.Join(firstFew(list), ", ") + "]"
		}
		return []contrast{{"the list of cars", ids(ours), ids(theirs)}}
	}
	facing := map[bool]string{true: "forward", false: "backward"}
	for i, a := range ours {
		b := theirs[i]
		for _, c := range []contrast{
			{"weight", fmt.Sprint(a.Weight), fmt.Sprint(b.Weight)}, {"facing", facing[a.IsFacingForward], facing[b.IsFacingForward]},
			{"type", a.TypeID.String(), b.TypeID.String()},
		} {
			if c.ours != c.theirs {
				all = append(all, contrast{fmt.Sprintf("car %d's %s", a.ID, c.what), c.ours, c.theirs})
			}
		}
	}
	return all
}

// firstFew cuts a list for a sentence.
func firstFew(list []string) []string {
	const most = 4
	if len(list) > most+1 {
		return append(list[:most:most], fmt.Sprintf("%d more", len(list)-most))
	}
	return list
}

// worded joins contrasts, each by a format that takes what it is and then both values.
func worded(all []contrast, format string) string {
	var parts []string
	for _, c := range all {
		parts = append(parts, fmt.Sprintf(format, c.what, c.ours, c.theirs))
	}
	return strings.Join(firstFew(parts), ", and ")
}

func (u *suspect) silentClaim(point int, changed sim.Fields, before, after *train) claim {
	text := fmt.Sprintf("%s on %s %s, and no event said so", worded(contrasts(changed, before, after, u.rails[point]), "%s went from %s to %s"), u.name, when)
	switch {
	case !before.exists:
		text = fmt.Sprintf("the server created %s %s, and no event said so", u.name, when)
	case !after.exists:
		text = fmt.Sprintf("the server deleted %s %s, and no event said so", u.name, when)
	case u.justReplaced(point):
		text += "; the train's snapshot of that tick was sent before the change"
	}
	c := claim{kind: SilentChange, field: changed.Name(), text: text, patterns: weightPatterns(before.Cars(), after.Cars())}
	c.beforeStep = point < u.end && u.entries[point].step != nil && !slices.ContainsFunc(u.checks, func(c check) bool { return c.point == point-1 })
	return c.at(u.tickAt(point))
}

// staleRule takes all of the motion as one, since which part of it shows depends on the train.
func staleRule(changed sim.Fields) string {
	if changed&^(sim.MotionFields|sim.FieldMascon) == 0 {
		return "snapshots with stale motion"
	}
	return "snapshots with stale " + changed.Name()
}

// staleText says how a snapshot of a tick has a train, beside how the server has it.
func staleText(tick uint32, changed sim.Fields, sent, right *train, rails *sim.Graph) string {
	start := fmt.Sprintf("the snapshot of tick %d ", tick)
	switch {
	case !sent.exists:
		return start + "lacks " + names.Train(right.ID) + ", which the server has"
	case !right.exists:
		return start + "holds " + names.Train(sent.ID) + ", which the server does not have"
	}
	return start + "is wrong about " + names.Train(sent.ID) + ": it gives " + worded(contrasts(changed, sent, right, rails), "%s as %s where the server has %s")
}

func (u *suspect) staleClaim(changed sim.Fields, sent, right *train) claim {
	return claim{kind: StaleSnapshot, rule: staleRule(changed), field: changed.Name(), text: staleText(u.id.Tick(), changed, sent, right, u.rails[0])}.at(u.id.Tick())
}

// ageClaim is for a snapshot that holds something as it was some ticks earlier, or later if they are negative.
func ageClaim(tick uint32, field, what string, ticks int) claim {
	text := fmt.Sprintf("the snapshot of tick %d holds %s as of %s earlier", tick, what, counted(ticks, "tick"))
	if ticks < 0 {
		text = fmt.Sprintf("the snapshot of tick %d holds %s as of %s later", tick, what, counted(-ticks, "tick"))
	}
	return claim{kind: StaleSnapshot, rule: staleRule(sim.FieldSpeed), field: field, text: text}.at(tick)
}
