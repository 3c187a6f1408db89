package sim

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

// Equal reports whether two worlds have the same whole state, hashed or not, so that the same events take both the
// same way. Floats are compared by their bits. Caches do not count, nor does the tick at which a node was sent.
func (w *World) Equal(other *World) bool {
	if w.data != other.data || len(w.trains) != len(other.trains) {
		return false
	}
	var room [2]SnapshotRoom
	for i := range w.trains {
		if !w.trains[i].equal(&other.trains[i], &room) {
			return false
		}
	}
	return w.rails.equal(other.rails)
}

func (t *Train) equal(other *Train, room *[2]SnapshotRoom) bool {
	return t.ID == other.ID && t.DockPending == other.DockPending && SameNode(t.Target, other.Target) &&
		slices.EqualFunc(t.Position.Nodes, other.Position.Nodes, SameNode) &&
		Compare(t.SnapshotIn(&room[0]), other.SnapshotIn(&room[1])) == 0
}

func (g *Graph) equal(other *Graph) bool {
	if g == other {
		return true
	}
	if g.slots != other.slots {
		return false
	}
	for id := range g.slots {
		if a, b := g.at(id), other.at(id); !SameNode(a.node, b.node) || !slices.Equal(a.edges, b.edges) {
			return false
		}
	}
	return g.index.within(&other.index) && other.index.within(&g.index)
}

// within reports whether every Dest that x knows of names the same node in other.
func (x *destIndex) within(other *destIndex) bool {
	for _, keys := range [...]map[destKey]int32{x.base, x.edits} {
		for key := range keys {
			if x.lookup(key) != other.lookup(key) {
				return false
			}
		}
	}
	return true
}

// SameNode reports whether two nodes, of which either may be nil, are equal in every field.
func SameNode(a, b *Node) bool {
	return a == b || (a != nil && b != nil && a.ID == b.ID && a.GUID == b.GUID && a.Dest == b.Dest &&
		SameVector(a.OriginPoint, b.OriginPoint) && SameVector(a.FrontControlPoint, b.FrontControlPoint) &&
		SameVector(a.BackControlPoint, b.BackControlPoint))
}

// SameVector compares bits, as the hash does: -0 differs from 0, and a NaN equals itself.
func SameVector(a, b protocol.Vec3) bool {
	return math.Float32bits(a.X) == math.Float32bits(b.X) && math.Float32bits(a.Y) == math.Float32bits(b.Y) &&
		math.Float32bits(a.Z) == math.Float32bits(b.Z)
}
