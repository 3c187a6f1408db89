package hunt

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"example.com/trainbot/internal/bots/action"
)

// way is how an episode got a train into some situations: its moves up to a tick.
type way struct {
	moves []move
	tick  int
	train trainRef
	in    situations
	// uses counts the episodes that have gone on from it.
	uses int
}

// cost is about how many ticks' worth of work it takes to play a way again, and to shrink what follows it.
func (w *way) cost() int { return w.tick + 10*len(w.moves) }

// depth is how far from the root an episode goes on. Each gets its share of the time, since the deeper states are
// always the less tried, and would otherwise crowd out the many cheap combinations of actions.
type depth int

const (
	// near is at the root, or a short way from it.
	near depth = iota
	// waited is where time alone takes the trains. One episode can visit several such moments.
	waited
	// far is at the end of a long way with moves.
	far
)

var shares = [...]float64{near: 0.45, waited: 0.4, far: 0.15}

const (
	// nearTicks is where near ends.
	nearTicks = 200
	// A way makes room for another after so many uses, since two may differ in what the stream does not show.
	mostUses = 2
	// halfCost is the cost at which a way is half as likely to be taken.
	halfCost = 1000
	// mostVisits is how many trains an episode waits for.
	mostVisits = 6
)

// corpus has what the episodes so far have reached and tried. It changes only between rounds.
type corpus struct {
	// root is where every way begins: a fresh world, or the end of a scenario.
	root way
	// ways has the cheapest to each state, of those that add moves to the root.
	ways [numSituations][numSituations]*way
	// waits are those that add none, and horizon is the tick up to which they are known.
	waits   []way
	horizon int
	tried   aims
	// spent is the ticks that have been planned at each depth.
	spent [len(shares)]int
}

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
	for _, found := range e.reached {
		count, _ := slices.BinarySearchFunc(moves, found.tick+1, func(m move, tick int) int { return m.Tick - tick })
		found.moves = moves[:count:count]
		switch {
		case found.tick >= sound:
		case count > len(c.root.moves):
			c.keep(&found)
		case found.tick > e.knownUntil && found.tick <= e.scoutsUntil:
			c.waits = append(c.waits, found)
		}
	}
}

func (c *corpus) keep(found *way) {
	for s := range found.in.states() {
		kept := &c.ways[s[0]][s[1]]
		if *kept == nil || ((*kept).uses >= mostUses && found.tick <= 2*(*kept).tick) || found.cost() < (*kept).cost() {
			*kept = found
		}
	}
}

// nextDepth returns the one that is furthest behind its share.
func (c *corpus) nextDepth() (next depth) {
	for d := range depth(len(shares)) {
		if float64(c.spent[d])/shares[d] < float64(c.spent[next])/shares[next] {
			next = d
		}
	}
	return next
}

// pick returns a way to a state in which little has been tried, or nil if the depth has none. A way that needs a verb
// to avoid is passed over.
func (c *corpus) pick(random *rand.Rand, at depth, avoid []action.Verb) *way {
	states := slices.Collect(anySituation.states())
	drawn := draw(random, len(states), func(i int) float64 {
		s := states[i]
		w := c.ways[s[0]][s[1]]
		if w == nil || (w.tick-c.root.tick > nearTicks) != (at == far) ||
			slices.ContainsFunc(w.moves, func(m move) bool { return slices.Contains(avoid, m.Verb) }) {
			return 0
		}
		worth := rarity(c.tried[aimAt(s)]+2*w.uses) / float64(halfCost+w.cost())
		if s[0] == s[1] { // a situation by itself counts as much as all its pairs
			worth *= float64(numSituations) / 2
		}
		return worth
	})
	if drawn < 0 {
		return nil
	}
	w := c.ways[states[drawn][0]][states[drawn][1]]
	w.uses++
	return w
}

// pickWaits draws a moment for each of several trains, and returns them in order.
func (c *corpus) pickWaits(random *rand.Rand) (visits []way) {
	worth := c.worthOfWaits()
	for range mostVisits {
		at := draw(random, len(worth), func(i int) float64 { return worth[i] })
		if at < 0 {
			break
		}
		c.waits[at].uses++
		visits = append(visits, c.waits[at])
		for i, w := range c.waits {
			// The first decides about how long the episode is.
			if w.train == c.waits[at].train || w.tick > visits[0].tick+2*nearTicks {
				worth[i] = 0
			}
		}
	}
	slices.SortFunc(visits, func(a, b way) int { return a.tick - b.tick })
	return visits
}

// worthOfWaits shares each state's rarity among the moments that have it. A state counts by how long it takes to come,
// since other episodes meet the early ones anyway.
func (c *corpus) worthOfWaits() []float64 {
	var moments, earliest [numSituations][numSituations]int
	for _, w := range c.waits {
		for s := range w.in.states() {
			moments[s[0]][s[1]]++
			earliest[s[0]][s[1]] = cmp.Or(earliest[s[0]][s[1]], w.tick-c.root.tick)
		}
	}
	worth := make([]float64, len(c.waits))
	for i, w := range c.waits {
		for s := range w.in.states() {
			worth[i] += rarity(c.tried[aimAt(s)]+w.uses) * float64(earliest[s[0]][s[1]]) / float64(moments[s[0]][s[1]])
		}
		worth[i] *= worth[i] / float64(halfCost+w.tick)
	}
	return worth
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
