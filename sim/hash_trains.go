package sim

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

const trainSeed = 0x756E6974

// TrainsHash returns the world's UnitsHash.
func (w *World) TrainsHash(scheme Scheme) uint32 {
	if scheme == FNV {
		return w.fnvTrainsHash()
	}
	// Each train is one chain of multiplications. Going over many trains a part at a time keeps the runs short, so
	// that the processor works on several chains, and waits for several lines of cache, at once.
	var chains [64]uint32
	var sum, hashed uint32
	for trains := range slices.Chunk(w.trains, len(chains)) {
		for i := range trains {
			chains[i] = mixMotion(&trains[i])
		}
		for i := range trains {
			chains[i] = mixCars(chains[i], &trains[i])
		}
		for i := range trains {
			if p := &trains[i].Position; p.Exists() {
				h := mixPosition(chains[i], p.Length, p.DistanceToNext, len(p.Nodes))
				for _, node := range p.Nodes {
					h = mixDest(h, &node.Dest)
				}
				sum, hashed = sum+finish(h), hashed+1
			}
		}
	}
	return sum + finish(trainSeed^hashed)
}

// HashTrains returns the UnitsHash of trains as they were sent, with no graph and no trim.
func HashTrains(scheme Scheme, trains []protocol.Train) uint32 {
	if scheme == FNV {
		return fnvHashTrains(trains)
	}
	var sum, hashed uint32
	for i := range trains {
		if p := trains[i].RailPosition; p != nil {
			train := asSent(&trains[i].Simulation)
			h := mixPosition(mixCars(mixMotion(&train), &train), p.TrainLength, p.DistanceToNextNode, len(p.RailNodes))
			for j := range p.RailNodes {
				h = mixDest(h, &p.RailNodes[j])
			}
			sum, hashed = sum+finish(h), hashed+1
		}
	}
	return sum + finish(trainSeed^hashed)
}

func asSent(s *protocol.Simulation) Train {
	return Train{
		ID: s.TrainID, Motion: Motion{s.CurrentSpeed, s.AccumulatedDistance},
		Mascon: s.MasconLevel, BranchIndex: s.ManualBranchSelectionIndex, cars: s.Cars,
	}
}

func mixMotion(t *Train) uint32 {
	a, b, c, d := guidWords(&t.ID)
	h := mix(mix(mix(mix(trainSeed, a), b), c), d)
	h = mix64(mix64(h, math.Float64bits(t.Speed)), math.Float64bits(t.Accumulated))
	return mix(mix(mix(h, uint32(t.Mascon)), uint32(t.BranchIndex)), count(len(t.cars)))
}

func mixCars(h uint32, t *Train) uint32 {
	flipped := bit(t.flipped)
	for i, step := int(flipped)*(len(t.cars)-1), 1-2*int(flipped); uint(i) < uint(len(t.cars)); i += step {
		car := &t.cars[i]
		a, b, c, d := guidWords(&car.TypeID)
		h = mix(mix(mix(mix(mix64(h, uint64(car.ID)), a), b), c), d)
		h = mix(mix(h, bit(car.IsFacingForward)^flipped), uint32(car.Weight))
	}
	return h
}

func mixPosition(h uint32, length, distanceToNext int32, nodes int) uint32 {
	return mix(mix(mix(h, uint32(length)), uint32(distanceToNext)), uint32(nodes))
}

func mixDest(h uint32, d *protocol.Dest) uint32 {
	if *d == protocol.DefaultDest() {
		return mix(h, minusOne)
	}
	p := &d.BlockPosition
	return mix(mix(mix(mix(mix(h, uint32(p.X)), uint32(p.Y)), uint32(p.Z)), uint32(d.ComponentIndex)), bit(d.IsFrontSide))
}
