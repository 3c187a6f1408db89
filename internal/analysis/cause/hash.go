package cause

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// part is one value that goes into a hash.
type part uint8

const (
	partID part = iota
	partSpeed
	partFraction
	partMascon
	partBranch
	partCarCount
	partCars
	partLength
	partDistance
	partNodeCount
	partNodes
	partCarID
	partCarType
	partFacing
	partWeight
	partX
	partY
	partZ
	partComponent
	partSide
	partNodeGUID
	partNodeDest
	partOrigin
	partFront
	partBack
	partEdgeTo
	partEdgeLength
	partRailType
	partDrawable
	// partZero is a word that the game does not have.
	partZero
)

// The records that parts make up.
const (
	recordTrain = iota
	recordCar
	recordDest
	recordNode
	recordEdge
	records
)

const (
	additiveTrainSeed, additiveNodeSeed, additiveEdgeSeed = 0x756E6974, 0x7261696C, 0x65646765
	additiveMix, additiveFinish, additiveSpread           = 0x85EBCA6B, 0xC2B2AE35, 0x9E3779B1
	fnvOffset, fnvPrime                                   = 2166136261, 16777619
	fnvNodeMarker, fnvEdgesMarker, fnvSlotMarker          = 0x17F15C3D, 0x3F6A2B1D, 0x7F00
)

// form is a way of hashing in which any part can differ from the game's.
//
// WHY_NEW_IMPLEMENTATION: sim's hashes are fixed, and written for speed. A test holds the game's form equal to them.
type form struct {
	scheme sim.Scheme
	order  [records][]part
	hashConstants

	guid func(*protocol.GUID) [4]uint32
	// speed and fraction take the two doubles of a train.
	speed, fraction func([]uint32, float64) []uint32
	long            func([]uint32, uint64) []uint32
	single          func([]uint32, float32) []uint32
	truth           [2]uint32

	carsReversed, nodesReversed, edgesUnsorted bool
	// nodeIDs hashes a train's nodes by id, and not by Dest.
	nodeIDs bool
	// unranked and uncounted leave out a train's rank and the number of trains.
	unranked, uncounted bool
	// arrange puts the trains in the order in which FNV takes them, from that of their ids.
	arrange func(trains []*protocol.Train)

	mix     func(h, word uint32) uint32
	finish  func(h uint32) uint32
	combine func(sum, term uint32) uint32
}

func gameForm(scheme sim.Scheme) form {
	f := form{
		scheme: scheme, hashConstants: gameHashConstants,
		order: [records][]part{
			{partID, partSpeed, partFraction, partMascon, partBranch, partCarCount, partCars, partLength, partDistance, partNodeCount, partNodes},
			{partCarID, partCarType, partFacing, partWeight},
			{partX, partY, partZ, partComponent, partSide},
			{partNodeGUID, partNodeDest, partOrigin, partFront, partBack},
			{partEdgeTo, partEdgeLength, partRailType, partDrawable},
		},
		guid:     gameGUID,
		speed:    gameDouble,
		fraction: gameDouble,
		long:     lowFirst,
		single:   func(w []uint32, x float32) []uint32 { return append(w, math.Float32bits(x)) },
		truth:    [2]uint32{0, 1},
		mix:      func(h, word uint32) uint32 { x := (h ^ word) * additiveMix; return x ^ x>>15 },
		finish:   func(h uint32) uint32 { x := h * additiveFinish; return x ^ x>>16 },
		combine:  func(sum, term uint32) uint32 { return sum + term },
	}
	if scheme == sim.FNV {
		f.mix = func(h, word uint32) uint32 { return (h ^ word) * fnvPrime }
	}
	return f
}

func lowFirst(w []uint32, x uint64) []uint32 { return append(w, uint32(x), uint32(x>>32)) }

func gameDouble(w []uint32, x float64) []uint32 { return lowFirst(w, math.Float64bits(x)) }

func gameGUID(g *protocol.GUID) [4]uint32 {
	return [4]uint32{
		binary.BigEndian.Uint32(g[:]), bits.RotateLeft32(binary.BigEndian.Uint32(g[4:]), 16),
		binary.LittleEndian.Uint32(g[8:]), binary.LittleEndian.Uint32(g[12:]),
	}
}

func (f *form) chain(h uint32, words []uint32) uint32 {
	for _, word := range words {
		h = f.mix(h, word)
	}
	return h
}

