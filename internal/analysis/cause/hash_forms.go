package cause

import (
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

// hashForm is a way in which a server may hash its state.
type hashForm struct {
	sim.HashRules
	// garble is what the server makes of each train first.
	garble garble
}

func (f *hashForm) trains(trains []protocol.Train) uint32 {
	return f.Trains(f.garble.all(trains))
}

// formChange is one way in which a server's hash may differ from the game's.
type formChange struct {
	// text follows the words "the server's hash".
	text string
	// field is the field of a train that it concerns, if there is just one.
	field sim.Fields
	cost  float64
	apply func(*hashForm)
}

var formChanges = sync.OnceValue(func() []formChange {
	all := slices.Concat(numberChanges(), listChanges(), arithmeticChanges(), guidChanges(), orderChanges())
	slices.SortStableFunc(all, func(a, b formChange) int { return cmp.Compare(a.cost, b.cost) })
	return all
})

func garbled(g garble) func(*hashForm) {
	return func(f *hashForm) { f.garble = g }
}

func edited(edit func([]sim.HashValue) []sim.HashValue) func(*hashForm) {
	return func(f *hashForm) { f.Edit = edit }
}

// reworded changes the words of each value of some parts that has so many.
func reworded(count int, change func([]uint32) []uint32, parts ...sim.HashPart) func(*hashForm) {
	return edited(func(values []sim.HashValue) []sim.HashValue {
		for i, value := range values {
			if len(value.Words) == count && slices.Contains(parts, value.Part) {
				values[i].Words = change(value.Words)
			}
		}
		return values
	})
}

func words(all ...uint32) []uint32 { return all }

func asDouble(w []uint32) float64 { return math.Float64frombits(uint64(w[1])<<32 | uint64(w[0])) }

func lowFirst(x uint64) []uint32 { return words(uint32(x), uint32(x>>32)) }

// wideForms are ways to take the low and the high word of 64 bits.
var wideForms = []struct {
	how  string
	take func(low, high uint32) []uint32
}{
	{"high word first, where the game takes the low word first", func(l, h uint32) []uint32 { return words(h, l) }},
	{"as big-endian bytes, where the game takes its low word and then its high word", func(l, h uint32) []uint32 {
		return words(bits.ReverseBytes32(h), bits.ReverseBytes32(l))
	}},
	{"by its low word alone, where the game takes both", func(l, _ uint32) []uint32 { return words(l) }},
	{"with its low word in the place of its high word too, as a shift by 32 gives where shifts have 32 bits",
		func(l, _ uint32) []uint32 { return words(l, l) }},
	{"cut to 32 bits, with 0 for its high word", func(l, _ uint32) []uint32 { return words(l, 0) }},
	{"cut to 32 bits, with the sign for its high word", func(l, _ uint32) []uint32 {
		return words(l, uint32(int32(l)>>31))
	}},
	{"as one word, the xor of its two, where the game takes both", func(l, h uint32) []uint32 { return words(l ^ h) }},
}

func numberChanges() (all []formChange) {
	addDouble := func(how string, cost float64, change func([]uint32) []uint32) {
		all = append(all,
			formChange{"takes a double " + how, 0, cost, reworded(2, change, sim.PartSpeed, sim.PartAccumulated)},
			formChange{"takes the speed " + how, sim.FieldSpeed, cost + 3, reworded(2, change, sim.PartSpeed)},
			formChange{
				"takes the accumulated distance " + how, sim.FieldAccumulated, cost + 3,
				reworded(2, change, sim.PartAccumulated),
			})
	}
	for _, wide := range wideForms {
		change := func(w []uint32) []uint32 { return wide.take(w[0], w[1]) }
		addDouble(wide.how, 4, change)
		all = append(all,
			formChange{"takes a car's 64-bit id " + wide.how, 0, 4, reworded(2, change, sim.PartCarID)},
			formChange{
				"takes a double and a car's 64-bit id " + wide.how, 0, 4,
				reworded(2, change, sim.PartSpeed, sim.PartAccumulated, sim.PartCarID),
			})
	}
	addDouble("as the one word of a float32, where the game takes all 64 bits", 4, func(w []uint32) []uint32 {
		return words(math.Float32bits(float32(asDouble(w))))
	})
	addDouble("rounded to float32, where the game takes all 64 bits", 4, func(w []uint32) []uint32 {
		return lowFirst(math.Float64bits(narrow(asDouble(w))))
	})
	return all
}

func listChanges() []formChange {
	const tailFirst = " tail first, where the game takes them head first"
	return []formChange{
		{"takes a train's cars" + tailFirst, sim.FieldCars, 4, garbled(carsTailFirst)},
		{"takes a train's nodes" + tailFirst, sim.FieldNodes, 4, garbled(nodesTailFirst)},
		{"takes its lists in the server's own order, where the game sorts a node's edges, and under FNV the trains",
			0, 4, func(f *hashForm) { f.Unsorted = true }},
		{"leaves out the number of trains", 0, 5, func(f *hashForm) { f.Uncounted = true }},
		{"leaves out each train's rank", 0, 5, func(f *hashForm) { f.Unranked = true }},
	}
}

// arithmeticChanges are mostly those of a language without unsigned 32-bit integers.
func arithmeticChanges() []formChange {
	// A round multiplies, and then folds the product's high bits into its low ones.
	additive := func(text string, round func(x, factor uint32, shift int) uint32) formChange {
		return formChange{text, 0, 5, func(f *hashForm) {
			if f.Scheme == sim.Additive {
				f.Mix = func(h, word uint32) uint32 { return round(h^word, sim.MixFactor, 15) }
				f.Finish = func(h uint32) uint32 { return round(h, sim.FinishFactor, 16) }
			}
		}}
	}
	return []formChange{
		additive("shifts right with the sign, where the game's shifts are unsigned",
			func(x, factor uint32, shift int) uint32 { return x*factor ^ uint32(int32(x*factor)>>shift) }),
		additive("multiplies in floating point, which loses the product's low bits; use a 32-bit multiplication "+
			"such as Math.imul", func(x, factor uint32, shift int) uint32 {
			product := uint32(int64(float64(int32(x)) * float64(factor)))
			return product ^ product>>shift
		}),
		{"leaves out the final mix of each term", 0, 5, func(f *hashForm) {
			f.Finish = func(h uint32) uint32 { return h }
		}},
	}
}

// dotNetBytes turns a guid's bytes from the order of its text into that of .NET's memory, or back.
func dotNetBytes(g protocol.GUID) protocol.GUID {
	slices.Reverse(g[:4])
	slices.Reverse(g[4:6])
	slices.Reverse(g[6:8])
	return g
}

func guidWords(g protocol.GUID) []uint32 { return words(sim.GUIDWords(&g)) }

func guidOf(w []uint32) (g protocol.GUID) {
	for i, word := range w {
		binary.LittleEndian.PutUint32(g[4*i:], word)
	}
	return dotNetBytes(g)
}

// guidChanges reads a guid's bytes in either layout and either byte order, and takes the words forwards or backwards.
func guidChanges() (all []formChange) {
	example := guidOf(words(0x00112233, 0x66774455, 0xbbaa9988, 0xffeeddcc))
	for choices := 1; choices < 8; choices++ {
		inTextOrder, bigEndian, backwards := choices&1 != 0, choices&2 != 0, choices&4 != 0
		change := func(w []uint32) []uint32 {
			if inTextOrder {
				w = guidWords(dotNetBytes(guidOf(w)))
			}
			for i := 0; i < len(w) && bigEndian; i++ {
				w[i] = bits.ReverseBytes32(w[i])
			}
			if backwards {
				slices.Reverse(w)
			}
			return w
		}
		text := fmt.Sprintf("takes the guid %s as the words %08x, where the game takes %08x",
			example, change(guidWords(example)), guidWords(example))
		ofTypes := reworded(4, change, sim.PartCarType, sim.PartNodeGUID, sim.PartRailType)
		ofAll := reworded(4, change, sim.PartTrainID, sim.PartCarType, sim.PartNodeGUID, sim.PartRailType)
		all = append(all, formChange{text, 0, 4, ofAll})
		// A server that holds its guids in that form also sorts its trains by it.
		all = append(all, formChange{text, 0, 7, func(f *hashForm) {
			ofTypes(f)
			garbled(func(s *protocol.Simulation, _ *protocol.RailPosition) {
				s.TrainID = guidOf(change(guidWords(s.TrainID)))
			})(f)
		}})
	}
	return all
}

// partNames has the names of sim's parts, by the record that they make up.
var partNames = [][]string{
	{
		"a train's id", "the speed", "the accumulated distance", "the mascon", "the branch index", "the number of cars",
		"the train's length", "the distance to the next node", "the number of nodes",
	},
	{"a car's id", "a car's type", "a car's facing", "a car's weight"},
	{"a Dest's x", "a Dest's y", "a Dest's z", "a Dest's component index", "a Dest's side"},
	{"a node's guid", "a node's origin", "a node's front control point", "a node's back control point"},
	{"an edge's end", "an edge's length", "an edge's rail type", "an edge's drawable flag"},
}

// orderChanges leave out one part, or swap two of a record.
func orderChanges() (all []formChange) {
	var part sim.HashPart
	for _, record := range partNames {
		for i, name := range record {
			all = append(all, formChange{"leaves out " + name, 0, 6, leftOut(part)})
			for apart := 1; i+apart < len(record); apart++ {
				text := fmt.Sprintf("has %s and %s in each other's place", name, record[i+apart])
				cost := 6 + float64(min(apart, 3))
				all = append(all, formChange{text, 0, cost, swapped(part, part+sim.HashPart(apart))})
			}
			part++
		}
	}
	counts := leftOut(sim.PartCarCount, sim.PartNodeCount)
	return append(all, formChange{"leaves out the number of cars and the number of nodes", 0, 6, counts})
}

func leftOut(parts ...sim.HashPart) func(*hashForm) {
	return edited(func(values []sim.HashValue) []sim.HashValue {
		return slices.DeleteFunc(values, func(v sim.HashValue) bool { return slices.Contains(parts, v.Part) })
	})
}

func swapped(first, second sim.HashPart) func(*hashForm) {
	return edited(func(values []sim.HashValue) []sim.HashValue {
		at := -1
		for i, value := range values {
			if value.Part == first {
				at = i
			} else if value.Part == second && at >= 0 {
				values[at], values[i] = value, values[at]
			}
		}
		return values
	})
}
