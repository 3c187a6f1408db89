package hunt

import (
	"math/rand/v2"
	"slices"

	"example.com/trainbot/internal/bots/action"
)

// This file decides where each episode goes on from, and how it is played.

// style sets one episode apart from the next. Bugs hide behind each other's actions: a train never reaches a dead end
// at speed while bots keep taking its cars away. So most episodes leave many actions out, and some are slow.
type style struct {
	players int
	// length is how long the bots act after the last visit.
	length int
	// pause is the mean number of ticks between bursts.
	pause int
	// rest is how long a train and its drivers are left alone after a burst, so that what it began can play out.
	rest int
	// kinds has each that the episode uses, as many times as its weight.
	kinds []kind
	// alongside is an action that concerns no one train, and goes with many bursts: a join, a snapshot or noKind.
	alongside kind
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// newStyle gives a long episode few bots, since each costs the server a message in every tick.
func (h *hunter) newStyle(random *rand.Rand, at depth, avoid []action.Verb) style {
	s := style{players: 7, pause: oneOf(random, 1, 1, 3), rest: oneOf(random, 0, 0, 100)}
	s.length = s.rest + oneOf(random, 40, 60)
	share := oneOf(random, 0.25, 0.5, 1)
	if at != near && !h.realTime {
		s.players = 4
	}
	allowed := func(a kind) bool {
		return !slices.Contains(h.unknownVerbs, a.verb()) && !slices.Contains(avoid, a.verb())
	}
	s.alongside = oneOf(random, rejoin, rejoin, snapshot)
	if random.IntN(4) > 0 || !allowed(s.alongside) {
		s.alongside = noKind
	}
	if at == waited { // a rare moment is for the least tried of all that concerns the train
		s.length, s.rest, share = visitTicks, 0, 1
		avoid = slices.Concat(avoid, []action.Verb{action.Disconnect, action.Rejoin, action.Move})
	}
	if h.realTime { // where joins take many ticks, which must not be most of an episode
		s.length += realJoinTicks
	}
	for ; len(s.kinds) == 0; avoid = nil {
		for a := range numKinds {
			if random.Float64() < share && allowed(a) {
				s.kinds = append(s.kinds, slices.Repeat([]kind{a}, max(1, 2*kinds[a].weight))...)
			}
		}
	}
	return s
}

const (
	// firstHorizon is how long the first episode waits, to see where time alone takes the world.
	firstHorizon, firstRealHorizon = 1200, 300
	// Another waits twice as long whenever waiting has taken this many times as long as the last, up to lastHorizon.
	usesPerHorizon, lastHorizon = 32, 10_000
	// realJoinTicks is how much longer an episode is in real time.
	realJoinTicks = 80
	// commandTicks is about how many ticks' worth of work it takes to start a command's server.
	commandTicks = 300
)

// nextExplorer plans an episode at the depth whose turn it is. One that has nowhere to go yet stays near.
func (h *hunter) nextExplorer(random *rand.Rand) *explorer {
	c, avoid := &h.corpus, h.verbsToAvoid(random)
	at, e := c.nextDepth(), h.newExplorer(random)
	charged := at
	switch {
	case at == waited && c.spent[waited] >= usesPerHorizon*c.horizon && 2*c.horizon <= lastHorizon:
		e.knownUntil = c.root.tick + c.horizon
		c.horizon = max(2*c.horizon, h.firstHorizon())
		e.scoutsUntil = c.root.tick + c.horizon
		e.visits = []way{{moves: c.root.moves, tick: e.scoutsUntil}}
	case at == waited:
		e.visits = c.pickWaits(random)
	case at == far || random.IntN(2) == 0:
		if w := c.pick(random, at, avoid); w != nil {
			e.visits = []way{*w}
		}
	}
	if e.visits == nil {
		at, e.visits = near, []way{c.root}
	}
	e.style, e.moves = h.newStyle(random, at, avoid), slices.Clone(e.visits[0].moves)
	c.spent[charged] += e.plan().end - c.root.tick
	if h.world == nil && !h.realTime {
		c.spent[charged] += commandTicks
	}
	return e
}

func (h *hunter) firstHorizon() int {
	if h.realTime {
		return firstRealHorizon
	}
	return firstHorizon
}
