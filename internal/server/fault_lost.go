package server

import (
	"maps"

	"example.com/trainbot/protocol"
)

// These wait for a second player, since an event that nobody receives is a skipped id.
func lostEventFaults() []*faultType {
	return []*faultType{
		{name: "late-subscribe", size: ticksUpTo(16), help: "joiners miss the events of their first N ticks", install: subscribeLate},
		{name: "lost-ticks", size: ticksUpTo(16), help: "one player misses the events of N ticks", install: loseTicks},
		{name: "lost-train-event", help: "one player misses one train's snapshot", install: loseEvent[*protocol.TrainSnapshot]},
		{name: "lost-rail-event", help: "one player misses one new edge", install: loseEvent[*protocol.RailConnectionCreated]},
	}
}

// lose reports that a player misses an event, unless the event has no id, and so is delivered after all.
func (f *fault) lose(p *peer, event protocol.Message) bool {
	_, ordered := event.(protocol.Ordered)
	if ordered {
		f.report(FaultReport{Tick: f.tick(), Player: p.player.ID})
	}
	return ordered
}

// pickPlayer returns nil unless there is another player too.
func (f *fault) pickPlayer() *peer {
	if subscribers := f.world.stream.subscribers; len(subscribers) > 1 {
		return subscribers[f.random.IntN(len(subscribers))]
	}
	return nil
}

func subscribeLate(f *fault) {
	lastMissed := map[*peer]uint32{}
	f.editJoin = func(j *joinState) {
		maps.DeleteFunc(lastMissed, func(_ *peer, last uint32) bool { return last < f.tick() })
		for _, other := range f.world.stream.subscribers {
			if _, late := lastMissed[other]; !late {
				lastMissed[j.peer] = f.tick() + uint32(f.Size)
				return
			}
		}
	}
	f.withholds = func(p *peer, event protocol.Message) bool {
		last, late := lastMissed[p]
		return late && f.tick() <= last && f.lose(p, event)
	}
}

func loseTicks(f *fault) {
	var victim *peer
	var end uint32
	f.beforeMove = func() {
		if victim == nil {
			victim, end = f.pickPlayer(), f.tick()+uint32(f.Size)
		}
	}
	f.withholds = func(p *peer, event protocol.Message) bool { return p == victim && f.tick() < end && f.lose(p, event) }
}

func loseEvent[Event protocol.Message](f *fault) {
	var victim *peer
	f.beforeMove = func() { victim = f.pickPlayer() }
	f.withholds = func(p *peer, event protocol.Message) bool {
		_, fits := event.(Event)
		return fits && p == victim && !f.reported && f.lose(p, event)
	}
}
