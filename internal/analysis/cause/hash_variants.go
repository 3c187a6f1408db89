package cause

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// formVariant is one way in which a server's hash may differ from the game's.
type formVariant struct {
	// text follows the words "the server's hash".
	text string
	// field is the field of a diff that it concerns, if there is just one.
	field  string
	cost   float64
	change func(*form)
	// trains and rails say which hashes it bears on.
	trains, rails bool
}

var partNames = [...]string{
	"a train's id", "the speed", "the accumulated distance", "the mascon", "the branch index", "the number of cars", "the cars",
	"the train's length", "the distance to the next node", "the number of nodes", "a train's nodes",
	"a car's id", "a car's type", "a car's facing", "a car's weight",
	"a Dest's x", "a Dest's y", "a Dest's z", "a Dest's component index", "a Dest's side",
	"a node's guid", "a node's Dest", "a node's origin", "a node's front control point", "a node's back control point",
	"an edge's end", "an edge's length", "an edge's rail type", "an edge's drawable flag",
}

var formVariants = sync.OnceValue(func() []formVariant {
	all := slices.Concat(valueVariants(), chainVariants(), guidVariants(), orderVariants())
	slices.SortStableFunc(all, func(a, b formVariant) int { return cmp.Compare(a.cost, b.cost) })
	return all
})

func valueVariants() (all []formVariant) {
	highFirst := func(w []uint32, x uint64) []uint32 { return append(w, uint32(x>>32), uint32(x)) }
	add := func(text string, change func(*form)) {
		all = append(all, formVariant{text, "", 4, change, true, false})
	}
	addDouble := func(how string, cost float64, words func([]uint32, float64) []uint32) {
		all = append(all,
			formVariant{"takes a double " + how, "", cost, func(f *form) { f.speed, f.fraction = words, words }, true, false},
			formVariant{"takes the speed " + how, "speed", cost + 3, func(f *form) { f.speed = words }, true, false},
			formVariant{"takes the accumulated distance " + how, "accumulated_distance", cost + 3, func(f *form) { f.fraction = words }, true, false})
	}
	for _, wide := range []struct {
		how   string
		words func([]uint32, uint64) []uint32
	}{
		{"high word first, where the game takes the low word first", highFirst},
		{"as big-endian bytes, where the game takes its low word and then its high word", func(w []uint32, x uint64) []uint32 { return lowFirst(w, bits.ReverseBytes64(x)) }},
		{"with the bytes of each word reversed", func(w []uint32, x uint64) []uint32 { return highFirst(w, bits.ReverseBytes64(x)) }},
		{"by its low word alone, where the game takes both", func(w []uint32, x uint64) []uint32 { return append(w, uint32(x)) }},
		{"by its high word alone, where the game takes both", func(w []uint32, x uint64) []uint32 { return append(w, uint32(x>>32)) }},
		{"as one word, the xor of its two, where the game takes both", func(w []uint32, x uint64) []uint32 { return append(w, uint32(x)^uint32(x>>32)) }},
	} {
		double := func(w []uint32, x float64) []uint32 { return wide.words(w, math.Float64bits(x)) }
		addDouble(wide.how, 4, double)
		add("takes a car's 64-bit id "+wide.how, func(f *form) { f.long = wide.words })
		add("takes a double and a car's 64-bit id "+wide.how, func(f *form) { f.speed, f.fraction, f.long = double, double, wide.words })
	}
	addDouble("as the one word of a float32, where the game takes all 64 bits", 4, func(w []uint32, x float64) []uint32 { return append(w, math.Float32bits(float32(x))) })
	addDouble("rounded to float32, where the game takes all 64 bits", 4, func(w []uint32, x float64) []uint32 { return gameDouble(w, narrow(x)) })
	for _, scale := range []float64{1, 100, 1000, 1024, 1e4, 1e6} {
		for _, whole := range []func(float64) float64{math.Trunc, math.RoundToEven} {
			how := "as a whole number, after multiplying it by " + number(scale) + ", where the game takes its bits"
			addDouble(how, 8, func(w []uint32, x float64) []uint32 { return append(w, uint32(int64(whole(x*scale)))) })
			addDouble(how, 8, func(w []uint32, x float64) []uint32 { return lowFirst(w, uint64(int64(whole(x*scale)))) })
		}
	}
	return append(all,
		formVariant{"takes a train's cars tail first, where the game takes them head first", "cars", 4, func(f *form) { f.carsReversed = true }, true, false},
		formVariant{"takes a train's nodes tail first, where the game takes them head first", "nodes", 4, func(f *form) { f.nodesReversed = true }, true, false},
		formVariant{"takes a train's nodes by id, where the game takes each one's Dest", "nodes", 4, func(f *form) { f.nodeIDs = true }, true, false},
		formVariant{"takes a node's edges in the order of their creation, where the game sorts them by end and length", "edges", 4, func(f *form) { f.edgesUnsorted = true }, false, true},
		formVariant{"takes a vector's parts as doubles, where the game takes float32", "", 4, func(f *form) {
			f.single = func(w []uint32, x float32) []uint32 { return lowFirst(w, math.Float64bits(float64(x))) }
		}, false, true},
		formVariant{"takes a vector's parts as whole numbers, where the game takes their bits", "", 5, func(f *form) { f.single = func(w []uint32, x float32) []uint32 { return append(w, uint32(int64(x))) } }, false, true},
		formVariant{"takes -0 in a vector as +0, where the game takes the bits as they are", "", 5, func(f *form) {
			f.single = func(w []uint32, x float32) []uint32 { return append(w, math.Float32bits(x+0)) }
		}, false, true},
		formVariant{"takes true as 0 and false as 1", "", 5, func(f *form) { f.truth = [2]uint32{1, 0} }, true, true},
		formVariant{"takes true as -1, where the game takes 1", "", 5, func(f *form) { f.truth[1] = math.MaxUint32 }, true, true},
		formVariant{"takes true as 1231 and false as 1237, where the game takes 1 and 0", "", 5, func(f *form) { f.truth = [2]uint32{1237, 1231} }, true, true})
}

