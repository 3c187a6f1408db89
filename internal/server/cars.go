package server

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
func (w *world) checkPlacement(at *protocol.RailPosition, typeID protocol.GUID) (sim.Position, sim.CarType, protocol.PlaceError) {
	var none sim.Position
	carType, known := w.data.CarType(typeID)
	if len(at.RailNodes) < 2 || len(at.RailNodes) > maxNodesUnderCar {
		return none, carType, protocol.ErrPlaceBadRequest
	}
	var track, first int64
	for i := len(at.RailNodes) - 2; i >= 0; i-- {
		from, to := w.rails.Find(at.RailNodes[i+1]), w.rails.Find(at.RailNodes[i])
		if from == nil || to == nil || w.rails.Distance(from, to) < 0 {
			return none, carType, protocol.ErrPlaceNoRail
		}
		first = int64(w.rails.Distance(from, to))
		track += first
	}
	if !known {
		return none, carType, protocol.ErrPlaceUnknownCarType
	}
	distance := int64(at.DistanceToNextNode)
	if at.TrainLength != carType.Units() || distance < 0 || distance > first || track < int64(at.TrainLength)+distance {
		return none, carType, protocol.ErrPlaceBadPosition
	}
	position, err := sim.NewPosition(w.rails, at)
	if err != nil {
		return none, carType, protocol.ErrPlaceBadPosition
	}
	return position, carType, 0
}

func (w *world) placeCar(request *protocol.PlaceCar) protocol.PlaceError {
	position, carType, reason := w.checkPlacement(&request.Position, request.CarType)
	if reason == 0 && len(w.trains) >= MaxTrains {
		reason = protocol.ErrPlaceItemsShort
	}
	if reason == 0 {
		w.addTrain(&train{id: newGUID(w.random), position: position, cars: []protocol.Car{w.newCar(carType, true)}})
	}
	return reason
}

func (w *world) attachCar(request *protocol.AttachCar) protocol.AttachError {
	t := w.byID[request.TrainID]
	if t == nil {
		return protocol.ErrAttachNoTrain
	}
	at, carType, reason := w.checkPlacement(&request.Position, request.CarType)
	if reason != 0 {
		return protocol.AttachError(reason)
	}
	if len(t.cars) >= maxCars {
		return protocol.ErrAttachItemsShort
	}
	facing := request.FacingForward != request.AtHead
	joined, touches := w.couple(t.position, at, request.AtHead, facing)
	if !touches {
		return protocol.ErrAttachBadPosition
	}
	index := len(t.cars)
	if request.AtHead {
		index = 0
	}
	t.position, t.stop, t.docked = joined, nil, false
	w.setCars(t, slices.Insert(slices.Clone(t.cars), index, w.newCar(carType, facing)))
	w.announce(t)
	return 0
}

// couple returns the position of a train and a car together, if they touch.
func (w *world) couple(train, car sim.Position, atHead, facing bool) (sim.Position, bool) {
	if !facing {
		var err error
		if car, err = car.Reversed(w.rails); err != nil {
			return car, false
		}
	}
	front, back := train, car
	if atHead {
		front, back = car, train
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
		joined.Extend(w.rails, node)
	}
	joined, err := joined.Stretch(w.rails, -front.Length, front.Length+back.Length)
	return joined, err == nil && joined.Nodes[0] == front.Nodes[0] && joined.DistanceToNext == front.DistanceToNext
}

// removeCar deletes the car's train, and makes a train of each part that is left. The first keeps the train's id and
// timetable.
func (w *world) removeCar(id protocol.CarID) {
	t := w.byCar[id]
	if t == nil {
		return
	}
	w.deleteTrain(t)
	index := t.carIndex(id)
	trainID, stops, behindNose := t.id, t.stops, int32(0)
	for _, part := range [][]protocol.Car{t.cars[:index], t.cars[index+1:]} {
		length := w.lengthOf(part)
		if position, err := t.position.Stretch(w.rails, behindNose, length); len(part) > 0 && err == nil {
			w.addTrain(&train{id: trainID, position: position, cars: slices.Clone(part), schedule: schedule{stops: stops}})
			trainID, stops = newGUID(w.random), nil
		}
		behindNose += length + w.lengthOf(t.cars[index:index+1])
	}
}

func (w *world) lengthOf(cars []protocol.Car) (units int32) {
	for _, car := range cars {
		carType, _ := w.data.CarType(car.TypeID)
		units += carType.Units()
	}
	return units
}
