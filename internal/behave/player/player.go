// Package player makes a bot cost a server what the game's own client does: its join, and then its position ten times
// a second. docs/players.md has the details.
package player

import (
	"context"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/behave"
	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/observe/playerload"
)

const positionInterval = 100 * time.Millisecond

// Profile returns the behaviour of a player. Without sendsPosition it only joins, for a bot whose positions come from
// a packet log.
func Profile(measured *playerload.Collector, sendsPosition bool) behave.Behaviour {
	measured.CountJoins(func(*observe.PlayerJoins) {})
	return func(_ int, options *client.Options) func() {
		p := &player{measured: measured, sendsPosition: sendsPosition, hangUp: func() {}}
		behave.OnEvent(options, p.onEvent)
		behave.OnTick(options, p.onTick)
		return func() {
			p.hangUp()
			if p.running.Wait(); p.failure != nil {
				behave.WarnUnchecked(options, "a player's join was not complete, so the load was lighter than a player's: "+p.failure.Error())
			}
		}
	}
}

// player has a goroutine for each connection, since a burst of requests must not keep the bot from reading.
type player struct {
	measured      *playerload.Collector
	sendsPosition bool

	// These belong to the bot's goroutine. joined is set until the connection's first tick, which brings the bot.
	joined  *client.Joined
	hangUp  context.CancelFunc
	running sync.WaitGroup

	// turn is held by the goroutine of one connection at a time, and guards the rest.
	turn       sync.Mutex
	hasTerrain bool
	failure    error
}

func (p *player) onEvent(event client.Event) {
	switch e := event.(type) {
	case client.Joined:
		p.joined = &e
	case client.Disconnected:
		p.joined = nil
		p.hangUp()
	}
}

func (p *player) onTick(tick client.Tick) {
	if p.joined == nil {
		return
	}
	connected, hangUp := context.WithCancel(context.Background())
	bot, handshake := tick.Bot, p.joined.Took
	p.joined, p.hangUp = nil, hangUp
	p.running.Go(func() {
		p.turn.Lock()
		defer p.turn.Unlock()
		if p.join(connected, bot, handshake); p.sendsPosition {
			sendPosition(connected, bot)
		}
	})
}

func sendPosition(connected context.Context, bot *client.Bot) {
	ticker := time.NewTicker(positionInterval)
	defer ticker.Stop()
	for connected.Err() == nil {
		_ = bot.Move(bot.Player().Position) // a lost connection shows on the reading side
		select {
		case <-connected.Done():
		case <-ticker.C:
		}
	}
}
