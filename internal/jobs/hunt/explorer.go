package hunt

import (
	"math/rand/v2"
	"slices"

	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// explorer makes up the moves of one episode as it is played. It looks through the eyes of the last bot, which only
// watches, and uses nothing that another bot learns in the same tick, so that a seed always gives the same episode.
type explorer struct {
	random *rand.Rand
	style  style
	// before is what the earlier episodes aimed at, and is shared. aimed is this one's.
	before, aimed aims
	seen          map[trainAtTick]situations

	pool   botPool
	trains []*followed
	known  map[protocol.GUID]bool
	tick   int

	stations stations
	// built is by train, since bots that act in one tick do so in no set order.
	built map[trainRef]builtAt
}

// style sets one episode apart from the next. Bugs hide behind each other's actions: a train never reaches a dead end
// at speed while bots keep taking its cars away. So most episodes leave many actions out, and some are slow.
type style struct {
	players, trains int
	// pause is the mean number of ticks between the bursts at one train.
	pause int
	// kinds has each that the episode uses, as many times as its weight.
	kinds []kind
	// alongside is an action that concerns no one train, and goes with many bursts: a join, a snapshot or noKind.
	alongside kind
}

// themes are verbs that change the same part of a train or of the world, and so are the likeliest to clash.
var themes = [][]action.Verb{
	{action.Drive, action.Branch, action.Place},
	{action.Drive, action.Ride, action.Dismount, action.Place},
	{action.Place, action.Attach, action.Remove, action.Ride},
	{action.AutoRun, action.SetTimetable, action.Drive, action.Command},
	{action.ConnectRails, action.DisconnectRails, action.Branch, action.SetTimetable},
}

// newStyle gives a real-time episode more to do, since its ticks are few and cost little CPU.
func newStyle(random *rand.Rand, realTime bool, never, avoid []action.Verb) style {
	s := style{players: 3 + random.IntN(3), trains: 1 + random.IntN(3), pause: []int{3, 6, 12, 40}[random.IntN(4)]}
	if realTime {
		s.players, s.trains = 6, s.trains+1
	}
	share, theme := []float64{0.25, 0.5, 1}[random.IntN(3)], []action.Verb(nil)
	if random.IntN(5) < 2 {
		share, theme = 0.1, themes[random.IntN(len(themes))]
	}
	allowed := func(a kind) bool {
		return !slices.Contains(never, a.verb()) && !slices.Contains(avoid, a.verb())
	}
	s.alongside = []kind{rejoin, rejoin, snapshot}[random.IntN(3)]
	if random.IntN(2) == 0 || !allowed(s.alongside) {
		s.alongside = noKind
	}
	for len(s.kinds) == 0 {
		for a := range numKinds {
			if (random.Float64() < share || slices.Contains(theme, a.verb())) && allowed(a) {
				s.kinds = append(s.kinds, slices.Repeat([]kind{a}, max(1, 2*kinds[a].weight))...)
			}
		}
		avoid = nil
	}
	return s
}

func newExplorer(random *rand.Rand, style style, before aims, stations stations) *explorer {
	return &explorer{
		random: random, style: style, before: before, aimed: aims{}, seen: map[trainAtTick]situations{},
		pool:  botPool{random: random, members: make([]member, style.players), taken: map[int]bool{}},
		known: map[protocol.GUID]bool{}, stations: stations, built: map[trainRef]builtAt{},
	}
}

func onTrack(t *sim.Train) bool { return t != nil && t.NumCars() > 0 && len(t.Position.Nodes) > 1 }

// look plans what the bots do from the next tick on.
func (e *explorer) look(p *planRunner, turn scenario.Bot) {
	world, first := turn.World(), e.tick == 0
	if world == nil || turn.Tick <= e.tick {
		return
	}
	e.tick = turn.Tick
	for _, s := range e.pool.catchUp(p, world, e.tick) {
		e.noteAutoRun(s)
	}
	e.chooseTrains(world, first)
	if first {
		e.open(p, world)
	}
	for _, i := range e.random.Perm(len(e.trains)) {
		f := e.trains[i]
		in := f.update(world.Train(f.id), world, e.stations, e.tick, e.pool.riders(f.id))
		e.seen[trainAtTick{f.id, e.tick}] = in
		if e.tick < f.busyUntil {
			continue
		}
		if e.random.IntN(e.style.pause) == 0 || (in&fleeting != 0 && e.random.IntN(moment+1) == 0) {
			e.pool.assign(e.burst(in, f, world.Train(f.id)), p.refTo(f.id, world, e.tick), f)
		}
	}
	if len(e.trains) == 0 && e.random.IntN(3) == 0 {
		building := []kind{placeBlock, pier, pier, placeBeside, connectAhead}[e.random.IntN(5)]
		e.pool.assign([]timed{{kind: building}}, trainRef{}, new(followed))
	}
	e.pool.fetchBack()
}

func (e *explorer) noteAutoRun(s *step) {
	for _, f := range e.trains {
		if f.id == s.trainID && s.Verb == action.AutoRun {
			f.auto = s.Enabled && s.outcome == action.Taken
		}
	}
}

// chooseTrains follows a few trains: any to begin with, then each new one in place of another.
func (e *explorer) chooseTrains(world *sim.World, first bool) {
	e.trains = slices.DeleteFunc(e.trains, func(f *followed) bool {
		t := world.Train(f.id)
		// Bots soon take a train down to one car, which leaves less to do with it.
		return !onTrack(t) || (t.NumCars() == 1 && e.tick >= f.busyUntil && e.random.IntN(8*e.style.pause) == 0)
	})
	for t := range world.Trains() {
		if e.known[t.ID] {
			continue
		}
		e.known[t.ID] = true
		if first || !onTrack(t) {
			continue
		}
		if len(e.trains) > e.style.trains {
			at := e.random.IntN(len(e.trains))
			e.trains = slices.Delete(e.trains, at, at+1)
		}
		f := follow(t)
		f.changed, e.trains = e.tick, append(e.trains, f)
	}
	e.followMore(world)
}

// followMore makes up the style's number of trains, and prefers long ones.
func (e *explorer) followMore(world *sim.World) {
	for range min(world.NumTrains(), e.style.trains-len(e.trains)) {
		t := world.TrainAt(e.random.IntN(world.NumTrains()))
		if other := world.TrainAt(e.random.IntN(world.NumTrains())); other.NumCars() > t.NumCars() {
			t = other
		}
		if onTrack(t) && !slices.ContainsFunc(e.trains, func(f *followed) bool { return f.id == t.ID }) {
			e.trains = append(e.trains, follow(t))
		}
	}
}

// open sets up what chance would take long to bring about: a driver who runs at a dead end or a junction, a train
// that stands under manual control, or two drivers at one lever.
func (e *explorer) open(p *planRunner, world *sim.World) {
	for _, f := range e.trains {
		switch ref := p.refTo(f.id, world, e.tick); e.random.IntN(7) {
		case 0:
			e.pool.driveNew(placeAtDeadEnd)
		case 1:
			e.pool.driveNew(placeAtJunction)
		case 2:
			e.pool.assign([]timed{{kind: autoRunOff}}, ref, f)
		case 3:
			f.auto = true
			e.pool.assign([]timed{{kind: []kind{driveForward, driveBackward}[e.random.IntN(2)]}}, ref, f)
		case 4:
			e.pool.shareNew([]kind{placeAtJunction, placeAtDeadEnd}[e.random.IntN(2)])
		}
	}
}

// timed is an action, some ticks after the start of its burst.
type timed struct {
	kind  kind
	after int
}

// burst makes up several bursts of actions for a train, and returns the one that has been tried least.
func (e *explorer) burst(in situations, f *followed, train *sim.Train) (best []timed) {
	const tries = 8
	size, bestScore := []int{1, 2, 2, 2, 3, 3, 4}[e.random.IntN(7)], -1.0
	for range tries {
		burst, score := e.anyBurst(size), 0.0
		burst = slices.DeleteFunc(burst, func(t timed) bool { return t.kind == removeMiddle && train.NumCars() < 3 })
		if len(burst) == 0 {
			continue
		}
		e.eachAim(burst, in, f, func(a aim) { score += 1 / float64(1+e.before[a]+e.aimed[a]) })
		if score > bestScore {
			best, bestScore = burst, score
		}
	}
	if best == nil {
		return nil
	}
	e.eachAim(best, in, f, func(a aim) { e.aimed[a]++ })
	if e.style.alongside != noKind && e.random.IntN(3) > 0 {
		at := e.random.IntN(len(best))
		best = slices.Insert(best, at, timed{e.style.alongside, best[at].after})
	}
	return best
}

func (e *explorer) anyBurst(size int) []timed {
	burst := make([]timed, size)
	for i := range burst {
		burst[i].kind = e.style.kinds[e.random.IntN(len(e.style.kinds))]
		if i == 0 {
			continue
		}
		burst[i].after = burst[i-1].after + []int{0, 0, 0, 0, 0, 1, 1, 2, 3, 6}[e.random.IntN(10)]
		if e.random.IntN(5) == 0 { // twice over is an edge of its own
			burst[i].kind = e.sameVerb(burst[i-1].kind)
		}
	}
	return burst
}

// sameVerb returns an action itself, or another variant of it.
func (e *explorer) sameVerb(a kind) kind {
	var variants []kind
	for other := range numKinds {
		if other.verb() == a.verb() {
			variants = append(variants, other)
		}
	}
	return variants[e.random.IntN(len(variants))]
}

func (e *explorer) eachAim(burst []timed, in situations, f *followed, visit func(aim)) {
	if gap := e.tick + 1 - f.busyUntil; gap <= inTurnTicks {
		visit(aim{-1, int8(f.latest), int8(burst[0].kind), int8(min(gap, laterGap))})
	}
	for i, second := range burst {
		for situation := range in.each() {
			visit(aim{int8(situation), int8(second.kind), -1, 0})
		}
		for _, first := range burst[:i] {
			pair := aim{-1, int8(first.kind), int8(second.kind), int8(min(second.after-first.after, laterGap))}
			visit(pair)
			for situation := range in.each() {
				visit(aim{int8(situation), pair.first, pair.second, min(pair.gap, 1)})
			}
		}
	}
}