// chainVariants change the arithmetic, mostly as a language without unsigned 32-bit integers would.
func chainVariants() (all []formVariant) {
	add := func(text string, rails bool, change func(*form)) {
		all = append(all, formVariant{text, "", 5, change, true, rails})
	}
	additive := func(text string, change func(*form)) {
		add(text, true, func(f *form) {
			if f.scheme == sim.Additive {
				change(f)
			}
		})
	}
	signedMix := func(h, word uint32) uint32 { x := (h ^ word) * additiveMix; return x ^ uint32(int32(x)>>15) }
	signedFinish := func(h uint32) uint32 { x := h * additiveFinish; return x ^ uint32(int32(x)>>16) }
	additive("shifts right with the sign, where the game's shifts are unsigned", func(f *form) { f.mix, f.finish = signedMix, signedFinish })
	additive("shifts right with the sign when it takes in a word, where the game's shift is unsigned", func(f *form) { f.mix = signedMix })
	additive("shifts right with the sign in the final mix, where the game's shift is unsigned", func(f *form) { f.finish = signedFinish })
	additive("leaves out the final mix of each term", func(f *form) { f.finish = func(h uint32) uint32 { return h } })
	additive("joins its terms by xor, where the game adds them", func(f *form) { f.combine = func(a, b uint32) uint32 { return a ^ b } })
	additive("shifts the product before cutting it to 32 bits", func(f *form) {
		f.mix = func(h, word uint32) uint32 { x := uint64(h^word) * additiveMix; return uint32(x ^ x>>15) }
		f.finish = func(h uint32) uint32 { x := uint64(h) * additiveFinish; return uint32(x ^ x>>16) }
	})
	additive("multiplies in floating point, which loses the product's low bits; use a 32-bit multiplication such as Math.imul", func(f *form) {
		times := func(a uint32, b float64) uint32 { return uint32(int64(float64(int32(a)) * b)) }
		f.mix = func(h, word uint32) uint32 { x := times(h^word, additiveMix); return x ^ x>>15 }
		f.finish = func(h uint32) uint32 { x := times(h, additiveFinish); return x ^ x>>16 }
	})
	for shift := range 4 {
		additive(fmt.Sprintf("shifts by %d when it takes in a word, where the game shifts by 15", 13+shift), func(f *form) {
			f.mix = func(h, word uint32) uint32 { x := (h ^ word) * additiveMix; return x ^ x>>(13+shift) }
		})
		additive(fmt.Sprintf("shifts by %d in the final mix, where the game shifts by 16", 13+shift), func(f *form) {
			f.finish = func(h uint32) uint32 { x := h * additiveFinish; return x ^ x>>(13+shift) }
		})
	}
	add("takes in each byte by itself, where the game takes whole words", true, func(f *form) {
		mix := f.mix
		f.mix = func(h, w uint32) uint32 { return mix(mix(mix(mix(h, w&0xFF), w>>8&0xFF), w>>16&0xFF), w>>24) }
	})
	add("reverses the bytes of every word", true, func(f *form) {
		mix := f.mix
		f.mix = func(h, word uint32) uint32 { return mix(h, bits.ReverseBytes32(word)) }
	})
	add("multiplies before the xor (FNV-1), where the game does so after it (FNV-1a)", true, func(f *form) {
		if f.scheme == sim.FNV {
			f.mix = func(h, word uint32) uint32 { return h*fnvPrime ^ word }
		}
	})
	add("leaves out the number of trains", false, func(f *form) { f.uncounted = true })
	add("leaves out each train's rank", false, func(f *form) { f.unranked = true })
	for _, order := range []struct {
		how string
		key func(protocol.GUID) []byte
	}{
		{"the signed value of their ids' first group", func(g protocol.GUID) []byte { g[0] ^= 0x80; return g[:] }},
		{"their ids' bytes in .NET's memory order", func(g protocol.GUID) []byte { g = dotNetBytes(g); return g[:] }},
		{"descending id", func(g protocol.GUID) []byte {
			return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, ^binary.BigEndian.Uint64(g[:])), ^binary.BigEndian.Uint64(g[8:]))
		}},
	} {
		add("sorts the trains by "+order.how+", where the game sorts by the id's text, ascending", false, func(f *form) {
			f.arrange = func(trains []*protocol.Train) {
				slices.SortFunc(trains, func(a, b *protocol.Train) int {
					return bytes.Compare(order.key(a.Simulation.TrainID), order.key(b.Simulation.TrainID))
				})
			}
		})
	}
	return all
}

