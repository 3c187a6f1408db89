package sim

import (
	"cmp"
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

// HashPart says what a value in a hash stands for.
type HashPart uint8

// The parts of a train, a car, a Dest, a node and an edge, each in the order in which the game hashes them.
const (
	PartTrainID HashPart = iota
	PartSpeed
	PartAccumulated
	PartMascon
	PartBranch
	PartCarCount
	PartLength
	PartDistance
	PartNodeCount
	PartCarID
	PartCarType
	PartFacing
	PartWeight
	PartX
	PartY
	PartZ
	PartComponent
	PartSide
	PartNodeGUID
	PartOrigin
	PartFrontControl
	PartBackControl
	PartEdgeEnd
	PartEdgeLength
	PartRailType
	PartDrawable
	// PartNothing is the word that stands for a missing position or Dest.
	PartNothing
)

// HashValue is one value as the words that go into a hash.
type HashValue struct {
	Part  HashPart
	Words []uint32
}

// record is the input of one term of a hash: a train, a node or a node's edges.
type record struct {
	words []uint32
	// values splits the words up, if labelled is set.
	values   []HashValue
	labelled bool
}

func (r *record) reset() { r.words, r.values = r.words[:0], r.values[:0] }

func (r *record) add(part HashPart, words ...uint32) {
	r.words = append(r.words, words...)
	if r.labelled {
		r.values = append(r.values, HashValue{part, slices.Clip(r.words[len(r.words)-len(words):])})
	}
}

func (r *record) long(part HashPart, v uint64) { r.add(part, uint32(v), uint32(v>>32)) }

func (r *record) guid(part HashPart, g *protocol.GUID) {
	a, b, c, d := GUIDWords(g)
	r.add(part, a, b, c, d)
}

// trainGUID is for the guids of a train, of which FNV shortens the zero one to a word.
func (r *record) trainGUID(scheme Scheme, part HashPart, g *protocol.GUID) {
	if scheme == FNV && g.IsZero() {
		r.add(part, 0)
	} else {
		r.guid(part, g)
	}
}

func (r *record) vector(part HashPart, v protocol.Vec3) {
	r.add(part, math.Float32bits(v.X), math.Float32bits(v.Y), math.Float32bits(v.Z))
}

func (r *record) dest(d *protocol.Dest) {
	if *d == protocol.DefaultDest() {
		r.add(PartNothing, minusOne)
		return
	}
	r.add(PartX, uint32(d.BlockPosition.X))
	r.add(PartY, uint32(d.BlockPosition.Y))
	r.add(PartZ, uint32(d.BlockPosition.Z))
	r.add(PartComponent, uint32(d.ComponentIndex))
	r.add(PartSide, bit(d.IsFrontSide))
}

func (r *record) train(scheme Scheme, t *protocol.Train) {
	s, p := &t.Simulation, t.RailPosition
	r.reset()
	r.trainGUID(scheme, PartTrainID, &s.TrainID)
	r.long(PartSpeed, math.Float64bits(s.CurrentSpeed))
	r.long(PartAccumulated, math.Float64bits(s.AccumulatedDistance))
	r.add(PartMascon, uint32(s.MasconLevel))
	r.add(PartBranch, uint32(s.ManualBranchSelectionIndex))
	r.add(PartCarCount, count(len(s.Cars)))
	for i := range s.Cars {
		car := &s.Cars[i]
		r.long(PartCarID, uint64(car.ID))
		r.trainGUID(scheme, PartCarType, &car.TypeID)
		r.add(PartFacing, bit(car.IsFacingForward))
		r.add(PartWeight, uint32(car.Weight))
	}
	if p == nil {
		r.add(PartNothing, minusOne)
		return
	}
	r.add(PartLength, uint32(p.TrainLength))
	r.add(PartDistance, uint32(p.DistanceToNextNode))
	if scheme == FNV {
		r.add(PartNodeCount, count(len(p.RailNodes)))
	} else {
		r.add(PartNodeCount, uint32(len(p.RailNodes)))
	}
	for i := range p.RailNodes {
		r.dest(&p.RailNodes[i])
	}
}

func (r *record) node(n *Node) {
	r.reset()
	r.guid(PartNodeGUID, &n.GUID)
	r.dest(&n.Dest)
	r.vector(PartOrigin, n.OriginPoint)
	r.vector(PartFrontControl, n.FrontControlPoint)
	r.vector(PartBackControl, n.BackControlPoint)
}

func (r *record) edges(edges []Edge) {
	r.reset()
	for i := range edges {
		e := &edges[i]
		r.add(PartEdgeEnd, uint32(e.ToNodeID))
		r.add(PartEdgeLength, uint32(e.Distance))
		r.guid(PartRailType, &e.RailType)
		r.add(PartDrawable, bit(e.IsDrawable))
	}
}

// CompareEdges orders the edges of one node as the hash does.
func CompareEdges(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.ToNodeID, b.ToNodeID), cmp.Compare(a.Distance, b.Distance))
}
