package sim

import (
	"bytes"
	"slices"

	"example.com/trainbot/protocol"
)

// HashRules is a way of hashing. With only its Scheme set it is the game's; the rest is for simulating a server that
// does not follow the game.
type HashRules struct {
	Scheme Scheme
	// Edit gets the values of one train, node or list of edges, which it may change, and returns those to take in.
	Edit func([]HashValue) []HashValue
	// Mix takes the place of Scheme.Mix, and Finish of the final mix of an additive term.
	Mix    func(h, word uint32) uint32
	Finish func(h uint32) uint32
	// Unsorted takes edges and trains in the order in which they are listed.
	Unsorted bool
	// Uncounted leaves out the number of trains, and Unranked each train's rank under FNV.
	Uncounted, Unranked bool
}

// Trains returns the UnitsHash of trains as they were sent.
func (r HashRules) Trains(trains []protocol.Train) uint32 {
	if r.Scheme == FNV {
		return r.fnvTrains(trains)
	}
	input := r.newRecord()
	var sum, hashed uint32
	for i := range trains {
		if trains[i].RailPosition != nil {
			input.train(Additive, &trains[i])
			sum += r.finish(r.takeIn(trainSeed, input))
			hashed++
		}
	}
	if r.Uncounted {
		return sum
	}
	return sum + r.finish(trainSeed^hashed)
}

func (r HashRules) fnvTrains(trains []protocol.Train) uint32 {
	if !r.Unsorted {
		trains = sortedByID(trains)
	}
	input, h := r.newRecord(), uint32(fnvOffset)
	if !r.Uncounted {
		h = r.chain(h, uint32(len(trains)))
	}
	for rank := range trains {
		if !r.Unranked {
			h = r.chain(h, uint32(rank))
		}
		input.train(FNV, &trains[rank])
		h = r.takeIn(h, input)
	}
	return h
}

func sortedByID(trains []protocol.Train) []protocol.Train {
	byID := func(a, b protocol.Train) int { return bytes.Compare(a.Simulation.TrainID[:], b.Simulation.TrainID[:]) }
	if slices.IsSortedFunc(trains, byID) {
		return trains
	}
	return slices.SortedStableFunc(slices.Values(trains), byID)
}

// Rails returns the RailGraphHash.
func (r HashRules) Rails(g *Graph) (h uint32) {
	input := r.newRecord()
	take := func(id int32, seed, fnvMarker uint32) {
		if r.Scheme == FNV {
			h = r.takeIn(r.chain(h, fnvMarker^uint32(id)), input)
		} else {
			h += r.finish(r.takeIn(seed^uint32(id)*idSpread, input))
		}
	}
	if r.Scheme == FNV {
		h = fnvOffset
	}
	for node := range g.Nodes() {
		if !node.GUID.IsZero() {
			input.node(node)
			take(node.ID, nodeSeed, fnvNodeMarker)
		}
	}
	if r.Scheme == FNV {
		h = r.chain(h, fnvEdgesMarker)
	}
	for id := range g.slots {
		edges := g.Edges(id)
		if !r.Unsorted && !slices.IsSortedFunc(edges, CompareEdges) {
			edges = slices.SortedStableFunc(slices.Values(edges), CompareEdges)
		}
		if len(edges) > 0 {
			input.edges(edges)
			take(id, edgeSeed, fnvSlotMarker)
		}
	}
	return h
}

func (r HashRules) newRecord() *record {
	return &record{words: make([]uint32, 0, 128), labelled: r.Edit != nil}
}

func (r HashRules) takeIn(h uint32, input *record) uint32 {
	if r.Edit == nil {
		return r.chain(h, input.words...)
	}
	for _, value := range r.Edit(input.values) {
		h = r.chain(h, value.Words...)
	}
	return h
}

func (r HashRules) chain(h uint32, words ...uint32) uint32 {
	if r.Mix == nil {
		return r.Scheme.chain(h, words)
	}
	for _, word := range words {
		h = r.Mix(h, word)
	}
	return h
}

func (r HashRules) finish(h uint32) uint32 {
	if r.Finish == nil {
		return finish(h)
	}
	return r.Finish(h)
}