func (f *form) flag(w []uint32, b bool) []uint32 {
	if b {
		return append(w, f.truth[1])
	}
	return append(w, f.truth[0])
}

func (f *form) guidWords(w []uint32, g *protocol.GUID, ofTrain bool) []uint32 {
	if ofTrain && f.scheme == sim.FNV && g.IsZero() {
		return append(w, 0)
	}
	words := f.guid(g)
	return append(w, words[:]...)
}

func count(n int) uint32 {
	if n == 0 {
		return math.MaxUint32
	}
	return uint32(n)
}

// trainWords appends the words of a train that has a position.
func (f *form) trainWords(w []uint32, t *protocol.Train, rails *sim.Graph) []uint32 {
	s, p := &t.Simulation, t.RailPosition
	for _, part := range f.order[recordTrain] {
		switch part {
		case partID:
			w = f.guidWords(w, &s.TrainID, true)
		case partSpeed:
			w = f.speed(w, s.CurrentSpeed)
		case partFraction:
			w = f.fraction(w, s.AccumulatedDistance)
		case partMascon:
			w = append(w, uint32(s.MasconLevel))
		case partBranch:
			w = append(w, uint32(s.ManualBranchSelectionIndex))
		case partCarCount:
			w = append(w, count(len(s.Cars)))
		case partCars:
			for i := range s.Cars {
				w = f.carWords(w, item(s.Cars, i, f.carsReversed))
			}
		case partLength:
			w = append(w, uint32(p.TrainLength))
		case partDistance:
			w = append(w, uint32(p.DistanceToNextNode))
		case partNodeCount:
			w = append(w, uint32(len(p.RailNodes)))
		case partZero:
			w = append(w, 0)
		default:
			w = f.placeWords(w, p.RailNodes, rails)
		}
	}
	return w
}

func item[T any](list []T, i int, fromEnd bool) *T {
	if fromEnd {
		i = len(list) - 1 - i
	}
	return &list[i]
}

func (f *form) placeWords(w []uint32, dests []protocol.Dest, rails *sim.Graph) []uint32 {
	for i := range dests {
		dest := item(dests, i, f.nodesReversed)
		if !f.nodeIDs {
			w = f.destWords(w, dest)
		} else if node := rails.Find(*dest); node != nil {
			w = append(w, uint32(node.ID))
		}
	}
	return w
}

func (f *form) carWords(w []uint32, car *protocol.Car) []uint32 {
	for _, part := range f.order[recordCar] {
		switch part {
		case partCarID:
			w = f.long(w, uint64(car.ID))
		case partCarType:
			w = f.guidWords(w, &car.TypeID, true)
		case partFacing:
			w = f.flag(w, car.IsFacingForward)
		default:
			w = append(w, uint32(car.Weight))
		}
	}
	return w
}

func (f *form) destWords(w []uint32, d *protocol.Dest) []uint32 {
	if *d == protocol.DefaultDest() {
		return append(w, math.MaxUint32)
	}
	numbers := [...]int32{d.BlockPosition.X, d.BlockPosition.Y, d.BlockPosition.Z, d.ComponentIndex}
	for _, part := range f.order[recordDest] {
		if part == partSide {
			w = f.flag(w, d.IsFrontSide)
		} else {
			w = append(w, uint32(numbers[part-partX]))
		}
	}
	return w
}

// hashTrains returns the hash of some trains that have positions, and how many words it took. They are sorted by id.
func (f *form) hashTrains(trains []*protocol.Train, rails *sim.Graph) (h uint32, words int) {
	w := make([]uint32, 0, 256)
	if f.scheme == sim.Additive {
		if !f.uncounted {
			h = f.finish(f.countSeed ^ uint32(len(trains)))
		}
		for _, t := range trains {
			w = f.trainWords(w[:0], t, rails)
			h, words = f.combine(h, f.finish(f.chain(f.trainSeed, w))), words+len(w)
		}
		return h, words
	}
	if h = f.offset; !f.uncounted {
		h = f.mix(h, uint32(len(trains)))
	}
	if f.arrange != nil {
		trains = slices.Clone(trains)
		f.arrange(trains)
	}
	for rank, t := range trains {
		if !f.unranked {
			h = f.mix(h, uint32(rank))
		}
		w = f.trainWords(w[:0], t, rails)
		h, words = f.chain(h, w), words+len(w)
	}
	return h, words
}
