package cause

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// hashForm is a way in which a server's hash may differ from the game's. A wrong hash is no counter-example that anyone
// could learn from, so here a list of common mistakes is all that helps.
type hashForm struct {
	// text follows the words "the server's hash".
	text string
	// field is the field of a train that it concerns, if there is just one.
	field sim.Fields
	rules sim.HashRules
	// garble is what the server makes of each train first, and send what becomes of a right hash on its way.
	garble garble
	send   func(hash, otherHash uint32) uint32
}

// hashForms has the simplest first.
var hashForms = sync.OnceValue(func() []hashForm {
	const tailFirst = " tail first, where the game takes them head first"
	return slices.Concat(sendForms, numberForms(), guidForms(), arithmeticForms(), []hashForm{
		{text: "takes a train's cars" + tailFirst, field: sim.FieldCars, garble: carsTailFirst},
		{text: "takes a train's nodes" + tailFirst, field: sim.FieldNodes, garble: nodesTailFirst},
		{text: "takes its lists in the server's own order, where the game sorts a node's edges, and under FNV " +
			"the trains", rules: sim.HashRules{Unsorted: true}},
		{text: "leaves out the number of trains", rules: sim.HashRules{Uncounted: true}},
		{text: "leaves out each train's rank", rules: sim.HashRules{Unranked: true}},
	}, orderForms(), valueForms())
})

var sendForms = []hashForm{
	{text: "is sent in the other hash's place", send: func(_, other uint32) uint32 { return other }},
	{text: "is sent with its bytes reversed", send: func(h, _ uint32) uint32 { return bits.ReverseBytes32(h) }},
	{text: "is sent without its top bit; it is an unsigned 32-bit number",
		send: func(h, _ uint32) uint32 { return h & math.MaxInt32 }},
	{text: "is sent as 0; a tick that is not hashed has ffffffff for both hashes",
		send: func(_, _ uint32) uint32 { return 0 }},
	{text: "is ffffffff beside a real hash; only a pair of these means that a tick is not hashed",
		send: func(_, _ uint32) uint32 { return protocol.DummyHash }},
}

// reworded changes the words of each value of some parts that has so many.
func reworded(count int, change func([]uint32) []uint32, parts ...sim.HashPart) sim.HashRules {
	return sim.HashRules{Edit: func(values []sim.HashValue) []sim.HashValue {
		for i, value := range values {
			if len(value.Words) == count && slices.Contains(parts, value.Part) {
				values[i].Words = change(value.Words)
			}
		}
		return values
	}}
}

func words(all ...uint32) []uint32 { return all }

// numberForms are ways to take the low and the high word of 64 bits.
func numberForms() (forms []hashForm) {
	single := func(w []uint32) float32 { return float32(math.Float64frombits(uint64(w[1])<<32 | uint64(w[0]))) }
	for _, way := range []struct {
		how  string
		take func(w []uint32) []uint32
	}{
		{"high word first, where the game takes the low word first",
			func(w []uint32) []uint32 { return words(w[1], w[0]) }},
		{"as big-endian bytes, where the game takes its low word and then its high word",
			func(w []uint32) []uint32 { return words(bits.ReverseBytes32(w[1]), bits.ReverseBytes32(w[0])) }},
		{"by its low word alone, where the game takes both", func(w []uint32) []uint32 { return w[:1] }},
		{"with its low word in the place of its high word too, as a shift by 32 gives where shifts have 32 bits",
			func(w []uint32) []uint32 { return words(w[0], w[0]) }},
		{"cut to 32 bits, with 0 for its high word", func(w []uint32) []uint32 { return words(w[0], 0) }},
		{"as the one word of a float32, where the game takes all 64 bits",
			func(w []uint32) []uint32 { return words(math.Float32bits(single(w))) }},
		{"rounded to float32, where the game takes all 64 bits", func(w []uint32) []uint32 {
			both := math.Float64bits(float64(single(w)))
			return words(uint32(both), uint32(both>>32))
		}},
	} {
		add := func(what string, field sim.Fields, parts ...sim.HashPart) {
			rules := reworded(2, way.take, parts...)
			forms = append(forms, hashForm{text: "takes " + what + " " + way.how, field: field, rules: rules})
		}
		add("a double", 0, sim.PartSpeed, sim.PartAccumulated)
		add("a car's 64-bit id", 0, sim.PartCarID)
		add("a double and a car's 64-bit id", 0, sim.PartSpeed, sim.PartAccumulated, sim.PartCarID)
		add("the speed", sim.FieldSpeed, sim.PartSpeed)
		add("the accumulated distance", sim.FieldAccumulated, sim.PartAccumulated)
	}
	return forms
}

// arithmeticForms are mostly those of a language without unsigned 32-bit integers.
func arithmeticForms() []hashForm {
	// A round multiplies, and then folds the product's high bits into its low ones.
	with := func(round func(x, factor uint32, shift int) uint32) sim.HashRules {
		return sim.HashRules{
			Mix:    func(h, word uint32) uint32 { return round(h^word, sim.MixFactor, 15) },
			Finish: func(h uint32) uint32 { return round(h, sim.FinishFactor, 16) },
		}
	}
	signed := func(x, factor uint32, shift int) uint32 { return x*factor ^ uint32(int32(x*factor)>>shift) }
	floating := func(x, factor uint32, shift int) uint32 {
		product := uint32(int64(float64(int32(x)) * float64(factor)))
		return product ^ product>>shift
	}
	return []hashForm{
		{text: "shifts right with the sign, where the game's shifts are unsigned", rules: with(signed)},
		{text: "multiplies in floating point, which loses the product's low bits; use a 32-bit multiplication " +
			"such as Math.imul", rules: with(floating)},
		{text: "leaves out the final mix of each term",
			rules: sim.HashRules{Finish: func(h uint32) uint32 { return h }}},
	}
}

