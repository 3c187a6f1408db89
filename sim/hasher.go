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

// hasher is the running hash of either scheme. They differ per word only in a constant and in whether the high bits
// are folded down. It is passed by value so that it stays in registers.
type hasher struct{ h, multiplier, fold uint32 }

func additive(seed uint32) hasher { return hasher{seed, 0x85EBCA6B, math.MaxUint32} }
func fnv() hasher                 { return hasher{fnvOffset, 16777619, 0} }

func finish(h uint32) uint32 {
	x := h * 0xC2B2AE35
	return x ^ x>>16
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func (s hasher) isFNV() bool { return s.fold == 0 }

func (s hasher) word(w uint32) hasher {
	x := (s.h ^ w) * s.multiplier
	s.h = x ^ x>>15&s.fold
	return s
}

func (s hasher) int(v int32) hasher   { return s.word(uint32(v)) }
func (s hasher) long(v uint64) hasher { return s.word(uint32(v)).word(uint32(v >> 32)) }

// count writes -1 for an empty list.
func (s hasher) count(n int) hasher {
	if n == 0 {
		n = -1
	}
	return s.word(uint32(n))
}

// guid takes the words of .NET's byte order, in which the first three groups are little-endian.
func (s hasher) guid(g *protocol.GUID) hasher {
	return s.word(binary.BigEndian.Uint32(g[:])).word(bits.RotateLeft32(binary.BigEndian.Uint32(g[4:]), 16)).
		long(binary.LittleEndian.Uint64(g[8:]))
}

// trainGUID is a guid in the train hash, where FNV writes the zero guid as one word.
func (s hasher) trainGUID(g *protocol.GUID) hasher {
	if s.isFNV() && g.IsZero() {
		return s.word(0)
	}
	return s.guid(g)
}

func (s hasher) dest(d *protocol.Dest) hasher {
	if d.ComponentIndex == -1 && *d == protocol.DefaultDest() {
		return s.word(minusOne)
	}
	return s.int(d.BlockPosition.X).int(d.BlockPosition.Y).int(d.BlockPosition.Z).int(d.ComponentIndex).word(bit(d.IsFrontSide))
}

func (s hasher) vector(v protocol.Vec3) hasher {
	return s.word(math.Float32bits(v.X)).word(math.Float32bits(v.Y)).word(math.Float32bits(v.Z))
}
