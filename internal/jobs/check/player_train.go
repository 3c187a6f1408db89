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
	if t := p.begin(ctx, rulePlaceCar); t != nil {
		t.place(ctx)
	}
	withTrain := func(r rule, what string, try func(*trial, context.Context)) {
		// A request that is never answered must not keep the car in the world.
		brief, cancel := context.WithTimeout(ctx, blockedAfter)
		defer cancel()
		if t := p.begin(brief, r); t != nil && p.train == nil {
			t.leaveOut(what, "it needs a car of the check's own")
		} else if t != nil {
			try(t, ctx)
		}
	}
	withTrain(ruleAttachCar, "attaching a car", (*trial).attach)
	withTrain(ruleTimetable, "editing a timetable", (*trial).editTimetable)
	withTrain(ruleRide, "riding", (*trial).ride)
	withTrain(ruleDrive, "driving", (*trial).drive)
	if p.riding {
		p.trials[ruleRide].dismount(ctx)
	}
	withTrain(ruleRemoveCar, "removing a car", (*trial).removeCars)
	if t := p.begin(ctx, ruleOtherRequests); t != nil {
		t.tryOtherRequests(ctx)
	}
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
	if world == nil {
		return nil
	}
	edges := world.Rails().Snapshot().Connections
	if t.carType == nil || len(edges) == 0 {
		t.leaveOut(what, "the world has no rail, or no car type")
		return nil
	}
	edge := slices.MaxFunc(edges, func(a, b sim.Edge) int { return cmp.Compare(a.Distance, b.Distance) })
	offset := max(0, edge.Distance-t.carType.Units()) / 2
	request, err := client.PlacementOn(world, edge.FromNodeID, edge.ToNodeID, offset, *t.carType)
	if err != nil {
		t.leaveOut(what, err.Error())
	}
	return request
}

func (t *trial) refusePlacements(ctx context.Context) {
	good := t.placement("placing a car")
	if good == nil {
		return
	}
	unknownType, unknownRail, wrongLength, oneNode := *good, *good, *good, *good
	unknownType.CarType = noSuchGUID
	unknownRail.Position.RailNodes = slices.Clone(good.Position.RailNodes)
	unknownRail.Position.RailNodes[0].BlockPosition = noSuchBlock
	wrongLength.Position.TrainLength--
	oneNode.Position.RailNodes = good.Position.RailNodes[:1]
	t.expect(ctx, "an unknown car type", &unknownType, protocol.ErrPlaceUnknownCarType)
	t.expect(ctx, "an unknown rail", &unknownRail, protocol.ErrPlaceNoRail)
	t.expect(ctx, "a wrong length", &wrongLength, protocol.ErrPlaceBadPosition)
	t.expect(ctx, "a single node", &oneNode, protocol.ErrPlaceBadRequest, protocol.ErrPlaceBadPosition)
}

