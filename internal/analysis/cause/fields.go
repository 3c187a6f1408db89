package cause

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// differences compares a train with one that the server sent, which is nil if it has none.
func (t *train) differences(sent *protocol.Train, rails *sim.Graph) sim.Fields {
	own := t.sent()
	f := sim.Compare(own, sent)
	if f != 0 && f&^(sim.PlaceFields|sim.FieldLength) == 0 {
		// A list that was sent untrimmed differs as sent, yet leaves a client in the same place.
		if trimmed, err := sim.NewPosition(rails, sent.RailPosition); err == nil && trimmed.Exists() {
			if sim.Compare(own, &protocol.Train{Simulation: sent.Simulation, RailPosition: trimmed.Snapshot()}) == 0 {
				f = 0
			}
		}
	}
	if t.failed && f != sim.FieldExists {
		f |= sim.FieldNodes
	}
	return f
}

// differencesFrom compares two simulated trains.
func (t *train) differencesFrom(other *train, rails *sim.Graph) sim.Fields {
	return t.differences(other.sent(), rails)
}

// lead returns how many units the nose of a sent train is ahead of this one's. The two must have a node in common.
func (t *train) lead(sent *protocol.RailPosition, rails *sim.Graph) (int64, bool) {
	other, err := sim.NewPosition(rails, sent)
	if err != nil {
		return 0, false
	}
	past := func(p *sim.Position, node int) int64 {
		sum := -int64(p.DistanceToNext)
		for i := range node {
			sum += int64(rails.Distance(p.Nodes[i+1], p.Nodes[i]))
		}
		return sum
	}
	for i, node := range t.Position.Nodes {
		if j := slices.IndexFunc(other.Nodes, func(n *sim.Node) bool { return n.Dest == node.Dest }); j >= 0 {
			return past(&other, j) - past(&t.Position, i), true
		}
	}
	return 0, false
}

// ulps counts the float64 values from a to b.
func ulps(a, b float64) uint64 {
	rank := func(x float64) uint64 {
		if bits := math.Float64bits(x); bits>>63 == 0 {
			return bits | 1<<63
		}
		return ^math.Float64bits(x)
	}
	return max(rank(a), rank(b)) - min(rank(a), rank(b))
}
