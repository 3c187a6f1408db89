package action

import (
	"errors"
	"iter"
	"math"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// The errors of a player that cannot act.
var (
	ErrOffline = errors.New("the bot is disconnected, so it cannot act or see the world; put rejoin first")
	ErrStopped = errors.New("the run has ended")
	errNotAway = errors.New("the bot is not disconnected")
	errNoTrain = errors.New("the step names no train, and the bot is not riding one")
)

// Player takes one bot's actions. Its script runs as a coroutine, resumed as each tick closes, so it reads top to
// bottom and yet never blocks the bot. Only the script may act or wait. It is not safe for concurrent use.
type Player struct {
	Bot *client.Bot
	// Replica is nil between ticks, and during those that pass while the bot is disconnected.
	Replica *reconcile.Replica
	// Tick is the player's own count, which its waits go by, and ServerTick the server's.
	Tick       int
	ServerTick uint32
	// Away is set from a Disconnect to a Rejoin.
	Away bool
	Mod  Mod
	// Log, if set, gets what the player does, as the bot with this Index.
	Log   *Log
	Index int

	script  func(*Player)
	resume  func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool
	stopped bool
	// wakesAt is the Tick at which the latest Sleep ends.
	wakesAt int

	// Of the action in hand: whether it has sent a request, its result, and a refusal that came as an event.
	sent           bool
	result         Result
	denied         string
	removalRefused error
}

// NewPlayer returns a player whose script starts with the first Resume.
func NewPlayer(script func(*Player)) *Player { return &Player{script: script} }

// Resume runs the script until it next waits.
func (p *Player) Resume() {
	if p.stopped {
		return
	}
	if p.resume == nil {
		p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
			p.yield = yield
			p.script(p)
			p.wakesAt = math.MaxInt
		})
	}
	p.resume()
}

// Stop ends the script. Call it at the latest when the bot has ended.
func (p *Player) Stop() {
	p.stopped = true
	if p.stop != nil {
		p.stop()
	}
}

// OnTick is the bot's tick hook, unless the owner keeps the player's time itself.
func (p *Player) OnTick(tick client.Tick) {
	p.Bot, p.Replica, p.ServerTick = tick.Bot, tick.Replica, tick.Number
	p.Tick++
	p.Resume()
	p.Replica = nil
}

// OnEvent is the bot's event hook.
func (p *Player) OnEvent(event client.Event) {
	switch e := event.(type) {
	case client.Notified:
		if e.Denied() {
			p.denied = e.MessageID
		}
	case client.Refused:
		if _, removal := e.Request.(*protocol.RemoveCar); removal {
			p.removalRefused = e.Err
		}
	}
}

// World is valid until the player next waits. It is nil while the bot is disconnected, or if it checks only order.
func (p *Player) World() *sim.World {
	if p.Replica == nil {
		return nil
	}
	return p.Replica.World()
}

// RiddenTrain returns nil if the bot is on foot, or has no world.
func (p *Player) RiddenTrain() *sim.Train {
	riding := p.Bot.Player().Riding
	if riding == nil || p.World() == nil {
		return nil
	}
	train, _ := p.World().FindCar(riding.Car)
	return train
}

// NextTick waits for a tick. Its only error, as that of all waits, is ErrStopped.
func (p *Player) NextTick() error {
	if !p.yield(struct{}{}) {
		return ErrStopped
	}
	return nil
}

func (p *Player) until(done func() bool) error {
	for !done() {
		if err := p.NextTick(); err != nil {
			return err
		}
	}
	return nil
}

// Within tests now and after each of the next ticks, and reports whether the test ever passed.
func (p *Player) Within(ticks int, test func() bool) (passed bool, err error) {
	deadline := p.Tick + ticks
	err = p.until(func() bool {
		passed = test()
		return passed || p.Tick >= deadline
	})
	return passed, err
}

// Sleep lets some ticks pass.
func (p *Player) Sleep(ticks int) error {
	p.wakesAt = p.Tick + ticks
	_, err := p.Within(ticks, func() bool { return false })
	return err
}

// Quiet returns how many more ticks the script is sure to sleep.
func (p *Player) Quiet() int { return max(0, p.wakesAt-p.Tick) }

