package reconcile

import (
	"maps"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Snapshot is the two full snapshots that together give a server's world.
type Snapshot struct {
	Rails  *protocol.RailFullSnapshot
	Trains *protocol.TrainFullSnapshot
}

// Take keeps message if it is one of the two halves, and reports whether it was.
func (s *Snapshot) Take(message protocol.Message) bool {
	switch half := message.(type) {
	case *protocol.RailFullSnapshot:
		s.Rails = half
	case *protocol.TrainFullSnapshot:
		s.Trains = half
	default:
		return false
	}
	return true
}

// Complete reports whether both halves are in.
func (s Snapshot) Complete() bool { return s.Rails != nil && s.Trains != nil }

// Watermark is the last id that the snapshot includes.
func (s Snapshot) Watermark() buffer.TickUnifiedID {
	return buffer.NewTickUnifiedID(s.Trains.ServerTick, s.Trains.WatermarkTickSequenceID)
}

// Aligned reports whether both halves were taken at the same id.
func (s Snapshot) Aligned() bool {
	return s.Watermark() == buffer.NewTickUnifiedID(s.Rails.Snapshot.GraphTick, s.Rails.Snapshot.GraphTickSequenceID)
}

// ownHashes sets the hashes of the snapshot's content, as sent, beside those that came with it.
func (s Snapshot) ownHashes(scheme sim.Scheme, rails *sim.Graph) Symptom {
	return Symptom{
		Trains:     HashPair{sim.HashTrains(scheme, s.Trains.Snapshots), s.Trains.UnitsHash},
		Rails:      HashPair{rails.Hash(scheme), s.Rails.Snapshot.GraphHash},
		InSnapshot: true,
	}
}

// Pair is two of a server's snapshots and the events between them, in the order of their ids. Stepping from the first
// must give the second, whatever went wrong before. The second is often the first of the next pair. Messages go on
// to the bundle after To, which has its tick's hashes, if that came.
type Pair struct {
	From, To Snapshot
	Messages []protocol.Message
}

// PairsOf pairs each snapshot with the next. The events may come from several connections, in any order and more than
// once. A pair that lacks an id is left out. A message with no id stays behind the event that it followed.
func PairsOf(snapshots []Snapshot, events []protocol.Message) (pairs []Pair) {
	byID, behind := map[buffer.TickUnifiedID]protocol.Message{}, map[buffer.TickUnifiedID][]protocol.Message{}
	var last buffer.TickUnifiedID
	for _, message := range events {
		if event, ordered := message.(protocol.Ordered); ordered {
			last = buffer.NewTickUnifiedID(event.Order())
			byID[last] = event
		} else {
			behind[last] = append(behind[last], message)
		}
	}
	ids := slices.Sorted(maps.Keys(byID))
	for i := 1; i < len(snapshots); i++ {
		pair := Pair{From: snapshots[i-1], To: snapshots[i]}
		order, _ := Load(pair.From, Options{}) // with no train data it cannot fail
		nextBundle := buffer.NewTickUnifiedID(pair.To.Trains.ServerTick+1, 1)
		for _, id := range ids {
			if pair.From.Watermark() < id && id <= nextBundle {
				pair.Messages = append(pair.Messages, byID[id])
				order.Receive(byID[id])
			}
			if pair.From.Watermark() <= id && id < nextBundle {
				pair.Messages = append(pair.Messages, behind[id]...)
			}
		}
		if pair.From.Watermark() < pair.To.Watermark() && pair.To.Watermark() <= order.Applied() {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
