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

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	// wakesAt is the Tick at which the latest Sleep ends.
	wakesAt int

	// Of the action in hand: whether it has sent a request, its result, and a refusal that came as an event.
	sent           bool
	result         Result
	denied         string
	removalRefused error
}

// NewPlayer returns a player whose script starts with the first Resume. Stop it at the latest when the bot has ended.
func NewPlayer(script func(*Player)) *Player {
	p := new(Player)
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			p.wakesAt = math.MaxInt
			if failure := recover(); failure != nil && failure != (quit{}) {
				panic(failure)
			}
		}()
		p.yield = yield
		script(p)
	})
	return p
}

// quit unwinds a script.
type quit struct{}

// Quit ends the script from inside, and does not return.
func (p *Player) Quit() { panic(quit{}) }

// Stop makes the script quit where it waits.
func (p *Player) Stop() { p.stop() }

// Resume runs the script until it next waits.
func (p *Player) Resume() { p.resume() }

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

// NextTick waits for a tick.
func (p *Player) NextTick() {
	if !p.yield(struct{}{}) {
		p.Quit()
	}
}

func (p *Player) until(done func() bool) {
	for !done() {
		p.NextTick()
	}
}

// Within tests now and after each of the next ticks, and reports whether the test ever passed.
func (p *Player) Within(ticks int, test func() bool) bool {
	for deadline := p.Tick + ticks; !test(); p.NextTick() {
		if p.Tick >= deadline {
			return false
		}
	}
	return true
}

// Sleep lets some ticks pass.
func (p *Player) Sleep(ticks int) {
	p.wakesAt = p.Tick + ticks
	p.until(func() bool { return p.Tick >= p.wakesAt })
}

// Quiet returns how many more ticks the script is sure to sleep.
func (p *Player) Quiet() int { return max(0, p.wakesAt-p.Tick) }

// call sends a request, and lets ticks pass until the result is in.
func (p *Player) call(request protocol.Request) *client.Call {
	call := p.Bot.Send(request)
	p.sent = true
	p.until(call.Finished)
	return call
}

func (p *Player) send(request protocol.Request) error {
	_, err := p.call(request).Result()
	return err
}

func ask[Reply protocol.Message](p *Player, request protocol.Request) (Reply, error) {
	message, err := p.call(request).Result()
	reply, _ := message.(Reply) // there is none with an error
	return reply, err
}
