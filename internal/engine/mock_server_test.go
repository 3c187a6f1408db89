package engine_test

import (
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
	cuts, holes, wrongHashes, restartsSeen, answered int
	slowestJoin                                      time.Duration
	// withheld has the time of each request that was never answered, and of the end of its connection.
	withheld []*span
	// newestTick is by bot, and has those that joined.
	newestTick map[int]uint32
}

// mockServer has an empty world, and lives in memory so that it can run in virtual time.
type mockServer struct {
	plan    *plan
	started time.Time

	mu    sync.Mutex
	tick  uint32
	peers []*mockConn
	did   deeds
}

func (s *mockServer) now() time.Duration { return time.Since(s.started) }

// harm finds one that is acting on a bot.
func (s *mockServer) harm(bot int, kinds ...harmKind) (harm, bool) {
	for _, h := range s.plan.harms {
		if slices.Contains(kinds, h.kind) && h.has(s.now()) && (h.bots == nil || slices.Contains(h.bots, bot)) {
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
	if slowed, is := s.harm(0, slow); s.does(0, freeze, restart) || is && beat%slowed.n != 0 {
		return
	}
	s.tick++
	for _, c := range s.peers {
		if c.joined {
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
	c.send(protocol.CBOR.EncodeEvent(b), func() {
		if c.witness {
			return
		}
		s.did.newestTick[c.bot] = b.ServerTick
		s.did.holes += count(afterHole)
		s.did.wrongHashes += count(wrong)
	})
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

func (s *mockServer) snapshots() (*protocol.RailFullSnapshot, *protocol.TrainFullSnapshot) {
	graph := protocol.RailGraph{GraphHash: railsHash, GraphTick: s.tick, GraphTickSequenceID: 1}
	return &protocol.RailFullSnapshot{Snapshot: graph},
		&protocol.TrainFullSnapshot{ServerTick: s.tick, UnitsHash: trainsHash, WatermarkTickSequenceID: 1}
}

func (s *mockServer) answer(c *mockConn, request protocol.Request, id int32, asked time.Duration) {
	reply := func(body protocol.Message, onRead func()) {
		c.send(protocol.CBOR.EncodeCall(request.Tag(), id, body), onRead)
	}
	rails, trains := s.snapshots()
	if handshake, is := request.(*protocol.Handshake); is {
		if s.does(c.bot, noHandshakes) {
			return
		}
		c.joined, c.witness = true, handshake.Identity == client.Identity(client.DefaultName+"-witness")
		for _, event := range []protocol.Message{&protocol.TrainData{Text: world.TrainData().Text()}, rails, trains} {
			c.send(protocol.CBOR.EncodeEvent(event), nil)
		}
		reply(&protocol.HandshakeReply{Accepted: &protocol.Player{Seat: -1}}, func() {
			c.inGame = !c.witness
			if c.inGame {
				s.did.slowestJoin = max(s.did.slowestJoin, s.now()-asked)
				s.did.restartsSeen += count(trains.ServerTick < s.did.newestTick[c.bot])
				s.did.newestTick[c.bot] = trains.ServerTick
			}
		})
		return
	}
	if s.does(c.bot, noReplies) {
		c.withheld = append(c.withheld, &span{from: asked})
		s.did.withheld = append(s.did.withheld, c.withheld[len(c.withheld)-1])
		return
	}
	answers := map[string]protocol.Message{
		new(protocol.GetRailSnapshot).Tag(): rails, new(protocol.GetTrainSnapshots).Tag(): trains,
	}
	reply(answers[request.Tag()], func() { s.did.answered++ })
}

// dialer gives a bot's connections, which are as slow as the plan's network.
func (s *mockServer) dialer(bot int) func(context.Context, wire.Address) (wire.Conn, error) {
	return func(ctx context.Context, _ wire.Address) (wire.Conn, error) {
		if s.sleepWithPauses(ctx, 2*s.plan.latency); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.does(bot, dead, restart) {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
		}
		c := &mockConn{server: s, bot: bot, arrived: make(chan struct{}, 1)}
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

	joined, witness, inGame, gone, hasHole bool
	bundles                                int
	withheld                               []*span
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

func (c *mockConn) cut() {
	if !c.gone {
		c.gone = true
		c.send(nil, func() { c.server.did.cuts += count(c.inGame) })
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
	if next.onRead != nil {
		next.onRead()
	}
	if next.frame == nil {
		return nil, io.EOF
	}
	return next.frame, nil
}

func (c *mockConn) WriteFrame(frame []byte) error {
	s, asked := c.server, c.server.now()
	request, id, err := protocol.CBOR.DecodeRequest(slices.Clone(frame))
	if err != nil {
		return err
	}
	time.AfterFunc(s.plan.latency, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !c.gone {
			s.answer(c, request, id, asked)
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

func (*mockConn) Encoding() protocol.Encoding { return protocol.CBOR }
func (*mockConn) ClientAddr() string          { return "memory" }

// Leave is Close.
func (c *mockConn) Leave(time.Duration) bool {
	_ = c.Close()
	return false
}

func (*mockConn) ReleaseFrame()          {}
func (*mockConn) OnQueueWait(func(bool)) {}
