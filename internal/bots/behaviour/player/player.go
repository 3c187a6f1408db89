// Package player makes a bot cost a server what the game's own client does: its join, and then its position ten times
// a second. docs/load.md has the details.
package player

import (
	"context"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/behaviour/playerload"
)

const positionInterval = 100 * time.Millisecond

// Profile is the behaviour of a player.
type Profile struct {
	// JoinOnly is for bots whose positions come from a packet log.
	JoinOnly bool
	// TakeTurns keeps bots from all sending their queries at once.
	TakeTurns bool
}

// Behaviour returns the profile for the bots of one run.
func (profile Profile) Behaviour(measured *playerload.Collector) behaviour.Behaviour {
	var queue turns
	if profile.TakeTurns {
		queue = make(turns, 1)
	}
	measured.CountJoins(func(*result.PlayerJoins) {})
	return func(_ int, options *client.Options) func() {
		p := &player{measured: measured, sendsPosition: !profile.JoinOnly, queue: queue, hangUp: func() {}}
		options.Observe(client.Observer{Event: p.onEvent, Tick: p.onTick})
		return func() {
			p.hangUp()
			p.running.Wait()
			if p.failure != nil {
				behaviour.WarnUnchecked(options,
					"a player's join was not complete, so the load was lighter than a player's: "+p.failure.Error())
			}
			for _, lack := range p.lacks {
				behaviour.WarnUnchecked(options, "a player's join "+lack)
			}
			if p.waited && !p.asked {
				behaviour.WarnUnchecked(options, "a bot was still waiting for its turn to join as a player, so the "+
					"load was lighter than a player's: run for longer, or give --spawn-rate")
			}
		}
	}
}

// player has a goroutine for each connection, since a burst of requests must not keep the bot from reading.
type player struct {
	measured      *playerload.Collector
	sendsPosition bool
	queue         turns

	// These belong to the bot's goroutine. joined is set until the connection's first tick, which brings the bot.
	joined  *client.Joined
	hangUp  context.CancelFunc
	running sync.WaitGroup

	// mu is held by the goroutine of one connection at a time, and guards the rest.
	mu            sync.Mutex
	waited, asked bool
	hasTerrain    bool
	failure       error
	lacks         []string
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
		p.mu.Lock()
		defer p.mu.Unlock()
		p.join(connected, bot, handshake)
		if p.sendsPosition {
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
