package stepper

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// player is what the stepper knows of one bot. Its fields belong to the stepper's lock.
type player struct {
	stepper *Stepper
	open    Dial
	bot     *client.Bot
	ended   bool
	conns   []*conn
	reading *conn
	// asleep is set while the bot sleeps, and ends when the count of ticks reaches wakeAt.
	asleep context.Context
	wake   context.CancelFunc
	wakeAt int
}

// Add makes the server wait for a bot that is about to start with these options. Bots are served in the order in
// which they were added.
func (s *Stepper) Add(options *client.Options, group client.GroupOptions) {
	p := &player{stepper: s, open: options.Dial}
	if p.open == nil {
		p.open = wire.Dialer{}.Dial
	}
	// With a shared witness, which bot got there first would decide when the others resync.
	group.WitnessName = options.Name + "-witness"
	s.update(func() {
		s.decoder = cmp.Or(s.decoder, wire.NewDecoder(group.Skips))
		group.Decoder = s.decoder
	})
	options.Group = client.NewGroup(group)
	options.Dial, options.Sleep = p.dial, p.sleep
	started := func(bot *client.Bot) { s.update(func() { p.bot = bot }) }
	ended := func() { s.update(func() { p.ended = true }) }
	options.Observe(client.Observer{Started: started, Ended: ended, Received: s.noteHashes, Event: s.noteIncident})
	s.update(func() { s.players = append(s.players, p) })
}

// AllEnded reports whether every bot has ended.
func (s *Stepper) AllEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !slices.ContainsFunc(s.players, func(p *player) bool { return p.bot != nil && !p.ended })
}

// idle reports whether the bot can do nothing until the server acts.
func (p *player) idle() bool {
	switch {
	case p.reading != nil:
		return !p.reading.readable()
	case p.asleep != nil:
		return p.asleep.Err() == nil
	}
	return p.ended || (p.bot != nil && p.bot.State() == client.StateAway)
}

// resume gives the bot what has come for it, and ends a sleep that is over.
func (p *player) resume() {
	for _, c := range p.conns {
		c.release(p.stepper.ahead > 0)
	}
	if p.asleep != nil && p.wakeAt <= p.stepper.passed {
		p.wake()
	}
}

// sleep counts ticks, not the wall clock.
func (p *player) sleep(ctx context.Context, d time.Duration) {
	ctx, wake := context.WithCancel(ctx)
	defer wake()
	p.stepper.update(func() { p.asleep, p.wake, p.wakeAt = ctx, wake, p.stepper.passed+1+int(d/tickTime) })
	<-ctx.Done()
	p.stepper.update(func() { p.asleep = nil })
}

func (p *player) dial(ctx context.Context, address wire.Address) (wire.Conn, error) {
	socket, err := p.open(ctx, address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: socket, player: p, changed: make(chan struct{}, 1)}
	p.stepper.update(func() { p.conns = append(p.conns, c) })
	return c, nil
}

// conn is a connection as its bot sees it: two queues. Only the stepper uses the socket, so it alone decides in which
// order the server hears of anything, and when the bot does.
type conn struct {
	wire.Conn
	player  *player
	changed chan struct{}

	// These belong to the stepping goroutine. broken is set once the socket is of no more use.
	broken bool
	// last is the latest frame, and inStep is set if the last step ended with the same one as on its carrier.
	last            []byte
	inStep          bool
	unwantedReplies int

	// These belong to the stepper's lock. The bot may read the first few of incoming, as many as are released.
	outgoing [][]byte
	incoming []arrival
	released int
	closed   bool
}

// arrival is a frame, or the error that ended a socket.
type arrival struct {
	frame []byte
	err   error
}

func (c *conn) readable() bool { return c.released > 0 || c.closed }

func (c *conn) ReadFrame() ([]byte, error) {
	s := c.player.stepper
	s.mu.Lock()
	defer s.mu.Unlock()
	for !c.readable() {
		c.player.reading = c
		s.mu.Unlock()
		signal(s.changed)
		<-c.changed
		s.mu.Lock()
	}
	c.player.reading = nil
	if c.closed {
		return nil, net.ErrClosed
	}
	next := c.incoming[0]
	if next.err == nil {
		c.incoming[0] = arrival{}
		c.incoming, c.released = c.incoming[1:], c.released-1
	}
	return next.frame, next.err
}

// release lets the bot read what has come: all of it, or with oneTick up to the second bundle.
func (c *conn) release(oneTick bool) {
	for bundles := 0; c.released < len(c.incoming); c.released++ {
		if oneTick && protocol.IsBundle(c.incoming[c.released].frame) {
			bundles++
		}
		if bundles > 1 {
			break
		}
	}
	if c.released > 0 {
		signal(c.changed)
	}
}

func (c *conn) WriteFrame(frame []byte) error {
	s := c.player.stepper
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	c.outgoing = append(c.outgoing, bytes.Clone(frame))
	signal(s.acted)
	return nil
}

func (c *conn) Close() error {
	c.player.stepper.update(func() { c.closed = true })
	signal(c.changed)
	signal(c.player.stepper.acted)
	return nil
}

// Leave is Close, since the stepper itself waits until the server has seen a bot go.
func (c *conn) Leave(time.Duration) bool {
	_ = c.Close()
	return false
}

func (c *conn) ReleaseFrame()          {}
func (c *conn) OnQueueWait(func(bool)) {}

// conns returns the connections in the order in which they are served.
func (s *Stepper) conns() (all []*conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.players {
		p.conns = slices.DeleteFunc(p.conns, func(c *conn) bool { return c.closed && c.broken })
		all = append(all, p.conns...)
	}
	return all
}
