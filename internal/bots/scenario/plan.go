package scenario

import (
	"cmp"
	"slices"

	"example.com/trainbot/internal/bots/action"
)

// Plan returns the bots' steps as plain actions. A step that is neither one of those nor a wait is an *Error. A wait
// counts from the tick at which the step before it is due.
func (s *Scenario) Plan() (plan action.Plan, err error) {
	end := 0
	for bot := range s.Bots() {
		role, _ := s.roleOf(bot)
		tick, before := 0, len(plan.Steps)
		for _, step := range role.steps {
			switch {
			case step.action != nil:
				tick = max(tick, step.notBefore)
				plan.Steps = append(plan.Steps, action.Step{Bot: bot, Tick: tick, Action: *step.action})
			case step.wait != nil:
				tick += *step.wait
			default:
				return action.Plan{}, step.at.error("a plan has only waits, and actions that need no expression")
			}
		}
		if len(plan.Steps) == before {
			plan.Watchers++
		}
		end = max(end, tick)
	}
	slices.SortStableFunc(plan.Steps, func(a, b action.Step) int { return cmp.Compare(a.Tick, b.Tick) })
	plan.Wait = end
	if len(plan.Steps) > 0 {
		plan.Wait -= plan.Steps[len(plan.Steps)-1].Tick
	}
	return plan, nil
}

// Bot is one bot of a scripted scenario. Its Tick counts from the scenario's start.
type Bot struct {
	*action.Player
	Index int
	// AwaitTurn goes before an action, so that those of one tick reach the server in the order of the bots.
	AwaitTurn func()
}

// Scripted returns a scenario whose bots each run a script, which reports whether it got to its end.
func Scripted(name string, bots int, script func(Bot) (finished bool)) *Scenario {
	run := func(a *actor) error {
		if !script(Bot{a.Player, a.index, a.awaitTurn}) {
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
