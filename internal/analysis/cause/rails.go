package cause

import (
	"fmt"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// railContrasts words how two graphs differ, and gives a cause the first node and field that do.
func (c *Cause) railContrasts(first, second *sim.Graph) (all []contrast) {
	for _, d := range reconcile.DiffRails(first, second) {
		if (c.Node == nil && d.Field != edgeOrderField) || (d.Field == "exists" && c.Field != d.Field) {
			c.Node, c.Field = d.Node, d.Field
		}
		switch node := names.Node(*d.Node); d.Field {
		case "edges":
			all = append(all, edgeContrasts(*d.Node, first, second)...)
		case edgeOrderField: // no hash covers it
		case "exists":
			all = append(all, presence(node, first.Node(*d.Node) != nil))
		default:
			what := "the " + strings.ReplaceAll(d.Field, "_", " ") + " of " + node
			all = append(all, contrast{what, string(d.Local), string(d.Server)})
		}
	}
	return all
}

func presence(what string, inFirst bool) contrast {
	if inFirst {
		return contrast{what, "present", "absent"}
	}
	return contrast{what, "absent", "present"}
}

func edgeContrasts(node int32, first, second *sim.Graph) (all []contrast) {
	name := func(e sim.Edge) string { return "the edge from " + names.Node(node) + " to " + names.Node(e.ToNodeID) }
	for _, a := range first.Edges(node) {
		switch b, kept := second.Edge(node, a.ToNodeID); {
		case !kept:
			all = append(all, presence(name(a), true))
		case a.Distance != b.Distance:
			all = append(all, contrast{"the length of " + name(a), fmt.Sprint(a.Distance), fmt.Sprint(b.Distance)})
		case a.RailType != b.RailType:
			all = append(all, contrast{"the rail type of " + name(a), a.RailType.String(), b.RailType.String()})
		case a.IsDrawable != b.IsDrawable:
			flag := "the drawable flag of " + name(a)
			all = append(all, contrast{flag, fmt.Sprint(a.IsDrawable), fmt.Sprint(b.IsDrawable)})
		}
	}
	for _, b := range second.Edges(node) {
		if _, had := first.Edge(node, b.ToNodeID); !had {
			all = append(all, presence(name(b), false))
		}
	}
	return all
}

func (c *Cause) staleRails(tick uint32, sent, right *sim.Graph) {
	values := worded(c.railContrasts(sent, right), "%s as %s where the server has it as %s")
	c.Kind, c.Rule, c.Tick, c.clarity = StaleSnapshot, staleRailsRule, &tick, recurring
	c.Text = fmt.Sprintf("the rail snapshot of tick %d gives %s", tick, values)
}

// railCause is for rails that differ from the reference. The rail hashes say since when.
func (s *search) railCause() *Cause {
	c := &Cause{Evidence: fmt.Sprintf("compared with the server's snapshot of tick %d", s.reference.Trains.ServerTick)}
	from, to := 0, s.end
	for i, check := range s.checks {
		if check.rails != s.ours[i].rails {
			to = check.point
			break
		}
		from = min(check.point+1, s.end)
	}
	edits := s.railEdits(from, to)
	if from == 0 && s.mayBeStale() && (len(edits) == 0 || s.others.Verified) {
		c.staleRails(s.id.Tick(), s.graphs[s.end], s.reference.rails)
		c.clarity = solved
		return c
	}
	differences := c.railContrasts(s.graphs[s.end], s.reference.rails)
	first, last := s.tickAt(from), s.tickAt(max(from, to-1))
	c.Kind, c.Rule, c.clarity = SilentChange, ruleID(SilentChange, "rails"), solved
	c.setTicks(first, last)
	c.Text = fmt.Sprintf("%s %s, and no event said so", worded(differences, "%s went from %s to %s"),
		inTicks(first, last))
	if len(edits) > 0 {
		// The server may as well have failed to make a change that it announced.
		values := worded(differences, "%s is %s for clients and %s on the server")
		c.Text = fmt.Sprintf("since the rail events of the ticks %d to %d, %s", first, last, values)
		c.When = "with the events " + listed(edits, "; ")
		c.Next = "compare these events with what the server does beside them: each has to carry the values that it " +
			"keeps, and each change needs an event"
	}
	return c
}

const edgeOrderField = "edge_order"

// edgeOrder is for a snapshot that differs only in the order of some nodes' edges.
func (s *search) edgeOrder() *Cause {
	diff := s.incident.Diff
	if !s.incident.Audit || !s.agrees() || len(diff) == 0 || diff[0].Field != edgeOrderField {
		return nil
	}
	c := &Cause{Kind: Encoding, Rule: ruleID(Encoding, "edge-order"), Node: diff[0].Node, Field: edgeOrderField}
	c.Tick, c.clarity = s.incident.DiffTick, named
	c.Text = fmt.Sprintf("the rail snapshot lists the edges of %s in the order %s, and the events gave the order %s; "+
		"no hash covers that, but it can decide between two paths", names.Node(*c.Node), diff[0].Server, diff[0].Local)
	c.Next = "list each node's edges in the order in which they were created"
	return c
}

// railEdits words the rail events between two points.
func (s *search) railEdits(from, to int) (edits []string) {
	for point := from; point < to; point++ {
		e := &s.entries[point]
		for _, touch := range reconcile.Touches(e.event) {
			if touch.Node != nil {
				edits = append(edits, fmt.Sprintf("%s %s %s", e.id, names.Node(*touch.Node), touch.What))
			}
		}
	}
	return edits
}
