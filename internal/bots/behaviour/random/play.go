package random

import (
	"maps"
	"math/rand/v2"
	"sync"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
)

// Play makes every bot play at random, and counts what they do.
type Play struct {
	// RailTool connects rails. If it is zero, the type of a nearby rail is used.
	RailTool protocol.GUID
	// Log, if set, gets the bots' actions, leaves and joins.
	Log *action.Log

	mu     sync.Mutex
	counts map[string]result.Outcomes
}

// Behaviour is that of each bot.
func (run *Play) Behaviour(index int, options *client.Options) func() {
	p := &player{run: run, random: rand.New(rand.NewPCG(options.Seed, uint64(index)))}
	p.Player = action.NewPlayer(p.play)
	p.Index, p.Log = index, run.Log
	options.Observe(client.Observer{Tick: p.OnTick, Event: p.onEvent})
	return p.Stop
}

func (p *player) onEvent(event client.Event) {
	p.OnEvent(event)
	if joined, is := event.(client.Joined); is && p.Log != nil {
		p.Log.Begin(joined.Tick)
		if p.Tick > 0 {
			p.Log.Add(p.Index, p.ServerTick, action.Action{Verb: action.Disconnect})
			p.Log.Add(p.Index, max(joined.Tick, p.ServerTick+1)-1, action.Action{Verb: action.Rejoin})
		}
	}
}

func (run *Play) count(verb action.Verb, outcome action.Outcome) {
	run.mu.Lock()
	defer run.mu.Unlock()
	counts := run.counts[string(verb)]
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
	if run.counts == nil {
		run.counts = map[string]result.Outcomes{}
	}
	run.counts[string(verb)] = counts
}

// Observe adds the counts so far to a result.
func (run *Play) Observe(r *result.Result) {
	run.mu.Lock()
	defer run.mu.Unlock()
	r.Actions = maps.Clone(run.counts)
}
