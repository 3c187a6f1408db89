// Package server is the reference server: an authoritative train world that speaks both wires.
//
// It shares the graph, position and motion primitives with the replica, as the game's server does with its client,
// but it has its own move loop and never sees a replica. That is what makes their agreement mean something.
package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

// Config describes a server.
type Config struct {
	World WorldConfig
	Seed  uint64
	// Scheme is how the server hashes.
	Scheme sim.Scheme
	Faults []Fault
	// OnFault is told what each fault did. It runs under the server's lock, so it must not call the server.
	OnFault func(FaultReport)

	// Rank, if set, orders the requests of a tick by their sender's identity, not by arrival.
	Rank func(identity string) int
	// OnActivity, if set, runs when a request has been read or a connection has opened or closed.
	OnActivity func()
}

// Server is a world and its connections. It stands still until Run or Tick is called. It is safe for concurrent use.
type Server struct {
	config Config
	inbox  inbox
	tasks  sync.WaitGroup

	mu        sync.Mutex
	world     *world
	stream    stream
	players   players
	snapshots *snapshots
	listeners []*wire.Listener

	// These are set by faults.
	requestDelay time.Duration
	stalledFor   []*peer
	staleSpeed   *fault
	postponed    []request
}

// New builds a server at tick 0.
func New(config Config) (*Server, error) {
	s := &Server{config: config}
	var err error
	if s.world, err = newWorld(config.World, config.Seed); err != nil {
		return nil, err
	}
	s.world.stream = &s.stream
	if err := s.installFaults(); err != nil {
		return nil, err
	}
	return s, nil
}

// Listen serves one more wire, and returns the URL that clients use.
func (s *Server) Listen(url string) (string, error) {
	address, err := wire.ParseAddress(url)
	if err != nil {
		return "", err
	}
	listener, err := wire.Listen(address, s.Accept)
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
	return listener.Address().String(), nil
}

// Close drops every connection and waits for their goroutines.
func (s *Server) Close() error {
	s.mu.Lock()
	listeners := s.listeners
	s.listeners = nil
	s.mu.Unlock()
	var err error
	for _, listener := range listeners {
		err = errors.Join(err, listener.Close())
	}
	for _, p := range s.inbox.close() {
		p.close()
	}
	s.tasks.Wait()
	return err
}

// Run ticks until the context ends. It does not make up for time that it has lost.
func (s *Server) Run(ctx context.Context, ticksPerSecond float64) {
	const maxLag = 20 * time.Millisecond
	interval := time.Duration(float64(time.Second) / ticksPerSecond)
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for due := time.Now().Add(interval); ; due = due.Add(interval) {
		timer.Reset(time.Until(due) + s.takePause())
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		if now := time.Now(); now.Sub(due) > max(maxLag, interval) {
			due = now
		}
		s.Tick()
		s.waitForSlowestClient(ctx, interval)
		s.ServeRequests()
	}
}

// Tick runs one tick up to the point where requests are served. It returns false while the server is stalled.
func (s *Server) Tick() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	bundle := &protocol.TickDiffBundle{UnitsHash: protocol.DummyHash, RailGraphHash: protocol.DummyHash}
	if s.stalls() {
		return false
	}
	s.faultsAtTickEnd()
	if s.stream.tick%hashInterval == 0 {
		hashes := s.hashes()
		bundle.UnitsHash, bundle.RailGraphHash = hashes.trains, hashes.rails
	}
	_, bundle.HashTickSequenceID = s.stream.nextID()
	s.stream.advance()
	s.players.vote(s.world, s.stream.tick)
	s.faultsBeforeMove()

	var needsSnapshot []*train
	bundle.Diffs, needsSnapshot = s.world.moveTrains()
	bundle.ServerTick, bundle.DiffTickSequenceID = s.stream.nextID()
	s.faultsOnBundle(bundle)
	s.stream.broadcast(bundle)
	for _, t := range needsSnapshot {
		s.world.announce(t)
	}
	s.faultsAfterBundle()
	s.world.runBackgroundEvents(&s.players)
	s.world.broadcastStates()
	return true
}

const hashInterval = 4

type hashPair struct{ trains, rails uint32 }

func (s *Server) hashes() hashPair {
	return hashPair{s.hashTrains(s.world.trainSnapshots()), s.hashRails(s.world.rails)}
}

// State returns the current tick and the hashes of the world as it stands, whatever a fault makes of them.
func (s *Server) State() (tick, trainsHash, railsHash uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stream.tick, sim.HashTrains(s.config.Scheme, s.world.trainSnapshots()), s.world.rails.Hash(s.config.Scheme)
}

// Players returns how many players are connected, and how many have ever joined.
func (s *Server) Players() (connected, known int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.stream.subscribers), len(s.players.byIdentity)
}

// CurrentTick returns the tick that the server is in.
func (s *Server) CurrentTick() uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stream.tick
}

// RunWhenJoined is Run, but holds tick 0 for a moment while some players join, so that they all see an early fault.
func (s *Server) RunWhenJoined(ctx context.Context, ticksPerSecond float64, players int) {
	const longest, poll = time.Second, 2 * time.Millisecond
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < longest; time.Sleep(poll) {
		s.ServeRequests()
		if connected, _ := s.Players(); connected >= players {
			break
		}
	}
	s.Run(ctx, ticksPerSecond)
}
