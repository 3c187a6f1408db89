package check

import (
	"context"
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// controls is what a rider's input shows in.
type controls struct {
	lever int32
	// pulls is false for a train with no traction.
	pulls bool
}

// drive takes the train forward, lets it coast, and holds it back until it has stopped and turned round.
func (t *trial) drive(ctx context.Context, train *ownTrain, riding bool) {
	if !riding {
		t.leaveOut("driving", "it needs a seat")
		return
	}
	lever := func(what, expected string, c controls, holds bool) bool {
		return t.confirm(holds, what, failure{
			Text: "a rider's input did not set the lever", Path: "diffs[].masconLevelDiff", Expected: expected, Received: fmt.Sprint("a lever of ", c.lever),
		})
	}
	c, taken := t.press(ctx, "forward", train, protocol.RidingInput{Forward: true})
	if taken && c.lever == 0 && (!c.pulls || !t.visit.native()) {
		t.leaveOut("forward", "the lever stayed at 0, as it does with no traction or fuel")
		return
	} else if !taken || !lever("forward", "a lever above 0", c, c.lever > 0) {
		return
	}
	if c, taken = t.press(ctx, "letting go", train, protocol.RidingInput{}); !taken || !lever("letting go", "a lever of 0", c, c.lever == 0) {
		return
	}
	mark := t.mark()
	hasTurned := func() bool { return t.hasDiff(mark, train, func(d protocol.Diff) bool { return d.IsReversedThisTick }) }
	if c, taken = t.press(ctx, "backward", train, protocol.RidingInput{Backward: true}); taken && lever("backward", "a lever below 0", c, c.lever < 0 || hasTurned()) {
		t.awaitTurn(ctx, train, hasTurned)
	}
	t.chooseBranch(ctx, train)
}

// press sends an input, and returns the train's controls once the server has acted on it.
func (t *trial) press(ctx context.Context, what string, train *ownTrain, input protocol.RidingInput) (c controls, taken bool) {
	asked := t.send(&input)
	if !t.settle(ctx) {
		t.afterSilence(what)
		return c, false
	} else if locked(t.connection, func() bool { return asked.reply != nil }) {
		t.leaveOut(what, "the server answered with "+asked.reply.tag)
		return c, false
	}
	taken = t.look(what, func(world *sim.World) {
		if car, _ := carToPlace(world.Data()); world.Train(train.id) != nil {
			c = controls{world.Train(train.id).Mascon, car.Traction > 0}
		}
	})
	return c, taken
}

// hasDiff reports whether a bundle since a mark has had such a diff for the train.
func (p *player) hasDiff(mark int, train *ownTrain, fits func(protocol.Diff) bool) bool {
	return slices.ContainsFunc(p.since(mark), func(m *message) bool {
		bundle, ok := m.Event.(*protocol.TickDiffBundle)
		return ok && slices.ContainsFunc(bundle.Diffs, func(d protocol.Diff) bool { return d.TrainID == train.id && fits(d) })
	})
}

// awaitTurn fails only a train that has stood still for a while.
func (t *trial) awaitTurn(ctx context.Context, train *ownTrain, hasTurned func() bool) {
	const what, mostRounds = "turning round", 12
	var stood, facesBack bool
	for range mostRounds {
		hadStood := stood
		if !t.look(what, func(world *sim.World) {
			if found, at := world.FindCar(train.car); found != nil {
				stood, facesBack = found.Speed == 0, !found.Car(at).IsFacingForward
			}
		}) {
			return
		}
		if turned := facesBack || hasTurned(); turned || (stood && hadStood) {
			t.confirm(turned, what, failure{
				Text: "a train at rest did not turn round while its rider held it back", Path: "diffs[].isReversedThisTick", Expected: "true", Received: "no such diff",
			})
			return
		} else if !t.settle(ctx) {
			break
		}
	}
	t.leaveOut(what, "the train had not stopped in time")
}

// chooseBranch also lets go of the lever.
func (t *trial) chooseBranch(ctx context.Context, train *ownTrain) {
	const what = "choosing a branch"
	mark := t.mark()
	if _, taken := t.press(ctx, what, train, protocol.RidingInput{PreviousBranch: true}); !taken {
		return
	}
	// A fork uses the choice up, so a train that has just passed a node may show none.
	if t.hasDiff(mark, train, func(d protocol.Diff) bool { return d.ApproachingNodeID != protocol.NoNode }) {
		return
	}
	var index int32
	if t.look(what, func(world *sim.World) {
		if found := world.Train(train.id); found != nil {
			index = found.BranchIndex
		}
	}) {
		t.confirm(index == 1, what, failure{
			Text: "previous-branch did not add 1 to the branch index", Path: "diffs[].manualBranchSelectionIndexDiff", Expected: "an index of 1", Received: fmt.Sprint(index),
		})
	}
}
