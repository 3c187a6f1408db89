package sim

import (
	"bytes"
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

func (w *World) fnvTrainsHash() uint32 {
	var placed, rank uint32
	for i := range w.trains {
		placed += bit(w.trains[i].Position.Exists())
	}
	h := words{placed}.fnv(fnvOffset)
	for _, i := range w.byID {
		if p := &w.trains[i].Position; p.Exists() {
			h = fnvPosition(fnvTrain(h, &w.trains[i], rank), p.Length, p.DistanceToNext, len(p.Nodes))
			for _, node := range p.Nodes {
				h = fnvDest(h, &node.Dest)
			}
			rank++
		}
	}
	return h
}

func fnvHashTrains(trains []protocol.Train) uint32 {
	trains = slices.SortedStableFunc(slices.Values(trains), func(a, b protocol.Train) int {
		return bytes.Compare(a.Simulation.TrainID[:], b.Simulation.TrainID[:])
	})
	h := words{uint32(len(trains))}.fnv(fnvOffset)
	for rank := range trains {
		train, p := asSent(&trains[rank].Simulation), trains[rank].RailPosition
		if h = fnvTrain(h, &train, uint32(rank)); p == nil {
			h = words{minusOne}.fnv(h)
			continue
		}
		h = fnvPosition(h, p.TrainLength, p.DistanceToNextNode, len(p.RailNodes))
		for i := range p.RailNodes {
			h = fnvDest(h, &p.RailNodes[i])
		}
	}
	return h
}

// fnvTrain takes in a train up to and including its cars.
func fnvTrain(h uint32, t *Train, rank uint32) uint32 {
	speed, accumulated := math.Float64bits(t.Speed), math.Float64bits(t.Accumulated)
	h = words{
		uint32(speed), uint32(speed >> 32), uint32(accumulated), uint32(accumulated >> 32),
		uint32(t.Mascon), uint32(t.BranchIndex), count(len(t.cars)),
	}.fnv(fnvGUID(words{rank}.fnv(h), &t.ID))
	for i := range t.cars {
		car := t.Car(i)
		h = fnvGUID(words{uint32(car.ID), uint32(car.ID >> 32)}.fnv(h), &car.TypeID)
		h = words{bit(car.IsFacingForward), uint32(car.Weight)}.fnv(h)
	}
	return h
}

func fnvPosition(h uint32, length, distanceToNext int32, nodes int) uint32 {
	return words{uint32(length), uint32(distanceToNext), count(nodes)}.fnv(h)
}

// fnvGUID shortens the zero guid to one word.
func fnvGUID(h uint32, g *protocol.GUID) uint32 {
	if g.IsZero() {
		return words{0}.fnv(h)
	}
	return make(words, 0, 4).guid(g).fnv(h)
}

func fnvDest(h uint32, d *protocol.Dest) uint32 { return make(words, 0, 5).dest(d).fnv(h) }
