package client_test

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

// peer is a server that does exactly what a test says, with a reference trace.
type peer struct {
	wire.Conn
	fixture.Trace
	// nth counts the connections from 0.
	nth int
}

func script(t *testing.T, scheme string, act func(peer)) (url string, trace fixture.Trace) {
	trace = fixture.LoadTrace(t, "junctions-equal-cost")
	address, err := wire.ParseAddress(scheme + "://127.0.0.1:0")
	require.NoError(t, err)
	var acting sync.WaitGroup
	var connections atomic.Int32
	listener, err := wire.Listen(address, func(conn wire.Conn) {
		p := peer{conn, trace, int(connections.Add(1) - 1)}
		acting.Go(func() {
			if p.request() != nil {
				act(p)
			}
			_ = conn.Close()
		})
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close(); acting.Wait() })
	return listener.Address().String(), trace
}

type request struct {
	protocol.Request
	id int32
}

func (p peer) request() *request {
	frame, err := p.ReadFrame()
	if err != nil {
		return nil
	}
	message, id, _ := p.Encoding().DecodeRequest(frame)
	return &request{message, id}
}

func (p peer) send(events ...protocol.Message) {
	for _, event := range events {
		_ = p.WriteFrame(p.Encoding().EncodeEvent(event))
	}
}

func (p peer) reply(id int32, body protocol.Message) {
	_ = p.WriteFrame(p.Encoding().EncodeCall(body.Tag(), id, body))
}

func (p peer) welcome() {
	p.send(p.Rails, p.Trains)
	p.reply(1, &protocol.HandshakeReply{Accepted: &protocol.Player{ID: 1}})
}

func (p peer) waitForHangUp() {
	for p.request() != nil {
	}
}

func begin(t *testing.T, url string, trace fixture.Trace, options client.Options) *client.Bot {
	options.TrainData = trace.Data
	bot, err := client.Start(url, options)
	require.NoError(t, err)
	t.Cleanup(bot.Close)
	return bot
}

func TestTheGreetingMayComeInAnyOrderAndBeltsAreSteppedOver(t *testing.T) {
	url, trace := script(t, "tcp", func(p peer) {
		if p.nth == 0 {
			p.reply(1, &protocol.HandshakeReply{Rejection: protocol.ErrIdentityInUse})
			return
		}
		p.reply(1, &protocol.HandshakeReply{})
		for i, event := range p.Events {
			bundle := *event.(*protocol.TickDiffBundle)
			bundle.HashTickSequenceID += uint32(min(i, 1))
			p.send(&bundle, &protocol.Skipped{Rule: protocol.SkipRule{Tag: "va:event:beltTransportTickDiff", SeqKey: 1},
				ServerTick: bundle.ServerTick, TickSequenceID: 2})
			if i == 3 {
				p.send(p.Trains, &protocol.Unknown{Name: "va:event:new"}, p.Rails)
			}
		}
		p.waitForHangUp()
	})
	bot := begin(t, url, trace, client.Options{Ticks: uint32(len(trace.Events))})
	assert.ErrorIs(t, await[client.JoinFailed](t, bot).Err, protocol.ErrIdentityInUse)
	require.NoError(t, bot.Err())
	want := reconcile.Stats{Ticks: 1211, MovingTicks: bot.Stats().MovingTicks, Verified: 303}
	assert.Equal(t, client.Stats{Stats: want}, bot.Stats())
}

func TestAnUnknownEventThatTakesAnIDIsAGapUntilItIsSkipped(t *testing.T) {
	gear := protocol.SkipRule{Tag: "va:event:gear", TickKey: 2, SeqKey: 1}
	url, trace := script(t, "tcp", func(p peer) {
		p.welcome()
		bundle := *p.Events[0].(*protocol.TickDiffBundle)
		p.send(&protocol.Skipped{Rule: gear, ServerTick: bundle.ServerTick - 1,
			TickSequenceID: bundle.HashTickSequenceID})
		bundle.HashTickSequenceID++
		p.send(&bundle)
		p.send(p.Events[1:40]...)
		p.waitForHangUp()
	})
	assert.Equal(t, []string{gear.Tag},
		await[client.Incident](t, begin(t, url, trace, client.Options{StopOnDesync: true})).UnknownTags)
	skipping := client.NewGroup(client.GroupOptions{Skips: []protocol.SkipRule{gear}})
	assert.NoError(t, begin(t, url, trace, client.Options{StopOnDesync: true, Ticks: 40, Group: skipping}).Err())
}

func TestGarbageIsAProtocolIncidentAndTheBotComesBack(t *testing.T) {
	for _, scheme := range []string{"ws", "tcp"} {
		url, trace := script(t, scheme, func(p peer) {
			p.welcome()
			p.send(p.Events[:5]...)
			_ = p.WriteFrame([]byte{0xc1, 0xff})
			p.waitForHangUp()
		})
		bot := begin(t, url, trace, client.Options{})
		incident := await[client.Incident](t, bot)
		assert.Equal(t, reconcile.KindProtocol, incident.Kind)
		assert.Equal(t, trace.Trains.ServerTick+6, incident.FirstBadTick)
		await[client.Joined](t, bot)
		assert.Positive(t, bot.Stats().Reconnects)
	}
}

func TestSilenceIsAStallOnceJoinedAndARequestTimesOut(t *testing.T) {
	url, trace := script(t, "ws", func(p peer) { p.welcome(); p.waitForHangUp() })
	bot := begin(t, url, trace, client.Options{StallAfter: 50 * time.Millisecond})
	assert.Equal(t, reconcile.KindStall, await[client.Incident](t, bot).Kind)

	patient := begin(t, url, trace, client.Options{StallAfter: time.Hour, RequestTimeout: 300 * time.Millisecond})
	await[client.Joined](t, patient)
	assert.ErrorIs(t, patient.Dismount(t.Context()), client.ErrTimeout)
}

