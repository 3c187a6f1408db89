package sim

import (
	"cmp"
	"slices"
)

const (
	nodeSeed = 0x7261696C
	edgeSeed = 0x65646765
	idSpread = 0x9E3779B1

	fnvNodeMarker  = 0x17F15C3D
	fnvEdgesMarker = 0x3F6A2B1D
	fnvSlotMarker  = 0x7F00
)

// Hash returns the RailGraphHash. It is cached until the next edit.
func (g *Graph) Hash(scheme Scheme) uint32 {
	const cached = 1 << 32
	hash := g.hashes[scheme].Load()
	if hash == 0 {
		if scheme == FNV {
			hash = uint64(g.fnvHash())
		} else {
			hash = uint64(g.additiveHash())
		}
		g.hashes[scheme].Store(cached | hash)
	}
	return uint32(hash)
}

func (g *Graph) additiveHash() (sum uint32) {
	w := make(words, 0, 64)
	for id := range g.slots {
		s, spread := g.at(id), uint32(id)*idSpread
		if s.node != nil && !s.node.GUID.IsZero() {
			sum += w.node(s.node).additive(nodeSeed ^ spread)
		}
		if len(s.edges) > 0 {
			sum += w.edges(s.edges).additive(edgeSeed ^ spread)
		}
	}
	return sum
}

func (g *Graph) fnvHash() uint32 {
	w, h := make(words, 0, 64), uint32(fnvOffset)
	for node := range g.Nodes() {
		if !node.GUID.IsZero() {
			h = append(w, fnvNodeMarker^uint32(node.ID)).node(node).fnv(h)
		}
	}
	h = append(w, fnvEdgesMarker).fnv(h)
	for id := range g.slots {
		if edges := g.Edges(id); len(edges) > 0 {
			h = append(w, fnvSlotMarker^uint32(id)).edges(edges).fnv(h)
		}
	}
	return h
}

func (w words) node(n *Node) words {
	return w.guid(&n.GUID).dest(&n.Dest).vector(n.OriginPoint).vector(n.FrontControlPoint).vector(n.BackControlPoint)
}

func (w words) edges(edges []Edge) words {
	if !slices.IsSortedFunc(edges, CompareEdges) {
		var room [8]Edge
		edges = append(room[:0], edges...)
		slices.SortStableFunc(edges, CompareEdges)
	}
	for i := range edges {
		e := &edges[i]
		w = append(append(w, uint32(e.ToNodeID), uint32(e.Distance)).guid(&e.RailType), bit(e.IsDrawable))
	}
	return w
}

// CompareEdges orders the edges of one node as the hash does.
func CompareEdges(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.ToNodeID, b.ToNodeID), cmp.Compare(a.Distance, b.Distance))
}
