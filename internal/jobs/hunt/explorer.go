package hunt

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// visitTicks is how long the bots stay at a train that they have waited for.
const visitTicks = 24

// explorer makes up the moves of one episode as it is played, from the end of a way on. It looks through the eyes of
// the last bot, which only watches, and works under the runner's lock.
type explorer struct {
	random *rand.Rand
	style  style
	// visits are the moments at which to act on their trains, in order. All have the same moves.
	visits []way
	// An episode that only waits notes where that leads, between these ticks.
	knownUntil, scoutsUntil int
	// before is what the earlier episodes aimed at, and is shared. aimed is this one's.
	before, aimed aims
	// reached has each moment at which a train came into other situations.
	reached  []way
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

func (h *hunter) newExplorer(random *rand.Rand) *explorer {
	return &explorer{
		random: random, stations: h.stations, before: h.corpus.tried, aimed: aims{},
		known: map[protocol.GUID]bool{}, trackChanged: never,
	}
}

// from is the way that the episode first plays again.
func (e *explorer) from() *way { return &e.visits[0] }

func (e *explorer) lastVisit() int { return e.visits[len(e.visits)-1].tick }

// nextPlanning is the first tick, from some tick on, at which the explorer may have work for a bot.
func (e *explorer) nextPlanning(tick int) int {
	for _, visit := range e.visits {
		if tick < visit.tick+visitTicks {
			return max(tick, visit.tick)
		}
	}
	return tick
}

func (e *explorer) plan() plan {
	p := plan{moves: e.from().moves, end: e.lastVisit() + e.style.length}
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
	for _, h := range e.trains {
		e.update(h)
	}
	for _, visit := range e.visits {
		e.visit(visit)
	}
	if tick >= e.lastVisit() && e.random.IntN(e.style.pause) == 0 {
		e.actAtRareTrain()
	}
	if tick >= e.from().tick {
		e.fetchBack()
	}
}

// visit acts on a train when its moment has come, and again for as long as it stays as it was.
func (e *explorer) visit(w way) {
	if e.tick < w.tick || e.tick >= w.tick+visitTicks {
		return
	}
	h := e.historyOf(e.runner.resolve(w.train, e.world))
	if e.tick == w.tick {
		e.subject, h.visitedIn = h.id, h.in&lasting
	}
	if !h.id.IsZero() && h.in&h.visitedIn == h.visitedIn && e.tick > h.busyUntil {
		e.act(h, 1) // a burst would only spoil the state
	}
}

// mostFollowed is how many of a world's first trains an episode looks at.
const mostFollowed = 16

// followTrains follows an even spread of the first trains, the way's among them, and every new one.
func (e *explorer) followTrains() {
	e.trains = slices.DeleteFunc(e.trains, func(h *history) bool { return !onTrack(e.world.Train(h.id)) })
	first, stride := len(e.known) == 0 && e.tick < moment, 1+e.world.NumTrains()/mostFollowed
	offset := e.random.IntN(stride)
	if train := e.from().train; train.origin == atStart {
		offset = train.n % stride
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
	in := v.situations()
	if in == h.in {
		return
	}
	h.in = in
	e.weigh(h)
	if e.tick > e.from().tick || e.scoutsUntil > 0 {
		e.reached = append(e.reached, way{tick: e.tick, train: e.runner.refTo(h.id, e.world), in: in})
	}
}

func (e *explorer) weigh(h *history) {
	h.interest = 0
	for s := range h.in.states() {
		h.interest += rarity(e.tries(aimAt(s)))
	}
}

func (e *explorer) tries(a aim) int { return e.before[a] + e.aimed[a] }

func (e *explorer) actAtRareTrain() {
	if len(e.trains) == 0 {
		e.assign([]timed{{kind: oneOf(e.random, placeBlock, pier, pier, placeBeside, connectAhead)}}, new(history))
	}
	size := oneOf(e.random, 2, 3, 3, 4, 4)
	if e.style.rest > 0 {
		size = oneOf(e.random, 1, 2, 2, 3)
	}
	at := draw(e.random, len(e.trains), func(i int) float64 {
		h := e.trains[i]
		weight := math.Sqrt(h.interest) // combinations are worth trying in common states too
		switch {
		case e.rests(h):
			return 0
		case h.id == e.subject:
			return float64(len(e.trains)) / 2 * weight
		}
		return weight
	})
	if at >= 0 && len(e.freeBots()) >= min(size, e.style.players/2) {
		e.act(e.trains[at], size)
	}
}

func (e *explorer) rests(h *history) bool { return e.tick < h.busyUntil+e.style.rest }

// timed is an action, some ticks after the start of its burst.
type timed struct {
	kind  kind
	after int
}

// act makes up several bursts of actions for a train, and plans the one that has been tried least.
func (e *explorer) act(h *history, size int) {
	const candidates = 8
	size = min(size, len(e.freeBots()))
	if size == 0 || e.rests(h) {
		return
	}
	var best []timed
	bestScore := 0.0
	for range candidates {
		burst := e.anyBurst(size)
		if score := e.novelty(burst, h); score > bestScore {
			best, bestScore = burst, score
		}
	}
	for a := range e.aimsOf(best, h) {
		e.aimed[a]++
	}
	e.weigh(h)
	if e.style.alongside != noKind && e.random.IntN(3) > 0 {
		at := e.random.IntN(len(best))
		best = slices.Insert(best, at, timed{e.style.alongside, best[at].after})
	}
	e.assign(best, h)
}

func (e *explorer) anyBurst(size int) []timed {
	burst := []timed{{kind: oneOf(e.random, e.style.kinds...)}}
	for last := burst[0]; len(burst) < size; burst = append(burst, last) {
		last.after += oneOf(e.random, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 5)
		if e.random.IntN(4) == 0 { // twice over is an edge of its own
			last.kind = oneOf(e.random, last.kind.variants()...)
		} else {
			last.kind = oneOf(e.random, e.style.kinds...)
		}
	}
	return burst
}

// novelty is high for a burst of important actions of which little has been tried.
func (e *explorer) novelty(burst []timed, h *history) (score float64) {
	for a := range e.aimsOf(burst, h) {
		if a.first == noKind {
			continue
		}
		weight := max(1, kinds[a.first].weight)
		if a.second != noKind {
			weight = min(weight, max(1, kinds[a.second].weight))
		}
		score += float64(weight) / float64(1+e.tries(a))
	}
	return score
}

// aimsOf credits a train's states with the first action alone, since that may end them.
func (e *explorer) aimsOf(burst []timed, h *history) iter.Seq[aim] {
	return func(yield func(aim) bool) {
		more := true
		add := func(a aim) { more = more && yield(a) }
		for s := range h.in.states() {
			add(aimAt(s))
			add(aim{s, burst[0].kind, noKind, 0})
		}
		if gap := e.tick + 1 - h.busyUntil; gap <= inTurnTicks {
			add(aim{anyState, h.latest, burst[0].kind, int8(min(gap, laterGap))})
		}
		for i, second := range burst {
			for _, first := range burst[:i] {
				gap := int8(second.after - first.after)
				add(aim{anyState, first.kind, second.kind, min(gap, laterGap)})
				for situation := range h.in.each() {
					add(aim{state{situation, situation}, first.kind, second.kind, min(gap, 1)})
				}
			}
		}
	}
}
