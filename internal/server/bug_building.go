package server

import (
	"slices"

	"example.com/trainbot/protocol"
)

// joinFromCacheAfterRemoval: a player joins in the tick in which a car was removed from a train running on auto-run, and
// gets the trains from before that.
func joinFromCacheAfterRemoval(f *fault) {
	var cached []protocol.Train
	var split *train
	f.beforeMove = func() { cached = nil }
	onRequest(f, func(_ *peer, r *protocol.RemoveCar) func() {
		if t := f.world.byCar[r.Car]; isMoving(t) && t.auto && cached == nil {
			cached, split = f.world.trainSnapshots(), t
		}
		return nil
	})
	f.editJoin = func(j *joinState) {
		if cached != nil {
			j.trains = slices.Clone(cached)
			j.suspect(f, j.effect(f, split, ""))
		}
	}
}

// relayTrackUnderMovingTrain: a track is laid again while a train runs over it. Clients hear of the new rail, but the
// server marks it as hidden under the train.
func relayTrackUnderMovingTrain(f *fault) {
	w := f.world
	onRequest(f, func(_ *peer, r *protocol.EditRail) func() {
		key, seq := trackKey(r.FromNodeID, r.ToNodeID), w.stream.seq
		if r.Mode != protocol.ModeConnect || !slices.ContainsFunc(w.trains, func(t *train) bool { return isMoving(t) && liesOn(t, key) }) {
			return nil
		}
		return func() {
			if edge, found := w.rails.Edge(r.FromNodeID, r.ToNodeID); found && w.stream.seq != seq {
				edge.IsDrawable = !edge.IsDrawable
				w.rails = w.rails.Apply(w.edgeEvent(edge))
				f.suspect(FaultReport{Tick: f.tick(), Node: &edge.FromNodeID, Field: "edges"})
			}
		}
	})
}

func liesOn(t *train, track [2]int32) bool {
	for i, node := range t.position.Nodes[1:] {
		if trackKey(node.ID, t.position.Nodes[i].ID) == track {
			return true
		}
	}
	return false
}

// keepRiddenPartRolling: a car is removed from a train that runs on auto-run with a rider in another car. The rider's
// part gets its speed back after its snapshot has gone out.
func keepRiddenPartRolling(f *fault) {
	onRequest(f, func(_ *peer, r *protocol.RemoveCar) func() {
		t := f.world.byCar[r.Car]
		if !isMoving(t) || !t.auto {
			return nil
		}
		return func() {
			for _, car := range t.cars {
				if part := f.world.byCar[car.ID]; part != nil && f.server.players.aboard(part) {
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
	onRequest(f, func(_ *peer, r *protocol.RemoveCar) func() {
		t := f.world.byCar[r.Car]
		if t == nil {
			return nil
		}
		if !sent()[r.Car] {
			for _, car := range t.cars {
				sent()[car.ID] = true
			}
			return nil
		}
		f.server.players.evict(r.Car, f.world)
		f.world.stream.silently(func() { f.world.removeCar(r.Car) })
		f.suspect(f.effect(t, ""))
		return nil
	})
}

// loadCargoOnAttach: a player boards a train in the tick in which a car is attached to it. Cargo is moved to make
// room, and no snapshot follows.
func loadCargoOnAttach(f *fault) {
	boarded, lengthened := thisTick[*train, bool](f), thisTick[*train, bool](f)
	f.beforeRequest = func(p *peer, request protocol.Request) func() {
		riding, cars := p.player.Riding, len(f.world.byCar)
		return func() {
			var t *train
			if attach, ok := request.(*protocol.AttachCar); ok && len(f.world.byCar) > cars {
				t = f.world.byID[attach.TrainID]
				lengthened()[t] = true
			} else if riding == nil && p.player.Riding != nil {
				t = f.world.byCar[p.player.Riding.Car]
				boarded()[t] = true
			}
			if boarded()[t] && lengthened()[t] {
				f.world.addWeight(t, 0, kilograms.standard)
				f.suspect(f.effect(t, "cars"))
			}
		}
	}
}
