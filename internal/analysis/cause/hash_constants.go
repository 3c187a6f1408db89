package cause

import (
	"fmt"
	"math/bits"
	"slices"

	"example.com/trainbot/sim"
)

// hashConstants are the numbers of a hash that a server has to copy.
type hashConstants struct {
	trainSeed, countSeed, nodeSeed, edgeSeed, spread uint32
	offset, nodeMarker, edgesMarker, slotMarker      uint32
}

var gameHashConstants = hashConstants{
	additiveTrainSeed, additiveTrainSeed, additiveNodeSeed, additiveEdgeSeed, additiveSpread,
	fnvOffset, fnvNodeMarker, fnvEdgesMarker, fnvSlotMarker,
}

// miscopied lists what a constant may have become: a well-known one, or itself with one slip in its hex digits.
func miscopied(game uint32) (all []uint32) {
	all = []uint32{
		0, 1, bits.ReverseBytes32(game), game >> 4,
		additiveTrainSeed, additiveNodeSeed, additiveEdgeSeed, additiveMix, additiveFinish, additiveSpread, fnvOffset, fnvPrime,
		0x9E3779B9, 0x85EBCA77, 0xC2B2AE3D, 0xCC9E2D51, 0x1B873593, // those of MurmurHash and xxHash
	}
	for shift := 0; shift < 32; shift += 4 {
		for change := uint32(1); change < 16; change++ {
			all = append(all, game^change<<shift)
		}
		if shift < 28 {
			swap := (game>>shift ^ game>>(shift+4)) & 15
			all = append(all, game^swap<<shift^swap<<(shift+4))
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(x uint32) bool { return x == game })
}

// constantVariants has one wrong constant each.
func constantVariants(scheme sim.Scheme) (all []formVariant) {
	add := func(name string, game uint32, trains, rails bool, set func(*form, uint32)) {
		for _, x := range miscopied(game) {
			text := fmt.Sprintf("has 0x%08X for %s, where the game has 0x%08X", x, name, game)
			all = append(all, formVariant{text, "", 12, func(f *form) { set(f, x) }, trains, rails})
		}
	}
	if scheme == sim.FNV {
		add("its first value", fnvOffset, true, true, func(f *form, x uint32) { f.offset = x })
		add("its multiplier", fnvPrime, true, true, func(f *form, x uint32) { f.mix = func(h, word uint32) uint32 { return (h ^ word) * x } })
		add("a node's marker", fnvNodeMarker, false, true, func(f *form, x uint32) { f.nodeMarker = x })
		add("the marker before the edges", fnvEdgesMarker, false, true, func(f *form, x uint32) { f.edgesMarker = x })
		add("the marker of a node's edges", fnvSlotMarker, false, true, func(f *form, x uint32) { f.slotMarker = x })
		return all
	}
	add("the seed", additiveTrainSeed, true, false, func(f *form, x uint32) { f.trainSeed, f.countSeed = x, x })
	add("the multiplier that takes in a word", additiveMix, true, true, func(f *form, x uint32) {
		f.mix = func(h, word uint32) uint32 { h = (h ^ word) * x; return h ^ h>>15 }
	})
	add("the multiplier of the final mix", additiveFinish, true, true, func(f *form, x uint32) {
		f.finish = func(h uint32) uint32 { h *= x; return h ^ h>>16 }
	})
	add("the seed of each train", additiveTrainSeed, true, false, func(f *form, x uint32) { f.trainSeed = x })
	add("the seed of the number of trains", additiveTrainSeed, true, false, func(f *form, x uint32) { f.countSeed = x })
	add("the seed of a node", additiveNodeSeed, false, true, func(f *form, x uint32) { f.nodeSeed = x })
	add("the seed of a node's edges", additiveEdgeSeed, false, true, func(f *form, x uint32) { f.edgeSeed = x })
	add("the multiplier of a node's id", additiveSpread, false, true, func(f *form, x uint32) { f.spread = x })
	return all
}
