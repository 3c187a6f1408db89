package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
)

var errTooMuchWork = fmt.Errorf("the tick needs more than the limit of %d steps", MaxWorkPerTick)

// budget is the work that is left in a tick.
type budget int

func (b *budget) spend(steps int) error {
	*b -= budget(steps)
	if *b < 0 {
		return errTooMuchWork
	}
	return nil
}

// Path returns the game's way from one node to another, both ends included, or nil if there is none.
// It is not always the shortest.
func (g *Graph) Path(from, to *Node) ([]*Node, error) {
	s, work := searches.Get().(*search), budget(MaxWorkPerTick)
	defer searches.Put(s)
	if err := s.run(g, from, to, &work); err != nil {
		return nil, err
	}
	var path []*Node
	for _, id := range slices.Backward(s.backwards) {
		node, err := g.pathNode(id)
		if err != nil {
			return nil, err
		}
		path = append(path, node)
	}
	return path, nil
}

// nextHop returns the second node of Path, or nil, without allocating.
func (g *Graph) nextHop(from, to *Node, work *budget) (*Node, error) {
	s := searches.Get().(*search)
	defer searches.Put(s)
	if err := s.run(g, from, to, work); err != nil || len(s.backwards) < 2 {
		return nil, err
	}
	return g.pathNode(s.backwards[len(s.backwards)-2])
}

func (g *Graph) pathNode(id int32) (*Node, error) {
	if node := g.Node(id); node != nil {
		return node, nil
	}
	return nil, fmt.Errorf("the path leads through node %d, which does not exist", id)
}

// Scratch space is pooled, since it is as large as the graph and a bot needs it for microseconds.
var searches = sync.Pool{New: func() any { return new(search) }}

// search is the game's Dijkstra. Its heap holds bare ids and compares their current costs, so a lowered cost can
// leave it out of order. container/heap sifts differently and would pick other paths.
type search struct {
	marks     []mark
	round     uint64
	heap      []int32
	backwards []int32
}

// mark is valid only in the round that wrote it, which saves clearing the whole graph for a short search.
type mark struct {
	round          uint64
	cost, previous int32
}

func (s *search) cost(id int32) int32 {
	if m := s.marks[id]; m.round == s.round {
		return m.cost
	}
	return math.MaxInt32
}

func (s *search) run(g *Graph, from, to *Node, work *budget) error {
	s.heap, s.backwards = s.heap[:0], s.backwards[:0]
	start, goal := g.idOf(from), g.idOf(to)
	if start == noID || goal == noID {
		return nil
	}
	if len(s.marks) < int(g.slots) {
		s.marks = make([]mark, g.slots+g.slots/4)
	}
	s.round++
	s.reach(start, 0, noID)
	for len(s.heap) > 0 {
		at := s.pop()
		if at == goal {
			break
		}
		edges := g.Edges(at)
		if err := work.spend(1 + len(edges)); err != nil {
			return err
		}
		for i := range edges {
			next := edges[i].ToNodeID
			if next < 0 || next >= g.slots {
				return fmt.Errorf("an edge from node %d leads to node %d, which is out of range", at, next)
			}
			if cost := s.cost(at) + edges[i].Distance; cost >= 0 && cost < s.cost(next) {
				s.reach(next, cost, at)
			}
		}
	}
	return s.traceBack(goal, g.slots)
}

func (s *search) traceBack(goal, slots int32) error {
	if s.cost(goal) == math.MaxInt32 {
		return nil
	}
	for at := goal; at != noID; at = s.marks[at].previous {
		s.backwards = append(s.backwards, at)
		if len(s.backwards) > int(slots) {
			return errors.New("edges of negative length make the path a circle")
		}
	}
	return nil
}

func (s *search) less(i, j int) bool {
	p, q := s.heap[i], s.heap[j]
	if a, b := s.marks[p].cost, s.marks[q].cost; a != b {
		return a < b
	}
	return p < q
}

func (s *search) reach(id, cost, previous int32) {
	s.marks[id] = mark{s.round, cost, previous}
	s.heap = append(s.heap, id)
	for i := len(s.heap) - 1; i > 0 && s.less(i, (i-1)/2); i = (i - 1) / 2 {
		s.heap[i], s.heap[(i-1)/2] = s.heap[(i-1)/2], s.heap[i]
	}
}

func (s *search) pop() int32 {
	top, last := s.heap[0], len(s.heap)-1
	s.heap[0] = s.heap[last]
	s.heap = s.heap[:last]
	for i := 0; ; {
		best := i
		for child := 2*i + 1; child <= 2*i+2 && child < last; child++ {
			if s.less(child, best) {
				best = child
			}
		}
		if best == i {
			return top
		}
		s.heap[i], s.heap[best] = s.heap[best], s.heap[i]
		i = best
	}
}
