package server

import (
	"maps"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// cancelTwoReversals: two riders begin to pull a train backwards in one tick. Each toggles the diff's flag, so the
// reversal that follows is reported as none.
func cancelTwoReversals(f *fault) {
	starters, doubled := thisTick[*train, int](f), map[protocol.GUID]bool{}
	onRequest(f, func(p *peer, _ *protocol.RidingInput) func() {
		rider, pushed := p.player, p.player.push
		return func() {
			if rider.Riding == nil || rider.push == pushed {
				return
			}
			t := f.world.byCar[rider.Riding.Car]
			if facing := t.cars[t.carIndex(rider.Riding.Car)].IsFacingForward; rider.push != 0 && (rider.push < 0) == facing {
				starters()[t]++
			}
			doubled[t.id] = starters()[t] > 1
		}
	})
	f.editBundle = func(b *protocol.TickDiffBundle) {
		for i, diff := range b.Diffs {
			if t := f.world.byID[diff.TrainID]; diff.IsReversedThisTick && doubled[diff.TrainID] && !t.auto {
				b.Diffs[i].IsReversedThisTick = false
				delete(doubled, t.id)
				f.suspect(f.effect(t, ""))
			}
		}
	}
}

// keepSpeedWhenDrivenIntoDeadEnd: a car is placed on the last track before a dead end, and driven into it at speed. The
// server only looks for dead ends ahead of trains that have passed a node, so it does not stop this one.
func keepSpeedWhenDrivenIntoDeadEnd(f *fault) {
	const minSpeed = 5
	placedBefore := map[*train]*sim.Node{}
	onRequest(f, func(*peer, *protocol.PlaceCar) func() {
		trains := len(f.world.trains)
		return func() {
			maps.DeleteFunc(placedBefore, func(t *train, node *sim.Node) bool { return f.world.byID[t.id] != t || t.head() != node })
			for _, t := range f.world.trains[trains:] {
				placedBefore[t] = t.head()
			}
		}
	})
	f.keepsSpeed = func(t *train) bool {
		keeps := t.Speed > minSpeed && t.mascon > 0 && placedBefore[t] == t.head()
		if keeps {
			f.suspect(f.effect(t, "speed"))
		}
		return keeps
	}
}

// clampTwoBranchChoices: two choices of the same branch in one tick both count, but the diff has only one.
func clampTwoBranchChoices(f *fault) {
	doubled := thisTick[protocol.GUID, int32](f)
	f.beforeMove = func() {
		for _, t := range f.world.trains {
			if extra := t.branchInput - max(-1, min(t.branchInput, 1)); extra != 0 && !t.auto && !t.docked {
				doubled()[t.id] = extra
			}
		}
	}
	f.editBundle = func(b *protocol.TickDiffBundle) {
		for i, diff := range b.Diffs {
			if extra := doubled()[diff.TrainID]; extra != 0 {
				b.Diffs[i].ManualBranchSelectionIndexDiff -= extra
				f.suspect(f.effect(f.world.byID[diff.TrainID], "branch_index"))
			}
		}
	}
}

// stopAfterCommandSnapshot: the console command takes a moving train with a rider off auto-run, sends its snapshot,
// and only then stops it.
func stopAfterCommandSnapshot(f *fault) {
	onRequest(f, func(*peer, *protocol.SendCommand) func() {
		var ridden []*train
		for _, t := range f.world.trains {
			if t.auto && isMoving(t) && f.server.players.aboard(t) {
				ridden = append(ridden, t)
			}
		}
		return func() {
			for _, t := range ridden {
				if !t.auto {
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
	switched := thisTick[*train, bool](f)
	onRequest(f, func(_ *peer, r *protocol.EditSchedule) func() {
		t := f.world.byID[r.TrainID]
		if t == nil || r.Operation != protocol.SetAutoRun {
			return nil
		}
		if earlier, found := switched()[t]; found && earlier != r.AutoRun {
			f.world.stream.nextID()
			f.report(f.effect(nil, ""))
		}
		switched()[t] = r.AutoRun
		return nil
	})
}
