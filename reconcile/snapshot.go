package reconcile

import (
	"errors"
	"math"
	"slices"
	"sync"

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

// misfit says how the snapshot's content, as sent, differs from its own hashes. It is empty if they agree.
func (s Snapshot) misfit(scheme sim.Scheme, rails *sim.Graph) string {
	hashes := describeHashes(sim.HashTrains(scheme, s.Trains.Snapshots), s.Trains.UnitsHash, rails.Hash(scheme), s.Rails.Snapshot.GraphHash)
	if hashes == "" {
		return ""
	}
	return "a snapshot does not fit its own " + scheme.String() + " hashes: " + hashes
}

// Shared is what the replicas of one run have in common: the hash scheme, which the first snapshot decides, and one
// copy of the rail graph. The zero value is ready, and it is safe for concurrent use.
type Shared struct {
	mu      sync.Mutex
	decided bool
	scheme  sim.Scheme
	unknown error
	source  *protocol.RailGraph
	rails   *sim.Graph
}

// SharedWithScheme returns a Shared for a run whose scheme is already known.
func SharedWithScheme(scheme sim.Scheme) *Shared { return &Shared{decided: true, scheme: scheme} }

// Scheme returns the run's hash scheme, once one has been recognised.
func (s *Shared) Scheme() (sim.Scheme, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scheme, s.decided && s.unknown == nil
}

func (s *Shared) recognise(snapshot Snapshot, rails *sim.Graph) (sim.Scheme, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.decided {
		s.decided = true
		switch {
		case snapshot.misfit(sim.Additive, rails) == "":
			s.scheme = sim.Additive
		case snapshot.misfit(sim.FNV, rails) == "":
			s.scheme = sim.FNV
		default:
			s.unknown = errors.New("this server's hash is unknown: its first snapshots fit neither the additive nor " +
				"the FNV scheme. That is no desync, and --verify order still load-tests it")
		}
	}
	return s.scheme, s.unknown
}

func (s *Shared) graph(source *protocol.RailGraph) *sim.Graph {
	s.mu.Lock()
	defer s.mu.Unlock()
	same := s.source == source || (s.source != nil &&
		slices.EqualFunc(s.source.Nodes, source.Nodes, sameNode) && slices.Equal(s.source.Connections, source.Connections))
	if !same {
		s.source, s.rails = source, sim.NewGraph(source).Freeze()
	}
	return s.rails
}

func sameNode(a, b sim.Node) bool {
	return a.ID == b.ID && a.GUID == b.GUID && a.Dest == b.Dest && sameVector(a.OriginPoint, b.OriginPoint) &&
		sameVector(a.FrontControlPoint, b.FrontControlPoint) && sameVector(a.BackControlPoint, b.BackControlPoint)
}

// sameVector compares bits, as the hash does: -0 differs from 0, and a NaN equals itself.
func sameVector(a, b protocol.Vec3) bool {
	bits := func(v protocol.Vec3) [3]uint32 {
		return [3]uint32{math.Float32bits(v.X), math.Float32bits(v.Y), math.Float32bits(v.Z)}
	}
	return bits(a) == bits(b)
}
