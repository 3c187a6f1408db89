package sim

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

// TrainsHash returns the world's UnitsHash. It is HashTrains written for speed, since every bot takes it.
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
				h := mix(mix(mix(chains[i], uint32(p.Length)), uint32(p.DistanceToNext)), uint32(len(p.Nodes)))
				for _, node := range p.Nodes {
					h = mixDest(h, &node.Dest)
				}
				sum, hashed = sum+finish(h), hashed+1
			}
		}
	}
	return sum + finish(trainSeed^hashed)
}

func mixMotion(t *Train) uint32 {
	a, b, c, d := GUIDWords(&t.ID)
	h := mix(mix(mix(mix(trainSeed, a), b), c), d)
	h = mix64(mix64(h, math.Float64bits(t.Speed)), math.Float64bits(t.Accumulated))
	return mix(mix(mix(h, uint32(t.Mascon)), uint32(t.BranchIndex)), count(len(t.cars)))
}

func mixCars(h uint32, t *Train) uint32 {
	flipped := bit(t.flipped)
	for i, step := int(flipped)*(len(t.cars)-1), 1-2*int(flipped); uint(i) < uint(len(t.cars)); i += step {
		car := &t.cars[i]
		a, b, c, d := GUIDWords(&car.TypeID)
		h = mix(mix(mix(mix(mix64(h, uint64(car.ID)), a), b), c), d)
		h = mix(mix(h, bit(car.IsFacingForward)^flipped), uint32(car.Weight))
	}
	return h
}

func mix64(h uint32, v uint64) uint32 { return mix(mix(h, uint32(v)), uint32(v>>32)) }

func mixDest(h uint32, d *protocol.Dest) uint32 {
	if *d == protocol.DefaultDest() {
		return mix(h, minusOne)
	}
	p := &d.BlockPosition
	h = mix(mix(mix(h, uint32(p.X)), uint32(p.Y)), uint32(p.Z))
	return mix(mix(h, uint32(d.ComponentIndex)), bit(d.IsFrontSide))
}

func (w *World) fnvTrainsHash() uint32 {
	var placed, rank uint32
	for i := range w.trains {
		placed += bit(w.trains[i].Position.Exists())
	}
	h := fnv(fnvOffset, placed)
	for _, i := range w.byID {
		if t := &w.trains[i]; t.Position.Exists() {
			h = fnvPosition(fnvTrain(fnv(h, rank), t), &t.Position)
			rank++
		}
	}
	return h
}

func fnvTrain(h uint32, t *Train) uint32 {
	h = fnv64(fnv64(fnvGUID(h, &t.ID), math.Float64bits(t.Speed)), math.Float64bits(t.Accumulated))
	h = fnv(fnv(fnv(h, uint32(t.Mascon)), uint32(t.BranchIndex)), count(len(t.cars)))
	for i := range t.cars {
		car := t.Car(i)
		h = fnvGUID(fnv64(h, uint64(car.ID)), &car.TypeID)
		h = fnv(fnv(h, bit(car.IsFacingForward)), uint32(car.Weight))
	}
	return h
}

func fnvPosition(h uint32, p *Position) uint32 {
	h = fnv(fnv(fnv(h, uint32(p.Length)), uint32(p.DistanceToNext)), uint32(len(p.Nodes)))
	for _, node := range p.Nodes {
		d := &node.Dest
		if *d == protocol.DefaultDest() {
			h = fnv(h, minusOne)
			continue
		}
		h = fnv(fnv(fnv(h, uint32(d.BlockPosition.X)), uint32(d.BlockPosition.Y)), uint32(d.BlockPosition.Z))
		h = fnv(fnv(h, uint32(d.ComponentIndex)), bit(d.IsFrontSide))
	}
	return h
}

func fnv64(h uint32, v uint64) uint32 { return fnv(fnv(h, uint32(v)), uint32(v>>32)) }

// fnvGUID shortens the zero guid to one word.
func fnvGUID(h uint32, g *protocol.GUID) uint32 {
	if g.IsZero() {
		return fnv(h, 0)
	}
	a, b, c, d := GUIDWords(g)
	return fnv(fnv(fnv(fnv(h, a), b), c), d)
}
