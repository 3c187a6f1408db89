// Package refserver is the reference server: an authoritative train world that speaks both wires.
//
// It shares the graph, position and motion primitives with the replica, as the game's server does with its client,
// but it has its own move loop and never sees a replica. That is what makes their agreement mean something.
package refserver

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

// Config describes a server.
type Config struct {
	World world.Config
	Seed  uint64
	// Scheme is how the server hashes.
	Scheme sim.Scheme
	Faults []faults.Fault
	// OnFault is told what each fault did. It runs under the server's lock, so it must not call the server.
	OnFault func(faults.Report)

	// Stepped answers requests as they come, and leaves the ticks to tb:step.
	Stepped bool

	// Rank, if set, orders the requests of a tick by their sender's identity, not by arrival.
	Rank func(identity string) int
}

// Server is a world and its connections. It stands still until Run or Tick is called. It is safe for concurrent use.
type Server struct {
	config Config
	inbox  inbox

	// open ends when the server closes. accepting keeps a connection from adding tasks after that.
	open      context.Context
	stop      context.CancelFunc
	accepting sync.Mutex
	tasks     sync.WaitGroup

	mu        sync.Mutex
	world     *world.World
	faults    *faults.Set
	listeners []*wire.Listener
	// stalled is set from a tick that a fault has held back until the next that runs. No request is served meanwhile.
	stalled bool
	// postponed is the requests that the world has said must wait.
	postponed []request
}

// New builds a server at tick 0.
func New(config Config) (*Server, error) {
	config.World.GameRules = config.World.GameRules || slices.ContainsFunc(config.Faults, faults.Fault.OfGame)
	w, err := world.New(config.World, config.Seed, config.Scheme)
	if err != nil {
		return nil, err
	}
	installed, err := faults.Install(w, config.Faults, config.Seed, config.OnFault)
	if err != nil {
		return nil, err
	}
	open, stop := context.WithCancel(context.Background())
	return &Server{config: config, open: open, stop: stop, world: w, faults: installed}, nil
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
	s.accepting.Lock()
	s.stop()
	s.accepting.Unlock()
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
		s.mu.Lock()
		pause := s.faults.Pause()
		s.mu.Unlock()
		timer.Reset(time.Until(due) + pause)
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		if now := time.Now(); now.Sub(due) > max(maxLag, interval) {
			due = now
		}
		s.Tick()
		s.faults.WaitForClients(ctx, interval, &s.mu)
		s.ServeRequests()
	}
}

// Tick runs one tick up to the point where requests are served. It returns false while the server is stalled.
func (s *Server) Tick() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stalled = s.faults.Stalls(); !s.stalled {
		s.world.Tick()
	}
	return !s.stalled
}

// State returns the current tick and the hashes of the world as it stands, whatever a fault makes of them.
func (s *Server) State() (tick, trainsHash, railsHash uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.world
	return w.Stream.Tick, sim.HashTrains(w.Scheme, w.TrainSnapshots()), w.Rails.Hash(w.Scheme)
}

// UnfiredFaults names the faults that have made no difference yet.
func (s *Server) UnfiredFaults() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults.Unfired()
}

// Players returns how many players are connected, and how many have ever joined.
func (s *Server) Players() (connected, known int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.world.Stream.Subscribers), s.world.KnownPlayers()
}

// CurrentTick returns the tick that the server is in.
func (s *Server) CurrentTick() uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.world.Stream.Tick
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
