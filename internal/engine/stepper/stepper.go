// Package stepper steps the reference server only when its bots have nothing left to do. The bots are real and so
// are their sockets, but no outcome depends on how the goroutines or the packets were scheduled.
package stepper

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

const (
	tickTime = time.Second / protocol.TicksPerSecond
	// A bot that leaves or ends says nothing to the stepper, so a wait also looks again this often.
	recheck = 500 * time.Microsecond
)

// Stepper is a server and the bots that it waits for. Step it from one goroutine at a time.
type Stepper struct {
	Server  *refserver.Server
	changed chan struct{}
	timer   *time.Timer

	mu      sync.Mutex
	ticks   int
	players []*player
	ranks   map[string]int
}

// New builds a server that serves each tick's requests in the order in which their bots were added.
func New(config refserver.Config) (*Stepper, error) {
	s := &Stepper{changed: make(chan struct{}, 1), ranks: map[string]int{}, timer: time.NewTimer(recheck)}
	alsoNotify := config.OnActivity
	config.OnActivity = func() {
		s.notify()
		if alsoNotify != nil {
			alsoNotify()
		}
	}
	config.Rank = func(identity string) int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.ranks[identity]
	}
	var err error
	s.Server, err = refserver.New(config)
	return s, err
}

func (s *Stepper) notify() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// player is what the stepper knows of one bot.
type player struct {
	stepper *Stepper
	open    func(context.Context, wire.Address) (wire.Conn, error)
	// These belong to the stepper's lock.
	bot     *client.Bot
	conns   []*conn
	reading *conn
	wake    chan struct{} // set while the bot sleeps
	wakeAt  int
}

// Add makes the server wait for a bot that is about to start with these options.
func (s *Stepper) Add(options *client.Options, group client.GroupOptions) {
	p := &player{stepper: s, open: options.Dial}
	if p.open == nil {
		p.open = wire.Dialer{}.Dial
	}
	// With a shared witness, which bot got there first would decide when the others resync.
	group.WitnessName = options.Name + "-witness"
	options.Group = client.NewGroup(group)
	options.Dial, options.Sleep = p.dial, p.sleep
	options.Observe(client.Observer{Started: p.started})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ranks[client.Identity(options.Name)] = 2 * len(s.players)
	s.ranks[client.Identity(group.WitnessName)] = 2*len(s.players) + 1
	s.players = append(s.players, p)
}

func (p *player) started(bot *client.Bot) { p.update(func() { p.bot = bot }) }

func (p *player) update(change func()) {
	p.stepper.mu.Lock()
	change()
	p.stepper.mu.Unlock()
	p.stepper.notify()
}

// sleep counts ticks, not the wall clock.
func (p *player) sleep(ctx context.Context, d time.Duration) {
	wake := make(chan struct{})
	p.update(func() { p.wake, p.wakeAt = wake, p.stepper.ticks+1+int(d/tickTime) })
	select {
	case <-wake:
	case <-ctx.Done():
		p.update(func() { p.wake = nil })
	}
}

func (p *player) dial(ctx context.Context, address wire.Address) (wire.Conn, error) {
	inner, err := p.open(ctx, address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: inner, player: p, address: inner.ClientAddr()}
	p.update(func() { p.conns = append(p.conns, c) })
	return c, nil
}

// conn counts frames, to be held against the server's counts.
type conn struct {
	wire.Conn
	player        *player
	address       string
	read, written int64
	closed        bool
}

func (c *conn) ReadFrame() ([]byte, error) {
	c.player.update(func() { c.player.reading = c })
	frame, err := c.Conn.ReadFrame()
	c.player.stepper.mu.Lock()
	defer c.player.stepper.mu.Unlock()
	c.player.reading, c.read = nil, c.read+1
	return frame, err
}

func (c *conn) WriteFrame(frame []byte) error {
	c.player.update(func() { c.written++ })
	return c.Conn.WriteFrame(frame)
}

func (c *conn) Close() error {
	c.player.update(func() { c.closed = true })
	return c.Conn.Close()
}

// Leave is Close, since the stepper itself waits until the server has seen a bot go.
func (c *conn) Leave(time.Duration) bool {
	_ = c.Close()
	return false
}

// idle reports whether the bot can do nothing until the server acts, and the server has seen all that it did.
func (p *player) idle() bool {
	if p.bot == nil {
		return false
	}
	state := p.bot.State()
	idle := p.reading != nil || p.wake != nil || state == client.StateAway || state == client.StateEnded
	p.conns = slices.DeleteFunc(p.conns, func(c *conn) bool {
		sent, read, open := p.stepper.Server.Traffic(c.Encoding(), c.address)
		if c.closed {
			idle = idle && !open && p.reading != c
			return !open && p.reading != c
		}
		idle = idle && open && read == c.written && (p.reading != c || sent == c.read)
		return false
	})
	return idle
}

// AllEnded reports whether every bot has ended.
func (s *Stepper) AllEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := func(p *player) bool { return p.bot != nil && p.bot.State() != client.StateEnded }
	return !slices.ContainsFunc(s.players, running)
}

// Settle waits until nothing is in flight.
func (s *Stepper) Settle(ctx context.Context) error {
	for {
		s.mu.Lock()
		busy := slices.ContainsFunc(s.players, func(p *player) bool { return !p.idle() })
		s.mu.Unlock()
		if !busy {
			return ctx.Err()
		}
		s.timer.Reset(recheck)
		select {
		case <-s.changed:
		case <-s.timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Serve answers the requests that the bots have made, and waits for the bots to take the answers.
func (s *Stepper) Serve(ctx context.Context) error {
	if err := s.Settle(ctx); err != nil {
		return err
	}
	s.Server.ServeRequests()
	return s.Settle(ctx)
}

// Tick starts the next tick, and waits for the bots to take it. Follow it with Serve. While the server acts out a
// stall, which bots can only notice by the wall clock, it takes a tick of that time.
func (s *Stepper) Tick(ctx context.Context) error {
	if !s.Server.Tick() {
		time.Sleep(tickTime)
	}
	s.mu.Lock()
	s.ticks++
	for _, p := range s.players {
		if p.wake != nil && p.wakeAt <= s.ticks {
			close(p.wake)
			p.wake = nil
		}
	}
	s.mu.Unlock()
	return s.Settle(ctx)
}
