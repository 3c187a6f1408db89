package faults

import (
	"maps"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// cancelTwoReversals: two riders begin to pull a train backwards in one tick. Each toggles the diff's flag, so the
// reversal that follows is reported as none.
func cancelTwoReversals(f *fault) {
	starters, doubled := thisTick[*world.Train, int](f), map[protocol.GUID]bool{}
	onRequest(f, func(p *world.Client, _ *protocol.RidingInput) func() {
		rider, pushed := p.Player, p.Player.Push
		return func() {
			if rider.Riding == nil || rider.Push == pushed {
				return
			}
			t := f.world.ByCar[rider.Riding.Car]
			facing := t.Cars[t.CarIndex(rider.Riding.Car)].IsFacingForward
			if rider.Push != 0 && (rider.Push < 0) == facing {
				starters()[t]++
			}
			doubled[t.ID] = starters()[t] > 1
		}
	})
	f.EditBundle = func(b *protocol.TickDiffBundle) {
		for i, diff := range b.Diffs {
			if t := f.world.ByID[diff.TrainID]; diff.IsReversedThisTick && doubled[diff.TrainID] && !t.Auto {
				b.Diffs[i].IsReversedThisTick = false
				delete(doubled, t.ID)
				f.suspect(f.effect(t, ""))
			}
		}
	}
}

// keepSpeedWhenDrivenIntoDeadEnd: a car is placed on the last track before a dead end, and driven into it at speed. The
// server only looks for dead ends ahead of trains that have passed a node, so it does not stop this one.
func keepSpeedWhenDrivenIntoDeadEnd(f *fault) {
	const minSpeed = 5
	placedBefore := map[*world.Train]*sim.Node{}
	onRequest(f, func(*world.Client, *protocol.PlaceCar) func() {
		trains := len(f.world.Trains)
		return func() {
			maps.DeleteFunc(placedBefore, func(t *world.Train, node *sim.Node) bool {
				return f.world.ByID[t.ID] != t || t.Head() != node
			})
			for _, t := range f.world.Trains[trains:] {
				placedBefore[t] = t.Head()
			}
		}
	})
	f.KeepsSpeed = func(t *world.Train) bool {
		keeps := t.Speed > minSpeed && t.Mascon > 0 && placedBefore[t] == t.Head()
		if keeps {
			f.suspect(f.effect(t, "speed"))
		}
		return keeps
	}
}

// clampTwoBranchChoices: two choices of the same branch in one tick both count, but the diff has only one.
func clampTwoBranchChoices(f *fault) {
	doubled := thisTick[protocol.GUID, int32](f)
	f.BeforeMove = func() {
		for _, t := range f.world.Trains {
			if extra := t.BranchInput - max(-1, min(t.BranchInput, 1)); extra != 0 && !t.Auto && !t.Docked {
				doubled()[t.ID] = extra
			}
		}
	}
	f.EditBundle = func(b *protocol.TickDiffBundle) {
		for i, diff := range b.Diffs {
			if extra := doubled()[diff.TrainID]; extra != 0 {
				b.Diffs[i].ManualBranchSelectionIndexDiff -= extra
				f.suspect(f.effect(f.world.ByID[diff.TrainID], "branch_index"))
			}
		}
	}
}

// stopAfterCommandSnapshot: the console command takes a moving train with a rider off auto-run, sends its snapshot,
// and only then stops it.
func stopAfterCommandSnapshot(f *fault) {
	onRequest(f, func(*world.Client, *protocol.SendCommand) func() {
		var ridden []*world.Train
		for _, t := range f.world.Trains {
			if t.Auto && isMoving(t) && f.world.Aboard(t) {
				ridden = append(ridden, t)
			}
		}
		return func() {
			for _, t := range ridden {
				if !t.Auto {
					t.Speed = 0
					f.suspect(f.effect(t, "speed"))
				}
			}
		}
	})
}

// dropOppositeAutoRun: a train's auto-run is switched one way and then the other in one tick. The two snapshots are
// merged into one, after each has taken an id.
func dropOppositeAutoRun(f *fault) {
	switched := thisTick[*world.Train, bool](f)
	onRequest(f, func(_ *world.Client, r *protocol.EditSchedule) func() {
		t := f.world.ByID[r.TrainID]
		if t == nil || r.Operation != protocol.SetAutoRun {
			return nil
		}
		if earlier, found := switched()[t]; found && earlier != r.AutoRun {
			f.world.Stream.NextID()
			f.report(f.effect(nil, ""))
		}
		switched()[t] = r.AutoRun
		return nil
	})
}
