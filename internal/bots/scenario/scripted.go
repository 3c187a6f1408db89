package scenario

import "example.com/trainbot/internal/bots/action"

// Bot is one bot of a scripted scenario. Its Tick counts from the scenario's start.
type Bot struct {
	*action.Player
	// AwaitTurn goes before an action, so that those of one tick reach the server in the order of the bots.
	AwaitTurn func()
}

// Scripted returns a scenario whose bots each run a script, which reports whether it got to its end.
func Scripted(name string, bots int, script func(Bot) (finished bool)) *Scenario {
	run := func(a *actor) error {
		if !script(Bot{a.Player, a.awaitTurn}) {
			return action.ErrStopped
		}
		return nil
	}
	s := newScenario(name)
	s.Name, s.NeedsWorld, s.needsMod = name, true, true
	s.roles = []*role{{name: "bot", count: bots, weight: bots, steps: []step{{run: run}}}}
	s.milestones = []milestone{{}} // the end of the role
	return s
}
