package check

import (
	"context"
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
)

var dismounting = &protocol.Ride{Action: protocol.ActionDismount}

func (t *trial) refuseRides(ctx context.Context) {
	t.expect(ctx, "dismounting on foot", dismounting, protocol.ErrNotRiding)
	t.expect(ctx, "an unknown car", &protocol.Ride{Target: protocol.RidableCar(noSuchCar)}, protocol.ErrCarNotFound)
}

func (t *trial) ride(ctx context.Context) {
	request, mark := &protocol.Ride{Target: protocol.RidableCar(t.car)}, len(t.messages)
	reply, seated := t.expect(ctx, "riding", request).(*protocol.RideReply)
	if !seated {
		return
	}
	t.riding = true
	f := problem("a ride was not announced").want("a ridingState with the car and the seat of the reply", "none")
	t.confirmRidingState(ctx, mark, f, func(e *protocol.RidingState) bool {
		return e.Action == protocol.ActionRide && e.Target != nil && e.Target.Car == t.car && e.Seat == reply.Seat
	})
	t.expect(ctx, "riding twice", request, protocol.ErrAlreadyRiding)
}

func (t *trial) dismount(ctx context.Context) {
	mark := len(t.messages)
	if t.expect(ctx, "dismounting", dismounting) != nil {
		f := problem("a dismount was not announced").want("a ridingState with action 1", "none")
		fits := func(e *protocol.RidingState) bool { return e.Action == protocol.ActionDismount }
		t.confirmRidingState(ctx, mark, f, fits)
	}
}

// confirmRidingState looks for the event in the messages since a mark, and gives the server time to send it.
func (t *trial) confirmRidingState(ctx context.Context, mark int, f *failure, fits func(*protocol.RidingState) bool) {
	const what = "its ridingState"
	came := func() bool { return slices.ContainsFunc(eventsIn[*protocol.RidingState](t.messages[mark:]), fits) }
	if came() || t.settled(ctx, what) {
		t.confirm(came(), what, f)
	}
}

// drive takes the train forward, lets it coast, and holds it back until it has stopped and turned round.
func (t *trial) drive(ctx context.Context) {
	if !t.riding {
		t.leaveOut("driving", "it needs a seat")
		return
	}
	forward, taken := t.pressForward(ctx)
	if taken && forward.lever == 0 && (!forward.pulls || !t.visit.native()) {
		t.leaveOut("forward", "the lever stayed at 0, as it does with no traction or fuel")
		return
	}
	if !taken || !t.confirmLever("forward", forward, "above", forward.lever > 0) {
		return
	}
	released, taken := t.press(ctx, "letting go", protocol.RidingInput{})
	if !taken || !t.confirmLever("letting go", released, "of", released.lever == 0) {
		return
	}
	mark := len(t.messages)
	turned := func() bool { return t.hasDiff(mark, func(d protocol.Diff) bool { return d.IsReversedThisTick }) }
	back, taken := t.press(ctx, "backward", protocol.RidingInput{Backward: true})
	if taken && t.confirmLever("backward", back, "below", back.lever < 0 || turned()) {
		t.awaitTurn(ctx, turned)
	}
	t.chooseBranch(ctx)
}

// pressForward fuels a locomotive that has no power, as the game's new ones have not.
func (t *trial) pressForward(ctx context.Context) (c controls, taken bool) {
	c, taken = t.press(ctx, "forward", protocol.RidingInput{Forward: true})
	if !taken || c.lever != 0 || !c.pulls {
		return c, taken
	}
	t.send(&protocol.SendCommand{Text: protocol.FuelCommand})
	return t.press(ctx, "forward", protocol.RidingInput{Forward: true})
}

// controls is what a rider's input shows in. It is all zero for a train that is gone.
type controls struct {
	lever, branch int32
	pulls         bool
}

// press sends an input, and returns the train's controls once the server has acted on it.
func (t *trial) press(ctx context.Context, what string, input protocol.RidingInput) (c controls, taken bool) {
	if !t.tell(ctx, what, &input) || t.worldFor(what) == nil {
		return c, false
	}
	if train := t.world().Train(*t.train); train != nil {
		c = controls{train.Mascon, train.BranchIndex, t.carType.Traction > 0}
	}
	return c, true
}

func (t *trial) confirmLever(what string, c controls, relation string, holds bool) bool {
	return t.confirm(holds, what, problem("a rider's input did not set the lever").
		at("diffs[].masconLevelDiff").want("a lever "+relation+" 0", fmt.Sprint("a lever of ", c.lever)))
}

// hasDiff reports whether a bundle since a mark has had such a diff for the player's train.
func (p *player) hasDiff(mark int, fits func(protocol.Diff) bool) bool {
	bundles := eventsIn[*protocol.TickDiffBundle](p.messages[mark:])
	return slices.ContainsFunc(bundles, func(b *protocol.TickDiffBundle) bool {
		return slices.ContainsFunc(b.Diffs, func(d protocol.Diff) bool { return d.TrainID == *p.train && fits(d) })
	})
}

// awaitTurn fails only a train that has stood still for a while.
func (t *trial) awaitTurn(ctx context.Context, hasTurned func() bool) {
	const what, mostRounds = "turning round", 12
	var stood, facesBack bool
	for range mostRounds {
		if t.worldFor(what) == nil {
			return
		}
		hadStood := stood
		if train, at := t.world().FindCar(t.car); train != nil {
			stood, facesBack = train.Speed == 0, !train.Car(at).IsFacingForward
		}
		if turned := facesBack || hasTurned(); turned || (stood && hadStood) {
			t.confirm(turned, what, problem("a train at rest did not turn round while its rider held it back").
				at("diffs[].isReversedThisTick").want(true, "no such diff"))
			return
		} else if !t.settle(ctx) {
			break
		}
	}
	t.leaveOut(what, "the train had not stopped in time")
}

// chooseBranch also lets go of the lever.
func (t *trial) chooseBranch(ctx context.Context) {
	const what = "choosing a branch"
	mark := len(t.messages)
	c, taken := t.press(ctx, what, protocol.RidingInput{PreviousBranch: true})
	// A fork uses the choice up, so a train that has just passed a node may show none.
	if taken && !t.hasDiff(mark, func(d protocol.Diff) bool { return d.ApproachingNodeID != protocol.NoNode }) {
		t.confirm(c.branch == 1, what, problem("previous-branch did not add 1 to the branch index").
			at("diffs[].manualBranchSelectionIndexDiff").want("an index of 1", c.branch))
	}
}
