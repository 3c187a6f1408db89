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
	for id := range g.slots {
		s, spread := g.at(id), uint32(id)*idSpread
		if s.node != nil && !s.node.GUID.IsZero() {
			sum += finish(additive(nodeSeed ^ spread).node(s.node).h)
		}
		if len(s.edges) > 0 {
			sum += finish(additive(edgeSeed ^ spread).edges(s.edges).h)
		}
	}
	return sum
}

func (g *Graph) fnvHash() uint32 {
	s := fnv()
	for node := range g.Nodes() {
		if !node.GUID.IsZero() {
			s = s.word(fnvNodeMarker ^ uint32(node.ID)).node(node)
		}
	}
	s = s.word(fnvEdgesMarker)
	for id := range g.slots {
		if edges := g.Edges(id); len(edges) > 0 {
			s = s.word(fnvSlotMarker ^ uint32(id)).edges(edges)
		}
	}
	return s.h
}

func (s hasher) node(n *Node) hasher {
	return s.guid(&n.GUID).dest(&n.Dest).vector(n.OriginPoint).vector(n.FrontControlPoint).vector(n.BackControlPoint)
}

func (s hasher) edges(edges []Edge) hasher {
	var room [8]Edge
	sorted := append(room[:0], edges...)
	slices.SortStableFunc(sorted, CompareEdges)
	for i := range sorted {
		e := &sorted[i]
		s = s.int(e.ToNodeID).int(e.Distance).guid(&e.RailType).word(bit(e.IsDrawable))
	}
	return s
}

// CompareEdges orders the edges of one node as the hash does.
func CompareEdges(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.ToNodeID, b.ToNodeID), cmp.Compare(a.Distance, b.Distance))
}
