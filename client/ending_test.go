package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

func TestOnlyTheRestOfARunRemainsWhenTheServerGoesBack(t *testing.T) {
	url, trace := script(t, "tcp", func(p peer) {
		p.welcome()
		if p.nth == 0 {
			p.send(p.Events[:30]...)
			return
		}
		p.send(p.Events[:200]...)
		p.waitForHangUp()
	})
	bot := begin(t, url, trace, client.Options{Ticks: 50})
	require.NoError(t, bot.Err())
	assert.EqualValues(t, 50, bot.Stats().Ticks)
}

func TestAServerThatDiesAsTheRunEndsIsAnOutage(t *testing.T) {
	url, trace := script(t, "tcp", func(p peer) { p.welcome(); p.send(p.Events[:50]...) })
	dials, started := 0, make(chan *client.Bot, 1)
	bot := begin(t, url, trace, client.Options{
		Dial: func(ctx context.Context, address wire.Address) (wire.Conn, error) {
			dials++
			if dials > 1 {
				return nil, errors.New("nothing listens")
			}
			return new(wire.Dialer).Dial(ctx, address)
		},
		OnEvent: func(event client.Event) {
			if _, lost := event.(client.Disconnected); lost {
				(<-started).Finish()
			}
		},
	})
	started <- bot
	_ = bot.Err()
	require.NotNil(t, bot.LastIncident())
	assert.Equal(t, reconcile.KindOutage, bot.LastIncident().Kind)
}

// notedLeave tells how long its bot was willing to wait for the server to close.
type notedLeave struct {
	wire.Conn
	waits chan time.Duration
}

func (c notedLeave) Leave(wait time.Duration) bool {
	c.waits <- wait
	_ = c.Close()
	return true
}

func TestABotWaitsLongerForTheServerToCloseIfItMayComeBack(t *testing.T) {
	url, trace := script(t, "tcp", func(p peer) { p.welcome(); p.send(p.Events[:50]...); p.waitForHangUp() })
	waits := make(chan time.Duration, 2)
	dial := func(ctx context.Context, address wire.Address) (wire.Conn, error) {
		conn, err := new(wire.Dialer).Dial(ctx, address)
		return notedLeave{conn, waits}, err
	}
	begin(t, url, trace, client.Options{Dial: dial, Ticks: 5})
	forGood := <-waits
	begin(t, url, trace, client.Options{Dial: dial, OnTick: func(tick client.Tick) { tick.Bot.Leave() }})
	assert.Greater(t, <-waits, forGood)
}

func TestAJoinThatIsCutSaysWhatItWasWaitingFor(t *testing.T) {
	url, trace := script(t, "tcp", func(p peer) {
		p.send(p.Rails)
		p.reply(1, &protocol.HandshakeReply{Accepted: &protocol.Player{ID: 1}})
	})
	failure := await[client.JoinFailed](t, begin(t, url, trace, client.Options{})).Err
	assert.Regexp(t, "waiting for .*train", failure.Error())
}
