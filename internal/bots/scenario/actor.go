package scenario

import (
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
)

const gameTick = time.Second / protocol.TicksPerSecond

// stepsPerTick keeps a long repeat that never waits from holding up its bot.
const stepsPerTick = 1000

// actor is one bot's way through its role. Its Tick counts from the run's start.
type actor struct {
	roles  *Roles
	role   *role
	name   string
	copy   int
	random *rand.Rand

	mu sync.Mutex // held while the steps run
	*action.Player
	// began is the Tick of the first step, once started.
	began   int
	started bool
	// tickCame is when the latest tick closed, and tickTime about how long one takes.
	tickCame time.Time
	tickTime time.Duration
	// at is the step in hand, and budget how many more may follow in this tick.
	at        *value
	budget    int
	variables variables

	verified, resyncs, seatsTried int
	// joinedAt is the tick of the latest join.
	joinedAt uint32
	// offline is set while a bot that is Away really has no connection.
	offline  bool
	warnings []string
	// These are set once the roles have counted the bot so.
	present, wanted, seated, finished bool
}

func (a *actor) onTick(tick client.Tick) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.Bot = tick.Bot
	if tick.Verified {
		a.verified++
		a.roles.ending.noteHash(tick.Number, a.joinedAt)
	}
	a.timeTick()
	start, ready := a.roles.sawTick(tick.Number)
	if !a.started {
		a.Tick = int(tick.Number - min(start, tick.Number))
		ready = ready && (tick.Number > start || a.roles.scenario.StartTick == 0)
	} else {
		a.Tick += max(1, int(int32(tick.Number-a.ServerTick)))
	}
	a.ServerTick, a.Replica = tick.Number, tick.Replica
	if ready {
		a.advance()
	}
	a.Replica = nil
}

func (a *actor) timeTick() {
	if a.roles.mode.Stepped || a.roles.mode.Mixed || a.roles.mode.NoTurns {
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
	if a.tickTime > 0 && a.Replica != nil {
		time.Sleep(time.Until(a.tickCame.Add(a.tickTime / 2 * time.Duration(min(a.Index, turns)) / turns)))
	}
}

// offlineTick lets time pass for a bot that has disconnected, and so gets no ticks of its own.
func (a *actor) offlineTick() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.offline {
		a.Tick, a.ServerTick = a.Tick+1, a.ServerTick+1
		a.advance()
	}
}

func (a *actor) onEvent(event client.Event) {
	if _, is := event.(client.Warning); is {
		return // it may come from the script, which runs under the lock
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.OnEvent(event)
	switch e := event.(type) {
	case client.Joined:
		a.offline, a.joinedAt = false, e.Tick
		a.roles.joined(a, e.Tick)
	case client.Disconnected:
		if a.Away && !a.offline {
			a.offline = true
			a.roles.wentOffline(a)
		}
	case client.Resynced:
		a.resyncs++
	}
}

func (a *actor) advance() {
	if !a.started {
		a.started, a.began = true, a.Tick
		if a.Log != nil {
			a.Log.Begin(a.ServerTick - uint32(a.Tick))
		}
	}
	a.budget = stepsPerTick
	a.Resume()
}

func (a *actor) playRole(*action.Player) {
	a.perform(a.role.steps)
	a.markFinished()
}

// markFinished counts the role as finished. One that repeats for ever runs for as long as the others need.
func (a *actor) markFinished() {
	a.roles.countOnce(&a.finished, &a.roles.finished)
	a.roles.reach(a.role.end)
	if a.roles.Finished() {
		a.roles.ending.lastStep.CompareAndSwap(nil, new(max(a.roles.Tick(), a.joinedAt)))
	}
}

func (a *actor) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.Away {
		a.roles.ending.stayed.Store(true)
	}
	a.offline = false
	a.Stop()
}

func (a *actor) perform(steps []step) {
	for _, s := range steps {
		a.spend()
		a.at = s.at
		s.run(a)
		a.roles.reach(s.id)
	}
	a.spend()
}

func (a *actor) spend() {
	a.budget--
	if a.budget < 0 {
		a.NextTick()
	}
}

// must fails the step in hand if there is an error, and then does not return. seen is what a check saw.
func (a *actor) must(err error, seen ...result.Seen) {
	if err != nil {
		a.roles.fail(result.Failure{
			At: a.at.place(), Bot: a.name, Tick: a.ServerTick, Bots: 1, Seen: seen,
			Source:  secret.Hide(a.at.source()),
			Message: strings.ReplaceAll(secret.Hide(err.Error()), "\n", "; "),
		})
		a.Quit()
	}
}
