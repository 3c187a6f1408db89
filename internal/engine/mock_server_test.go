package engine_test

import (
	"cmp"
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

const tickTime = 50 * time.Millisecond

// harmKind is a way in which the mock server misbehaves.
type harmKind string

const (
	dead         harmKind = "dead"          // cuts connections and refuses new ones
	restart      harmKind = "restart"       // dead for all, and then back at tick 1
	hang         harmKind = "hang"          // holds back every frame until the harm ends
	freeze       harmKind = "freeze"        // stops ticking, and still serves joins and requests
	slow         harmKind = "slow"          // makes only every nth tick
	cutOnce      harmKind = "cut once"      // cuts each connection that is open when the harm begins
	cutAfter     harmKind = "cut after"     // cuts a connection once it has had n bundles
	noReplies    harmKind = "no replies"    // answers handshakes, and no other request
	noHandshakes harmKind = "no handshakes" // takes connections, and leaves them waiting
	hole         harmKind = "hole"          // leaves out a connection's nth bundle
	noHashes     harmKind = "no hashes"
	wrongHash    harmKind = "wrong hash"
	mute         harmKind = "mute"          // gives a client that joins its snapshots, and then no bundle
	oldSnapshots harmKind = "old snapshots" // gives a witness those of long ago
	rewind       harmKind = "rewind"        // goes back a thousand ticks, and keeps its connections
	onePlayer    harmKind = "one player"    // gives every client the same id
)

type span struct{ from, to time.Duration }

func (s span) has(at time.Duration) bool { return s.from <= at && at < s.to }

type harm struct {
	kind harmKind
	span
	n int
	// bots is nil for all of them.
	bots []int
}

// deeds is what the server knows to have reached a bot.
type deeds struct {
	// harmed is set once any harm has acted, whether or not that reached a bot.
	harmed                                                                      bool
	cuts, holes, wrongHashes, restartsSeen, answered                            int
	oldTicks, mutedJoins, unansweredJoins, sameIDs, oldSnapshots, goodSnapshots int
	// wrongHashFor has the bots that got one, and desynced also those that got a hole.
	wrongHashFor, desynced map[int]bool
	slowestJoin            time.Duration
	// withheld has the time of each request that was never answered, and of the end of its connection.
	withheld []*span
	// These are by bot, and have those that joined. hashedTick is the newest that a true hash has covered.
	firstTick, newestTick, hashedTick map[int]uint32
}

// mockServer has an empty world, and lives in memory so that it can run in virtual time.
type mockServer struct {
	plan    *plan
	started time.Time

	mu      sync.Mutex
	tick    uint32
	rewound bool
	peers   []*mockConn
	did     deeds
}

func (s *mockServer) now() time.Duration { return time.Since(s.started) }

// harm finds one that is acting on a bot.
func (s *mockServer) harm(bot int, kinds ...harmKind) (harm, bool) {
	for _, h := range s.plan.harms {
		if slices.Contains(kinds, h.kind) && h.has(s.now()) && (h.bots == nil || slices.Contains(h.bots, bot)) {
			s.did.harmed = true
			return h, true
		}
	}
	return harm{}, false
}

func (s *mockServer) does(bot int, kinds ...harmKind) bool {
	_, acting := s.harm(bot, kinds...)
	return acting
}

func (s *mockServer) run(ctx context.Context) {
	// Starting between two of the engine's wake-ups keeps the two from racing.
	sleep(ctx, 7*time.Millisecond)
	for beat := 0; ctx.Err() == nil; beat++ {
		s.mu.Lock()
		s.beat(beat)
		s.mu.Unlock()
		sleep(ctx, tickTime)
	}
}

func (s *mockServer) beat(beat int) {
	for _, c := range s.peers {
		once, cutting := s.harm(c.bot, cutOnce)
		if s.does(c.bot, dead, restart) || cutting && s.now() < once.from+tickTime {
			c.cut()
		}
	}
	s.peers = slices.DeleteFunc(s.peers, func(c *mockConn) bool { return c.gone })
	if s.does(0, restart) {
		s.tick = 1
	}
	if !s.rewound && s.does(0, rewind) {
		s.tick, s.rewound = s.tick-min(s.tick-1, 1000), true
	}
	if slowed, is := s.harm(0, slow); s.does(0, freeze, restart) || is && beat%slowed.n != 0 {
		return
	}
	s.tick++
	for _, c := range s.peers {
		if c.joined && !c.muted {
			s.sendBundle(c)
		}
	}
}

var (
	trainsHash = sim.HashTrains(sim.Additive, nil)
	railsHash  = sim.NewGraph(new(protocol.RailGraph)).Hash(sim.Additive)
)

func (s *mockServer) sendBundle(c *mockConn) {
	c.bundles++
	if h, is := s.harm(c.bot, cutAfter); is && c.bundles > h.n {
		c.cut()
		return
	}
	if h, is := s.harm(c.bot, hole); is && c.bundles == h.n {
		c.hasHole = true
		return
	}
	b := &protocol.TickDiffBundle{
		ServerTick: s.tick, HashTickSequenceID: 2, DiffTickSequenceID: 1,
		UnitsHash: protocol.DummyHash, RailGraphHash: protocol.DummyHash,
	}
	wrong, afterHole := false, c.hasHole
	if (s.tick-1)%4 == 0 && !s.does(c.bot, noHashes) {
		b.UnitsHash, b.RailGraphHash, wrong = trainsHash, railsHash, s.does(c.bot, wrongHash)
		if wrong {
			b.UnitsHash++
		}
	}
	c.hasHole = false
	c.send(c.Encoding().EncodeEvent(b), func() { c.gotBundle(b, afterHole, wrong) })
}

func (c *mockConn) gotBundle(b *protocol.TickDiffBundle, afterHole, wrong bool) {
	did := &c.server.did
	switch {
	case c.witness:
	case b.ServerTick <= c.newestTick:
		did.oldTicks++
	default:
		c.newestTick, did.newestTick[c.bot] = b.ServerTick, b.ServerTick
		did.holes += count(afterHole)
		did.wrongHashes += count(wrong)
		did.wrongHashFor[c.bot] = did.wrongHashFor[c.bot] || wrong
		did.desynced[c.bot] = did.desynced[c.bot] || afterHole || wrong
		if b.UnitsHash == trainsHash {
			did.hashedTick[c.bot] = b.ServerTick - 1
		}
	}
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

func snapshotsAt(tick uint32) (*protocol.RailFullSnapshot, *protocol.TrainFullSnapshot) {
	graph := protocol.RailGraph{GraphHash: railsHash, GraphTick: tick, GraphTickSequenceID: 1}
	return &protocol.RailFullSnapshot{Snapshot: graph},
		&protocol.TrainFullSnapshot{ServerTick: tick, UnitsHash: trainsHash, WatermarkTickSequenceID: 1}
}

func (s *mockServer) answer(c *mockConn, request protocol.Request, id int32, asked time.Duration) {
	if handshake, is := request.(*protocol.Handshake); is {
		s.greet(c, handshake, id, asked)
		return
	}
	tag, body := request.Tag(), request.NewReply()
	switch request.(type) {
	case *protocol.GetRailSnapshot:
		body, _ = snapshotsAt(s.tick)
	case *protocol.GetTrainSnapshots:
		_, body = snapshotsAt(s.tick)
	}
	switch {
	case body == nil:
	case s.does(c.bot, noReplies):
		if !c.witness {
			c.withheld = append(c.withheld, &span{from: asked})
			s.did.withheld = append(s.did.withheld, c.withheld[len(c.withheld)-1])
		}
	default:
		c.send(c.Encoding().EncodeCall(tag, id, body), func() { s.did.answered += count(!c.witness) })
	}
}

func (s *mockServer) greet(c *mockConn, handshake *protocol.Handshake, id int32, asked time.Duration) {
	if s.does(c.bot, noHandshakes) {
		s.did.unansweredJoins++
		return
	}
	c.joined, c.witness, c.muted = true, handshake.Identity != client.Identity(c.name), s.does(c.bot, mute)
	tick, player := s.tick, &protocol.Player{ID: int32(1 + c.bot), Seat: -1}
	old, sameID := c.witness && s.does(c.bot, oldSnapshots), s.does(c.bot, onePlayer)
	if old {
		tick = 1
	}
	if sameID {
		player.ID = 1
	}
	if c.Encoding() == protocol.CBOR {
		c.send(c.Encoding().EncodeEvent(&protocol.TrainData{Text: world.TrainData().Text()}), nil)
	}
	rails, trains := snapshotsAt(tick)
	c.send(c.Encoding().EncodeEvent(rails), nil)
	c.send(c.Encoding().EncodeEvent(trains), nil)
	c.send(c.Encoding().EncodeCall(handshake.Tag(), id, &protocol.HandshakeReply{Accepted: player}), func() {
		did := &s.did
		if c.witness {
			did.oldSnapshots += count(old)
			did.goodSnapshots += count(!old)
			return
		}
		c.inGame, c.newestTick = true, tick
		did.slowestJoin = max(did.slowestJoin, s.now()-asked)
		did.restartsSeen += count(tick < did.newestTick[c.bot])
		did.mutedJoins += count(c.muted && !c.stopsReading())
		did.sameIDs += count(sameID && c.bot > 0)
		did.firstTick[c.bot], did.newestTick[c.bot] = cmp.Or(did.firstTick[c.bot], tick), tick
	})
}

// dialer gives a bot's connections, which are as slow as the plan's network.
func (s *mockServer) dialer(bot int, name string) func(context.Context, wire.Address) (wire.Conn, error) {
	return func(ctx context.Context, _ wire.Address) (wire.Conn, error) {
		if s.sleepWithPauses(ctx, 2*s.plan.latency); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.does(bot, dead, restart) {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
		}
		c := &mockConn{server: s, bot: bot, name: name, arrived: make(chan struct{}, 1)}
		c.open, c.hangUp = context.WithCancel(context.Background())
		s.peers = append(s.peers, c)
		return c, nil
	}
}

// sleepWithPauses oversleeps as a process does that gets no CPU.
func (s *mockServer) sleepWithPauses(ctx context.Context, d time.Duration) {
	sleep(ctx, d)
	for _, pause := range s.plan.pauses {
		if pause.has(s.now()) {
			sleep(ctx, pause.to-s.now())
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
}

// delivery is a frame on its way, or the end of the connection.
type delivery struct {
	at     time.Duration
	frame  []byte
	onRead func()
}

// mockConn is a connection as the bot sees it. Its fields belong to the server's lock.
type mockConn struct {
	server  *mockServer
	bot     int
	open    context.Context
	hangUp  func()
	arrived chan struct{}
	queue   []delivery
	// requests are answered in their order, since timers that are due together fire in any.
	requests []func()

	// name is the bot's. Any other that joins over its connection is a witness.
	name string
	// inFlight is, for each frame that is on an impaired link, what to do when the bot has read it.
	inFlight   []func()
	impaired   bool
	newestTick uint32

	joined, witness, inGame, gone, hasHole, muted bool
	bundles                                       int
	withheld                                      []*span
}

func (c *mockConn) send(frame []byte, onRead func()) {
	at := c.server.now()
	if h, is := c.server.harm(c.bot, hang); is {
		at = h.to
	}
	c.queue = append(c.queue, delivery{at + c.server.plan.latency, frame, onRead})
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// stopsReading is true of the slow reader of a check, which the server may drop or pass over.
func (c *mockConn) stopsReading() bool { return c.server.plan.command == "check" && c.bot == 3 }

func (c *mockConn) cut() {
	if !c.gone {
		c.gone = true
		c.send(nil, func() { c.server.did.cuts += count(c.inGame && !c.stopsReading()) })
	}
}

func (c *mockConn) ReadFrame() ([]byte, error) {
	s := c.server
	for c.open.Err() == nil {
		s.mu.Lock()
		queue := c.queue
		s.mu.Unlock()
		if len(queue) == 0 {
			select {
			case <-c.arrived:
			case <-c.open.Done():
			}
			continue
		}
		if s.sleepWithPauses(c.open, queue[0].at-s.now()); c.open.Err() == nil {
			return c.take()
		}
	}
	return nil, net.ErrClosed
}

func (c *mockConn) take() ([]byte, error) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	next := c.queue[0]
	c.queue = c.queue[1:]
	if c.impaired {
		c.inFlight = append(c.inFlight, next.onRead)
	} else if next.onRead != nil {
		next.onRead()
	}
	if next.frame == nil {
		return nil, io.EOF
	}
	return next.frame, nil
}

func (c *mockConn) WriteFrame(frame []byte) error {
	s, asked := c.server, c.server.now()
	request, id, err := c.Encoding().DecodeRequest(slices.Clone(frame))
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.requests = append(c.requests, func() { s.answer(c, request, id, asked) })
	// The microsecond keeps two requests that were sent together from falling on both sides of a beat.
	time.AfterFunc(s.plan.latency+time.Microsecond, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !c.gone {
			c.requests[0]()
			c.requests = c.requests[1:]
		}
	})
	return c.open.Err()
}

func (c *mockConn) Close() error {
	c.hangUp()
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	for _, request := range c.withheld {
		request.to = c.server.now()
	}
	c.gone, c.withheld = true, nil
	return nil
}

func (c *mockConn) Encoding() protocol.Encoding { return c.server.plan.encoding() }
func (*mockConn) ClientAddr() string            { return "memory" }

// Leave is Close.
func (c *mockConn) Leave(time.Duration) bool {
	_ = c.Close()
	return false
}

func (*mockConn) ReleaseFrame()          {}
func (*mockConn) OnQueueWait(func(bool)) {}
