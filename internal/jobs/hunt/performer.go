package hunt

import (
	"cmp"
	"slices"
	"sync"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	// afterIncident is how many ticks a run goes on after one, so that the other bots can meet it too.
	afterIncident = 8
	// overtime is how long past its end a run waits for steps that are still in hand.
	overtime = 10
)

// performer is the script.Director of one run. It turns moves into steps when they are due, and notes what they did.
type performer struct {
	mu sync.Mutex
	// explorer adds moves as the run goes on. It is nil where the plan is fixed.
	explorer *explorer
	stations stations
	// queues has each bot's moves to come, and inHand the index of its latest step.
	queues [][]move
	inHand []int
	steps  []step
	end    int
	stop   func()

	// incidentsLeft is how many more incidents it takes to end the run, and lastBad the tick of the latest.
	incidentsLeft, lastBad int

	began bool
	// start is the server's tick at the scenario's tick zero.
	start       uint32
	firstTrains []protocol.GUID
	// placings has, by move id, the index of each step that placed a train.
	placings map[int]int
	// built is by train, since bots that act in one tick do so in no set order.
	built map[trainRef]*builtAt
}

// builtAt keeps what is built during a tick from the other steps of that tick.
type builtAt struct {
	before, now built
	tick, bot   int
}

func newPerformer(p plan, incidents int) *performer {
	pf := &performer{
		queues: make([][]move, p.bots()), inHand: make([]int, p.bots()), end: p.end, incidentsLeft: incidents, lastBad: -afterIncident,
		placings: map[int]int{}, built: map[trainRef]*builtAt{},
	}
	players := p.players()
	for _, m := range p.moves {
		m.bot = slices.Index(players, m.bot)
		pf.queues[m.bot] = append(pf.queues[m.bot], m)
	}
	return pf
}

// Next implements script.Director.
func (p *performer) Next(turn scenario.Turn) (string, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.began {
		p.began, p.start = true, turn.ServerTick-uint32(turn.Tick)
		for train := range turn.World().Trains() {
			p.firstTrains = append(p.firstTrains, train.ID)
		}
	}
	if turn.Tick >= p.end+overtime && p.stop != nil {
		p.stop()
	}
	if turn.Tick < p.end && p.explorer != nil && turn.Bot == len(p.queues)-1 {
		p.explorer.look(p, turn)
	}
	queue := &p.queues[turn.Bot]
	for len(*queue) > 0 && (*queue)[0].tick <= min(turn.Tick, p.end) {
		s := p.prepare((*queue)[0], turn)
		*queue, p.inHand[turn.Bot], p.steps = (*queue)[1:], len(p.steps), append(p.steps, s)
		if s.text != "" {
			return s.text, true
		}
	}
	// A bot with nothing left to do keeps the time for those that are held up.
	return "", turn.Tick < p.end || (turn.Tick < p.end+overtime && slices.ContainsFunc(p.inHand, p.isOpen))
}

func (p *performer) isOpen(index int) bool { return index < len(p.steps) && p.steps[index].ended == 0 }

func (p *performer) prepare(m move, turn scenario.Turn) step {
	m.tick = turn.Tick
	s, argument := step{move: m}, ""
	if world := turn.World(); world != nil {
		at := site{world: world, pick: m.pick, stations: p.stations}
		s.trainID = p.resolve(m, world)
		for i := range world.NumTrains() {
			if t := world.TrainAt(i); t.ID == s.trainID && onTrack(t) {
				at.train, at.index = t, i
			}
		}
		argument = cmp.Or(m.fixed, p.build(m, &at))
	} else if m.action == rejoin {
		argument = actions[rejoin].argument(nil)
	}
	if argument == "" {
		s.outcome, s.ended, s.seat = scenario.Impossible, turn.Tick, turn.Riding()
	} else {
		s.text, s.argument = stepText(m, argument), argument
	}
	return s
}

func (p *performer) build(m move, at *site) string {
	b := p.built[m.train]
	if b == nil {
		b = new(builtAt)
		p.built[m.train] = b
	}
	if b.tick < m.tick {
		b.before, b.tick, b.bot = b.now, m.tick, -1
	}
	at.built = new(b.before)
	argument := actions[m.action].argument(at)
	if *at.built != b.before && m.bot >= b.bot {
		b.now, b.bot = *at.built, m.bot
	}
	return argument
}

// Done implements script.Director.
func (p *performer) Done(turn scenario.Turn, outcome scenario.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.steps[p.inHand[turn.Bot]]
	s.outcome, s.ended, s.seat = outcome, turn.Tick, turn.Riding()
	if actions[s.action].verb == "place" && outcome == scenario.Taken {
		s.placed, p.placings[s.id] = turn.Placed(), p.inHand[turn.Bot]
	}
}

// resolve returns the train of a move, or the zero id.
func (p *performer) resolve(m move, world *sim.World) (id protocol.GUID) {
	switch ref := m.train; ref.origin {
	case atStart:
		if ref.n < len(p.firstTrains) {
			id = p.firstTrains[ref.n]
		}
	case placedBy:
		if at, placed := p.placings[ref.n]; placed && (p.steps[at].ended < m.tick || p.steps[at].bot == m.bot) {
			id = p.steps[at].placed
		}
	case newcomer:
		if others := p.newcomers(world, m.tick); ref.n < len(others) {
			id = others[ref.n]
		}
	case noTrain:
	}
	return id
}

// refTo is the reverse of resolve.
func (p *performer) refTo(id protocol.GUID, world *sim.World, tick int) trainRef {
	if at := slices.Index(p.firstTrains, id); at >= 0 {
		return trainRef{atStart, at}
	}
	if by, placed := p.placer(id, tick); placed {
		return trainRef{placedBy, by}
	}
	return trainRef{newcomer, max(0, slices.Index(p.newcomers(world, tick), id))}
}

func (p *performer) placer(id protocol.GUID, tick int) (moveID int, found bool) {
	for moveID, at := range p.placings {
		if p.steps[at].placed == id && p.steps[at].ended < tick {
			return moveID, true
		}
	}
	return 0, false
}

// newcomers lists the trains that were neither there at the start nor placed, the newest first.
func (p *performer) newcomers(world *sim.World, tick int) (ids []protocol.GUID) {
	for i := world.NumTrains() - 1; i >= 0 && !slices.Contains(p.firstTrains, world.TrainAt(i).ID); i-- {
		if _, placed := p.placer(world.TrainAt(i).ID, tick); !placed {
			ids = append(ids, world.TrainAt(i).ID)
		}
	}
	return ids
}

// watch is the behaviour that ends the run early once it has had its incidents.
func (p *performer) watch(_ int, options *client.Options) func() {
	behaviour.OnEvent(options, func(event client.Event) {
		incident, is := event.(client.Incident)
		if !is {
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if bad := p.tickOf(incident.FirstBadTick); bad >= p.lastBad+afterIncident {
			if p.lastBad, p.incidentsLeft = bad, p.incidentsLeft-1; p.incidentsLeft == 0 {
				p.end = min(p.end, bad+afterIncident)
			}
		}
	})
	return nil
}

// tickOf counts a server's tick from the scenario's start.
func (p *performer) tickOf(serverTick uint32) int {
	if !p.began {
		return 0
	}
	return max(0, int(int32(serverTick-p.start)))
}

func (p *performer) onOvertime(stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop = stop
}

// sent lists the steps that reached the server, in order. Call it once the run has ended.
func (p *performer) sent() []step {
	steps := slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return s.outcome == scenario.Impossible })
	sortSteps(steps)
	return steps
}
