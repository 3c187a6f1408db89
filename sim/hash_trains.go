package sim

import (
	"bytes"
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

const trainSeed = 0x756E6974

// train writes a train up to and including its cars. Only FNV has the rank, and shortens a zero guid to one word.
func (w words) train(t *Train, scheme Scheme, rank int) words {
	if scheme == FNV {
		w = append(w, uint32(rank))
	}
	if w = w.guid(&t.ID); scheme == FNV && t.ID.IsZero() {
		w = w[:len(w)-3]
	}
	speed, accumulated := math.Float64bits(t.Speed), math.Float64bits(t.Accumulated)
	w = append(w, uint32(speed), uint32(speed>>32), uint32(accumulated), uint32(accumulated>>32),
		uint32(t.Mascon), uint32(t.BranchIndex), count(len(t.cars)))
	flipped := bit(t.flipped)
	for i, step := int(flipped)*(len(t.cars)-1), 1-2*int(flipped); uint(i) < uint(len(t.cars)); i += step {
		car := &t.cars[i]
		if w = append(w, uint32(car.ID), uint32(car.ID>>32)).guid(&car.TypeID); scheme == FNV && car.TypeID.IsZero() {
			w = w[:len(w)-3]
		}
		w = append(w, bit(car.IsFacingForward)^flipped, uint32(car.Weight))
	}
	return w
}

func (w words) position(length, distanceToNext int32, nodes int, scheme Scheme) words {
	if scheme == FNV {
		return append(w, uint32(length), uint32(distanceToNext), count(nodes))
	}
	return append(w, uint32(length), uint32(distanceToNext), uint32(nodes))
}

// hash combines trains, each of which ends where ends says.
func (w words) hash(ends []int, scheme Scheme) uint32 {
	if scheme == FNV {
		return w.fnv(words{uint32(len(ends))}.fnv(fnvOffset))
	}
	sum, from := finish(trainSeed^uint32(len(ends))), 0
	// Each train is a chain of its own, and four chains side by side take little longer than one. A lane takes the
	// next train as soon as its last one ends.
	var lanes [4]words
	var state [4]uint32
	for {
		n := len(w)
		for i := range lanes {
			if len(lanes[i]) == 0 && len(ends) > 0 {
				lanes[i], state[i] = w[from:ends[0]], trainSeed
				from, ends = ends[0], ends[1:]
			}
			n = min(n, len(lanes[i]))
		}
		if n == 0 {
			break
		}
		a, b, c, d := lanes[0][:n], lanes[1][:n], lanes[2][:n], lanes[3][:n]
		p, q, r, s := state[0], state[1], state[2], state[3]
		for i := range a {
			p, q, r, s = mix(p, a[i]), mix(q, b[i]), mix(r, c[i]), mix(s, d[i])
		}
		state = [4]uint32{p, q, r, s}
		for i := range lanes {
			if lanes[i] = lanes[i][n:]; len(lanes[i]) == 0 {
				sum += finish(state[i])
			}
		}
	}
	for i, rest := range lanes {
		if len(rest) > 0 {
			sum += rest.additive(state[i])
		}
	}
	return sum
}

// TrainsHash returns the world's UnitsHash.
func (w *World) TrainsHash(scheme Scheme) uint32 {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	all, ends := s.words[:0], s.ends[:0]
	w.prefetch()
	w.prefetchNodes()
	for i := range w.trains {
		if scheme == FNV {
			i = int(w.byID[i])
		}
		train := &w.trains[i]
		if p := &train.Position; p.Exists() {
			all = all.train(train, scheme, len(ends)).position(p.Length, p.DistanceToNext, len(p.Nodes), scheme)
			for _, node := range p.Nodes {
				all = all.dest(&node.Dest)
			}
			ends = append(ends, len(all))
		}
	}
	s.words, s.ends = all, ends
	return all.hash(ends, scheme)
}

// HashTrains returns the UnitsHash of trains as they were sent, with no graph and no trim.
func HashTrains(scheme Scheme, trains []protocol.Train) uint32 {
	if scheme == FNV {
		trains = slices.SortedStableFunc(slices.Values(trains), func(a, b protocol.Train) int {
			return bytes.Compare(a.Simulation.TrainID[:], b.Simulation.TrainID[:])
		})
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	all, ends := s.words[:0], s.ends[:0]
	for i := range trains {
		sent, p := &trains[i].Simulation, trains[i].RailPosition
		if p == nil && scheme == Additive {
			continue
		}
		all = all.train(&Train{
			ID: sent.TrainID, Motion: Motion{sent.CurrentSpeed, sent.AccumulatedDistance},
			Mascon: sent.MasconLevel, BranchIndex: sent.ManualBranchSelectionIndex, cars: sent.Cars,
		}, scheme, len(ends))
		if p == nil {
			all = append(all, minusOne)
		} else {
			all = all.position(p.TrainLength, p.DistanceToNextNode, len(p.RailNodes), scheme)
			for j := range p.RailNodes {
				all = all.dest(&p.RailNodes[j])
			}
		}
		ends = append(ends, len(all))
	}
	s.words, s.ends = all, ends
	return all.hash(ends, scheme)
}
