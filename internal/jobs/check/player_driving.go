package check

import (
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

var dismounting = &protocol.Ride{Action: protocol.ActionDismount}

func (t *trial) refuseRides() {
	t.expect("dismounting on foot", dismounting, protocol.ErrNotRiding)
	t.expect("an unknown car", &protocol.Ride{Target: protocol.RidableCar(noSuchCar)}, protocol.ErrCarNotFound)
}

func (t *trial) ride() {
	t.needCar("riding")
	request, mark := &protocol.Ride{Target: protocol.RidableCar(t.car)}, len(t.messages)
	reply := t.require("riding", request).(*protocol.RideReply)
	t.riding = true
	f := problem("a ride was not announced").want("a ridingState with the car and the seat of the reply", "none")
	t.confirmRidingState(mark, f, func(e *protocol.RidingState) bool {
		return e.Action == protocol.ActionRide && e.Target != nil && e.Target.Car == t.car && e.Seat == reply.Seat
	})
	t.expect("riding twice", request, protocol.ErrAlreadyRiding)
}

func (t *trial) dismount() {
	mark := len(t.messages)
	t.require("dismounting", dismounting)
	f := problem("a dismount was not announced").want("a ridingState with action 1", "none")
	t.confirmRidingState(mark, f, func(e *protocol.RidingState) bool { return e.Action == protocol.ActionDismount })
}

// confirmRidingState looks for the event in the messages since a mark, and gives the server time to send it.
func (t *trial) confirmRidingState(mark int, f *failure, fits func(*protocol.RidingState) bool) {
	const what = "its ridingState"
	came := func() bool { return slices.ContainsFunc(eventsIn[*protocol.RidingState](t.messages[mark:]), fits) }
	if !came() {
		t.settleFor(what)
	}
	t.confirm(came(), what, f)
}

// drive takes the train forward, lets it coast, and holds it back until it has stopped and turned round.
func (t *trial) drive() {
	t.needCar("driving")
	t.stopIf(!t.riding, "driving", "it needs a seat")
	lever, pulls := t.press("forward", protocol.RidingInput{Forward: true}).Mascon, t.carType.Traction > 0
	if lever == 0 && pulls { // the game's new locomotives have no fuel
		t.send(&protocol.SendCommand{Text: protocol.FuelCommand})
		lever = t.press("forward", protocol.RidingInput{Forward: true}).Mascon
	}
	t.stopIf(lever == 0 && (!pulls || !t.visit.native()),
		"forward", "the lever stayed at 0, as it does with no traction or fuel")
	t.confirmLever("forward", lever, "above", lever > 0)
	lever = t.press("letting go", protocol.RidingInput{}).Mascon
	t.confirmLever("letting go", lever, "of", lever == 0)
	mark := len(t.messages)
	turned := func() bool { return t.hasDiff(mark, func(d protocol.Diff) bool { return d.IsReversedThisTick }) }
	lever = t.press("backward", protocol.RidingInput{Backward: true}).Mascon
	t.confirmLever("backward", lever, "below", lever < 0 || turned())
	t.awaitTurn(turned)
	t.chooseBranch()
}

// press sends an input, and returns the train once the server has acted on it.
func (t *trial) press(what string, input protocol.RidingInput) *sim.Train {
	t.tell(what, &input)
	return t.trainFor(what)
}

func (t *trial) confirmLever(what string, lever int32, relation string, holds bool) {
	t.confirm(holds, what, problem("a rider's input did not set the lever").
		at("diffs[].masconLevelDiff").want("a lever "+relation+" 0", fmt.Sprint("a lever of ", lever)))
}

// hasDiff reports whether a bundle since a mark has had such a diff for the player's train.
func (p *player) hasDiff(mark int, fits func(protocol.Diff) bool) bool {
	bundles := eventsIn[*protocol.TickDiffBundle](p.messages[mark:])
	return slices.ContainsFunc(bundles, func(b *protocol.TickDiffBundle) bool {
		return slices.ContainsFunc(b.Diffs, func(d protocol.Diff) bool { return d.TrainID == *p.train && fits(d) })
	})
}

// awaitTurn fails only a train that has stood still for a while.
func (t *trial) awaitTurn(hasTurned func() bool) {
	const what, mostRounds = "turning round", 12
	var stood, facesBack bool
	for range mostRounds {
		hadStood := stood
		if train, at := t.worldFor(what).FindCar(t.car); train != nil {
			stood, facesBack = train.Speed == 0, !train.Car(at).IsFacingForward
		}
		if turned := facesBack || hasTurned(); turned || (stood && hadStood) {
			t.confirm(turned, what, problem("a train at rest did not turn round while its rider held it back").
				at("diffs[].isReversedThisTick").want(true, "no such diff"))
			return
		} else if !t.settle(t.ctx) {
			break
		}
	}
	t.leaveOut(what, "the train had not stopped in time")
}

// chooseBranch also lets go of the lever.
func (t *trial) chooseBranch() {
	const what = "choosing a branch"
	mark := len(t.messages)
	branch := t.press(what, protocol.RidingInput{PreviousBranch: true}).BranchIndex
	// A fork uses the choice up, so a train that has just passed a node may show none.
	if !t.hasDiff(mark, func(d protocol.Diff) bool { return d.ApproachingNodeID != protocol.NoNode }) {
		t.confirm(branch == 1, what, problem("previous-branch did not add 1 to the branch index").
			at("diffs[].manualBranchSelectionIndexDiff").want("an index of 1", branch))
	}
}
