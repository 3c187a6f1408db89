package faults

import (
	"fmt"
	"maps"
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// actionBugs are the faults that only a combination of player actions sets off. They are there to test an explorer,
// so their names and help give nothing away. Each acts every time that its combination comes up.
func actionBugs() []*faultType {
	bugs := []*faultType{
		{kind: KindDiff, install: cancelTwoReversals},
		{kind: KindPhysics, install: keepSpeedWhenDrivenIntoDeadEnd},
		{kind: KindStaleSnapshot, install: joinFromCacheAfterRemoval},
		{kind: KindSilentChange, install: relayTrackUnderMovingTrain},
		{kind: KindSilentChange, install: keepRiddenPartRolling},
		{kind: KindSilentChange, install: stopAfterCommandSnapshot},
		{kind: KindIDs, install: dropOppositeAutoRun},
		{kind: KindSilentChange, install: removeSecondCarSilently},
		{kind: KindDiff, install: clampTwoBranchChoices},
		{kind: KindSilentChange, install: loadCargoOnAttach},
	}
	for i, bug := range bugs {
		bug.name, bug.group, bug.help = fmt.Sprint("bug-", i+1), actionsGroup, "a hidden bug for an explorer to find"
	}
	return bugs
}

// isMoving leaves out a train that has barely started.
func isMoving(t *world.Train) bool { return t != nil && t.Speed > 1 }

// thisTick returns a function that gives a map which is empty again in each tick.
func thisTick[K comparable, V any](f *fault) func() map[K]V {
	values, tick := map[K]V{}, f.tick()
	return func() map[K]V {
		if tick != f.tick() {
			clear(values)
			tick = f.tick()
		}
		return values
	}
}

// onRequest watches one type of request.
func onRequest[R protocol.Request](f *fault, before func(p *world.Client, request R) (after func())) {
	f.BeforeRequest = func(p *world.Client, request protocol.Request) func() {
		if r, fits := request.(R); fits {
			return before(p, r)
		}
		return nil
	}
}

// joinFromCacheAfterRemoval: a player joins in the tick in which a car was removed from a train running on auto-run,
// and gets the trains from before that.
func joinFromCacheAfterRemoval(f *fault) {
	var cached []protocol.Train
	var split *world.Train
	f.BeforeMove = func() { cached = nil }
	onRequest(f, func(_ *world.Client, r *protocol.RemoveCar) func() {
		if t := f.world.ByCar[r.Car]; isMoving(t) && t.Auto && cached == nil {
			cached, split = f.world.TrainSnapshots(), t
		}
		return nil
	})
	f.EditJoin = func(j *world.JoinState) {
		if cached != nil {
			j.Trains = slices.Clone(cached)
			f.suspectJoin(j, f.joinEffect(j, split, ""))
		}
	}
}

// relayTrackUnderMovingTrain: a track is laid again while a train runs over it. Clients hear of the new rail, but the
// server marks it as hidden under the train.
func relayTrackUnderMovingTrain(f *fault) {
	w := f.world
	onRequest(f, func(_ *world.Client, r *protocol.EditRail) func() {
		key, seq := world.TrackKey(r.FromNodeID, r.ToNodeID), w.Stream.Seq
		runsOverIt := func(t *world.Train) bool { return isMoving(t) && t.LiesOn(key) }
		if r.Mode != protocol.ModeConnect || !slices.ContainsFunc(w.Trains, runsOverIt) {
			return nil
		}
		return func() {
			if edge, found := w.Rails.Edge(r.FromNodeID, r.ToNodeID); found && w.Stream.Seq != seq {
				edge.IsDrawable = !edge.IsDrawable
				f.suspect(f.changeEdgeSilently(edge))
			}
		}
	})
}

// keepRiddenPartRolling: a car is removed from a train that runs on auto-run with a rider in another car. The rider's
// part gets its speed back after its snapshot has gone out.
func keepRiddenPartRolling(f *fault) {
	onRequest(f, func(_ *world.Client, r *protocol.RemoveCar) func() {
		t := f.world.ByCar[r.Car]
		if !isMoving(t) || !t.Auto {
			return nil
		}
		return func() {
			for _, car := range t.Cars {
				if part := f.world.ByCar[car.ID]; part != nil && f.world.Aboard(part) {
					part.Speed = t.Speed
					f.suspect(f.effect(part, "speed"))
				}
			}
		}
	})
}

// removeSecondCarSilently: two cars of one train are removed in one tick. The second removal finds the train already
// marked as sent, and tells nobody.
func removeSecondCarSilently(f *fault) {
	sent := thisTick[protocol.CarID, bool](f)
	onRequest(f, func(_ *world.Client, r *protocol.RemoveCar) func() {
		t := f.world.ByCar[r.Car]
		if t == nil {
			return nil
		}
		if !sent()[r.Car] {
			for _, car := range t.Cars {
				sent()[car.ID] = true
			}
			return nil
		}
		f.world.Evict(r.Car)
		f.world.Stream.Silently(func() { f.world.RemoveCar(r.Car) })
		f.suspect(f.effect(t, ""))
		return nil
	})
}

// loadCargoOnAttach: a player boards a train in the tick in which a car is attached to it. Cargo is moved to make
// room, and no snapshot follows.
func loadCargoOnAttach(f *fault) {
	boarded, lengthened := thisTick[*world.Train, bool](f), thisTick[*world.Train, bool](f)
	f.BeforeRequest = func(p *world.Client, request protocol.Request) func() {
		riding, cars := p.Player.Riding, len(f.world.ByCar)
		return func() {
			var t *world.Train
			if attach, ok := request.(*protocol.AttachCar); ok && len(f.world.ByCar) > cars {
				t = f.world.ByID[attach.TrainID]
				lengthened()[t] = true
			} else if riding == nil && p.Player.Riding != nil {
				t = f.world.ByCar[p.Player.Riding.Car]
				boarded()[t] = true
			}
			if boarded()[t] && lengthened()[t] {
				f.addWeight(t, 0, kilograms.standard)
				f.suspect(f.effect(t, "cars"))
			}
		}
	}
}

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
