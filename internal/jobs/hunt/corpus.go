package hunt

import (
	"math/rand/v2"
	"slices"

	"example.com/trainbot/internal/bots/action"
)

// way is how an episode got a train into some state: its moves up to a tick.
type way struct {
	moves []move
	tick  int
	train trainRef
	// uses counts the episodes that have gone on from it.
	uses int
}

// cost is about how many ticks' worth of work it takes to play a way again, and to shrink what follows it.
func (w *way) cost() int { return w.tick + 10*len(w.moves) }

// corpus has what the episodes so far have reached and tried. It changes only between rounds.
type corpus struct {
	// root is where every way begins: a fresh world, or the end of a scenario.
	root  way
	ways  [numSituations][numSituations]*way
	tried aims
}

const (
	// A way makes room for another after so many uses, since two may differ in what the stream does not show.
	mostUses = 2
	// halfCost is the cost at which a way is half as likely to be taken.
	halfCost = 2000
)

// add keeps the ways of an episode that are new or cheaper, unless an incident lies on them.
func (c *corpus) add(a *attempt) {
	e, sound := a.runner.explorer, a.runner.end
	for aim, times := range e.aimed {
		c.tried[aim] += times
	}
	for _, incident := range a.result.Incidents {
		sound = min(sound, a.runner.tickOf(incident.FirstBadTick)-afterIncident)
	}
	moves := movesOf(a.runner.sent())
	for s, found := range e.reached {
		count, _ := slices.BinarySearchFunc(moves, found.tick+1, func(m move, tick int) int { return m.Tick - tick })
		found.moves = moves[:count:count]
		kept := &c.ways[s[0]][s[1]]
		if found.tick < sound && (*kept == nil || (*kept).uses >= mostUses || found.cost() < (*kept).cost()) {
			*kept = &found
		}
	}
}

// pick returns the way for an episode to go on from. It draws a situation in which little has been tried, and then
// either its beginning or such a state of it. A way that needs a verb to avoid is passed over.
func (c *corpus) pick(random *rand.Rand, avoid []action.Verb) way {
	worth := func(a, b int) float64 {
		s := state{int8(min(a, b)), int8(max(a, b))}
		w := c.ways[s[0]][s[1]]
		if w == nil || slices.ContainsFunc(w.moves, func(m move) bool { return slices.Contains(avoid, m.Verb) }) {
			return 0
		}
		return rarity(c.tried[aimAt(s)]+2*w.uses) / float64(halfCost+w.cost())
	}
	a := draw(random, numSituations, func(a int) float64 { return worth(a, a) })
	if a < 0 || random.IntN(4) == 0 {
		return c.root
	}
	b := oneOf(random, a, draw(random, numSituations, func(b int) float64 { return worth(a, b) }))
	w := c.ways[min(a, b)][max(a, b)]
	w.uses++
	return *w
}

// rarity falls from 1 as bursts are tried in a state: slowly at first, since it takes several to try each action.
func rarity(bursts int) float64 {
	worn := float64(8+bursts) / 8
	return 1 / (worn * worn)
}

// draw returns an index by its weight, or -1 if none has any.
func draw(random *rand.Rand, count int, weight func(int) float64) int {
	drawn, total := -1, 0.0
	for i := range count {
		w := weight(i)
		total += w
		if random.Float64()*total < w {
			drawn = i
		}
	}
	return drawn
}
