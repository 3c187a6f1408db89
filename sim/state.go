package sim

import (
	"errors"
	"maps"
	"slices"

	"example.com/trainbot/protocol"
)

// State is everything in a World as plain data, including what snapshots and hashes leave out. Recordings store it
// under these field names.
type State struct {
	Slots int32
	Nodes []Node
	Edges []Edge
	// Index is kept because its history, not only the present nodes, decides what a Dest names.
	Index  []IndexEntry
	Trains []TrainState
}

// IndexEntry says which node id a Dest names. Dest is x, y, z, component index and front side.
type IndexEntry struct {
	Dest [5]int32
	ID   int32
}

// TrainState is everything in a Train.
type TrainState struct {
	Simulation             protocol.Simulation
	Length, DistanceToNext int32
	Nodes                  []*Node
	Target                 *Node
	DockPending            bool
}

// State returns a copy of the whole world.
func (w *World) State() State {
	rails := w.rails.Snapshot()
	state := State{Slots: w.rails.slots, Nodes: rails.Nodes, Edges: rails.Connections}
	index := w.rails.index.merged()
	ascending := func(a, b destKey) int { return slices.Compare(a[:], b[:]) }
	for _, key := range slices.SortedFunc(maps.Keys(index), ascending) {
		state.Index = append(state.Index, IndexEntry{key, index[key]})
	}
	for t := range w.Trains() {
		state.Trains = append(state.Trains, TrainState{
			Simulation: t.Snapshot().Simulation, Length: t.Position.Length, DistanceToNext: t.Position.DistanceToNext,
			Nodes: slices.Clone(t.Position.Nodes), Target: t.Target, DockPending: t.DockPending,
		})
	}
	return state
}

// RestoreWorld rebuilds the world that a State was taken from.
func RestoreWorld(data *TrainData, state *State) (*World, error) {
	if !state.valid() {
		return nil, errors.New("the saved world has a rail node that is missing or out of range")
	}
	rails := NewGraph(&protocol.RailGraph{Nodes: state.Nodes})
	rails.slots = state.Slots
	rails.appendEdges(state.Edges)
	clear(rails.index.base)
	rails.index.tangled = true
	for _, entry := range state.Index {
		rails.index.base[entry.Dest] = entry.ID
	}
	w := &World{data: data, rails: rails, trains: make([]Train, len(state.Trains))}
	for i, saved := range state.Trains {
		w.trains[i] = Train{Target: saved.Target, DockPending: saved.DockPending, Position: Position{
			Nodes: slices.Clone(saved.Nodes), Length: saved.Length, DistanceToNext: saved.DistanceToNext,
		}}
		w.trains[i].setSimulation(&saved.Simulation, data)
	}
	w.sortIDs()
	return w, nil
}

func (s *State) valid() bool {
	outside := func(id int32) bool { return id < 0 || id >= s.Slots }
	return s.Slots >= 0 && s.Slots <= protocol.MaxNodeID+1 &&
		!slices.ContainsFunc(s.Nodes, func(n Node) bool { return outside(n.ID) }) &&
		!slices.ContainsFunc(s.Index, func(e IndexEntry) bool { return outside(e.ID) }) &&
		!slices.ContainsFunc(s.Trains, func(t TrainState) bool { return slices.Contains(t.Nodes, nil) })
}
