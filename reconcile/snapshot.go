package reconcile

import (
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
