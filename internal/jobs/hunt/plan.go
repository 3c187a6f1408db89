package hunt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/protocol"
)

// move is an action that a bot is to take. It names no car, node or train index, so that it keeps its meaning when
// the moves before it are taken away: "lift the track ahead of that train" holds wherever the train then is.
type move struct {
	// id is the same in every plan that has the move.
	id        int
	bot, tick int
	action    action
	train     trainRef
	pick      int
	// fixed, if set, is the step's value whatever has become of the train.
	fixed string
}

// trainRef names a train by where it came from.
type trainRef struct {
	origin origin
	n      int
}

type origin int

const (
	noTrain origin = iota
	// atStart is the nth train that the world began with.
	atStart
	// placedBy is the train of the move with the id n.
	placedBy
	// newcomer is the nth newest of all the others, which a cut or the server itself has made.
	newcomer
)

// plan is what the bots of one run are to do.
type plan struct {
	// moves are in the order of their ticks.
	moves []move
	// watchers counts the bots that have no move.
	watchers int
	// end is the tick until which the run goes on.
	end int
}

// players lists the bots that have moves.
func (p plan) players() (bots []int) {
	for _, m := range p.moves {
		bots = append(bots, m.bot)
	}
	slices.Sort(bots)
	return slices.Compact(bots)
}

func (p plan) bots() int { return max(1, len(p.players())+p.watchers) }

// lastTick is that of the last move, or zero.
func (p plan) lastTick() int {
	if len(p.moves) == 0 {
		return 0
	}
	return p.moves[len(p.moves)-1].tick
}

// step is a move as a bot took it, at the tick at which it really did.
type step struct {
	move
	// text is the step in a scenario's words, and argument its value.
	text, argument string
	trainID        protocol.GUID

	outcome scenario.Outcome
	// ended is the tick at which the outcome was known, or zero.
	ended int
	// placed is the train that the step made, and seat the car that its bot sat in afterwards.
	placed protocol.GUID
	seat   *protocol.Ridable
}

func stepText(m move, argument string) string {
	return fmt.Sprintf("{at: %d, %s: %s}", m.tick, actions[m.action].verb, argument)
}

// sortSteps takes steps that are in the order in which each bot took them.
func sortSteps(steps []step) {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.tick, b.tick), cmp.Compare(a.bot, b.bot)) })
}

// botsYAML writes the bots of a scenario. The bot of the last step then waits, if wait is not zero.
func botsYAML(steps []step, watchers, wait int) string {
	var out strings.Builder
	out.WriteString("bots:\n")
	waiting := fmt.Sprintf("    - wait: %d ticks\n", wait)
	for i, bot := range (plan{moves: movesOf(steps)}).players() {
		fmt.Fprintf(&out, "  player%d:\n", i+1)
		for _, s := range steps {
			if s.bot == bot {
				fmt.Fprintf(&out, "    - %s\n", s.text)
			}
		}
		if wait > 0 && bot == steps[len(steps)-1].bot {
			out.WriteString(waiting)
		}
	}
	if len(steps) == 0 && wait > 0 {
		out.WriteString("  waiter:\n" + waiting)
		watchers--
	}
	if watchers == 1 {
		out.WriteString("  watcher: []\n")
	} else if watchers > 1 {
		fmt.Fprintf(&out, "  watcher: {count: %d, steps: []}\n", watchers)
	}
	return out.String()
}

func movesOf(steps []step) []move {
	moves := make([]move, len(steps))
	for i, s := range steps {
		moves[i] = s.move
	}
	return moves
}
