package hunt

import (
	"slices"

	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
)

// move is a step of a plan.
type move struct {
	action.Step
	// id is the same in every plan that has the move.
	id int
	// train, if set, keeps the action at the same train when other moves are taken away and the indexes change.
	train trainRef
	// kind is set if an explorer made the move up, and in is what that saw of its train.
	kind kind
	in   situations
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
		bots = append(bots, m.Bot)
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
	return p.moves[len(p.moves)-1].Tick
}

// step is a move as a bot took it, at the tick at which it really did.
type step struct {
	move
	trainID protocol.GUID

	outcome action.Outcome
	// ended is the tick at which the outcome was known, or zero.
	ended int
	// placed is the train that the step made.
	placed protocol.GUID
}

func movesOf(steps []step) (moves []move) {
	for _, s := range steps {
		moves = append(moves, s.move)
	}
	return moves
}
