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
	// A bot that leaves or ends says nothing to the clock, so a wait also looks again this often.
	recheck = 500 * time.Microsecond
)

// Clock is a server and the bots that it waits for. Step it from one goroutine at a time.
type Clock struct {
	Server  *refserver.Server
	changed chan struct{}
	timer   *time.Timer

	mu    sync.Mutex
	ticks int
	seats []*Seat
	ranks map[string]int
}

// New builds a server that serves each tick's requests in the order in which their bots were seated.
func New(config refserver.Config) (*Clock, error) {
	c := &Clock{changed: make(chan struct{}, 1), ranks: map[string]int{}, timer: time.NewTimer(recheck)}
	alsoNotify := config.OnActivity
	config.OnActivity = func() {
		c.notify()
		if alsoNotify != nil {
			alsoNotify()
		}
	}
	config.Rank = func(identity string) int {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.ranks[identity]
	}
	var err error
	c.Server, err = refserver.New(config)
	return c, err
}

func (c *Clock) notify() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// Seat is the clock's view of one bot.
type Seat struct {
	clock *Clock
	open  func(context.Context, wire.Address) (wire.Conn, error)
	// These belong to the clock's lock.
	bot     *client.Bot
	conns   []*conn
	reading *conn
	wake    chan struct{} // set while the bot sleeps
	wakeAt  int
}

// Seat puts a bot that is about to start under the clock. Pass the bot to Started afterwards.
func (c *Clock) Seat(options *client.Options, group client.GroupOptions) *Seat {
	seat, witness := &Seat{clock: c, open: options.Dial}, options.Name+"-witness"
	if seat.open == nil {
		seat.open = wire.Dialer{}.Dial
	}
	// With a shared witness, which bot got there first would decide when the others resync.
	group.WitnessName = witness
	options.Group = client.NewGroup(group)
	options.Dial, options.Sleep = seat.dial, seat.sleep
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ranks[client.Identity(options.Name)], c.ranks[client.Identity(witness)] = 2*len(c.seats), 2*len(c.seats)+1
	c.seats = append(c.seats, seat)
	return seat
}

// Started tells the seat which bot it has.
func (s *Seat) Started(bot *client.Bot) { s.update(func() { s.bot = bot }) }

func (s *Seat) update(change func()) {
	s.clock.mu.Lock()
	change()
	s.clock.mu.Unlock()
	s.clock.notify()
}

// sleep counts ticks, not the wall clock.
func (s *Seat) sleep(ctx context.Context, d time.Duration) {
	wake := make(chan struct{})
	s.update(func() { s.wake, s.wakeAt = wake, s.clock.ticks+1+int(d/tickTime) })
	select {
	case <-wake:
	case <-ctx.Done():
		s.update(func() { s.wake = nil })
	}
}

func (s *Seat) dial(ctx context.Context, address wire.Address) (wire.Conn, error) {
	inner, err := s.open(ctx, address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: inner, seat: s, address: inner.ClientAddr()}
	s.update(func() { s.conns = append(s.conns, c) })
	return c, nil
}

// conn counts frames, to be held against the server's counts.
type conn struct {
	wire.Conn
	seat          *Seat
	address       string
	read, written int64
	closed        bool
}

func (c *conn) ReadFrame() ([]byte, error) {
	c.seat.update(func() { c.seat.reading = c })
	frame, err := c.Conn.ReadFrame()
	c.seat.clock.mu.Lock()
	defer c.seat.clock.mu.Unlock()
	c.seat.reading, c.read = nil, c.read+1
	return frame, err
}

func (c *conn) WriteFrame(frame []byte) error {
	c.seat.update(func() { c.written++ })
	return c.Conn.WriteFrame(frame)
}

func (c *conn) Close() error {
	c.seat.update(func() { c.closed = true })
	return c.Conn.Close()
}

// Leave is Close, since the clock itself waits until the server has seen a bot go.
func (c *conn) Leave(time.Duration) bool {
	_ = c.Close()
	return false
}

// idle reports whether the bot can do nothing until the server acts, and the server has seen all that it did.
func (s *Seat) idle() bool {
	if s.bot == nil {
		return false
	}
	state := s.bot.State()
	idle := s.reading != nil || s.wake != nil || state == client.StateAway || state == client.StateEnded
	s.conns = slices.DeleteFunc(s.conns, func(c *conn) bool {
		sent, read, open := s.clock.Server.Traffic(c.Encoding(), c.address)
		if c.closed {
			idle = idle && !open && s.reading != c
			return !open && s.reading != c
		}
		idle = idle && open && read == c.written && (s.reading != c || sent == c.read)
		return false
	})
	return idle
}

// AllEnded reports whether every bot has ended.
func (c *Clock) AllEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	running := func(s *Seat) bool { return s.bot != nil && s.bot.State() != client.StateEnded }
	return !slices.ContainsFunc(c.seats, running)
}

// Settle waits until nothing is in flight.
func (c *Clock) Settle(ctx context.Context) error {
	for {
		c.mu.Lock()
		busy := slices.ContainsFunc(c.seats, func(s *Seat) bool { return !s.idle() })
		c.mu.Unlock()
		if !busy {
			return ctx.Err()
		}
		c.timer.Reset(recheck)
		select {
		case <-c.changed:
		case <-c.timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Serve answers the requests that the bots have made, and waits for the bots to take the answers.
func (c *Clock) Serve(ctx context.Context) error {
	if err := c.Settle(ctx); err != nil {
		return err
	}
	c.Server.ServeRequests()
	return c.Settle(ctx)
}

// Tick starts the next tick, and waits for the bots to take it. Follow it with Serve. While the server acts out a
// stall, which bots can only notice by the wall clock, it takes a tick of that time.
func (c *Clock) Tick(ctx context.Context) error {
	if !c.Server.Tick() {
		time.Sleep(tickTime)
	}
	c.mu.Lock()
	c.ticks++
	for _, s := range c.seats {
		if s.wake != nil && s.wakeAt <= c.ticks {
			close(s.wake)
			s.wake = nil
		}
	}
	c.mu.Unlock()
	return c.Settle(ctx)
}
