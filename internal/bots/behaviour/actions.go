package behaviour

import (
	"maps"
	"sync"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/behaviour/random"
	"example.com/trainbot/protocol"
)

// RandomPlay makes every bot play at random, and counts what they do.
type RandomPlay struct {
	RailTool protocol.GUID
	// Log, if set, gets the bots' actions, leaves and joins.
	Log *action.Log

	mu     sync.Mutex
	counts map[string]result.Outcomes
}

// Behaviour is that of each bot.
func (a *RandomPlay) Behaviour(index int, options *client.Options) func() {
	player := random.New(options.Seed, index, a.RailTool, a.count)
	options.Observe(client.Observer{Tick: player.OnTick, Event: player.OnEvent})
	if a.Log != nil {
		player.Index, player.Log = index, a.Log
		options.Observe(client.Observer{Event: func(event client.Event) { logJoin(player, event) }})
	}
	return player.Stop
}

func logJoin(player *action.Player, event client.Event) {
	joined, is := event.(client.Joined)
	if !is {
		return
	}
	player.Log.Begin(joined.Tick)
	if player.Tick > 0 {
		player.Log.Add(player.Index, player.ServerTick, action.Action{Verb: action.Disconnect})
		player.Log.Add(player.Index, max(joined.Tick, player.ServerTick+1)-1, action.Action{Verb: action.Rejoin})
	}
}

func (a *RandomPlay) count(verb action.Verb, outcome action.Outcome) {
	a.mu.Lock()
	defer a.mu.Unlock()
	counts := a.counts[string(verb)]
	switch outcome {
	case action.Taken:
		counts.Taken++
	case action.Refused:
		counts.Refused++
	case action.Unanswered:
		counts.Unanswered++
	case action.Impossible:
		return
	}
	if a.counts == nil {
		a.counts = map[string]result.Outcomes{}
	}
	a.counts[string(verb)] = counts
}

// Observe adds the counts so far to a result.
func (a *RandomPlay) Observe(r *result.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r.Actions = maps.Clone(a.counts)
}
