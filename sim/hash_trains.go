package sim

import (
	"bytes"
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

const trainSeed = 0x756E6974

// trainsHash combines trains, which for FNV must come by ascending id.
type trainsHash struct {
	chain     hasher
	sum, rank uint32
}

func newTrainsHash(scheme Scheme, trains int) trainsHash {
	if scheme == FNV {
		return trainsHash{chain: fnv().word(uint32(trains))}
	}
	return trainsHash{chain: additive(trainSeed), sum: finish(trainSeed ^ uint32(trains))}
}

// begin hashes a train up to and including its cars.
func (t *trainsHash) begin(train *Train) hasher {
	s := t.chain
	if s.isFNV() {
		s = s.word(t.rank)
	}
	s = s.trainGUID(&train.ID).long(math.Float64bits(train.Speed)).long(math.Float64bits(train.Accumulated)).
		int(train.Mascon).int(train.BranchIndex).count(len(train.cars))
	for i := range train.cars {
		if train.flipped {
			i = len(train.cars) - 1 - i
		}
		car := &train.cars[i]
		s = s.long(uint64(car.ID)).trainGUID(&car.TypeID).word(bit(car.IsFacingForward != train.flipped)).int(car.Weight)
	}
	return s
}

func (s hasher) position(length, distanceToNext int32, nodes int) hasher {
	if s = s.int(length).int(distanceToNext); s.isFNV() {
		return s.count(nodes)
	}
	return s.word(uint32(nodes))
}

func (t *trainsHash) end(s hasher) {
	if t.rank++; s.isFNV() {
		t.chain = s
	} else {
		t.sum += finish(s.h)
	}
}

func (t *trainsHash) result() uint32 {
	if t.chain.isFNV() {
		return t.chain.h
	}
	return t.sum
}

// TrainsHash returns the world's UnitsHash.
func (w *World) TrainsHash(scheme Scheme) uint32 {
	placed := 0
	for i := range w.trains {
		placed += int(bit(w.trains[i].Position.Exists()))
	}
	hash := newTrainsHash(scheme, placed)
	for _, index := range w.byID {
		if train := &w.trains[index]; train.Position.Exists() {
			p := &train.Position
			s := hash.begin(train).position(p.Length, p.DistanceToNext, len(p.Nodes))
			for _, node := range p.Nodes {
				s = s.dest(&node.Dest)
			}
			hash.end(s)
		}
	}
	return hash.result()
}

// HashTrains returns the UnitsHash of trains as they were sent, with no graph and no trim.
func HashTrains(scheme Scheme, trains []protocol.Train) uint32 {
	trains = slices.Clone(trains)
	if scheme == FNV {
		slices.SortStableFunc(trains, func(a, b protocol.Train) int { return bytes.Compare(a.Simulation.TrainID[:], b.Simulation.TrainID[:]) })
	} else {
		trains = slices.DeleteFunc(trains, func(t protocol.Train) bool { return t.RailPosition == nil })
	}
	hash := newTrainsHash(scheme, len(trains))
	for i := range trains {
		sent, p := &trains[i].Simulation, trains[i].RailPosition
		s := hash.begin(&Train{
			ID: sent.TrainID, Motion: Motion{sent.CurrentSpeed, sent.AccumulatedDistance},
			Mascon: sent.MasconLevel, BranchIndex: sent.ManualBranchSelectionIndex, cars: sent.Cars,
		})
		if p == nil {
			hash.end(s.word(minusOne))
			continue
		}
		s = s.position(p.TrainLength, p.DistanceToNextNode, len(p.RailNodes))
		for j := range p.RailNodes {
			s = s.dest(&p.RailNodes[j])
		}
		hash.end(s)
	}
	return hash.result()
}
