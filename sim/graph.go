package sim

import (
	"iter"
	"slices"
	"sync/atomic"

	"example.com/trainbot/protocol"
)

// Node is a rail node. Graphs and trains point at the message that brought it, so it must never change.
type Node = protocol.RailNode

// Edge is a directed stretch of track.
type Edge = protocol.RailEdge

const pageSlots = 16

type slot struct {
	node  *Node
	edges []Edge // replaced on every edit, never changed in place
}

type page [pageSlots]slot

// Graph is the rail graph: slots by node id, each with an ordered list of edges, and an index by Dest.
//
// A frozen graph can be shared between goroutines. A fork of it copies only the pages that it goes on to edit.
type Graph struct {
	pages   []*page
	owned   []bool
	slots   int32
	index   destIndex
	version uint64 // counts edits, for the caches that depend on edge lengths
	frozen  bool
	hashes  [schemeCount]atomic.Uint64
}

// NewGraph loads a full snapshot, and keeps pointers into it. Its node ids must have been validated, as decoding does.
func NewGraph(snapshot *protocol.RailGraph) *Graph {
	g := &Graph{version: 1, index: destIndex{base: make(map[destKey]int32, len(snapshot.Nodes))}}
	for i := range snapshot.Nodes {
		node := &snapshot.Nodes[i]
		g.slots = max(g.slots, node.ID+1)
		g.edit(node.ID).node = node
		g.index.base[keyOf(node.Dest)] = node.ID
	}
	g.index.tangled = len(g.index.base) < len(snapshot.Nodes)
	g.appendEdges(snapshot.Connections)
	return g
}

func (g *Graph) appendEdges(edges []Edge) {
	for _, edge := range edges {
		if edge.FromNodeID >= 0 && edge.FromNodeID < g.slots {
			s := g.edit(edge.FromNodeID)
			s.edges = append(s.edges, edge)
		}
	}
}

// Freeze marks g as shared. A World that holds it then forks it before an edit.
func (g *Graph) Freeze() *Graph {
	if !g.frozen {
		g.frozen = true
	}
	return g
}

func (g *Graph) fork() *Graph {
	return &Graph{
		pages: slices.Clone(g.pages), owned: make([]bool, len(g.pages)),
		slots: g.slots, index: g.index.fork(), version: g.version,
	}
}

func (g *Graph) at(id int32) slot {
	if p := uint(uint32(id) / pageSlots); p < uint(len(g.pages)) && g.pages[p] != nil {
		return g.pages[p][uint32(id)%pageSlots]
	}
	return slot{}
}

// edit returns a slot for writing, and outdates every cache.
func (g *Graph) edit(id int32) *slot {
	g.version++
	for scheme := range g.hashes {
		g.hashes[scheme].Store(0)
	}
	p := int(id) / pageSlots
	for len(g.pages) <= p {
		g.pages, g.owned = append(g.pages, nil), append(g.owned, false)
	}
	if !g.owned[p] {
		own := new(page)
		if g.pages[p] != nil {
			*own = *g.pages[p]
		}
		g.pages[p], g.owned[p] = own, true
	}
	return &g.pages[p][id%pageSlots]
}

// Slots is one more than the highest node id that the graph has held.
func (g *Graph) Slots() int32 { return g.slots }

// Node returns the node with an id, or nil.
func (g *Graph) Node(id int32) *Node { return g.at(id).node }

// Nodes yields the nodes by ascending id.
func (g *Graph) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for id := range g.slots {
			if node := g.Node(id); node != nil && !yield(node) {
				return
			}
		}
	}
}

// Edges returns the edges from a node id, in the game's order. Do not change the slice.
func (g *Graph) Edges(id int32) []Edge { return g.at(id).edges }

// Edge returns the first edge between two node ids.
func (g *Graph) Edge(from, to int32) (Edge, bool) {
	for _, edge := range g.Edges(from) {
		if edge.ToNodeID == to {
			return edge, true
		}
	}
	return Edge{}, false
}

// Find returns the node that a Dest names, or nil.
func (g *Graph) Find(dest protocol.Dest) *Node { return g.Node(g.index.get(dest)) }

// FindStop returns the node at which a train halts for a stop, or nil. That is the station's exit node on the stop's
// side. A station of one component, as in the reference server's presets, has only one node on each side.
func (g *Graph) FindStop(stop protocol.Stop) *Node {
	exit := stop.Exit()
	if node := g.Find(exit); node != nil {
		return node
	}
	exit.ComponentIndex = 0
	return g.Find(exit)
}

// StationLength returns the units from a station's entry to its exit, or 0 for a block that is a single point.
func (g *Graph) StationLength(block protocol.BlockPosition) int32 {
	entry := g.Find(protocol.Dest{BlockPosition: block, IsFrontSide: true})
	exit := g.Find(protocol.Dest{BlockPosition: block, ComponentIndex: 1, IsFrontSide: true})
	if entry == nil || exit == nil {
		return 0
	}
	return max(0, g.Distance(entry, exit))
}

// Opposite returns the node at the same spot that faces the other way, or nil.
func (g *Graph) Opposite(node *Node) *Node { return g.Node(node.ID ^ 1) }

// Distance returns the length of the edge between two nodes, which are looked up by Dest, or -1.
func (g *Graph) Distance(from, to *Node) int32 {
	if target := g.idOf(to); target != noID {
		edges := g.Edges(g.idOf(from))
		for i := range edges {
			if edges[i].ToNodeID == target {
				return edges[i].Distance
			}
		}
	}
	return -1
}

// idOf maps a node's Dest through the index, which is the node's own id unless it has left or Dests have clashed.
func (g *Graph) idOf(node *Node) int32 {
	if !g.index.tangled && g.Node(node.ID) == node {
		return node.ID
	}
	return g.index.get(node.Dest)
}

// IsDeadEnd reports whether no edge from a node's slot leads to a node.
func (g *Graph) IsDeadEnd(node *Node) bool {
	return !slices.ContainsFunc(g.Edges(node.ID), func(e Edge) bool { return g.Node(e.ToNodeID) != nil })
}

// Holds reports whether a slot has the node with that guid.
func (g *Graph) Holds(id int32, guid protocol.GUID) bool {
	node := g.Node(id)
	return node != nil && node.GUID == guid
}

// Snapshot lists the graph's nodes and edges. The hash and the watermark are left for the caller.
func (g *Graph) Snapshot() protocol.RailGraph {
	snapshot := protocol.RailGraph{Nodes: []Node{}, Connections: []Edge{}}
	for id := range g.slots {
		s := g.at(id)
		if s.node != nil {
			snapshot.Nodes = append(snapshot.Nodes, *s.node)
		}
		snapshot.Connections = append(snapshot.Connections, s.edges...)
	}
	return snapshot
}