func (t *trial) place(ctx context.Context) {
	const what = "its snapshot"
	request, before := t.placement("placing a car"), len(t.cars)
	if request == nil || t.expect(ctx, "placing a car", request) == nil {
		return
	}
	var train *sim.Train
	if len(t.cars) > before {
		if t.worldFor(what) == nil {
			return
		}
		t.car = t.cars[before]
		train, _ = t.world().FindCar(t.car)
	}
	f := problem("a placed car was not announced").
		want("a trainUnitSnapshot with the new train, before the reply", "none")
	if !t.confirm(train != nil, what, f) {
		return
	}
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
		p.noteLeftover("a car that the check placed was never announced, so it could not be removed")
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

func (t *trial) refuseAttachment(ctx context.Context) {
	const what = "an unknown train"
	if place := t.placement(what); place != nil {
		request := &protocol.AttachCar{TrainID: noSuchGUID, Position: place.Position, CarType: place.CarType}
		t.expect(ctx, what, request, protocol.ErrAttachNoTrain)
	}
}

func (t *trial) attach(ctx context.Context) {
	const what = "attaching a car"
	world := t.worldFor(what)
	if world == nil || world.Train(*t.train) == nil {
		t.leaveOut(what, "the train is gone")
		return
	}
	request, err := client.AttachmentTo(world, world.Train(*t.train), false, *t.carType)
	if err != nil {
		t.leaveOut(what, err.Error())
		return
	}
	unknownType, wrongEnd := *request, *request
	unknownType.CarType = noSuchGUID
	wrongEnd.AtHead, wrongEnd.FacingForward = true, false
	t.expect(ctx, "an unknown car type", &unknownType, protocol.ErrAttachUnknownCarType)
	t.expect(ctx, "a car that does not touch that end", &wrongEnd, protocol.ErrAttachBadPosition)
	if t.failure != nil || t.expect(ctx, what, request) == nil || t.worldFor("its snapshot") == nil {
		return
	}
	cars := 0
	if train := t.world().Train(*t.train); train != nil {
		cars = train.NumCars()
	}
	t.confirm(cars == 2, "its snapshot", problem("an attached car was not announced before the reply").
		at("snapshot.simulation.cars").want("2 cars", text.Plural(cars, "car")))
}

func (t *trial) refuseTimetables(ctx context.Context) {
	read := &protocol.GetTimetable{TrainID: noSuchGUID}
	edit := &protocol.EditSchedule{TrainID: noSuchGUID, Operation: protocol.SetAutoRun}
	t.expect(ctx, "reading an unknown train's", read, protocol.ErrScheduleNoTrain)
	t.expect(ctx, "editing an unknown train's", edit, protocol.ErrScheduleNoTrain)
}

func (t *trial) editTimetable(ctx context.Context) {
	edit := func(operation protocol.ScheduleOperation, stops ...protocol.Stop) *protocol.EditSchedule {
		return &protocol.EditSchedule{TrainID: *t.train, Operation: operation, Stops: stops}
	}
	nowhere := protocol.StopAt(protocol.Dest{BlockPosition: noSuchBlock}, 1)
	t.expect(ctx, "an unknown operation", edit(0), protocol.ErrScheduleBadRequest)
	t.expect(ctx, "a stop with no block", edit(protocol.ReplaceTimetable, nowhere), protocol.ErrScheduleNoBlock)
	t.expect(ctx, "an empty timetable", edit(protocol.ReplaceTimetable))
	t.expect(ctx, "auto-run off", edit(protocol.SetAutoRun))
	reply, ok := t.expect(ctx, "reading it back", &protocol.GetTimetable{TrainID: *t.train}).(*protocol.TimetableReply)
	if !ok {
		return
	}
	if got := reply.Timetable; got.TrainID != *t.train || got.AutoRun || len(got.Stops) > 0 {
		t.fail(problem("the timetable is not the one that was set").at("result").want(
			fmt.Sprintf("train %s, auto-run false, 0 stops", *t.train),
			fmt.Sprintf("train %s, auto-run %t, %s", got.TrainID, got.AutoRun, text.Plural(len(got.Stops), "stop"))))
	}
}

func (t *trial) removeCars(ctx context.Context) {
	remove := func(what string, car protocol.CarID, wanted ...error) bool {
		asked := t.send(&protocol.RemoveCar{Car: car})
		// A server may leave this request unanswered.
		return t.settled(ctx, what) && (!asked.answered() || t.judgeReply(what, asked, wanted...) != nil)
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
func (p *player) removeLeftCars(ctx context.Context) {
	ctx, cancel := tidying(ctx)
	defer cancel()
	p.cars = slices.DeleteFunc(p.cars, p.isGone)
	for _, car := range p.cars {
		p.send(&protocol.RemoveCar{Car: car})
	}
	if len(p.cars) > 0 {
		p.settle(ctx)
	}
	p.cars = slices.DeleteFunc(p.cars, p.isGone)
}
