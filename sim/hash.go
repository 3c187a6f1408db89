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

// The multipliers of the additive scheme: for taking in a word, and for the final mix of a term.
const (
	MixFactor    = 0x85EBCA6B
	FinishFactor = 0xC2B2AE35
)

const (
	trainSeed = 0x756E6974
	nodeSeed  = 0x7261696C
	edgeSeed  = 0x65646765
	idSpread  = 0x9E3779B1

	fnvOffset      = 2166136261
	fnvPrime       = 16777619
	fnvNodeMarker  = 0x17F15C3D
	fnvEdgesMarker = 0x3F6A2B1D
	fnvSlotMarker  = 0x7F00

	minusOne = math.MaxUint32
)

// HashTrains returns the UnitsHash of trains as they were sent, with no graph and no trim.
func HashTrains(scheme Scheme, trains []protocol.Train) uint32 {
	return HashRules{Scheme: scheme}.Trains(trains)
}

// Hash returns the RailGraphHash. It is cached until the next edit.
func (g *Graph) Hash(scheme Scheme) uint32 {
	const cached = 1 << 32
	hash := g.hashes[scheme].Load()
	if hash == 0 {
		hash = uint64(HashRules{Scheme: scheme}.Rails(g))
		g.hashes[scheme].Store(cached | hash)
	}
	return uint32(hash)
}

// Mix takes one word into a hash.
func (s Scheme) Mix(h, word uint32) uint32 {
	if s == FNV {
		return fnv(h, word)
	}
	return mix(h, word)
}

func (s Scheme) chain(h uint32, words []uint32) uint32 {
	for _, word := range words {
		h = s.Mix(h, word)
	}
	return h
}

func fnv(h, word uint32) uint32 { return (h ^ word) * fnvPrime }

func mix(h, word uint32) uint32 {
	x := (h ^ word) * MixFactor
	return x ^ x>>15
}

func finish(h uint32) uint32 {
	x := h * FinishFactor
	return x ^ x>>16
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

// GUIDWords returns a guid as both schemes take it. That follows .NET's byte order, in which the first three groups
// are little-endian.
func GUIDWords(g *protocol.GUID) (a, b, c, d uint32) {
	return binary.BigEndian.Uint32(g[:4]), bits.RotateLeft32(binary.BigEndian.Uint32(g[4:8]), 16),
		binary.LittleEndian.Uint32(g[8:12]), binary.LittleEndian.Uint32(g[12:])
}
