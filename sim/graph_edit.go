package sim

import (
	"slices"

	"example.com/trainbot/protocol"
)

// Apply carries out a rail event, unless its guard finds it stale. It returns the edited graph: g itself, or a
// fork if g is frozen. Any other event changes nothing.
func (g *Graph) Apply(event protocol.Message) *Graph {
	switch e := event.(type) {
	case *protocol.RailNode:
		if e.Validate() == nil && !g.Holds(e.ID, e.GUID) {
			g = g.writable()
			g.addNode(e)
		}
	case *protocol.RailNodeRemoved:
		if g.Holds(e.ID, e.GUID) {
			g = g.writable()
			g.removeNode(g.Node(e.ID))
		}
	case *protocol.RailConnectionCreated:
		if g.holdsEnds(e.RailEnds) {
			g = g.writable()
			g.connect(Edge{
				FromNodeID: e.FromNodeID, ToNodeID: e.ToNodeID,
				Distance: e.Distance, RailType: e.RailType, IsDrawable: e.IsDrawable,
			})
		}
	case *protocol.RailConnectionRemoved:
		if g.holdsEnds(e.RailEnds) {
			g = g.writable()
			g.disconnect(e.FromNodeID, e.ToNodeID)
		}
	}
	return g
}

func (g *Graph) writable() *Graph {
	if g.frozen {
		return g.fork()
	}
	return g
}

func (g *Graph) holdsEnds(e protocol.RailEnds) bool {
	return g.Holds(e.FromNodeID, e.FromGUID) && g.Holds(e.ToNodeID, e.ToGUID)
}

func (g *Graph) addNode(node *Node) {
	if old := g.Node(node.ID); old != nil {
		g.removeNode(old)
	}
	g.slots = max(g.slots, node.ID+1)
	g.edit(node.ID).node = node
	g.index.set(keyOf(node.Dest), node.ID)
}

func (g *Graph) removeNode(node *Node) {
	*g.edit(node.ID) = slot{}
	if node.Dest != protocol.DefaultDest() {
		g.index.set(keyOf(node.Dest), noID)
	}
	for from := range g.slots {
		g.disconnect(from, node.ID)
	}
}

func (g *Graph) connect(edge Edge) {
	s := g.edit(edge.FromNodeID)
	at := slices.IndexFunc(s.edges, func(e Edge) bool { return e.ToNodeID == edge.ToNodeID })
	if at < 0 {
		s.edges = append(slices.Clip(s.edges), edge)
		return
	}
	if edge.RailType.IsZero() {
		edge.RailType = s.edges[at].RailType
	}
	s.edges = slices.Clone(s.edges)
	s.edges[at] = edge
}

func (g *Graph) disconnect(from, to int32) {
	if _, found := g.Edge(from, to); found {
		s := g.edit(from)
		s.edges = slices.DeleteFunc(slices.Clone(s.edges), func(e Edge) bool { return e.ToNodeID == to })
	}
}
