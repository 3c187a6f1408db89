package reconcile

import (
	"errors"
	"slices"
	"sync"

	"example.com/trainbot/internal/core/sharedworld"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// In a wave of joins, snapshots from either side of a rail edit are loaded in any order, so Shared remembers a few
// graphs: fewer of a large world.
const (
	sharedGraphs = 8
	sharedNodes  = 200_000
)

// Shared is what the replicas of one run have in common: the hash scheme, which the first snapshot decides, and one
// copy of each recent rail graph. The zero value is ready, and it is safe for concurrent use.
type Shared struct {
	// ShareWorlds lets replicas whose worlds are equal, and that apply the same events, simulate once between them.
	// Each still orders and checks its own messages, and reports what it would alone. Set it before the first Load.
	ShareWorlds bool
	worlds      sharedworld.Pool

	mu      sync.Mutex
	decided bool
	scheme  sim.Scheme
	unknown error
	graphs  []sharedGraph // newest first
}

type sharedGraph struct {
	source *protocol.RailGraph
	rails  *sim.Graph
}

// SharedWithScheme returns a Shared for a run whose scheme is already known.
func SharedWithScheme(scheme sim.Scheme) *Shared { return &Shared{decided: true, scheme: scheme} }

// Scheme returns the run's hash scheme, once one has been recognised.
func (s *Shared) Scheme() (sim.Scheme, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scheme, s.decided && s.unknown == nil
}

// PeakWorlds returns the most worlds that have been simulated through any one tick, under ShareWorlds.
func (s *Shared) PeakWorlds() int { return s.worlds.Peak() }

func (s *Shared) recognise(snapshot Snapshot, rails *sim.Graph) (sim.Scheme, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decided {
		return s.scheme, s.unknown
	}
	s.decided = true
	for _, scheme := range []sim.Scheme{sim.Additive, sim.FNV} {
		// One hash that fits shows the scheme, and the other is then simply wrong. No rails at all hash to 0.
		own := snapshot.ownHashes(scheme, rails)
		if !own.Trains.Differs() || (!own.Rails.Differs() && rails.Slots() > 0) {
			s.scheme = scheme
			return scheme, nil
		}
	}
	s.unknown = errors.New("this server's hash is unknown: neither hash of its first snapshots fits the additive or " +
		"the FNV scheme, so no client that trainbot knows could follow it. --verify order still load-tests it")
	return s.scheme, s.unknown
}

func (s *Shared) graph(source *protocol.RailGraph) *sim.Graph {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.graphs {
		if sameGraph(known.source, source) {
			return known.rails
		}
	}
	s.graphs = slices.Insert(s.graphs, 0, sharedGraph{source, sim.NewGraph(source).Freeze()})
	fit := max(sharedNodes/(len(source.Nodes)+1), 1)
	if keep := min(fit, sharedGraphs); len(s.graphs) > keep {
		s.graphs = slices.Delete(s.graphs, keep, len(s.graphs))
	}
	return s.graphs[0].rails
}

// sameGraph goes by the claimed hash only to rule a graph out quickly.
func sameGraph(a, b *protocol.RailGraph) bool {
	if a == b {
		return true
	}
	sameNode := func(p, q sim.Node) bool { return sim.SameNode(&p, &q) }
	return a.GraphHash == b.GraphHash && slices.EqualFunc(a.Nodes, b.Nodes, sameNode) &&
		slices.Equal(a.Connections, b.Connections)
}
