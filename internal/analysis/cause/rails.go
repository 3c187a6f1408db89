package cause

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// railPatch is the events that turn one graph into another.
type railPatch struct {
	events []protocol.Message
	// node and field are the first that differ, and words says how, with the first graph's values first.
	node  *int32
	field string
	words []contrast
}

func (p *railPatch) note(id int32, field string, c contrast) {
	if p.words = append(p.words, c); p.node == nil {
		p.node, p.field = &id, field
	}
}

func patchBetween(from, to *sim.Graph) (p railPatch) {
	slots := max(from.Slots(), to.Slots())
	for id := range slots {
		a, b := from.Node(id), to.Node(id)
		field, c := nodeContrast(id, a, b)
		if field == "" {
			continue
		}
		if p.note(id, field, c); a != nil {
			p.events = append(p.events, &protocol.RailNodeRemoved{ID: id, GUID: a.GUID})
		}
		if b != nil {
			p.events = append(p.events, b)
		}
	}
	patched := p.applyTo(from)
	for id := range slots {
		for _, a := range patched.Edges(id) {
			if _, kept := to.Edge(id, a.ToNodeID); !kept && patched.Node(id) != nil && patched.Node(a.ToNodeID) != nil {
				p.note(id, "edges", contrast{edgeName(a), "present", "absent"})
				p.events = append(p.events, &protocol.RailConnectionRemoved{RailEnds: protocol.Ends(patched.Node(id), patched.Node(a.ToNodeID))})
			}
		}
		for _, b := range to.Edges(id) {
			if a, had := patched.Edge(id, b.ToNodeID); (!had || a != b) && to.Node(id) != nil && to.Node(b.ToNodeID) != nil {
				ends := protocol.Ends(to.Node(id), to.Node(b.ToNodeID))
				// Replacing a node takes its edges with it, and they have to be put back.
				if before, existed := from.Edge(id, b.ToNodeID); !existed || before != b {
					p.note(id, "edges", edgeContrast(before, b, existed))
				}
				if had && b.RailType.IsZero() {
					p.events = append(p.events, &protocol.RailConnectionRemoved{RailEnds: ends})
				}
				p.events = append(p.events, &protocol.RailConnectionCreated{RailEnds: ends, Distance: b.Distance, RailType: b.RailType, IsDrawable: b.IsDrawable})
			}
		}
	}
	return p
}

func (p *railPatch) applyTo(rails *sim.Graph) *sim.Graph {
	for _, event := range p.events {
		rails = rails.Apply(event)
	}
	return rails.Freeze()
}

func nodeContrast(id int32, a, b *sim.Node) (field string, c contrast) {
	presence := map[bool]string{true: "present", false: "absent"}
	if a == nil || b == nil {
		if a != b {
			return "exists", contrast{names.Node(id), presence[a != nil], presence[b != nil]}
		}
		return "", c
	}
	bitsOf := func(v protocol.Vec3) [3]uint32 {
		return [3]uint32{math.Float32bits(v.X), math.Float32bits(v.Y), math.Float32bits(v.Z)}
	}
	of := func(field, ours, theirs string) (string, contrast) {
		return field, contrast{"the " + strings.ReplaceAll(field, "_", " ") + " of " + names.Node(id), ours, theirs}
	}
	switch {
	case a.GUID != b.GUID:
		return of("guid", a.GUID.String(), b.GUID.String())
	case a.Dest != b.Dest:
		return of("dest", a.Dest.String(), b.Dest.String())
	case bitsOf(a.OriginPoint) != bitsOf(b.OriginPoint):
		return of("origin", fmt.Sprint(a.OriginPoint), fmt.Sprint(b.OriginPoint))
	case bitsOf(a.FrontControlPoint) != bitsOf(b.FrontControlPoint):
		return of("front_control", fmt.Sprint(a.FrontControlPoint), fmt.Sprint(b.FrontControlPoint))
	case bitsOf(a.BackControlPoint) != bitsOf(b.BackControlPoint):
		return of("back_control", fmt.Sprint(a.BackControlPoint), fmt.Sprint(b.BackControlPoint))
	}
	return "", c
}

func edgeName(e sim.Edge) string {
	return "the edge from " + names.Node(e.FromNodeID) + " to " + names.Node(e.ToNodeID)
}

func edgeContrast(a, b sim.Edge, had bool) contrast {
	switch {
	case !had:
		return contrast{edgeName(b), "absent", "present"}
	case a.Distance != b.Distance:
		return contrast{"the length of " + edgeName(b), fmt.Sprint(a.Distance), fmt.Sprint(b.Distance)}
	case a.RailType != b.RailType:
		return contrast{"the rail type of " + edgeName(b), a.RailType.String(), b.RailType.String()}
	}
	return contrast{"the drawable flag of " + edgeName(b), fmt.Sprint(a.IsDrawable), fmt.Sprint(b.IsDrawable)}
}

func (p *railPatch) staleClaim(tick uint32) claim {
	text := fmt.Sprintf("the rail snapshot of tick %d gives %s", tick, worded(p.words, "%s as %s where the server has it as %s"))
	return claim{kind: StaleSnapshot, rule: "snapshots with stale rails", node: p.node, field: p.field, text: text}.at(tick)
}

// railChanges puts the difference between the bot's graph and the reference at each point up to a limit.
func (s *search) railChanges(before int) (all []explanation) {
	patch := patchBetween(s.rails[s.end], s.reference.rails)
	if patch.node == nil {
		return nil
	}
	points := append(s.steps(s.good, before), before)
	for point := s.good + 1; point < before && len(points) < 64; point++ {
		if s.rails[point] != s.rails[point-1] {
			points = append(points, point)
		}
	}
	add := func(point int, cost float64, c claim) {
		rails := slices.Clone(s.rails)
		rails[point] = patch.applyTo(rails[point])
		for next := point; next < s.end; next++ {
			if rails[next+1] = rails[next]; s.entries[next].step == nil && !s.entries[next].isHash {
				rails[next+1] = rails[next].Apply(s.entries[next].event).Freeze()
			}
		}
		s.work += int(rails[point].Slots()) * (8 + len(patch.events))
		all = append(all, explanation{hypothesis: hypothesis{rails: rails}, cost: cost, claims: []claim{c}})
	}
	if s.mayBeStale() {
		add(0, 4, patch.staleClaim(s.id.Tick()))
	}
	text := worded(patch.words, "%s went from %s to %s") + " " + when + ", and no event said so"
	for _, point := range points {
		if !s.spent() {
			add(point, onceCost, claim{kind: SilentChange, node: patch.node, field: patch.field, text: text}.at(s.tickAt(point)))
		}
	}
	return all
}

func (s *search) tryRails() {
	for _, e := range s.railChanges(s.bad) {
		s.consider(e)
	}
}
