package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

// Position is where a train lies on the track. The zero value is no position. Change it only through its methods.
type Position struct {
	// DistanceToNext is from the nose to Nodes[0], and Length is the train's; both are in units.
	DistanceToNext, Length int32

	// While the graph is at trimmedAt, a trim changes nothing for a DistanceToNext in (floor, ceiling].
	floor, ceiling int32
	trimmedAt      uint64

	// Nodes runs head first, from the node ahead of the nose to the one behind the tail. It keeps nodes that have
	// since left the graph.
	Nodes []*Node
}

// NewPosition resolves a position as the game does: it drops unknown nodes, then trims. With no node left, the
// result is no position.
func NewPosition(g *Graph, from *protocol.RailPosition) (Position, error) {
	if from == nil {
		return Position{}, nil
	}
	// The spare room lets a train run onto shorter edges without allocating. Eight nodes fill one line of cache.
	nodes := make([]*Node, 0, max(2*len(from.RailNodes), 8))
	for _, dest := range from.RailNodes {
		if node := g.Find(dest); node != nil {
			nodes = append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return Position{}, nil
	}
	p := Position{Nodes: nodes, Length: max(0, from.TrainLength), DistanceToNext: max(0, from.DistanceToNextNode)}
	err := p.trim(g)
	return p, err
}

// Exists reports whether there is a position at all.
func (p *Position) Exists() bool { return len(p.Nodes) > 0 }

// Clone returns a copy that shares no memory with p.
func (p *Position) Clone() Position {
	clone := *p
	clone.Nodes = slices.Clone(p.Nodes)
	return clone
}

// Snapshot returns the position as it travels, or nil if there is none.
func (p *Position) Snapshot() *protocol.RailPosition {
	if !p.Exists() {
		return nil
	}
	return new(p.snapshot(make([]protocol.Dest, 0, len(p.Nodes))))
}

func (p *Position) snapshot(dests []protocol.Dest) protocol.RailPosition {
	for _, node := range p.Nodes {
		dests = append(dests, node.Dest)
	}
	return protocol.RailPosition{TrainLength: p.Length, DistanceToNextNode: p.DistanceToNext, RailNodes: dests}
}

// edge is the current length of the stretch that ends at Nodes[i]. A missing one is -1, and counts as that.
func (p *Position) edge(g *Graph, i int) int32 { return g.Distance(p.Nodes[i+1], p.Nodes[i]) }

// Forward moves up to distance units, no further than Nodes[0], and returns how far it went.
func (p *Position) Forward(g *Graph, distance int32) (int32, error) {
	if distance < 0 {
		return p.backward(g, distance)
	}
	moved := min(distance, p.DistanceToNext)
	p.DistanceToNext -= moved
	if p.isTrim(g, p.DistanceToNext) {
		return moved, nil
	}
	return moved, p.trim(g)
}

func (p *Position) isTrim(g *Graph, distanceToNext int32) bool {
	return p.trimmedAt == g.version && distanceToNext > p.floor && distanceToNext <= p.ceiling
}

func (p *Position) backward(g *Graph, distance int32) (int32, error) {
	if distance == math.MinInt32 {
		return 0, errTooFar
	}
	if err := p.Reverse(g); err != nil {
		return 0, err
	}
	moved, err := p.Forward(g, -distance)
	if err != nil {
		return 0, err
	}
	return -moved, p.Reverse(g)
}

// Extend puts the next node in front, if an edge leads to it.
func (p *Position) Extend(g *Graph, next *Node) {
	if length := g.Distance(p.Nodes[0], next); length != -1 {
		p.Nodes = slices.Insert(p.Nodes, 0, next)
		p.DistanceToNext += length
		p.trimmedAt = 0
	}
}

// Reverse turns the position round, without a trim. After an error the position is of no further use.
func (p *Position) Reverse(g *Graph) error {
	if !p.Exists() {
		return errors.New("a train with no position cannot reverse")
	}
	p.trimmedAt = 0
	slices.Reverse(p.Nodes)
	for i, node := range p.Nodes {
		opposite := g.Opposite(node)
		if opposite == nil {
			return fmt.Errorf("cannot reverse: node %d has no opposite", node.ID)
		}
		p.Nodes[i] = opposite
	}
	var sum int32
	for i := range len(p.Nodes) - 1 {
		length := p.edge(g, i)
		if length == -1 {
			return fmt.Errorf("cannot reverse: no edge leads from node %d to node %d", p.Nodes[i+1].ID, p.Nodes[i].ID)
		}
		sum += length
	}
	if sum < 0 {
		return errors.New("cannot reverse: the track under the train has a negative length")
	}
	p.DistanceToNext = sum - p.DistanceToNext - p.Length
	return nil
}

// trim drops the nodes that the nose has not come to and those that the tail has left.
func (p *Position) trim(g *Graph) error {
	p.trimmedAt = 0
	dropped := 0
	for ; dropped < len(p.Nodes)-1 && p.DistanceToNext != 0; dropped++ {
		length := p.edge(g, dropped)
		if length > p.DistanceToNext {
			break
		}
		p.DistanceToNext -= length
	}
	p.Nodes = slices.Delete(p.Nodes, 0, dropped)
	if len(p.Nodes) == 1 {
		if p.DistanceToNext != 0 {
			return fmt.Errorf("the train is %d units from its only node", p.DistanceToNext)
		}
		if dropped == 0 {
			return nil
		}
	}
	return p.cutTail(g)
}

// cutTail also works out how far the train can go before the next trim has anything to do.
func (p *Position) cutTail(g *Graph) error {
	need := p.Length + p.DistanceToNext
	var sum, beforeLast, first int32
	plain := need >= 0
	for i := 0; i < len(p.Nodes)-1; i++ {
		length, before := p.edge(g, i), sum
		if i == 0 {
			first = length
		}
		sum += length
		plain = plain && length >= 0 && sum >= 0
		if length == 0 || sum <= need {
			beforeLast = before
			continue
		}
		if before >= need {
			p.Nodes, plain = p.Nodes[:i+1], false
		} else {
			p.Nodes, beforeLast = p.Nodes[:i+2], before
		}
		break
	}
	if sum < need {
		return fmt.Errorf("the train needs %d units of track, but its nodes span %d", need, sum)
	}
	if plain && len(p.Nodes) > 1 {
		p.floor, p.ceiling, p.trimmedAt = max(beforeLast-p.Length, -1), min(max(first-1, 0), sum-p.Length), g.version
	}
	return nil
}
