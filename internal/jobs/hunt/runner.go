package hunt

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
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

// planRunner is the script of one run's bots. It takes each move when it is due, and notes what it did.
type planRunner struct {
	mu sync.Mutex
	// explorer adds moves as the run goes on. It is nil where the plan is fixed.
	explorer *explorer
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
}

func newPlanRunner(p plan, incidents int) *planRunner {
	runner := &planRunner{
		queues: make([][]move, p.bots()), inHand: make([]int, p.bots()), end: p.end,
		incidentsLeft: incidents, lastBad: -afterIncident, placings: map[int]int{},
	}
	players := p.players()
	for _, m := range p.moves {
		m.Bot = slices.Index(players, m.Bot)
		runner.queues[m.Bot] = append(runner.queues[m.Bot], m)
	}
	return runner
}

func (p *planRunner) play(bot scenario.Bot) (finished bool) {
	for {
		due, more := p.next(bot)
		switch {
		case due != nil:
			bot.AwaitTurn()
			result, err := bot.Do(*due)
			if errors.Is(err, action.ErrStopped) {
				return false
			}
			p.done(bot, result)
		case !more:
			return true
		case bot.NextTick() != nil:
			return false
		}
	}
}

// next returns a bot's action if one is due, and whether the bot is still needed.
func (p *planRunner) next(bot scenario.Bot) (due *action.Action, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.began {
		p.began, p.start = true, bot.ServerTick-uint32(bot.Tick)
		for train := range bot.World().Trains() {
			p.firstTrains = append(p.firstTrains, train.ID)
		}
	}
	if bot.Tick >= p.end+overtime && p.stop != nil {
		p.stop()
	}
	if bot.Tick < p.end && p.explorer != nil && bot.Index == len(p.queues)-1 {
		p.explorer.look(p, bot)
	}
	queue := &p.queues[bot.Index]
	for len(*queue) > 0 && (*queue)[0].Tick <= min(bot.Tick, p.end) {
		s := p.prepare((*queue)[0], bot)
		*queue, p.inHand[bot.Index], p.steps = (*queue)[1:], len(p.steps), append(p.steps, s)
		if s.outcome != action.Impossible {
			return &s.Action, true
		}
	}
	// A bot with nothing left to do keeps the time for those that are held up.
	return nil, bot.Tick < p.end || (bot.Tick < p.end+overtime && slices.ContainsFunc(p.inHand, p.isOpen))
}

func (p *planRunner) isOpen(index int) bool { return index < len(p.steps) && p.steps[index].ended == 0 }

func (p *planRunner) prepare(m move, bot scenario.Bot) step {
	m.Tick = bot.Tick
	s, world := step{move: m, outcome: action.Unanswered}, bot.World()
	possible := m.Verb == action.Rejoin
	if world != nil {
		s.trainID = p.resolve(m, world)
		possible = !s.Verb.Has("train") || s.train.origin == noTrain || s.pointAtTrain(world)
		possible = possible && (p.explorer == nil || p.explorer.aim(&s, world))
	}
	if !possible {
		s.outcome, s.ended, s.seat = action.Impossible, bot.Tick, bot.Bot.Player().Riding
	}
	return s
}

// pointAtTrain gives a step's action the present index of its train, and the nearest car that this still has.
func (s *step) pointAtTrain(world *sim.World) bool {
	train := world.Train(s.trainID)
	if !onTrack(train) {
		return false
	}
	s.Train = action.TrainAt(slices.Index(slices.Collect(world.Trains()), train))
	s.Car = min(s.Car, train.NumCars()-1)
	return true
}

func (p *planRunner) done(bot scenario.Bot, result action.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.steps[p.inHand[bot.Index]]
	s.outcome, s.ended, s.seat = result.Outcome, bot.Tick, bot.Bot.Player().Riding
	if s.Verb == action.Place && s.outcome == action.Taken {
		s.placed, p.placings[s.id] = result.Train, p.inHand[bot.Index]
	}
}

// resolve returns the train of a move, or the zero id.
func (p *planRunner) resolve(m move, world *sim.World) (id protocol.GUID) {
	switch ref := m.train; ref.origin {
	case atStart:
		if ref.n < len(p.firstTrains) {
			id = p.firstTrains[ref.n]
		}
	case placedBy:
		if at, placed := p.placings[ref.n]; placed && (p.steps[at].ended < m.Tick || p.steps[at].Bot == m.Bot) {
			id = p.steps[at].placed
		}
	case newcomer:
		if others := p.newcomers(world, m.Tick); ref.n < len(others) {
			id = others[ref.n]
		}
	case noTrain:
	}
	return id
}

// refTo is the reverse of resolve.
func (p *planRunner) refTo(id protocol.GUID, world *sim.World, tick int) trainRef {
	if at := slices.Index(p.firstTrains, id); at >= 0 {
		return trainRef{atStart, at}
	}
	if by, placed := p.placer(id, tick); placed {
		return trainRef{placedBy, by}
	}
	return trainRef{newcomer, max(0, slices.Index(p.newcomers(world, tick), id))}
}

func (p *planRunner) placer(id protocol.GUID, tick int) (moveID int, found bool) {
	for moveID, at := range p.placings {
		if p.steps[at].placed == id && p.steps[at].ended < tick {
			return moveID, true
		}
	}
	return 0, false
}

// newcomers lists the trains that were neither there at the start nor placed, the newest first.
func (p *planRunner) newcomers(world *sim.World, tick int) (ids []protocol.GUID) {
	for i := world.NumTrains() - 1; i >= 0 && !slices.Contains(p.firstTrains, world.TrainAt(i).ID); i-- {
		if _, placed := p.placer(world.TrainAt(i).ID, tick); !placed {
			ids = append(ids, world.TrainAt(i).ID)
		}
	}
	return ids
}

// watch is the behaviour that ends the run early once it has had its incidents.
func (p *planRunner) watch(_ int, options *client.Options) func() {
	options.Observe(client.Observer{Event: func(event client.Event) {
		incident, is := event.(client.Incident)
		if !is {
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if bad := p.tickOf(incident.FirstBadTick); bad >= p.lastBad+afterIncident {
			p.lastBad, p.incidentsLeft = bad, p.incidentsLeft-1
			if p.incidentsLeft == 0 {
				p.end = min(p.end, bad+afterIncident)
			}
		}
	}})
	return nil
}

// tickOf counts a server's tick from the scenario's start.
func (p *planRunner) tickOf(serverTick uint32) int {
	if !p.began {
		return 0
	}
	return max(0, int(int32(serverTick-p.start)))
}

func (p *planRunner) onOvertime(stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop = stop
}

// sent lists the steps that reached the server, in order. Call it once the run has ended.
func (p *planRunner) sent() []step {
	steps := slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return s.outcome == action.Impossible })
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(a.Tick-b.Tick, a.Bot-b.Bot) })
	return steps
}