// dotNetBytes turns a guid's bytes from the order of its text into that of .NET's memory, or back.
func dotNetBytes(g protocol.GUID) protocol.GUID {
	slices.Reverse(g[:4])
	slices.Reverse(g[4:6])
	slices.Reverse(g[6:8])
	return g
}

// guidVariants reads the bytes in either layout and either byte order, and then takes the four words in any order.
func guidVariants() (all []formVariant) {
	example := protocol.GUID{0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff}
	readers := []func(*protocol.GUID) [4]uint32{gameGUID}
	for _, layout := range []func(protocol.GUID) protocol.GUID{func(g protocol.GUID) protocol.GUID { return g }, dotNetBytes} {
		for _, order := range []binary.ByteOrder{binary.BigEndian, binary.LittleEndian} {
			readers = append(readers, func(g *protocol.GUID) [4]uint32 {
				b := layout(*g)
				return [4]uint32{order.Uint32(b[:]), order.Uint32(b[4:]), order.Uint32(b[8:]), order.Uint32(b[12:])}
			})
		}
	}
	readers = append(readers, func(g *protocol.GUID) [4]uint32 {
		w := gameGUID(g)
		return [4]uint32{w[0], bits.RotateLeft32(w[1], 16), w[2], w[3]}
	}, func(g *protocol.GUID) [4]uint32 {
		w := gameGUID(g)
		return [4]uint32{w[0], w[1], bits.ReverseBytes32(w[2]), bits.ReverseBytes32(w[3])}
	})
	seen := map[[4]uint32]bool{gameGUID(&example): true}
	for code := range 256 {
		order := [4]int{code >> 6, code >> 4 & 3, code >> 2 & 3, code & 3}
		if 1<<order[0]|1<<order[1]|1<<order[2]|1<<order[3] != 0b1111 {
			continue
		}
		cost := 9.0
		if order == [4]int{0, 1, 2, 3} || order == [4]int{3, 2, 1, 0} {
			cost = 4
		}
		for _, read := range readers {
			words := func(g *protocol.GUID) [4]uint32 {
				w := read(g)
				return [4]uint32{w[order[0]], w[order[1]], w[order[2]], w[order[3]]}
			}
			if !seen[words(&example)] {
				seen[words(&example)] = true
				text := fmt.Sprintf("takes the guid %s as the words %08x, where the game takes %08x", example, words(&example), gameGUID(&example))
				all = append(all, formVariant{text, "", cost, func(f *form) { f.guid = words }, true, true})
				if cost == 4 {
					all = append(all, formVariant{text, "", 7, func(f *form) { f.guid, f.arrange = words, byWords(words) }, true, false})
				}
			}
		}
	}
	return all
}

