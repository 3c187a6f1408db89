package action

import (
	"cmp"
	"slices"
	"sync"
)

// MostLogged is how many actions a Log keeps.
const MostLogged = 5000

// Log is what the bots of a run have done, as steps that can be played again. It is safe for concurrent use.
type Log struct {
	mu sync.Mutex
	// start is the server's tick from which the steps count.
	start *uint32
	steps []Step
}

// Begin sets the tick from which the steps count, unless that has been done, and returns the one that holds.
func (l *Log) Begin(tick uint32) uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.start = cmp.Or(l.start, &tick)
	return *l.start
}

// Add notes an action at a tick of the server's.
func (l *Log) Add(bot int, tick uint32, a Action) {
	since := max(0, int(int32(tick-l.Begin(tick))))
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.steps) < MostLogged {
		l.steps = append(l.steps, Step{bot, since, a})
	}
}

// Plan returns the steps up to a tick of the server's, and waits until then.
func (l *Log) Plan(until uint32) Plan {
	end := max(0, int(int32(until-l.Begin(until))))
	l.mu.Lock()
	defer l.mu.Unlock()
	steps := slices.DeleteFunc(slices.Clone(l.steps), func(s Step) bool { return s.Tick > end })
	slices.SortStableFunc(steps, func(a, b Step) int { return a.Tick - b.Tick })
	if len(steps) > 0 {
		end -= steps[len(steps)-1].Tick
	}
	return Plan{Steps: steps, Wait: end}
}

// logged returns what notes an action once it is over. A train goes by its place, as its id may differ next time.
func (p *Player) logged(a Action) func() {
	if world := p.World(); world != nil && a.Train.byID {
		a.Train = TrainAt(slices.Index(slices.Collect(world.Trains()), world.Train(a.Train.id)))
	}
	tick := p.ServerTick
	return func() {
		if p.result.Outcome != Impossible {
			p.Log.Add(p.Index, tick, a)
		}
	}
}
