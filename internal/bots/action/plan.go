package action

import (
	"fmt"
	"slices"
	"strings"
)

// Step is an action that a bot takes, no sooner than a tick from the start.
type Step struct {
	Bot, Tick int
	Action
}

// Plan is what the bots of a run do, with nothing left to work out.
type Plan struct {
	// Steps are in the order of their ticks.
	Steps []Step
	// Watchers counts the bots that have no step.
	Watchers int
	// Wait is how many ticks the run goes on after the last step.
	Wait int
}

// YAML writes the plan as the bots of a scenario.
func (p Plan) YAML() string {
	var bots []int
	for _, s := range p.Steps {
		bots = append(bots, s.Bot)
	}
	slices.Sort(bots)

	var out strings.Builder
	out.WriteString("bots:\n")
	waiting := fmt.Sprintf("    - wait: %d ticks\n", p.Wait)
	for i, bot := range slices.Compact(bots) {
		fmt.Fprintf(&out, "  player%d:\n", i+1)
		for _, s := range p.Steps {
			if s.Bot == bot {
				fmt.Fprintf(&out, "    - {at: %d, %s}\n", s.Tick, s.Action)
			}
		}
		if p.Wait > 0 && bot == p.Steps[len(p.Steps)-1].Bot {
			out.WriteString(waiting)
		}
	}
	if len(p.Steps) == 0 && p.Wait > 0 {
		out.WriteString("  waiter:\n" + waiting)
		p.Watchers--
	}
	if p.Watchers == 1 {
		out.WriteString("  watcher: []\n")
	} else if p.Watchers > 1 {
		fmt.Fprintf(&out, "  watcher: {count: %d, steps: []}\n", p.Watchers)
	}
	return out.String()
}
