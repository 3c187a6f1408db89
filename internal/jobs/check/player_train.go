package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

func (p *player) tryTrain(ctx context.Context) {
	p.try(ctx, rulePlaceCar, (*trial).place)
	p.try(ctx, ruleAttachCar, (*trial).attach)
	p.try(ctx, ruleTimetable, (*trial).editTimetable)
	p.try(ctx, ruleRide, (*trial).ride)
	p.try(ctx, ruleDrive, (*trial).drive)
	if p.riding {
		p.trials[ruleRide].run(ctx, (*trial).dismount)
	}
	p.try(ctx, ruleRemoveCar, (*trial).removeCars)
	p.try(ctx, ruleOtherRequests, (*trial).sendOtherRequests)
}

func (t *trial) needCar(what string) {
	t.stopIf(t.train == nil, what, "it needs a car of the check's own")
}

// trainFor returns the player's train, which is all zero if it is gone. It is valid until the player next waits.
func (t *trial) trainFor(what string) *sim.Train {
	return cmp.Or(t.worldFor(what).Train(*t.train), new(sim.Train))
}

// carToPlace is the shortest type that can pull, or else the shortest.
func carToPlace(data *sim.TrainData) (best *sim.CarType) {
	for _, car := range data.CarTypes() {
		pulls, bestPulls := car.Traction > 0, best != nil && best.Traction > 0
		better := best == nil || (pulls && !bestPulls) || (pulls == bestPulls && car.Length < best.Length)
		if better && car.Units() > 0 {
			best = &car
		}
	}
	return best
}

// placement puts a car in the middle of the longest edge, which leaves most room for a second.
func (t *trial) placement(what string) *protocol.PlaceCar {
	world := t.worldFor(what)
	edges := world.Rails().Snapshot().Connections
	t.stopIf(t.carType == nil || len(edges) == 0, what, "the world has no rail, or no car type")
	edge := slices.MaxFunc(edges, func(a, b sim.Edge) int { return cmp.Compare(a.Distance, b.Distance) })
	offset := max(0, edge.Distance-t.carType.Units()) / 2
	request, err := client.PlacementOn(world, edge.FromNodeID, edge.ToNodeID, offset, *t.carType)
	t.stopIf(err != nil, what, fmt.Sprint(err))
	return request
}

func (t *trial) refusePlacements() {
	good := t.placement("placing a car")
	unknownType, unknownRail, wrongLength, oneNode := *good, *good, *good, *good
	unknownType.CarType = noSuchGUID
	unknownRail.Position.RailNodes = slices.Clone(good.Position.RailNodes)
	unknownRail.Position.RailNodes[0].BlockPosition = noSuchBlock
	wrongLength.Position.TrainLength--
	oneNode.Position.RailNodes = good.Position.RailNodes[:1]
	t.expect("an unknown car type", &unknownType, protocol.ErrPlaceUnknownCarType)
	t.expect("an unknown rail", &unknownRail, protocol.ErrPlaceNoRail)
	t.expect("a wrong length", &wrongLength, protocol.ErrPlaceBadPosition)
	t.expect("a single node", &oneNode, protocol.ErrPlaceBadRequest, protocol.ErrPlaceBadPosition)
}

func (t *trial) place() {
	const what = "its snapshot"
	request, before := t.placement("placing a car"), len(t.cars)
	t.require("placing a car", request)
	var train *sim.Train
	if len(t.cars) > before {
		t.car = t.cars[before]
		train, _ = t.worldFor(what).FindCar(t.car)
	}
	t.confirm(train != nil, what, problem("a placed car was not announced").
		want("a trainUnitSnapshot with the new train, before the reply", "none"))
	t.train = new(train.ID)
	asked, at := &request.Position, train.Position.Snapshot()
	if at == nil || at.DistanceToNextNode != asked.DistanceToNextNode || !slices.Equal(at.RailNodes, asked.RailNodes) {
		t.fail(problem("a car was placed elsewhere than asked").at("snapshot.railPosition").want(asked, at))
	}
}

// noteNewCar remembers the car that a request has added, even one that should have been refused. That is the one car of
// the last train before the reply that no earlier message had, so the player never removes another's.
func (p *player) noteNewCar(asked *call) {
	switch asked.request.(type) {
	case *protocol.PlaceCar, *protocol.AttachCar:
	default:
		return
	}
	if len(trainsIn(p.messages[asked.messages:asked.reply.index])) == 0 {
		p.visit.warn("a car that the check placed was never announced, so it could not be removed")
		return
	}
	trains := slices.Concat(p.snapshot.Trains.Snapshots, trainsIn(p.messages[:asked.reply.index]))
	earlier, last := trains[:len(trains)-1], trains[len(trains)-1]
	added := slices.DeleteFunc(slices.Clone(last.Simulation.Cars), func(car protocol.Car) bool {
		return slices.ContainsFunc(earlier, func(train protocol.Train) bool { return hasCar(&train, car.ID) })
	})
	if len(added) == 1 {
		p.cars = append(p.cars, added[0].ID)
	}
}

