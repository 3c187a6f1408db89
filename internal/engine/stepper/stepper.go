// Package stepper moves a server's time with tb:step, and only when its bots have nothing left to do. The bots are real
// and so are their sockets, but no outcome depends on how the goroutines or the packets were scheduled.
package stepper

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

const (
	tickTime = time.Second / protocol.TicksPerSecond
	// A bot that goes away says nothing to the stepper, so a wait also looks again this often.
	recheck = 500 * time.Microsecond
	// A leap is many ticks in one step. It delays the snapshot that explains a desync, and those mostly follow a
	// request. So it is kept to a share of the ticks since the last request, and to a length that saves enough.
	leapShare, maxLeap = 8, 20
)

// Stepper is the bots that a server waits for. Step it from one goroutine at a time.
type Stepper struct {
	server
	changed, acted chan struct{}
	timer          *time.Timer
	// ahead is how many ticks the server has run that the bots have yet to see. actedAt is passed at the last request.
	ahead, actedAt int
	// troubled is set by the first incident. From then on, snapshots may be asked for at any tick.
	troubled atomic.Bool

	mu      sync.Mutex
	players []*player
	decoder *wire.Decoder
	// passed counts the calls of Tick. hashes is the latest real pair, from the bundle of hashedAt.
	passed   int
	hashedAt uint32
	hashes   [2]uint32
}

// Dial opens a connection, as client.Options.Dial does.
type Dial func(context.Context, wire.Address) (wire.Conn, error)

// Start asks a server whether it can be stepped. If it says no, the error is a *protocol.ErrorReply. dial opens a
// connection for the times when no bot has one, and patience is how long the server may take over a step.
func Start(ctx context.Context, dial Dial, url string, patience time.Duration) (*Stepper, error) {
	address, err := wire.ParseAddress(url)
	if err != nil {
		return nil, err
	}
	s := &Stepper{changed: make(chan struct{}, 1), acted: make(chan struct{}, 1), timer: time.NewTimer(recheck)}
	s.dial, s.address, s.patience = dial, address, patience
	if err := s.probe(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Stepper) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	signal(s.changed)
}

func (s *Stepper) noteIncident(event client.Event) {
	if _, is := event.(client.Incident); is {
		s.troubled.Store(true)
	}
}

func (s *Stepper) noteHashes(event protocol.Message, _ int, _ time.Time) {
	bundle, ok := event.(*protocol.TickDiffBundle)
	if !ok || bundle.UnitsHash == protocol.DummyHash {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if bundle.ServerTick > s.hashedAt {
		s.hashedAt, s.hashes = bundle.ServerTick, [2]uint32{bundle.UnitsHash, bundle.RailGraphHash}
	}
}

// Hash returns the last hashes of trains and rails that the server has sent, or "".
func (s *Stepper) Hash() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hashedAt == 0 {
		return ""
	}
	return fmt.Sprintf("%08x%08x", s.hashes[0], s.hashes[1])
}

// Now returns the server's tick, as far as the bots have been shown it.
func (s *Stepper) Now() uint32 { return s.tick - uint32(s.ahead) }

// Acted has a value when a bot has sent something or closed a connection.
func (s *Stepper) Acted() <-chan struct{} { return s.acted }

// settle waits until every bot is idle, and returns false if the context ends first. One bot may start another.
func (s *Stepper) settle(ctx context.Context) bool {
	return s.waitUntil(ctx, func() bool {
		return !slices.ContainsFunc(s.players, func(p *player) bool { return !p.idle() })
	})
}

func (s *Stepper) waitUntil(ctx context.Context, done func() bool) bool {
	for ctx.Err() == nil {
		s.mu.Lock()
		isDone := done()
		s.mu.Unlock()
		if isDone {
			return true
		}
		s.timer.Reset(recheck)
		select {
		case <-s.changed:
		case <-s.timer.C:
		case <-ctx.Done():
		}
	}
	return false
}

// Serve has the server take what the bots have done, a connection at a time, and waits for them to take its answers.
func (s *Stepper) Serve(ctx context.Context) {
	if !s.settle(ctx) || s.ahead > 0 {
		return
	}
	conns, acted := s.conns(), false
	for _, c := range conns {
		s.mu.Lock()
		frames, closed := c.outgoing, c.closed
		c.outgoing = nil
		s.mu.Unlock()
		if len(frames) > 0 {
			s.step(c, frames, 0)
		}
		if closed {
			s.leave(c)
		}
		acted = acted || closed || len(frames) > 0
	}
	if acted {
		s.actedAt = s.passed
		s.deliver(ctx, conns) // what it has set off for the others comes with the next tick
	}
}

// Collect gives the bots all that the server has queued for them, and waits for them to take it.
func (s *Stepper) Collect(ctx context.Context) {
	conns := s.conns()
	s.catchUp(conns)
	s.deliver(ctx, conns)
}

// Tick shows the bots the next tick, and waits for them to take it. Follow it with Serve. quiet is for how many ticks
// they mean to do nothing: the server may run those at once, and hears of what a bot does meanwhile at their end.
// If the server does not move, which bots can only notice by the wall clock, it takes a tick of that time.
func (s *Stepper) Tick(ctx context.Context, quiet int) {
	if !s.settle(ctx) {
		return
	}
	conns := s.conns()
	if s.troubled.Load() {
		quiet = 0
	}
	if s.ahead == 0 {
		// A server that just keeps up with real time gets through a leap in half of its patience.
		leap := min(quiet, (s.passed-s.actedAt)/leapShare, maxLeap, int(s.patience/tickTime/2))
		s.ahead = s.run(ctx, conns, max(1, leap))
	}
	if s.ahead > 0 {
		s.ahead--
	} else if s.failure == nil {
		time.Sleep(tickTime)
	}
	s.update(func() { s.passed++ })
	s.deliver(ctx, conns)
}

// deliver lets one bot run at a time, so that what they share, such as the list of incidents, is used in one order.
// It ends the connections of a server that has failed, so that the bots save its last moments.
func (s *Stepper) deliver(ctx context.Context, conns []*conn) {
	for _, c := range conns {
		if s.failure != nil && !c.broken {
			c.end(s.failure)
		}
	}
	s.mu.Lock()
	players := slices.Clone(s.players)
	s.mu.Unlock()
	for _, p := range players {
		s.mu.Lock()
		p.resume()
		s.mu.Unlock()
		s.waitUntil(ctx, p.idle)
	}
	s.settle(ctx)
}

// Close ends the connections. Call it when the bots have ended.
func (s *Stepper) Close() {
	s.dropSpare()
	for _, c := range s.conns() {
		_ = c.Conn.Close()
	}
}
