package packetlog

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/behaviour/playerload"
	"example.com/trainbot/protocol"
)

// Replay returns the behaviour in which each bot sends one logged player's requests, from its first on and over and
// over, as far apart in the server's ticks as they were. With more bots than players, players are taken again.
func (l *Log) Replay(measured *playerload.Collector) behaviour.Behaviour {
	measured.CountReplay(func(r *result.PacketReplay) { r.Players, r.Logged = len(l.Players), l.requests })
	return func(index int, options *client.Options) func() {
		r := &replay{measured: measured, requests: l.Players[index%len(l.Players)].Requests, loopTicks: l.Ticks,
			wake: make(chan struct{}, 1)}
		options.Observe(client.Observer{Tick: r.onTick, Event: r.onEvent})
		return func() {
			close(r.wake)
			r.running.Wait()
			r.countResults()
		}
	}
}

// replay sends from a goroutine of its own, since a logged join is a burst that must not keep the bot from reading.
type replay struct {
	measured  *playerload.Collector
	requests  []Request
	loopTicks uint64

	// ticks is how many have closed for the bot. The log stands still while it is away.
	ticks   atomic.Uint64
	wake    chan struct{}
	running sync.WaitGroup

	// These belong to that goroutine. next counts on through the loops.
	next    uint64
	awaited []*client.Call
}

func (r *replay) onTick(tick client.Tick) {
	if bot := tick.Bot; r.ticks.Add(1) == 1 {
		r.running.Go(func() {
			for range r.wake {
				r.countResults()
				r.sendDue(bot)
			}
		})
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *replay) sendDue(bot *client.Bot) {
	var sent, notSent int64
	for count, ticks := uint64(len(r.requests)), r.ticks.Load(); ; r.next++ {
		request := r.requests[r.next%count]
		if r.next/count*r.loopTicks+request.Tick-r.requests[0].Tick >= ticks {
			break
		}
		call := bot.Send(request.Message)
		if call.Finished() {
			if _, err := call.Result(); errors.Is(err, client.ErrNotJoined) {
				break
			} else if errors.Is(err, client.ErrUnsupported) {
				notSent++
				continue
			}
		}
		sent++
		if protocol.AlwaysAnswered(request.Message) {
			r.awaited = append(r.awaited, call)
		}
	}
	if sent+notSent > 0 {
		r.measured.CountReplay(func(counts *result.PacketReplay) {
			counts.Sent, counts.NotSent = counts.Sent+sent, counts.NotSent+notSent
		})
	}
}

func (r *replay) countResults() {
	r.awaited = slices.DeleteFunc(r.awaited, func(call *client.Call) bool {
		if !call.Finished() {
			return false
		}
		switch _, err := call.Result(); {
		case err == nil, errors.Is(err, client.ErrNotJoined):
		case errors.Is(err, client.ErrTimeout), errors.Is(err, client.ErrBadReply):
			r.measured.CountReplay(func(counts *result.PacketReplay) { counts.Unanswered++ })
		default:
			r.measured.CountReplay(func(counts *result.PacketReplay) { counts.Refused++ })
		}
		return true
	})
}

func (r *replay) onEvent(event client.Event) {
	switch e := event.(type) {
	case client.Refused:
		if _, logged := e.Request.(*protocol.Raw); logged {
			r.measured.CountReplay(func(counts *result.PacketReplay) { counts.Refused++ })
		}
	case client.Notified:
		if e.Denied() {
			r.measured.CountReplay(func(counts *result.PacketReplay) { counts.Denied++ })
		}
	}
}
