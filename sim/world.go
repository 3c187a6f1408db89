package sim

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"example.com/trainbot/protocol"
)

// Failure is a point at which the game's simulation would throw for one train.
type Failure struct {
	Train protocol.GUID
	Cause error
}

func (f *Failure) Error() string { return fmt.Sprintf("train %s: %v", f.Train, f.Cause) }
func (f *Failure) Unwrap() error { return f.Cause }

// World is a client's trains and rails. It is not safe for concurrent use.
//
// When a method returns a *Failure, it has still done its work for every other train.
type World struct {
	data   *TrainData
	rails  *Graph
	trains []Train // in the order in which the server first sent them
	byID   []int32 // indexes of trains, by ascending id
}

// NewWorld loads a full train snapshot onto a graph, which it takes over unless it is frozen.
func NewWorld(data *TrainData, rails *Graph, trains []protocol.Train) (*World, error) {
	w := &World{data: data, rails: rails, trains: make([]Train, 0, len(trains)+2)}
	var first error
	indexes := make(map[protocol.GUID]int, len(trains))
	for i := range trains {
		id := trains[i].Simulation.TrainID
		if id.IsZero() {
			continue
		}
		if _, known := indexes[id]; !known {
			indexes[id], w.trains = len(w.trains), append(w.trains, Train{})
		}
		note(&first, id, w.trains[indexes[id]].Load(&trains[i], rails, data))
	}
	w.sortIDs()
	return w, first
}

func note(first *error, train protocol.GUID, err error) {
	if err != nil && *first == nil {
		*first = &Failure{train, err}
	}
}

func (w *World) sortIDs() {
	w.byID = make([]int32, len(w.trains), cap(w.trains))
	for i := range w.byID {
		w.byID[i] = int32(i)
	}
	slices.SortFunc(w.byID, func(a, b int32) int { return bytes.Compare(w.trains[a].ID[:], w.trains[b].ID[:]) })
}

func (w *World) rank(id protocol.GUID) (int, bool) {
	return slices.BinarySearchFunc(w.byID, id, func(index int32, id protocol.GUID) int {
		return bytes.Compare(w.trains[index].ID[:], id[:])
	})
}

// Data returns the train data that the world runs on.
func (w *World) Data() *TrainData { return w.data }

// Rails returns the rail graph, for reading.
func (w *World) Rails() *Graph { return w.rails }

// NumTrains returns the number of trains.
func (w *World) NumTrains() int { return len(w.trains) }

// TrainAt returns the i-th train, in the order in which the server first sent them. Like every *Train, it is valid
// until the world next changes.
func (w *World) TrainAt(i int) *Train { return &w.trains[i] }

// Trains yields the trains in the order of TrainAt.
func (w *World) Trains() iter.Seq[*Train] {
	return func(yield func(*Train) bool) {
		for i := range w.trains {
			if !yield(&w.trains[i]) {
				return
			}
		}
	}
}

// Train returns the train with an id, or nil.
func (w *World) Train(id protocol.GUID) *Train {
	if rank, found := w.rank(id); found {
		return &w.trains[w.byID[rank]]
	}
	return nil
}

// FindCar returns the train that holds a car, and the car's index in it. The train is nil if none does.
func (w *World) FindCar(id protocol.CarID) (*Train, int) {
	for train := range w.Trains() {
		for i := range train.NumCars() {
			if train.Car(i).ID == id {
				return train, i
			}
		}
	}
	return nil, 0
}

// Apply carries out a train snapshot or a rail event. Bundles go to Tick; any other event changes nothing.
func (w *World) Apply(event protocol.Message) error {
	snapshot, isTrain := event.(*protocol.TrainSnapshot)
	switch {
	case !isTrain:
		w.rails = w.rails.Apply(event)
	case snapshot.IsDeleted:
		w.delete(snapshot.TrainID)
	case snapshot.Snapshot != nil:
		return w.upsert(snapshot.Snapshot)
	}
	return nil
}

func (w *World) upsert(snapshot *protocol.Train) (failure error) {
	id := snapshot.Simulation.TrainID
	rank, found := w.rank(id)
	if !found {
		w.byID = slices.Insert(w.byID, rank, int32(len(w.trains)))
		w.trains = append(w.trains, Train{})
	}
	note(&failure, id, w.trains[w.byID[rank]].Load(snapshot, w.rails, w.data))
	return failure
}

func (w *World) delete(id protocol.GUID) {
	rank, found := w.rank(id)
	if !found {
		return
	}
	gone := w.byID[rank]
	w.trains = slices.Delete(w.trains, int(gone), int(gone)+1)
	w.byID = slices.Delete(w.byID, rank, rank+1)
	for i, index := range w.byID {
		if index > gone {
			w.byID[i]--
		}
	}
}

// Tick applies a bundle's diffs, then steps every train once. It reports whether any train moved.
func (w *World) Tick(diffs []protocol.Diff) (moved bool, failure error) {
	next := 0
	for i := range diffs {
		if at := w.locate(&diffs[i].TrainID, next); at >= 0 {
			if err := w.trains[at].ApplyDiff(&diffs[i], w.rails); err != nil {
				note(&failure, w.trains[at].ID, err)
			}
			next = at + 1
		}
	}
	work := budget(MaxWorkPerTick)
	for i := range w.trains {
		went, err := w.trains[i].step(w.rails, w.data, nil, &work)
		moved = moved || went
		if err != nil {
			note(&failure, w.trains[i].ID, err)
		}
	}
	return moved, failure
}

// locate looks near a guess first, because a server tends to list diffs in the order of its snapshots.
func (w *World) locate(id *protocol.GUID, guess int) int {
	for at := guess; at < min(guess+8, len(w.trains)); at++ {
		if w.trains[at].ID == *id {
			return at
		}
	}
	if rank, found := w.rank(*id); found {
		return int(w.byID[rank])
	}
	return -1
}

// CopyTo makes dst an independent copy of w. It reuses dst's memory, so a repeated copy allocates nothing.
func (w *World) CopyTo(dst *World) {
	dst.data, dst.rails, dst.byID = w.data, w.rails.Freeze(), append(dst.byID[:0], w.byID...)
	if cap(dst.trains) < len(w.trains) {
		dst.trains = make([]Train, 0, cap(w.trains))
	}
	dst.trains = dst.trains[:len(w.trains)]
	var spare []*Node
	for i := range w.trains {
		from, nodes := &w.trains[i], dst.trains[i].Position.Nodes[:0]
		if room := cap(from.Position.Nodes); cap(nodes) < len(from.Position.Nodes) {
			// A first copy takes the lists of many trains from one allocation.
			if len(spare) < room {
				spare = make([]*Node, max(room, min(8*(len(w.trains)-i), 512)))
			}
			nodes, spare = spare[:0:room], spare[room:]
		}
		nodes = append(nodes, from.Position.Nodes...)
		dst.trains[i] = *from
		dst.trains[i].Position.Nodes = nodes
	}
}
