package stepper_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/engine/stepper"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// rig is a stepped server whose steps a test can count and spoil.
type rig struct {
	*stepper.Stepper
	t       *testing.T
	url     string
	longest uint32
	// spoil, if set, returns what goes out in place of a step that has ticks.
	spoil func(id int32) []byte
}

func listen(t *testing.T, scheme string, config refserver.Config) string {
	config.World = world.Config{Preset: "loop", Trains: 2}
	server, err := refserver.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	url, err := server.Listen(scheme + "://127.0.0.1:0")
	require.NoError(t, err)
	return url
}

func start(t *testing.T, scheme string, patience time.Duration, planted ...faults.Fault) *rig {
	r := &rig{t: t, url: listen(t, scheme, refserver.Config{Stepped: true, Faults: planted})}
	var err error
	r.Stepper, err = stepper.Start(t.Context(), r.dial, r.url, patience)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

type watchedConn struct {
	wire.Conn
	rig *rig
}

func (r *rig) dial(ctx context.Context, address wire.Address) (wire.Conn, error) {
	conn, err := wire.Dialer{}.Dial(ctx, address)
	return watchedConn{conn, r}, err
}

func (c watchedConn) WriteFrame(frame []byte) error {
	request, id, _ := c.Encoding().DecodeRequest(frame)
	if step, ok := request.(*protocol.Step); ok && step.Ticks > 0 {
		c.rig.longest = max(c.rig.longest, step.Ticks)
		if c.rig.spoil != nil {
			frame = c.rig.spoil(id)
		}
	}
	return c.Conn.WriteFrame(frame)
}

func (r *rig) bot(options client.Options) *client.Bot {
	options.StallAfter, options.Dial, options.TrainData = time.Hour, r.dial, world.TrainData()
	r.Add(&options, client.GroupOptions{})
	bot, err := client.Start(r.url, options)
	require.NoError(r.t, err)
	r.t.Cleanup(bot.Close)
	return bot
}

func (r *rig) step(ticks, quiet int) {
	r.Serve(r.t.Context())
	for range ticks {
		r.Tick(r.t.Context(), quiet)
		r.Serve(r.t.Context())
	}
}

func TestEachStepWaitsForTheBotAndItsBackoffCountsTicks(t *testing.T) {
	r := start(t, "ws", time.Minute)
	bot := r.bot(client.Options{Name: "ada"})
	for tick := range 10 {
		r.step(1, 0)
		require.EqualValues(t, tick+1, bot.Stats().Ticks)
	}

	bot.Drop()
	r.step(0, 0)
	assert.Equal(t, client.StateConnecting, bot.State(), "no time passes without a tick")
	r.step(6, 0) // the first backoff is under 250 ms
	assert.EqualValues(t, 1, bot.Stats().Reconnects)
	assert.EqualValues(t, 16, r.Now(), "the server is stepped without a bot too")
	assert.False(t, r.AllEnded())
	bot.Close()
	r.step(0, 0)
	assert.True(t, r.AllEnded())
}

func TestALeapIsShownToTheBotsTickByTick(t *testing.T) {
	for _, scheme := range []string{"ws", "tcp"} {
		single, leaping := start(t, scheme, time.Minute), start(t, scheme, time.Minute)
		single.bot(client.Options{})
		single.step(200, 0)
		bot := leaping.bot(client.Options{})
		for tick := range 200 {
			leaping.step(1, 200-tick)
			require.EqualValues(t, tick+1, bot.Stats().Ticks)
			require.EqualValues(t, tick+1, leaping.Now())
		}
		assert.EqualValues(t, 1, single.longest)
		assert.Greater(t, leaping.longest, uint32(10))
		assert.Len(t, single.Hash(), 16)
		assert.Equal(t, single.Hash(), leaping.Hash())
	}
}

func TestJoinsLeavesRequestsAndResyncsHaveOneOrder(t *testing.T) {
	fault, err := faults.Parse("mascon@10")
	require.NoError(t, err)
	play := func(scheme string) (logs [4][]string) {
		r := start(t, scheme, time.Minute, fault)
		for i := range logs {
			note := func(what any) { logs[i] = append(logs[i], fmt.Sprint(what)) }
			options := client.Options{Name: fmt.Sprint(i), OnTick: func(tick client.Tick) {
				note([]any{tick.Number, tick.Bot.Player().ID, tick.Bot.Player().Seat, tick.Replica.Applied()})
				if int(tick.Number)%16 == 12+i%2 {
					tick.Bot.Drop()
				} else if train := tick.Replica.World().TrainAt(0); tick.Number%4 == 1 {
					tick.Bot.Send(&protocol.Ride{Target: &protocol.Ridable{Kind: "TrainCar", Car: train.Cars()[0].ID}})
				}
			}}
			r.bot(options)
		}
		r.step(80, 0)
		return logs
	}
	for _, scheme := range []string{"ws", "tcp"} {
		first := play(scheme)
		require.NotEmpty(t, first[3])
		for range 3 {
			require.Equal(t, first, play(scheme))
		}
	}
}

// slowConn gives a bundle only once a barrier has been written since the last one.
type slowConn struct {
	wire.Conn
	asked    chan struct{}
	barriers *atomic.Int32
}

func (c slowConn) WriteFrame(frame []byte) error {
	err := c.Conn.WriteFrame(frame)
	c.barriers.Add(1)
	select {
	case c.asked <- struct{}{}:
	default:
	}
	return err
}

func (c slowConn) ReadFrame() ([]byte, error) {
	frame, err := c.Conn.ReadFrame()
	if c.asked != nil && protocol.IsBundle(frame) {
		<-c.asked
	}
	return frame, err
}

func TestOnlyALateBundleCostsABarrierAndItsReplyIsPassedOver(t *testing.T) {
	const ticks = 10
	for _, asked := range []chan struct{}{nil, make(chan struct{}, 1)} {
		r, barriers := start(t, "ws", time.Minute), new(atomic.Int32)
		r.bot(client.Options{Name: "carrier"})
		options := client.Options{Name: "other", StallAfter: time.Hour}
		options.Dial = func(ctx context.Context, address wire.Address) (wire.Conn, error) {
			conn, err := r.dial(ctx, address)
			return slowConn{conn, asked, barriers}, err
		}
		r.Add(&options, client.GroupOptions{})
		other, err := client.Start(r.url, options)
		require.NoError(t, err)
		t.Cleanup(other.Close)
		r.step(1, 0)
		barriers.Store(0)
		r.step(ticks, 0)
		assert.Equal(t, asked != nil, barriers.Load() > ticks/2, barriers.Load())
		call := other.Send(new(protocol.GetTrainSnapshots))
		r.step(0, 0)
		assert.True(t, call.Finished(), "an earlier barrier's reply must not pass for this one's")
		assert.EqualValues(t, 1+ticks, other.Stats().Ticks)
		assert.NoError(t, r.Failure())
	}
}

func TestAServerThatKeepsItsOwnTimeSaysSo(t *testing.T) {
	_, err := stepper.Start(t.Context(), wire.Dialer{}.Dial, listen(t, "ws", refserver.Config{}), time.Minute)
	assert.ErrorAs(t, err, new(*protocol.ErrorReply))
}

func TestAStepThatGoesWrongIsNamed(t *testing.T) {
	for want, c := range map[string]struct {
		patience time.Duration
		sent     protocol.Request
	}{
		"hangs in a step":              {100 * time.Millisecond, new(protocol.RequestBlockState)},
		"failed in a step: a step may": {time.Minute, &protocol.Step{Ticks: protocol.MaxStepTicks + 1}},
		"its tick does not follow":     {time.Minute, &protocol.Step{Ticks: 2}},
	} {
		r := start(t, "ws", c.patience)
		r.spoil = func(id int32) []byte {
			if _, isStep := c.sent.(*protocol.Step); !isStep {
				id = 7 // whatever answers this is no reply to the step
			}
			return protocol.CBOR.EncodeCall(c.sent.Tag(), id, c.sent)
		}
		r.step(1, 0)
		assert.ErrorContains(t, r.Failure(), want)
	}
}
