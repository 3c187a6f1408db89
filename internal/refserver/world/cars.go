package world

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	// MaxTrains bounds a world, with what players place in it.
	MaxTrains        = 20_000
	maxCars          = 64
	maxNodesUnderCar = 256
)

// checkPlacement applies the game's rules for the position of a new car. The codes that it returns mean the same for
// placing and attaching.
func (w *World) checkPlacement(
	at *protocol.RailPosition, typeID protocol.GUID,
) (sim.Position, sim.CarType, protocol.PlaceError) {
	var none sim.Position
	carType, known := w.Data.CarType(typeID)
	if len(at.RailNodes) < 2 || len(at.RailNodes) > maxNodesUnderCar {
		return none, carType, protocol.ErrPlaceBadRequest
	}
	var track, first int64
	for i := len(at.RailNodes) - 2; i >= 0; i-- {
		from, to := w.Rails.Find(at.RailNodes[i+1]), w.Rails.Find(at.RailNodes[i])
		if from == nil || to == nil || w.Rails.Distance(from, to) < 0 {
			return none, carType, protocol.ErrPlaceNoRail
		}
		first = int64(w.Rails.Distance(from, to))
		track += first
	}
	if !known {
		return none, carType, protocol.ErrPlaceUnknownCarType
	}
	distance := int64(at.DistanceToNextNode)
	if at.TrainLength != carType.Units() || distance < 0 || distance > first || track < int64(at.TrainLength)+distance {
		return none, carType, protocol.ErrPlaceBadPosition
	}
	position, err := sim.NewPosition(w.Rails, at)
	if err != nil || (w.gameRules && anyEdge(position, w.isJoint)) {
		return none, carType, protocol.ErrPlaceBadPosition
	}
	return position, carType, 0
}

func (w *World) isJoint(from, to *sim.Node) bool { return w.Rails.Distance(from, to) == 0 }

func (w *World) placeCar(request *protocol.PlaceCar) protocol.PlaceError {
	position, carType, reason := w.checkPlacement(&request.Position, request.CarType)
	if reason == 0 && len(w.Trains) >= MaxTrains {
		reason = protocol.ErrPlaceItemsShort
	}
	if reason == 0 {
		w.AddTrain(&Train{ID: NewGUID(w.Random), Position: position, Cars: []protocol.Car{w.placedCar(carType, true)}})
	}
	return reason
}

// placedCar is a new car of a player's. The game gives it no fuel.
func (w *World) placedCar(carType sim.CarType, forward bool) protocol.Car {
	car := w.newCar(carType, forward)
	if w.gameRules {
		w.unfuelled[car.ID] = true
	}
	return car
}

func (w *World) attachCar(request *protocol.AttachCar) protocol.AttachError {
	t := w.ByID[request.TrainID]
	if t == nil {
		return protocol.ErrAttachNoTrain
	}
	at, carType, reason := w.checkPlacement(&request.Position, request.CarType)
	if reason != 0 {
		return protocol.AttachError(reason)
	}
	if len(t.Cars) >= maxCars {
		return protocol.ErrAttachItemsShort
	}
	facing := request.FacingForward != request.AtHead
	joined, touches := w.couple(t.Position, at, request.AtHead, facing)
	if !touches {
		return protocol.ErrAttachBadPosition
	}
	index := len(t.Cars)
	if request.AtHead {
		index = 0
	}
	t.Position = joined
	if !w.gameRules {
		t.Stop, t.Docked = nil, false
	}
	w.SetCars(t, slices.Insert(slices.Clone(t.Cars), index, w.placedCar(carType, facing)))
	w.Announce(t)
	return 0
}

// couple returns the position of a train and a car together, if they touch.
func (w *World) couple(existing, car sim.Position, atHead, facing bool) (sim.Position, bool) {
	if !facing {
		var err error
		car, err = car.Reversed(w.Rails)
		if err != nil {
			return car, false
		}
	}
	front, back := existing, car
	if atHead {
		front, back = car, existing
	}
	shared := slices.Index(front.Nodes, back.Nodes[0])
	if shared < 0 {
		return car, false
	}
	// Both must run over the same nodes for as long as they overlap.
	overlap := min(len(front.Nodes)-shared, len(back.Nodes))
	if !slices.Equal(front.Nodes[shared:shared+overlap], back.Nodes[:overlap]) {
		return car, false
	}
	joined := back.Clone()
	for _, node := range slices.Backward(front.Nodes[:shared]) {
		joined.Extend(w.Rails, node)
	}
	joined, err := joined.Stretch(w.Rails, -front.Length, front.Length+back.Length)
	return joined, err == nil && joined.Nodes[0] == front.Nodes[0] && joined.DistanceToNext == front.DistanceToNext
}

// RemoveCar deletes the car's train, and makes a train of each part that is left. The first keeps the train's id and
// timetable.
func (w *World) RemoveCar(id protocol.CarID) {
	t := w.ByCar[id]
	if t == nil {
		return
	}
	w.DeleteTrain(t)
	delete(w.unfuelled, id)
	index := t.CarIndex(id)
	trainID, stops, behindNose := t.ID, t.stops, int32(0)
	for _, part := range [][]protocol.Car{t.Cars[:index], t.Cars[index+1:]} {
		length := w.lengthOf(part)
		if position, err := t.Position.Stretch(w.Rails, behindNose, length); len(part) > 0 && err == nil {
			rest := &Train{ID: trainID, Position: position, Cars: slices.Clone(part)}
			rest.stops = stops
			w.AddTrain(rest)
			trainID, stops = NewGUID(w.Random), nil
		}
		behindNose += length + w.lengthOf(t.Cars[index:index+1])
	}
}

func (w *World) lengthOf(cars []protocol.Car) (units int32) {
	for _, car := range cars {
		carType, _ := w.Data.CarType(car.TypeID)
		units += carType.Units()
	}
	return units
}
