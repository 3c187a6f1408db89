package hunt

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// explorer makes up the moves of one episode as it is played, from the end of a way on. It looks through the eyes of
// the last bot, which only watches, and works under the runner's lock.
type explorer struct {
	random *rand.Rand
	style  style
	from   way
	// before is what the earlier episodes aimed at, and is shared. aimed is this one's.
	before, aimed aims
	// reached has the first time that a train was in each state.
	reached  map[state]way
	stations stations

	runner             *planRunner
	world              *sim.World
	tick, trackChanged int
	// moves are the way's, and all that were planned since.
	moves  []move
	trains []*history
	known  map[protocol.GUID]bool
	// subject is the way's train or the newest, which gets more than its share of actions.
	subject protocol.GUID
}

// style sets one episode apart from the next. Bugs hide behind each other's actions: a train never reaches a dead end
// at speed while bots keep taking its cars away. So most episodes leave many actions out, and some are slow.
type style struct {
	players int
	// The bots only watch for wait ticks, and then act for length ticks.
	wait, length int
	// pause is the mean number of ticks between bursts. Besides those, a train gets one at once if its interest is
	// bait or more, and with less by chance.
	pause int
	bait  float64
	// rest is how long a train is left alone after a burst, so that what it began can play out.
	rest int
	// kinds has each that the episode uses, as many times as its weight.
	kinds []kind
	// alongside is an action that concerns no one train, and goes with many bursts: a join, a snapshot or noKind.
	alongside kind
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// newStyle gives a real-time episode more bots and less waiting, since its ticks are few and cost little CPU.
func newStyle(random *rand.Rand, fresh, realTime bool, lacking, avoid []action.Verb) style {
	s := style{
		players: 3 + random.IntN(2), wait: oneOf(random, 0, 0, 0, 0, 0, 0, 100, 400),
		length: oneOf(random, 40, 80, 80, 160), pause: oneOf(random, 2, 4, 12, 60), bait: oneOf(random, 2.0, 4, 12),
		rest: oneOf(random, 0, 0, 100),
	}
	s.length += s.rest
	if fresh { // time alone takes a world to states that no action does, and waiting is cheap
		s.wait = oneOf(random, 0, 0, 900)
	}
	if realTime {
		s.players, s.wait = 6, s.wait/3
	}
	allowed := func(a kind) bool { return !slices.Contains(lacking, a.verb()) && !slices.Contains(avoid, a.verb()) }
	s.alongside = oneOf(random, rejoin, rejoin, snapshot)
	if random.IntN(3) > 0 || !allowed(s.alongside) {
		s.alongside = noKind
	}
	for share := oneOf(random, 0.2, 0.4, 1, 1); len(s.kinds) == 0; avoid = nil {
		for a := range numKinds {
			if random.Float64() < share && allowed(a) {
				s.kinds = append(s.kinds, slices.Repeat([]kind{a}, max(1, 2*kinds[a].weight))...)
			}
		}
	}
	return s
}

// nextExplorer picks where an episode goes on from, and how.
func (h *hunter) nextExplorer(random *rand.Rand) *explorer {
	avoid := h.verbsToAvoid(random)
	from := h.corpus.pick(random, avoid)
	return h.newExplorer(random, from, newStyle(random, from.uses == 0, h.realTime, h.unknownVerbs, avoid))
}

func (h *hunter) newExplorer(random *rand.Rand, from way, style style) *explorer {
	return &explorer{
		random: random, style: style, from: from, stations: h.stations,
		before: h.corpus.tried, aimed: aims{}, reached: map[state]way{}, known: map[protocol.GUID]bool{},
		moves: slices.Clone(from.moves), trackChanged: never,
	}
}

// start is the tick at which the explorer first plans.
func (e *explorer) start() int { return e.from.tick + e.style.wait }

func (e *explorer) plan() plan {
	p := plan{moves: e.from.moves, end: e.start() + e.style.length}
	p.watchers = max(0, e.style.players-len(p.players())) + 1
	return p
}

func onTrack(t *sim.Train) bool { return t != nil && t.NumCars() > 0 && len(t.Position.Nodes) > 1 }

// watch is the behaviour through which the explorer sees.
func (e *explorer) watch(index int, options *client.Options) func() {
	if index == len(e.runner.bots)-1 {
		options.Observe(client.Observer{Received: e.hear, Tick: e.look})
	}
	return nil
}

func (e *explorer) historyOf(train protocol.GUID) *history {
	if at := slices.IndexFunc(e.trains, func(h *history) bool { return h.id == train }); at >= 0 {
		return e.trains[at]
	}
	return new(history)
}

func (e *explorer) hear(event protocol.Message, _ int, _ time.Time) {
	e.runner.mu.Lock()
	defer e.runner.mu.Unlock()
	switch event := event.(type) {
	case *protocol.TickDiffBundle:
		for _, diff := range event.Diffs {
			e.historyOf(diff.TrainID).noteDiff(diff, e.tick+1)
		}
	case *protocol.TrainSnapshot:
		h := e.historyOf(event.Subject())
		h.snapshots, h.stops, h.reversals, h.lastStop = h.snapshots+1, 0, 0, nil
	case protocol.Ordered:
		e.trackChanged = e.tick + 1
	}
}

// look takes in a tick, and plans what the bots do from the next one on.
func (e *explorer) look(closed client.Tick) {
	p := e.runner
	p.mu.Lock()
	defer p.mu.Unlock()
	tick := p.tickOf(closed.Number)
	if tick <= e.tick || tick >= p.end {
		return
	}
	e.world, e.tick = closed.Replica.World(), tick
	e.followTrains()
	if tick == e.from.tick {
		e.subject = p.resolve(e.from.train, e.world)
	}
	for _, h := range e.trains {
		e.update(h)
	}
	if tick < e.start() {
		return
	}
	slices.SortStableFunc(e.trains, func(a, b *history) int { return cmp.Compare(b.interest, a.interest) })
	for _, h := range e.trains {
		pull := h.interest / e.style.bait
		if (tick == e.from.tick && h.id == e.subject) || e.random.Float64() < pull*pull {
			e.act(h, oneOf(e.random, 1, 1, 2)) // a longer burst would only spoil the state
		}
	}
	if e.random.IntN(e.style.pause) == 0 {
		e.actAtRareTrain()
	}
	e.fetchBack()
}

// mostFollowed is how many of a world's first trains an episode looks at.
const mostFollowed = 16

// followTrains follows an even spread of the first trains, the way's among them, and every new one.
func (e *explorer) followTrains() {
	e.trains = slices.DeleteFunc(e.trains, func(h *history) bool { return !onTrack(e.world.Train(h.id)) })
	first, stride := len(e.known) == 0 && e.tick < moment, 1+e.world.NumTrains()/mostFollowed
	offset := e.random.IntN(stride)
	if e.from.train.origin == atStart {
		offset = e.from.train.n % stride
	}
	for i := range e.world.NumTrains() {
		t := e.world.TrainAt(i)
		if !e.known[t.ID] && onTrack(t) && (!first || i%stride == offset) {
			h := newHistory(t)
			e.trains = append(e.trains, h)
			if !first {
				h.isNew, h.changed, e.subject = true, e.tick, t.ID
			}
		}
		e.known[t.ID] = true
	}
}

// update works out a train's situations, and how little has been tried in its states.
func (e *explorer) update(h *history) {
	train := e.world.Train(h.id)
	v := &view{Train: train, past: h, world: e.world, ahead: train.Position.Nodes[0], stations: e.stations,
		tick: e.tick, trackChanged: e.trackChanged}
	for _, bot := range e.runner.bots {
		v.joining = v.joining || bot.joinsBy(e.tick+1)
		if bot.awaySince == 0 && bot.train(e.world) == h.id {
			v.riders++
		}
	}
	h.noteTick(v)
	h.in, h.interest = v.situations(), 0
	for _, s := range h.in.states() {
		h.interest += rarity(e.tries(aimAt(s)))
		if _, had := e.reached[s]; !had && e.tick > e.from.tick {
			e.reached[s] = way{tick: e.tick, train: e.runner.refTo(h.id, e.world)}
		}
	}
}

func (e *explorer) tries(a aim) int { return e.before[a] + e.aimed[a] }

func (e *explorer) actAtRareTrain() {
	at := draw(e.random, len(e.trains), func(i int) float64 {
		if e.trains[i].id == e.subject {
			return float64(len(e.trains)) * e.trains[i].interest
		}
		return e.trains[i].interest
	})
	if at >= 0 {
		e.act(e.trains[at], oneOf(e.random, 1, 2, 2, 2, 3, 3, 4))
	} else {
		e.assign([]timed{{kind: oneOf(e.random, placeBlock, pier, pier, placeBeside, connectAhead)}}, new(history))
	}
}

// timed is an action, some ticks after the start of its burst.
type timed struct {
	kind  kind
	after int
}

// act makes up several bursts of actions for a train, and plans the one that has been tried least.
func (e *explorer) act(h *history, size int) {
	const candidates = 12
	size = min(size, len(e.freeBots()))
	if size == 0 || e.tick < h.busyUntil+e.style.rest {
		return
	}
	var best []timed
	bestScore := 0.0
	for range candidates {
		burst, score := e.anyBurst(size), 0.0
		for _, a := range e.aimsOf(burst, h) {
			score += float64(max(1, kinds[burst[0].kind].weight)) / float64(1+e.tries(a))
		}
		if score > bestScore {
			best, bestScore = burst, score
		}
	}
	for _, a := range e.aimsOf(best, h) {
		e.aimed[a]++
	}
	if e.style.alongside != noKind && e.random.IntN(3) > 0 {
		at := e.random.IntN(len(best))
		best = slices.Insert(best, at, timed{e.style.alongside, best[at].after})
	}
	e.assign(best, h)
}

func (e *explorer) anyBurst(size int) []timed {
	burst := []timed{{kind: oneOf(e.random, e.style.kinds...)}}
	for last := burst[0]; len(burst) < size; burst = append(burst, last) {
		last.after += oneOf(e.random, 0, 0, 0, 0, 0, 1, 1, 2, 3, 6)
		if e.random.IntN(4) == 0 { // twice over is an edge of its own
			last.kind = oneOf(e.random, last.kind.variants()...)
		} else {
			last.kind = oneOf(e.random, e.style.kinds...)
		}
	}
	return burst
}

// aimsOf credits a train's states with the first action alone, since that may end them.
func (e *explorer) aimsOf(burst []timed, h *history) (all []aim) {
	for _, s := range h.in.states() {
		all = append(all, aimAt(s), aim{s, burst[0].kind, noKind, 0})
	}
	if gap := e.tick + 1 - h.busyUntil; gap <= inTurnTicks {
		all = append(all, aim{anyState, h.latest, burst[0].kind, min(gap, laterGap)})
	}
	for i, second := range burst {
		for _, first := range burst[:i] {
			gap := second.after - first.after
			all = append(all, aim{anyState, first.kind, second.kind, min(gap, laterGap)})
			for situation := range h.in.each() {
				all = append(all, aim{state{situation, situation}, first.kind, second.kind, min(gap, 1)})
			}
		}
	}
	return all
}