// trainsIn returns the trains that some messages announce one by one.
func trainsIn(messages []*message) (trains []protocol.Train) {
	for _, event := range eventsIn[*protocol.TrainSnapshot](messages) {
		if !event.IsDeleted && event.Snapshot != nil {
			trains = append(trains, *event.Snapshot)
		}
	}
	return trains
}

func hasCar(train *protocol.Train, id protocol.CarID) bool {
	return train != nil && slices.ContainsFunc(train.Simulation.Cars, func(c protocol.Car) bool { return c.ID == id })
}

func (t *trial) refuseAttachment() {
	const what = "an unknown train"
	place := t.placement(what)
	request := &protocol.AttachCar{TrainID: noSuchGUID, Position: place.Position, CarType: place.CarType}
	t.expect(what, request, protocol.ErrAttachNoTrain)
}

func (t *trial) attach() {
	const what = "attaching a car"
	t.needCar(what)
	train := t.worldFor(what).Train(*t.train)
	t.stopIf(train == nil, what, "the train is gone")
	request, err := client.AttachmentTo(t.world(), train, false, *t.carType)
	t.stopIf(err != nil, what, fmt.Sprint(err))
	unknownType, wrongEnd := *request, *request
	unknownType.CarType = noSuchGUID
	wrongEnd.AtHead, wrongEnd.FacingForward = true, false
	t.expect("an unknown car type", &unknownType, protocol.ErrAttachUnknownCarType)
	t.expect("a car that does not touch that end", &wrongEnd, protocol.ErrAttachBadPosition)
	t.require(what, request)
	cars := t.trainFor("its snapshot").NumCars()
	t.confirm(cars == 2, "its snapshot", problem("an attached car was not announced before the reply").
		at("snapshot.simulation.cars").want("2 cars", text.Plural(cars, "car")))
}

func (t *trial) refuseTimetables() {
	read := &protocol.GetTimetable{TrainID: noSuchGUID}
	edit := &protocol.EditSchedule{TrainID: noSuchGUID, Operation: protocol.SetAutoRun}
	t.expect("reading an unknown train's", read, protocol.ErrScheduleNoTrain)
	t.expect("editing an unknown train's", edit, protocol.ErrScheduleNoTrain)
}

func (t *trial) editTimetable() {
	t.needCar("editing a timetable")
	edit := func(operation protocol.ScheduleOperation, stops ...protocol.Stop) *protocol.EditSchedule {
		return &protocol.EditSchedule{TrainID: *t.train, Operation: operation, Stops: stops}
	}
	nowhere := protocol.StopAt(protocol.Dest{BlockPosition: noSuchBlock}, 1)
	t.expect("an unknown operation", edit(0), protocol.ErrScheduleBadRequest)
	t.expect("a stop with no block", edit(protocol.ReplaceTimetable, nowhere), protocol.ErrScheduleNoBlock)
	t.expect("an empty timetable", edit(protocol.ReplaceTimetable))
	t.expect("auto-run off", edit(protocol.SetAutoRun))
	reply := t.require("reading it back", &protocol.GetTimetable{TrainID: *t.train}).(*protocol.TimetableReply)
	if got := reply.Timetable; got.TrainID != *t.train || got.AutoRun || len(got.Stops) > 0 {
		t.fail(problem("the timetable is not the one that was set").at("result").want(
			fmt.Sprintf("train %s, auto-run false, 0 stops", *t.train),
			fmt.Sprintf("train %s, auto-run %t, %s", got.TrainID, got.AutoRun, text.Plural(len(got.Stops), "stop"))))
	}
}

func (t *trial) removeCars() {
	t.needCar("removing a car")
	remove := func(what string, car protocol.CarID, wanted ...error) bool {
		asked := t.send(&protocol.RemoveCar{Car: car})
		t.settleFor(what) // a server may leave this request unanswered
		return !asked.answered() || t.judgeReply(what, asked, wanted...) != nil
	}
	remove("an unknown car", noSuchCar, protocol.ErrRemoveNoCar, protocol.ErrRemoveNoTrain)
	for _, car := range slices.Backward(t.cars) {
		if !remove("removing a car", car) {
			return
		}
		t.confirm(t.isGone(car), "its snapshots", problem("a removed car is still there").
			want("a trainUnitSnapshot without the car, or one that deletes its train", "none"))
	}
}

// isGone goes by the events alone, so that the player can tidy up even when its replica has lost step.
func (p *player) isGone(car protocol.CarID) bool {
	var holder *protocol.GUID
	for _, event := range eventsIn[*protocol.TrainSnapshot](p.messages) {
		if !event.IsDeleted && hasCar(event.Snapshot, car) {
			holder = &event.TrainID
		} else if holder != nil && event.TrainID == *holder {
			holder = nil
		}
	}
	return holder == nil
}

// removeLeftCars is the last try for those that the trial of removal did not get to.
func (p *player) removeLeftCars() {
	p.cars = slices.DeleteFunc(p.cars, p.isGone)
	for _, car := range p.cars {
		p.send(&protocol.RemoveCar{Car: car})
	}
	if len(p.cars) > 0 {
		p.settle(p.tidy)
	}
	for _, car := range slices.DeleteFunc(p.cars, p.isGone) {
		p.visit.warn("car %d, which the check placed, could not be removed", car)
	}
}
