package scenario

import "example.com/trainbot/internal/bots/action"

// Bot is one bot of a scripted scenario. Its Tick counts from the scenario's start.
type Bot struct {
	*action.Player
	// AwaitTurn goes before an action, so that those of one tick reach the server in the order of the bots.
	AwaitTurn func()
}

// Scripted returns a scenario whose bots each run a script.
func Scripted(name string, bots int, script func(Bot)) *Scenario {
	only := step{run: func(a *actor) { script(Bot{a.Player, a.awaitTurn}) }}
	s := newScenario(name)
	s.Name, s.NeedsWorld, s.needsMod, s.milestones = name, true, true, 1
	s.roles = []*role{{name: "bot", count: bots, weight: bots, steps: []step{only}}}
	return s
}
