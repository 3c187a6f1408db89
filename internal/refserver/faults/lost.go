package faults

import (
	"maps"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

// These wait for a second player, since an event that nobody receives is a skipped id.
func lostEventFaults() []*faultType {
	return []*faultType{
		{name: "late-subscribe", size: ticksUpTo(16), help: "joiners miss the events of their first N ticks",
			install: subscribeLate},
		{name: "lost-ticks", size: ticksUpTo(16), help: "one player misses the events of N ticks", install: loseTicks},
		{name: "lost-train-event", help: "one player misses one train's snapshot",
			install: loseEvent[*protocol.TrainSnapshot]},
		{name: "lost-rail-event", help: "one player misses one new edge",
			install: loseEvent[*protocol.RailConnectionCreated]},
	}
}

// lose reports that a player misses an event, unless the event has no id, and so is delivered after all.
func (f *fault) lose(p *world.Client, event protocol.Message) bool {
	_, ordered := event.(protocol.Ordered)
	if ordered {
		f.report(Report{Tick: f.tick(), Player: p.Player.ID})
	}
	return ordered
}

// pickPlayer returns nil unless there is another player too.
func (f *fault) pickPlayer() *world.Client {
	if subscribers := f.world.Stream.Subscribers; len(subscribers) > 1 {
		return subscribers[f.random.IntN(len(subscribers))]
	}
	return nil
}

func subscribeLate(f *fault) {
	lastMissed := map[*world.Client]uint32{}
	f.EditJoin = func(j *world.JoinState) {
		maps.DeleteFunc(lastMissed, func(_ *world.Client, last uint32) bool { return last < f.tick() })
		for _, other := range f.world.Stream.Subscribers {
			if _, late := lastMissed[other]; !late {
				lastMissed[j.Client] = f.tick() + uint32(f.Size)
				return
			}
		}
	}
	f.Withholds = func(p *world.Client, event protocol.Message) bool {
		last, late := lastMissed[p]
		return late && f.tick() <= last && f.lose(p, event)
	}
}

func loseTicks(f *fault) {
	var victim *world.Client
	var end uint32
	f.BeforeMove = func() {
		if victim == nil {
			victim, end = f.pickPlayer(), f.tick()+uint32(f.Size)
		}
	}
	f.Withholds = func(p *world.Client, event protocol.Message) bool {
		return p == victim && f.tick() < end && f.lose(p, event)
	}
}

func loseEvent[Event protocol.Message](f *fault) {
	var victim *world.Client
	f.BeforeMove = func() { victim = f.pickPlayer() }
	f.Withholds = func(p *world.Client, event protocol.Message) bool {
		_, fits := event.(Event)
		return fits && p == victim && !f.reported && f.lose(p, event)
	}
}