// Do takes an action, and lets ticks pass until its outcome is known. There is an error unless it was Taken.
func (p *Player) Do(a Action) (Result, error) {
	p.sent, p.result = false, Result{}
	if p.Log != nil {
		defer p.logged(a)()
	}
	var err error
	switch {
	case p.stopped:
		err = ErrStopped
	case p.Replica == nil && a.Verb != Rejoin:
		err = ErrOffline
	case a.Supply:
		err = p.doSupplied(a)
	default:
		err = p.do(a)
	}
	p.result.Outcome = outcomeOf(err, p.sent)
	return p.result, err
}

func (p *Player) do(a Action) error {
	switch a.Verb {
	case Drive:
		return p.Bot.Drive(a.Direction)
	case Branch:
		return p.Bot.ChooseBranch(a.Branch)
	case PlaceBlock:
		return p.placeBlock(a)
	case Pier:
		return p.pier(a)
	case Give:
		return p.give(a)
	case Research:
		return p.research(a.Type)
	case Unlock:
		return p.unlock(a.Types)
	case Snapshot: // the requests of a client that resyncs
		p.Bot.Send(new(protocol.GetRailSnapshot))
		return p.send(new(protocol.GetTrainSnapshots))
	case Disconnect:
		p.Away = true
		p.Bot.Leave()
		return p.until(func() bool { return p.Replica == nil })
	case Rejoin:
		if !p.Away {
			return errNotAway
		}
		p.Away = false
		p.Bot.Rejoin()
		return p.until(func() bool { return p.Replica != nil })
	default:
		return p.doRequest(a)
	}
}

// request fills in what only a player knows of an action: the train that it rides, and the guid of a tool.
func (p *Player) request(a Action) (protocol.Request, error) {
	if !a.NeedsWorld() {
		return a.Request(nil) // asking for the world may cost a copy of a shared one
	}
	if train := p.RiddenTrain(); a.Train == (Train{}) && train != nil {
		a.Train = TrainWithID(train.ID)
	}
	if a.Tool != "" {
		tool, err := p.tool(a.Tool)
		if err != nil {
			return nil, err
		}
		a.Tool = tool.String()
	}
	return a.Request(p.World())
}

func (p *Player) doRequest(a Action) error {
	request, err := p.request(a)
	if err != nil {
		return err
	}
	if removal, is := request.(*protocol.RemoveCar); is {
		return p.removeCar(removal.Car)
	}
	call, reply, err := p.call(request)
	if err != nil {
		return err
	}
	switch reply := reply.(type) {
	case *protocol.PlaceReply, *protocol.AttachReply:
		p.result.Train = call.Train()
	case *protocol.TimetableReply:
		p.result.Timetable = *reply.Timetable
	case *protocol.ScheduleReply:
		if a.Verb == AutoRun && a.Enabled && !reply.AutoRun {
			return ErrStayedOff
		}
	}
	return nil
}

// removalTicks is how long a removal, which older builds do not answer, may take to show. It is a request's time-out.
const removalTicks = 10 * protocol.TicksPerSecond

func (p *Player) removeCar(car protocol.CarID) error {
	p.removalRefused = nil
	if err := p.Bot.RemoveCar(car); err != nil {
		return err
	}
	ended, err := p.Within(removalTicks, func() bool {
		train, _ := p.World().FindCar(car)
		return train == nil || p.removalRefused != nil
	})
	switch {
	case err != nil:
		return err
	case !ended:
		return ErrNotRemoved
	}
	return p.removalRefused
}

// call sends a request, and lets ticks pass until the result is in.
func (p *Player) call(request protocol.Request) (*client.Call, protocol.Message, error) {
	call := p.Bot.Send(request)
	p.sent = true
	if err := p.until(call.Finished); err != nil {
		return nil, nil, err
	}
	reply, err := call.Result()
	return call, reply, err
}

func (p *Player) send(request protocol.Request) error {
	_, _, err := p.call(request)
	return err
}

func ask[Reply protocol.Message](p *Player, request protocol.Request) (reply Reply, err error) {
	_, message, err := p.call(request)
	if err == nil {
		reply = message.(Reply)
	}
	return reply, err
}
