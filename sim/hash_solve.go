package sim

import (
	"slices"

	"example.com/trainbot/protocol"
)

// HashTerm is what one train's part of a hash has to come to, if that train alone is to turn the hash into another.
// Both schemes can be run backwards, so a train can be tested without hashing the others again.
type HashTerm struct {
	scheme     Scheme
	start, end uint32
}

// HashTerms returns the HashTerm of each train, for the hash want. All the trains must have a position.
func HashTerms(scheme Scheme, trains []protocol.Train, want uint32) map[protocol.GUID]HashTerm {
	terms := make(map[protocol.GUID]HashTerm, len(trains))
	var input record
	if scheme == Additive {
		missing := want - HashTrains(scheme, trains)
		for i := range trains {
			input.train(scheme, &trains[i])
			term := finish(scheme.chain(trainSeed, input.words)) + missing
			terms[trains[i].Simulation.TrainID] = HashTerm{scheme, trainSeed, (term ^ term>>16) * inverse(FinishFactor)}
		}
		return terms
	}
	trains = sortedByID(trains)
	starts, h := make([]uint32, len(trains)), fnv(fnvOffset, uint32(len(trains)))
	for rank := range trains {
		input.train(scheme, &trains[rank])
		starts[rank] = fnv(h, uint32(rank))
		h = scheme.chain(starts[rank], input.words)
	}
	for rank := range slices.Backward(trains) {
		input.train(scheme, &trains[rank])
		terms[trains[rank].Simulation.TrainID] = HashTerm{scheme, starts[rank], want}
		want = scheme.unmix(scheme.unchain(want, input.words)) ^ uint32(rank)
	}
	return terms
}

// Fits reports whether a state of the train gives the hash.
func (t HashTerm) Fits(train *protocol.Train) bool {
	input := record{words: make([]uint32, 0, 128)}
	input.train(t.scheme, train)
	return t.scheme.chain(t.start, input.words) == t.end
}

// SolvedWord is a word that gives a hash in the place of one of a train's, with all others as they are.
type SolvedWord struct {
	Part HashPart
	// Item counts the earlier values of that part, as for the second car's weight.
	Item       int
	Has, Takes uint32
}

// Solve returns a SolvedWord for each of a train's values that is one word long. Every word has a solution, so only a
// likely one says anything.
func (t HashTerm) Solve(train *protocol.Train) (solved []SolvedWord) {
	input := record{labelled: true}
	input.train(t.scheme, train)
	afters, h := make([]uint32, len(input.values)), t.end
	for i, value := range slices.Backward(input.values) {
		afters[i], h = h, t.scheme.unchain(h, value.Words)
	}
	var items [PartNothing + 1]int
	h = t.start
	for i, value := range input.values {
		if len(value.Words) == 1 && value.Part != PartNothing {
			takes := t.scheme.unmix(afters[i]) ^ h
			solved = append(solved, SolvedWord{value.Part, items[value.Part], value.Words[0], takes})
		}
		items[value.Part]++
		h = t.scheme.chain(h, value.Words)
	}
	return solved
}

// CountTerm is what the number of trains adds to an additive hash.
func CountTerm(trains int) uint32 { return finish(trainSeed ^ uint32(trains)) }

// unmix undoes Mix, up to the xor of the word.
func (s Scheme) unmix(h uint32) uint32 {
	if s == FNV {
		return h * inverse(fnvPrime)
	}
	return (h ^ h>>15 ^ h>>30) * inverse(MixFactor)
}

func (s Scheme) unchain(h uint32, words []uint32) uint32 {
	for _, word := range slices.Backward(words) {
		h = s.unmix(h) ^ word
	}
	return h
}

// inverse returns the number that an odd one multiplies to 1, by Newton's method.
func inverse(odd uint32) uint32 {
	x := odd
	for range 4 {
		x *= 2 - odd*x
	}
	return x
}
