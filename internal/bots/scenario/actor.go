package scenario

import (
	"errors"
	"iter"
	"math/rand/v2"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

var (
	errOffline = errors.New("the bot is disconnected, so it cannot act or see the world; put rejoin first")
	errNotAway = errors.New("the bot is not disconnected")
	errStopped = errors.New("the run has ended")
)

const gameTick = time.Second / protocol.TicksPerSecond

// stepsPerTick keeps a long repeat that never waits from holding up its bot.
const stepsPerTick = 1000

// actor is one bot's way through its role. The steps run as a coroutine, resumed as each tick closes, so they read
// top to bottom and yet never block the bot.
type actor struct {
	roles  *Roles
	role   *role
	name   string
	copy   int
	index  int // among the run's bots
	random *rand.Rand

	mu     sync.Mutex // held while the coroutine runs
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool

	bot *client.Bot
	// replica is nil during the ticks that pass while the bot is disconnected.
	replica *reconcile.Replica
	// clock is the ticks since the run's start, and began the clock at the first step.
	clock, began int
	serverTick   uint32
	// tickCame is when the latest tick closed, and tickTime about how long one takes.
	tickCame  time.Time
	tickTime  time.Duration
	budget    int
	variables variables
	refusals

	verified, resyncs, seatsTried int
	// away is set from a disconnect step to a rejoin step, and offline while there is really no connection.
	away, offline bool
	// asked is set once the step in hand has sent a request.
	asked bool
	// placed is the train of the latest place step.
	placed          protocol.GUID
	warnings        []string
	wanted, seated  bool
	finished, ended bool
}

func (a *actor) onTick(tick client.Tick) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.bot = tick.Bot; tick.Verified {
		a.verified++
	}
	a.timeTick()
	start, ready := a.roles.sawTick(tick.Number)
	if a.resume == nil {
		a.clock = int(tick.Number - min(start, tick.Number))
		ready = ready && (tick.Number > start || a.roles.scenario.startTick == 0)
	} else {
		a.clock += max(1, int(int32(tick.Number-a.serverTick)))
	}
	if a.serverTick, a.replica = tick.Number, tick.Replica; ready {
		a.advance()
	}
	a.replica = nil
}

func (a *actor) timeTick() {
	if a.roles.mode.Stepped || a.roles.mode.Mixed {
		return
	}
	now := time.Now()
	if since := min(now.Sub(a.tickCame), gameTick); a.tickTime == 0 {
		a.tickTime = since
	} else {
		a.tickTime += (since - a.tickTime) / 4
	}
	a.tickCame = now
}

// awaitTurn spreads the first bots over the first half of a tick, so that a server which keeps its own time gets the
// requests of one tick in the order of the bots, as a stepped one serves them.
func (a *actor) awaitTurn() {
	const turns = 6
	if a.tickTime > 0 && a.replica != nil {
		time.Sleep(time.Until(a.tickCame.Add(a.tickTime / 2 * time.Duration(min(a.index, turns)) / turns)))
	}
}

// offlineTick lets time pass for a bot that has disconnected, and so gets no ticks of its own.
func (a *actor) offlineTick() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.offline {
		a.clock, a.serverTick = a.clock+1, a.serverTick+1
		a.advance()
	}
}

func (a *actor) onEvent(event client.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.note(event)
	switch e := event.(type) {
	case client.Joined:
		a.offline = false
		a.roles.joined(a, e.Tick)
	case client.Disconnected:
		if a.away && !a.offline {
			a.offline = true
			a.roles.wentOffline(a)
		}
	case client.Resynced:
		a.resyncs++
	}
}

func (a *actor) advance() {
	if a.ended {
		return
	}
	if a.resume == nil {
		a.began = a.clock
		a.resume, a.stop = iter.Pull(func(yield func(struct{}) bool) {
			a.yield = yield
			if a.perform(a.role.steps) == nil {
				a.markFinished()
			}
		})
	}
	a.budget = stepsPerTick
	a.resume()
}

// markFinished counts the role as finished. One that repeats for ever runs for as long as the others need.
func (a *actor) markFinished() {
	a.roles.countOnce(&a.finished, &a.roles.finished)
	a.roles.reach(a.role.end)
}

func (a *actor) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended, a.offline = true, false; a.stop != nil {
		a.stop()
	}
}

// perform runs steps until one fails. It reports the failure, and gives errStopped to the steps around it.
func (a *actor) perform(steps []step) error {
	for _, s := range steps {
		if err := a.spend(); err != nil {
			return err
		}
		if err := s.run(a); err != nil {
			if !errors.Is(err, errStopped) {
				a.roles.fail(a, s.at, err)
			}
			return errStopped
		}
		a.roles.reach(s.id)
	}
	return a.spend()
}

func (a *actor) spend() error {
	if a.budget--; a.budget < 0 {
		return a.nextTick()
	}
	return nil
}

func (a *actor) nextTick() error {
	if !a.yield(struct{}{}) {
		return errStopped
	}
	return nil
}

func (a *actor) until(done func() bool) error {
	for !done() {
		if err := a.nextTick(); err != nil {
			return err
		}
	}
	return nil
}

// within tests now and after each of the next ticks, and reports whether the test ever passed.
func (a *actor) within(ticks int, test func() bool) (passed bool, err error) {
	deadline := a.clock + ticks
	err = a.until(func() bool {
		passed = test()
		return passed || a.clock >= deadline
	})
	return passed, err
}

func (a *actor) sleep(ticks int) error {
	_, err := a.within(ticks, func() bool { return false })
	return err
}