// byWords sorts trains as a server does that holds its guids in the form that it hashes.
func byWords(words func(*protocol.GUID) [4]uint32) func([]*protocol.Train) {
	key := func(t *protocol.Train) []uint32 {
		w := words(&t.Simulation.TrainID)
		return []uint32{w[0], bits.RotateLeft32(w[1], 16), bits.ReverseBytes32(w[2]), bits.ReverseBytes32(w[3])}
	}
	return func(trains []*protocol.Train) {
		slices.SortFunc(trains, func(a, b *protocol.Train) int { return slices.Compare(key(a), key(b)) })
	}
}

// orderVariants leave out one part, swap two, or move one elsewhere.
func orderVariants() (all []formVariant) {
	for record, parts := range gameForm(sim.Additive).order {
		seen := map[string]bool{string(parts): true}
		add := func(text string, cost float64, order []part) {
			if !seen[string(order)] {
				seen[string(order)] = true
				all = append(all, formVariant{text, "", cost, func(f *form) { f.order[record] = order }, record <= recordDest, record >= recordDest})
			}
		}
		for i, a := range parts {
			add("leaves out "+partNames[a], 6, slices.Delete(slices.Clone(parts), i, i+1))
			for j := i + 1; j < len(parts); j++ {
				swapped := slices.Clone(parts)
				swapped[i], swapped[j] = swapped[j], a
				add(fmt.Sprintf("has %s and %s in each other's place", partNames[a], partNames[parts[j]]), 6+float64(min(j-i, 3)), swapped)
			}
		}
		for i, a := range parts {
			rest := slices.Delete(slices.Clone(parts), i, i+1)
			for j, b := range rest {
				add(fmt.Sprintf("takes %s just before %s", partNames[a], partNames[b]), 10, slices.Insert(slices.Clone(rest), j, a))
			}
			add("takes "+partNames[a]+" last", 10, append(rest, a))
		}
		if record == recordTrain {
			for i, a := range parts {
				add("takes an extra word, which is 0 here, after "+partNames[a], 9, slices.Insert(slices.Clone(parts), i+1, partZero))
			}
			add("leaves out the number of cars and the number of nodes", 6, slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p == partCarCount || p == partNodeCount }))
		}
	}
	return all
}
