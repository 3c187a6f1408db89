package cause

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// fields is a set of a train's fields. They are ordered so that a difference in one can lead to differences in those after it.
type fields uint16

const (
	fieldExists fields = 1 << iota
	fieldCars
	fieldLength
	fieldMascon
	fieldBranch
	fieldSpeed
	fieldFraction
	fieldDistance
	fieldNodes

	fieldsOfPlace  = fieldDistance | fieldNodes
	fieldsOfMotion = fieldSpeed | fieldFraction | fieldsOfPlace
	allFields      = fieldNodes<<1 - 1
)

// fieldNames are those of reconcile.Difference, in the order of the constants.
var fieldNames = []string{"exists", "cars", "length", "mascon", "branch_index", "speed", "accumulated_distance", "distance_to_next", "nodes"}

func (f fields) names() (names []string) {
	for bit, name := range fieldNames {
		if f&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// root names the field that the others may follow from.
func (f fields) root() string {
	if f == 0 {
		return ""
	}
	return f.names()[0]
}

func (f *fields) addIf(field fields, condition bool) {
	if condition {
		*f |= field
	}
}

// differences compares a train with one that the server sent, which is nil if it has none.
func (t *train) differences(sent *protocol.Train, rails *sim.Graph) (f fields) {
	if !t.exists || sent == nil {
		f.addIf(fieldExists, t.exists || sent != nil)
		return f
	}
	s := &sent.Simulation
	f.addIf(fieldCars, !slices.Equal(t.cars, s.Cars))
	f.addIf(fieldMascon, t.mascon != s.MasconLevel)
	f.addIf(fieldBranch, t.branch != s.ManualBranchSelectionIndex)
	f.addIf(fieldSpeed, !sameBits(t.Speed, s.CurrentSpeed))
	f.addIf(fieldFraction, !sameBits(t.Accumulated, s.AccumulatedDistance))
	place := t.placeDifferences(sent.RailPosition)
	if place != 0 && f == 0 {
		// A list that was sent untrimmed differs as sent, yet leaves a client in the same place.
		trimmed, err := sim.NewPosition(rails, sent.RailPosition)
		if err == nil && trimmed.Exists() && t.placeDifferences(trimmed.Snapshot()) == 0 {
			place = 0
		}
	}
	f.addIf(fieldNodes, t.failed)
	return f | place
}

func (t *train) placeDifferences(p *protocol.RailPosition) (f fields) {
	if p == nil {
		p = new(protocol.RailPosition)
	}
	f.addIf(fieldLength, t.position.Length != p.TrainLength)
	f.addIf(fieldDistance, t.position.DistanceToNext != p.DistanceToNextNode)
	f.addIf(fieldNodes, !slices.EqualFunc(t.position.Nodes, p.RailNodes, func(n *sim.Node, d protocol.Dest) bool { return n.Dest == d }))
	return f
}

// differencesFrom compares two simulated trains.
func (t *train) differencesFrom(other *train, rails *sim.Graph) fields {
	if !other.exists {
		return t.differences(nil, rails)
	}
	return t.differences(other.sent(new(wireForm)), rails)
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
	for i, node := range t.position.Nodes {
		if j := slices.IndexFunc(other.Nodes, func(n *sim.Node) bool { return n.Dest == node.Dest }); j >= 0 {
			return past(&other, j) - past(&t.position, i), true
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