// guidOf turns the words that the game hashes back into a guid.
func guidOf(w []uint32) (g protocol.GUID) {
	for i, word := range w {
		binary.LittleEndian.PutUint32(g[4*i:], word)
	}
	slices.Reverse(g[:4])
	slices.Reverse(g[4:6])
	slices.Reverse(g[6:8])
	return g
}

// guidForms read a guid's bytes in either layout and either byte order, and take the words forwards or backwards.
func guidForms() (forms []hashForm) {
	example := words(0x00112233, 0x66774455, 0xbbaa9988, 0xffeeddcc)
	for choices := 1; choices < 8; choices++ {
		inTextOrder, bigEndian, backwards := choices&1 != 0, choices&2 != 0, choices&4 != 0
		change := func(w []uint32) []uint32 {
			inText := guidOf(w)
			for i := range w {
				if inTextOrder {
					w[i] = binary.LittleEndian.Uint32(inText[4*i:])
				}
				if bigEndian {
					w[i] = bits.ReverseBytes32(w[i])
				}
			}
			if backwards {
				slices.Reverse(w)
			}
			return w
		}
		text := fmt.Sprintf("takes the guid %s as the words %08x, where the game takes %08x",
			guidOf(example), change(slices.Clone(example)), example)
		rules := reworded(4, change, sim.PartTrainID, sim.PartCarType, sim.PartNodeGUID, sim.PartRailType)
		// A server that holds its guids in that form also sorts its trains by it.
		held := func(s *protocol.Simulation, _ *protocol.RailPosition) {
			s.TrainID = guidOf(change(words(sim.GUIDWords(&s.TrainID))))
		}
		ofTypes := reworded(4, change, sim.PartCarType, sim.PartNodeGUID, sim.PartRailType)
		forms = append(forms, hashForm{text: text, rules: rules}, hashForm{text: text, rules: ofTypes, garble: held})
	}
	return forms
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

// fieldOf returns the field of a train that a part belongs to. A Dest is also part of the rails, and so has none.
func fieldOf(part sim.HashPart) sim.Fields {
	if sim.PartCarID <= part && part <= sim.PartWeight {
		return sim.FieldCars
	}
	return map[sim.HashPart]sim.Fields{
		sim.PartSpeed: sim.FieldSpeed, sim.PartAccumulated: sim.FieldAccumulated, sim.PartMascon: sim.FieldMascon,
		sim.PartBranch: sim.FieldBranch, sim.PartCarCount: sim.FieldCars, sim.PartLength: sim.FieldLength,
		sim.PartDistance: sim.FieldDistance, sim.PartNodeCount: sim.FieldNodes,
	}[part]
}

// either ends a form that would fit as well if it were the snapshot's, beside a right hash.
const either = ", unless it is the snapshots that do"

// valueForms change every value of one part in the same way.
func valueForms() (forms []hashForm) {
	for _, way := range []struct {
		how  string
		take func(int32) int32
	}{
		{"as 0", func(int32) int32 { return 0 }},
		{"without its sign", func(x int32) int32 { return max(x, -x) }},
		{"negated" + either, func(x int32) int32 { return -x }},
		{"with its lowest bit inverted" + either, func(x int32) int32 { return x ^ 1 }},
		{"cut to 16 bits", func(x int32) int32 { return x & math.MaxUint16 }},
		{"cut to 8 bits", func(x int32) int32 { return x & math.MaxUint8 }},
	} {
		for part, name := range slices.Concat(partNames...) {
			change := func(w []uint32) []uint32 { return words(uint32(way.take(int32(w[0])))) }
			rules := reworded(1, change, sim.HashPart(part))
			text := "takes " + name + " " + way.how
			forms = append(forms, hashForm{text: text, field: fieldOf(sim.HashPart(part)), rules: rules})
		}
	}
	return forms
}

// orderForms leave out one part, or swap two of a record.
func orderForms() (forms []hashForm) {
	var part sim.HashPart
	for _, record := range partNames {
		for i, name := range record {
			forms = append(forms, hashForm{text: "leaves out " + name, field: fieldOf(part), rules: leftOut(part)})
			for n, other := range record[i+1:] {
				text := fmt.Sprintf("has %s and %s in each other's place%s", name, other, either)
				forms = append(forms, hashForm{text: text, rules: swapped(part, part+1+sim.HashPart(n))})
			}
			part++
		}
	}
	counts := leftOut(sim.PartCarCount, sim.PartNodeCount)
	return append(forms, hashForm{text: "leaves out the number of cars and the number of nodes", rules: counts})
}

func leftOut(parts ...sim.HashPart) sim.HashRules {
	return sim.HashRules{Edit: func(values []sim.HashValue) []sim.HashValue {
		return slices.DeleteFunc(values, func(v sim.HashValue) bool { return slices.Contains(parts, v.Part) })
	}}
}

func swapped(first, second sim.HashPart) sim.HashRules {
	return sim.HashRules{Edit: func(values []sim.HashValue) []sim.HashValue {
		at := -1
		for i, value := range values {
			if value.Part == first {
				at = i
			} else if value.Part == second && at >= 0 {
				values[at], values[i] = value, values[at]
			}
		}
		return values
	}}
}