func TestAPeerThatAcceptsAndSaysNothingIsAnOutage(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	for _, scheme := range []string{"ws://", "tcp://"} {
		_, err = client.Connect(t.Context(), scheme+listener.Addr().String(),
			client.Options{OrderOnly: true, JoinTimeout: 50 * time.Millisecond})
		assert.ErrorContains(t, err, "outage: not joined to "+scheme)
	}
	_, err = client.Start("tcp://"+listener.Addr().String(), client.Options{})
	assert.ErrorIs(t, err, client.ErrNeedTrainData)
}

func TestAPeerThatNeverReadsCannotHangASender(t *testing.T) {
	done := make(chan struct{})
	url, trace := script(t, "ws", func(p peer) { p.welcome(); <-done })
	defer close(done)
	bot := begin(t, url, trace, client.Options{StallAfter: time.Hour, RequestTimeout: 300 * time.Millisecond})
	await[client.Joined](t, bot)
	var err error
	for sent := 0; err == nil && sent < 200; sent++ {
		err = bot.Command(strings.Repeat("x", protocol.MaxRequestBytes/2))
	}
	assert.ErrorIs(t, err, client.ErrNotJoined)
}

func TestAResyncAsksAgainUntilTheWatermarksAgree(t *testing.T) {
	url, trace := script(t, "ws", func(p peer) {
		p.welcome()
		p.send(p.Events[1:30]...)
		early := *p.Rails
		early.Snapshot.GraphTick--
		for _, rails := range []*protocol.RailFullSnapshot{&early, p.Rails} {
			p.reply(p.request().id, rails)
			p.reply(p.request().id, p.Trains)
		}
		p.send(p.Events[0])
		p.send(p.Events[30:100]...)
		p.waitForHangUp()
	})
	bot := begin(t, url, trace, client.Options{Ticks: 100, GapWindow: 30})
	assert.Equal(t, reconcile.KindGap, await[client.Incident](t, bot).Kind)
	await[client.Resynced](t, bot)
	assert.EqualValues(t, 1, bot.Stats().Resyncs)
	assert.Zero(t, bot.Stats().Reconnects)
}

func TestFinishGivesAMissingIDItsWindow(t *testing.T) {
	for _, comes := range []bool{true, false} {
		finishing := make(chan struct{})
		url, trace := script(t, "ws", func(p peer) {
			p.welcome()
			p.send(p.Events[1], &protocol.Notification{})
			<-finishing
			p.send(p.Events[2:10]...)
			if comes {
				p.send(p.Events[0])
			}
			p.send(p.Events[10:40]...)
			p.waitForHangUp()
		})
		bot := begin(t, url, trace, client.Options{})
		await[client.Notified](t, bot)
		bot.Finish()
		close(finishing)
		<-bot.Done()
		assert.Equal(t, comes, bot.LastIncident() == nil)
	}
}

func TestOneBotOfAGroupThatGetsOtherBytesIsCaught(t *testing.T) {
	url, trace := script(t, "ws", func(p peer) {
		p.welcome()
		for i, event := range p.Events[:100] {
			if bundle := *event.(*protocol.TickDiffBundle); p.nth == 1 && i == 50 {
				bundle.Diffs = []protocol.Diff{{TrainID: p.Trains.Snapshots[0].Simulation.TrainID,
					ApproachingNodeID: -1, ManualBranchSelectionIndexDiff: 9}}
				event = &bundle
			}
			p.send(event)
		}
		p.request()
	})
	options := client.Options{Group: client.NewGroup(client.GroupOptions{}), Ticks: 100, StopOnDesync: true}
	require.NoError(t, begin(t, url, trace, options).Err())
	assert.ErrorContains(t, begin(t, url, trace, options).Err(), "mismatch")
	require.NoError(t, begin(t, url, trace, options).Err())
}

func TestABundleFromTheFarFutureCostsOneResync(t *testing.T) {
	url, trace := script(t, "ws", func(p peer) {
		p.welcome()
		p.send(&protocol.TickDiffBundle{ServerTick: 1 << 31, HashTickSequenceID: 2, DiffTickSequenceID: 1})
		p.reply(p.request().id, p.Rails)
		p.reply(p.request().id, p.Trains)
		p.send(p.Events[:50]...)
		p.send(&protocol.Notification{})
		p.waitForHangUp()
	})
	bot := begin(t, url, trace, client.Options{})
	await[client.Notified](t, bot)
	assert.EqualValues(t, 1, bot.Stats().Incidents)
	assert.EqualValues(t, 50, bot.Stats().Ticks)
}

func TestARefusalJustAfterLeavingIsTheBotsOwnDoing(t *testing.T) {
	url, trace := script(t, "ws", func(p peer) {
		if p.nth == 1 {
			p.reply(1, &protocol.HandshakeReply{Rejection: protocol.ErrIdentityInUse})
		} else {
			p.welcome()
			p.send(p.Events[:20]...)
		}
		p.waitForHangUp()
	})
	var once sync.Once
	bot := begin(t, url, trace, client.Options{OnTick: func(tick client.Tick) {
		once.Do(func() {
			tick.Bot.Leave()
			tick.Bot.Rejoin()
		})
	}})
	assert.ErrorIs(t, await[client.JoinFailed](t, bot).Err, client.ErrDropped)
	await[client.Joined](t, bot)
}
