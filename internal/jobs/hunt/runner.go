package hunt

import (
	"cmp"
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
	bots     []*botState
	steps    []*step
	end      int
	stop     func()
	// stopped is set once the run has been ended for its overtime.
	stopped bool

	// incidentsLeft is how many more incidents it takes to end the run, and lastBad the tick of the latest.
	incidentsLeft, lastBad int

	began bool
	// start is the server's tick at the scenario's tick zero.
	start       uint32
	firstTrains []protocol.GUID
	// placings has, by move id, each step that placed a train.
	placings map[int]*step
}

// botState is where one bot has got to.
type botState struct {
	// queue has its moves to come, and inHand the step whose outcome is not yet known.
	queue  []move
	inHand *step
	seat   *protocol.Ridable
	// lever is set if its last step was to drive.
	lever bool
	// awaySince is the tick at which it disconnected, or zero.
	awaySince int
}

// train returns the one that has the bot's seat, or the zero id.
func (b *botState) train(world *sim.World) (id protocol.GUID) {
	if b.seat != nil {
		if train, _ := world.FindCar(b.seat.Car); train != nil {
			id = train.ID
		}
	}
	return id
}

func (b *botState) joinsBy(tick int) bool {
	if b.inHand != nil {
		return b.inHand.Verb == action.Rejoin
	}
	return len(b.queue) > 0 && b.queue[0].Verb == action.Rejoin && b.queue[0].Tick <= tick
}

func newPlanRunner(p plan, incidents int) *planRunner {
	runner := &planRunner{end: p.end, incidentsLeft: incidents, lastBad: -afterIncident, placings: map[int]*step{}}
	for range p.bots() {
		runner.bots = append(runner.bots, new(botState))
	}
	players := p.players()
	for _, m := range p.moves {
		m.Bot = slices.Index(players, m.Bot)
		runner.bots[m.Bot].queue = append(runner.bots[m.Bot].queue, m)
	}
	return runner
}

func (p *planRunner) play(bot scenario.Bot) {
	for {
		due, sleep := p.next(bot)
		switch {
		case due != nil:
			bot.AwaitTurn()
			result, _ := bot.Do(*due) // the outcome says enough
			p.done(bot, result)
		case sleep == 0:
			return
		default:
			bot.Sleep(sleep)
		}
	}
}

// next returns a bot's action if one is due, or else how many ticks it may sleep: none once it is not needed.
func (p *planRunner) next(bot scenario.Bot) (due *action.Action, sleep int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.began {
		p.began, p.start = true, bot.ServerTick-uint32(bot.Tick)
		for train := range bot.World().Trains() {
			p.firstTrains = append(p.firstTrains, train.ID)
		}
	}
	p.stopIfOver(bot.Tick)
	b, wake := p.bots[bot.Index], p.end
	for len(b.queue) > 0 && b.queue[0].Tick <= min(bot.Tick, p.end) {
		s := &step{move: b.queue[0], outcome: action.Unanswered}
		s.Tick, b.queue = bot.Tick, b.queue[1:]
		if p.prepare(s, bot.World()) {
			b.inHand, p.steps = s, append(p.steps, s)
			return &s.Action, 0
		}
	}
	// A bot with nothing left to do keeps the time for those that are held up.
	heldUp := slices.ContainsFunc(p.bots, func(b *botState) bool { return b.inHand != nil })
	if bot.Tick >= p.end+overtime || (bot.Tick >= p.end && !heldUp) {
		return nil, 0
	}
	if len(b.queue) > 0 {
		wake = min(wake, b.queue[0].Tick)
	}
	if p.explorer != nil {
		wake = min(wake, p.explorer.nextPlanning(bot.Tick))
	}
	return nil, max(1, wake-bot.Tick)
}

// prepare finds a step's train, and reports whether the step can be taken.
func (p *planRunner) prepare(s *step, world *sim.World) bool {
	if world == nil {
		return s.Verb == action.Rejoin
	}
	if train, err := s.Train.Find(world); err == nil && s.train.origin == noTrain { // as in a scenario's step
		s.train = p.refTo(train.ID, world)
	}
	s.trainID = p.resolve(s.train, world)
	if p.explorer != nil {
		s.in = p.explorer.historyOf(s.trainID).in
	}
	return !s.Verb.Has("train") || s.train.origin == noTrain || s.pointAtTrain(world)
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
	b := p.bots[bot.Index]
	s := b.inHand
	s.outcome, s.ended = result.Outcome, bot.Tick
	b.inHand, b.seat, b.lever = nil, bot.Bot.Player().Riding, s.Verb == action.Drive
	switch {
	case s.outcome != action.Taken:
	case s.Verb == action.Place:
		s.placed, p.placings[s.id] = result.Train, s
	case s.Verb == action.Disconnect:
		b.awaySince = bot.Tick
	case s.Verb == action.Rejoin:
		b.awaySince = 0
	case s.Verb == action.AutoRun && p.explorer != nil:
		p.explorer.historyOf(s.trainID).auto = s.Enabled
	}
}

// resolve returns the train of a reference, or the zero id.
func (p *planRunner) resolve(ref trainRef, world *sim.World) (id protocol.GUID) {
	switch ref.origin {
	case atStart:
		if ref.n < len(p.firstTrains) {
			id = p.firstTrains[ref.n]
		}
	case placedBy:
		if s := p.placings[ref.n]; s != nil {
			id = s.placed
		}
	case newcomer:
		if others := p.newcomers(world); ref.n < len(others) {
			id = others[ref.n]
		}
	case noTrain:
	}
	return id
}

// refTo is the reverse of resolve.
func (p *planRunner) refTo(id protocol.GUID, world *sim.World) trainRef {
	if at := slices.Index(p.firstTrains, id); at >= 0 {
		return trainRef{atStart, at}
	}
	if by, placed := p.placer(id); placed {
		return trainRef{placedBy, by}
	}
	return trainRef{newcomer, max(0, slices.Index(p.newcomers(world), id))}
}

func (p *planRunner) placer(id protocol.GUID) (moveID int, found bool) {
	for moveID, s := range p.placings {
		if s.placed == id {
			return moveID, true
		}
	}
	return 0, false
}

// newcomers lists the trains that were neither there at the start nor placed, the newest first.
func (p *planRunner) newcomers(world *sim.World) (ids []protocol.GUID) {
	for i := world.NumTrains() - 1; i >= 0 && !slices.Contains(p.firstTrains, world.TrainAt(i).ID); i-- {
		if _, placed := p.placer(world.TrainAt(i).ID); !placed {
			ids = append(ids, world.TrainAt(i).ID)
		}
	}
	return ids
}

// watch is the behaviour that ends the run early once it has had its incidents.
func (p *planRunner) watch(_ int, options *client.Options) func() {
	options.Observe(client.Observer{Tick: func(tick client.Tick) { // the scripts may be asleep
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopIfOver(p.tickOf(tick.Number))
	}})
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

func (p *planRunner) stopIfOver(tick int) {
	if tick >= p.end+overtime && p.stop != nil {
		p.stopped = true
		p.stop()
	}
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
func (p *planRunner) sent() (steps []step) {
	for _, s := range p.steps {
		if s.outcome != action.Impossible {
			steps = append(steps, *s)
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(a.Tick-b.Tick, a.Bot-b.Bot) })
	return steps
}
