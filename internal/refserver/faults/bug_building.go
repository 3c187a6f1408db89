package faults

import (
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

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
