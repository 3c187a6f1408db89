package refserver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type rig struct {
	*refserver.Server
	t *testing.T
}

func start(t *testing.T, world world.Config) *rig {
	r := &rig{t: t}
	var err error
	r.Server, err = refserver.New(refserver.Config{World: world, Stepped: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// raw is a client with no replica.
type raw struct {
	wire.Conn
	*rig
}

func (r *rig) dial(scheme string) *raw {
	url, err := r.Listen(scheme + "://127.0.0.1:0")
	require.NoError(r.t, err)
	address, err := wire.ParseAddress(url)
	require.NoError(r.t, err)
	conn, err := wire.Dialer{}.Dial(r.t.Context(), address)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return &raw{Conn: conn, rig: r}
}

func (c *raw) write(frame []byte) {
	require.NoError(c.t, c.WriteFrame(frame))
}

func (c *raw) next() protocol.Envelope {
	frame, err := c.ReadFrame()
	require.NoError(c.t, err)
	envelope, err := c.Encoding().Decode(frame, nil)
	require.NoError(c.t, err)
	return envelope
}

func (c *raw) shake(identity string) (reply protocol.HandshakeReply, before []protocol.Message) {
	c.write(c.Encoding().EncodeCall("va:initialHandshake", 9, &protocol.Handshake{Identity: identity}))
	envelope := c.next()
	for ; envelope.Event != nil; envelope = c.next() {
		before = append(before, envelope.Event)
	}
	require.NoError(c.t, envelope.DecodeReply(&reply))
	return reply, before
}

func TestHandshakeRejections(t *testing.T) {
	r := start(t, world.Config{})
	first, second := r.dial("tcp"), r.dial("ws")
	for _, step := range []struct {
		client   *raw
		identity string
		want     protocol.Rejection
	}{
		{first, "device:" + strings.Repeat("A", 64), protocol.ErrBadIdentity},
		{first, "steam:1", 0},
		{second, "steam:1", protocol.ErrIdentityInUse},
		{first, "steam:2", protocol.ErrAlreadyJoined},
		{second, "steam:2", 0},
	} {
		reply, _ := step.client.shake(step.identity)
		assert.Equal(t, step.want, reply.Rejection)
	}
}

func TestBadRequestsGetAnErrorOnTheNativeWireAndSilenceOnTheGames(t *testing.T) {
	r := start(t, world.Config{})
	native, game := r.dial("ws"), r.dial("tcp")
	for _, c := range []*raw{native, game} {
		c.write(c.Encoding().EncodeCall("va:rideAction", 1, new(protocol.Ride)))
		c.write(c.Encoding().EncodeCall("va:nonsense", 2, new(protocol.Ride)))
		c.write([]byte{0xc1})
	}
	for _, cause := range []string{"initialHandshake first", "unknown request", "undecodable"} {
		assert.ErrorContains(t, native.next().DecodeReply(new(protocol.RideReply)), cause)
	}
	reply, pushed := game.shake("steam:1")
	assert.Zero(t, reply.Rejection)
	assert.Len(t, pushed, 2, "only the two snapshots")
}

func TestIDsAreGaplessAndTheNetworkShowsEveryKindOfEvent(t *testing.T) {
	r := start(t, world.Config{Trains: 6})
	c := r.dial("ws")
	c.shake("steam:1")
	seen, seq := map[string]bool{}, uint32(0)
	for tick := uint32(1); tick <= 4000; tick++ {
		r.Tick()
		for {
			event := c.next().Event.(protocol.Ordered)
			seen[event.Tag()] = true
			bundle, isBundle := event.(*protocol.TickDiffBundle)
			if !isBundle {
				eventTick, eventSeq := event.Order()
				seq++
				require.Equal(t, [2]uint32{tick - 1, seq}, [2]uint32{eventTick, eventSeq})
				continue
			}
			ids := [3]uint32{bundle.ServerTick, bundle.HashTickSequenceID, bundle.DiffTickSequenceID}
			require.Equal(t, [3]uint32{tick, seq + 1, 1}, ids)
			require.Equal(t, (tick-1)%4 == 0, bundle.UnitsHash != protocol.DummyHash)
			for _, diff := range bundle.Diffs {
				seen["docks"] = seen["docks"] || diff.IsNowDockingSpeedZero
				seen["reverses"] = seen["reverses"] || diff.IsReversedThisTick
			}
			seq = 1
			break
		}
	}
	for _, what := range []string{
		"docks", "reverses", "va:event:trainUnitSnapshot",
		"va:event:railNodeCreated", "va:event:railNodeRemoved", "va:event:railConnectionCreated",
	} {
		assert.True(t, seen[what], what)
	}
}

func TestRunningTrainsAreNotUpserted(t *testing.T) {
	r := start(t, world.Config{Preset: "loop", Trains: 8})
	c := r.dial("tcp")
	c.shake("steam:1")
	for range 3000 {
		r.Tick()
		require.IsType(t, &protocol.TickDiffBundle{}, c.next().Event)
	}
}

func TestAReaderThatFallsBehindIsDroppedAndOthersAreNot(t *testing.T) {
	r := start(t, world.Config{Preset: "loop", Trains: 200})
	slow, quick := r.dial("tcp"), r.dial("ws")
	slow.shake("steam:1")
	quick.shake("steam:2")
	for range 20_000 {
		r.Tick()
		r.ServeRequests()
		_, err := quick.ReadFrame()
		require.NoError(t, err)
		if connected, _ := r.Players(); connected == 1 {
			return
		}
	}
	t.Fatal("the slow reader is still connected")
}

func TestASeedDecidesTheWorld(t *testing.T) {
	hash := func(seed uint64) uint32 {
		s, err := refserver.New(refserver.Config{World: world.Config{Trains: 5}, Seed: seed})
		require.NoError(t, err)
		for range 500 {
			s.Tick()
		}
		_, trains, rails := s.State()
		return trains ^ rails
	}
	assert.Equal(t, hash(1), hash(1))
	assert.NotEqual(t, hash(1), hash(2))
}

func TestAFloodIsServedAShareAtATime(t *testing.T) {
	inMemory(t, refserver.Config{}, func(m *memoryServer) {
		c := m.join(protocol.CBOR)
		before := c.frames.Load()
		for range 100 {
			c.send(new(protocol.GetRailSnapshot))
		}
		m.serve()
		assert.EqualValues(t, 64, c.frames.Load()-before)
	})
}
