package cause

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// hashRails returns the hash of a graph, and how many words it took.
func (f *form) hashRails(rails *sim.Graph) (h uint32, words int) {
	w := make([]uint32, 0, 64)
	take := func(id int32, seed, marker uint32, w []uint32) {
		if words += len(w); f.scheme == sim.FNV {
			h = f.chain(f.mix(h, marker^uint32(id)), w)
		} else {
			h = f.combine(h, f.finish(f.chain(seed^uint32(id)*f.spread, w)))
		}
	}
	if f.scheme == sim.FNV {
		h = f.offset
	}
	for node := range rails.Nodes() {
		if !node.GUID.IsZero() {
			take(node.ID, f.nodeSeed, f.nodeMarker, f.nodeWords(w, node))
		}
	}
	if f.scheme == sim.FNV {
		h = f.mix(h, f.edgesMarker)
	}
	for id := range rails.Slots() {
		if edges := rails.Edges(id); len(edges) > 0 {
			take(id, f.edgeSeed, f.slotMarker, f.edgeWords(w, edges))
		}
	}
	return h, words
}

func (f *form) nodeWords(w []uint32, node *sim.Node) []uint32 {
	for _, part := range f.order[recordNode] {
		switch part {
		case partNodeGUID:
			w = f.guidWords(w, &node.GUID, false)
		case partNodeDest:
			w = f.destWords(w, &node.Dest)
		default:
			v := [...]protocol.Vec3{node.OriginPoint, node.FrontControlPoint, node.BackControlPoint}[part-partOrigin]
			w = f.single(f.single(f.single(w, v.X), v.Y), v.Z)
		}
	}
	return w
}

func (f *form) edgeWords(w []uint32, edges []sim.Edge) []uint32 {
	if !f.edgesUnsorted && len(edges) > 1 {
		edges = slices.SortedStableFunc(slices.Values(edges), sim.CompareEdges)
	}
	for i := range edges {
		for _, part := range f.order[recordEdge] {
			switch e := &edges[i]; part {
			case partEdgeTo:
				w = append(w, uint32(e.ToNodeID))
			case partEdgeLength:
				w = append(w, uint32(e.Distance))
			case partRailType:
				w = f.guidWords(w, &e.RailType, false)
			default:
				w = f.flag(w, e.IsDrawable)
			}
		}
	}
	return w
}
