package scenario

import (
	"errors"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Director makes up a scenario's steps while it is played. Its methods run on the bots' goroutines, and may not block.
type Director interface {
	// Next is called on each tick in which a bot has no step in hand, and again after each step. It returns a step as
	// YAML, or "" to wait for the next tick. Once more is false, the bot has finished.
	Next(Turn) (step string, more bool)
	// Done says what became of that step. No outcome fails the scenario.
	Done(Turn, Outcome)
}

// Outcome is what became of a step.
type Outcome int

// The outcomes.
const (
	// Unanswered is a step that the server may have got, but gave no proper answer to.
	Unanswered Outcome = iota
	Taken
	Refused
	// Impossible is a step of which nothing was sent, as when its car is not there.
	Impossible
)

func (a *actor) outcome(err error) Outcome {
	_, refused := asRefusal(err)
	switch {
	case err == nil:
		return Taken
	case errors.Is(err, protocol.ErrNotRiding) && !a.asked:
		return Impossible
	case refused:
		return Refused
	case a.asked, errors.Is(err, errStopped), errors.Is(err, client.ErrNotJoined):
		return Unanswered
	}
	return Impossible
}

// Turn is what a bot knows as a tick closes. It is valid only during the call that it is passed to.
type Turn struct {
	// Bot is the bot's index, and Tick counts from the scenario's start.
	Bot, Tick  int
	ServerTick uint32

	actor *actor
}

// World returns nil while the bot is disconnected.
func (t Turn) World() *sim.World {
	if t.actor.replica == nil {
		return nil
	}
	return t.actor.world()
}

// Riding returns the car that the bot sits in, or nil.
func (t Turn) Riding() *protocol.Ridable { return t.actor.bot.Player().Riding }

// Placed returns the train that the bot placed last.
func (t Turn) Placed() protocol.GUID { return t.actor.placed }

// Direct has a director give every role its steps, in place of those in the file. Call it before the scenario runs.
func (s *Scenario) Direct(director Director) {
	s.NeedsWorld, s.mod.needed, s.allowsRefusals = true, true, false
	for _, r := range s.roles {
		r.steps = []step{{at: s.milestones[r.end].at, id: r.end, run: func(a *actor) error { return a.follow(director) }}}
	}
}

func (a *actor) follow(director Director) error {
	// The steps are compiled into a scenario of the bot's own, since the other bots are reading the real one.
	c := newCompiler(&Scenario{mod: a.roles.scenario.mod}, nil)
	c.names, c.compiled = newScope(a.roles.scenario.constants), map[string]*expression{}
	turn := func() Turn { return Turn{a.index, a.clock, a.serverTick, a} }
	for {
		text, more := director.Next(turn())
		if !more {
			return nil
		}
		if text == "" {
			if err := a.nextTick(); err != nil {
				return err
			}
			continue
		}
		var s step
		if err := located(func() { s = c.step(parseYAML("step", []byte(text))) }); err != nil {
			return err
		}
		a.asked = false
		err := s.run(a)
		if errors.Is(err, errStopped) {
			return err
		}
		director.Done(turn(), a.outcome(err))
	}
}
