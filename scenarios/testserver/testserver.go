// Package testserver gives a Go test the reference server, in the manner of net/http/httptest, and bots that fail the
// test on any incident.
package testserver

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/engine/stepper"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

// Options describes a server. The zero value is the network world with no trains, which ticks only on Step.
type Options struct {
	// World is network, line or loop.
	World  string
	Trains int
	// Parked leaves the trains at rest and the world unchanging, until a bot acts.
	Parked bool
	Seed   uint64
	// GameRules is --rules game: fuel, docking, turning and items work as in the game.
	GameRules bool
	// Faults are written NAME@TICK, as for --fault.
	Faults []string
	// Wire is the one that URL names and that Bot uses: "ws" or "tcp". Empty means "ws".
	Wire string
	// TPS, unless zero, makes the server tick by itself at that rate, and Step is not available.
	TPS float64
}

// Server is a running reference server. It is closed when the test ends.
type Server struct {
	// URL is where clients connect. NativeURL and GameURL are the same world on each wire.
	URL, NativeURL, GameURL string

	t      testing.TB
	server *refserver.Server
	// stepper is nil if the server ticks by itself.
	stepper *stepper.Stepper

	stepping sync.Mutex // also guards bots
	bots     []*client.Bot

	mu        sync.Mutex
	incidents []client.Incident
}

// New starts a server on loopback. Between ticks it answers requests as they come, so a bot's methods work at once.
func New(t testing.TB, options Options) *Server {
	t.Helper()
	config := refserver.Config{
		World: world.Config{Preset: options.World, Trains: options.Trains, Manual: options.Parked}, Seed: options.Seed,
		Stepped: options.TPS == 0,
	}
	s := &Server{t: t}
	config.World.GameRules = options.GameRules
	for _, text := range options.Faults {
		fault, err := faults.Parse(text)
		s.must(err)
		if fault.Timed() && config.Stepped {
			t.Fatalf("testserver: the fault %s goes by the wall clock, so it needs Options.TPS", text)
		}
		config.Faults = append(config.Faults, fault)
	}
	var err error
	s.server, err = refserver.New(config)
	s.must(err)
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	t.Cleanup(func() {
		s.closeBots()
		stop()
		serving.Wait()
		_ = s.server.Close()
	})
	s.NativeURL, err = s.server.Listen("ws://127.0.0.1:0")
	s.must(err)
	s.GameURL, err = s.server.Listen("tcp://127.0.0.1:0")
	s.must(err)
	s.URL = map[string]string{"ws": s.NativeURL, "tcp": s.GameURL}[cmp.Or(options.Wire, "ws")]
	if s.URL == "" {
		t.Fatalf("testserver: the wire %q is neither ws nor tcp", options.Wire)
	}
	if !config.Stepped {
		serving.Go(func() { s.server.Run(ctx, options.TPS) })
		return s
	}
	s.stepper, err = stepper.Start(ctx, wire.Dialer{}.Dial, s.URL, time.Minute)
	s.must(err)
	serving.Go(func() { s.serve(ctx) })
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal("testserver: ", err)
	}
}

// serve passes on what the bots do between ticks, and now and then what other clients have caused.
func (s *Server) serve(ctx context.Context) {
	defer s.stepper.Close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.stepper.Acted():
		case <-time.After(10 * time.Millisecond):
		}
		s.stepping.Lock()
		s.stepper.Serve(ctx)
		s.stepper.Collect(ctx)
		s.stepping.Unlock()
	}
}

// TrainData returns the server's train data, which a client on GameURL needs.
func (s *Server) TrainData() *sim.TrainData { return world.TrainData() }

// Tick returns the tick that the server is in.
func (s *Server) Tick() uint32 { return s.server.CurrentTick() }

// Step runs some ticks. It returns once the bots that Bot made have applied them; other clients are not waited for.
func (s *Server) Step(ticks int) {
	s.t.Helper()
	if s.stepper == nil {
		s.t.Fatal("testserver: Step needs a server with no Options.TPS")
	}
	s.stepping.Lock()
	defer s.stepping.Unlock()
	ctx := s.t.Context()
	s.stepper.Collect(ctx)
	s.stepper.Serve(ctx)
	for range ticks {
		s.stepper.Tick(ctx, 0)
		s.stepper.Serve(ctx)
	}
	s.must(cmp.Or(ctx.Err(), s.stepper.Failure()))
}

// Bot joins a bot, which is closed when the test ends. Any incident that it meets fails the test, unless
// TakeIncidents has taken it. On a stepped server, the bot's Group, Dial and Sleep are the server's.
func (s *Server) Bot(options client.Options) *client.Bot {
	s.t.Helper()
	s.stepping.Lock()
	defer s.stepping.Unlock()
	options.Name = cmp.Or(options.Name, fmt.Sprintf("bot-%d", len(s.bots)))
	options.TrainData = cmp.Or(options.TrainData, s.TrainData())
	options.Observe(client.Observer{Event: func(event client.Event) {
		if incident, ok := event.(client.Incident); ok {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.incidents = append(s.incidents, incident)
		}
	}})
	bot := s.join(options)
	s.bots = append(s.bots, bot)
	return bot
}

func (s *Server) join(options client.Options) *client.Bot {
	s.t.Helper()
	if s.stepper == nil {
		bot, err := client.Connect(s.t.Context(), s.URL, options)
		s.must(err)
		return bot
	}
	// A stepped server is silent for as long as the test is busy with something else.
	options.StallAfter = cmp.Or(options.StallAfter, 24*time.Hour)
	s.stepper.Add(&options, client.GroupOptions{})
	bot, err := client.Start(s.URL, options)
	s.must(err)
	s.stepper.Serve(s.t.Context())
	if bot.State() != client.StateJoined {
		bot.Close()
		s.t.Fatalf("testserver: the bot %q could not join; is its name in use?", options.Name)
	}
	return bot
}

// TakeIncidents returns the incidents so far, which then no longer fail the test.
func (s *Server) TakeIncidents() []client.Incident {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.incidents
	s.incidents = nil
	return taken
}

func (s *Server) closeBots() {
	for _, bot := range s.bots {
		bot.Close()
	}
	for _, seen := range s.TakeIncidents() {
		for _, found := range incident.Explain(incident.Report{Incident: seen.Incident, At: time.Now()}) {
			s.t.Error(report.Account(&found))
		}
	}
}
