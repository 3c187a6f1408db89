package sim

import (
	"encoding/binary"
	"math"
	"math/bits"

	"example.com/trainbot/protocol"
)

// Scheme is one of the game's two ways of hashing its state.
type Scheme uint8

// The hash schemes.
const (
	// Additive is the scheme of builds from 2026-10-23 on.
	Additive Scheme = iota
	// FNV is the scheme of earlier builds.
	FNV
	schemeCount
)

func (s Scheme) String() string {
	if s == FNV {
		return "fnv"
	}
	return "additive"
}

const (
	fnvOffset = 2166136261
	minusOne  = math.MaxUint32
)

// words is state as both schemes take it in.
type words []uint32

func mix(h, word uint32) uint32 {
	x := (h ^ word) * 0x85EBCA6B
	return x ^ x>>15
}

func mix64(h uint32, v uint64) uint32 { return mix(mix(h, uint32(v)), uint32(v>>32)) }

func finish(h uint32) uint32 {
	x := h * 0xC2B2AE35
	return x ^ x>>16
}

func (w words) additive(h uint32) uint32 {
	for _, word := range w {
		h = mix(h, word)
	}
	return finish(h)
}

func (w words) fnv(h uint32) uint32 {
	for _, word := range w {
		h = (h ^ word) * 16777619
	}
	return h
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// count is -1 for an empty list.
func count(n int) uint32 {
	if n == 0 {
		return minusOne
	}
	return uint32(n)
}

// guidWords follows .NET's byte order, in which the first three groups are little-endian.
func guidWords(g *protocol.GUID) (a, b, c, d uint32) {
	return binary.BigEndian.Uint32(g[:4]), bits.RotateLeft32(binary.BigEndian.Uint32(g[4:8]), 16),
		binary.LittleEndian.Uint32(g[8:12]), binary.LittleEndian.Uint32(g[12:])
}

func (w words) guid(g *protocol.GUID) words {
	a, b, c, d := guidWords(g)
	return append(w, a, b, c, d)
}

func (w words) dest(d *protocol.Dest) words {
	if *d == protocol.DefaultDest() {
		return append(w, minusOne)
	}
	p := &d.BlockPosition
	return append(w, uint32(p.X), uint32(p.Y), uint32(p.Z), uint32(d.ComponentIndex), bit(d.IsFrontSide))
}

func (w words) vector(v protocol.Vec3) words {
	return append(w, math.Float32bits(v.X), math.Float32bits(v.Y), math.Float32bits(v.Z))
}
