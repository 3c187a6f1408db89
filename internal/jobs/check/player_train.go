package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// ownTrain is the train that the player has placed.
type ownTrain struct {
	id  protocol.GUID
	car protocol.CarID
}

// placement puts a car in the middle of the longest edge, which leaves most room for a second.
func (t *trial) placement(what string) (request *protocol.PlaceCar) {
	why := "the world has no rail, or no car type"
	inStep := t.look(what, func(world *sim.World) {
		edges := world.Rails().Snapshot().Connections
		if car, found := carToPlace(world.Data()); found && len(edges) > 0 {
			edge := slices.MaxFunc(edges, func(a, b sim.Edge) int { return int(a.Distance) - int(b.Distance) })
			var err error
			if request, err = client.PlacementOn(world, edge.FromNodeID, edge.ToNodeID, max(0, edge.Distance-car.Units())/2, car); err != nil {
				why = err.Error()
			}
		}
	})
	if inStep && request == nil {
		t.leaveOut(what, why)
	}
	return request
}

// snapshotBefore returns the last train that was sent between a request and its reply, or nil.
func (p *player) snapshotBefore(asked *call) *protocol.Train {
	for _, m := range slices.Backward(p.since(0)[:asked.reply.index]) {
		if event, ok := m.Event.(*protocol.TrainSnapshot); m.at < asked.sent {
			break
		} else if ok && !event.IsDeleted && event.Snapshot != nil {
			return event.Snapshot
		}
	}
	return nil
}

// noteNewCar remembers the car that a request has added, even one that should have been refused. It takes only a car
// that no earlier message had, so that it never removes another's.
func (p *player) noteNewCar(asked *call) {
	switch asked.request.(type) {
	case *protocol.PlaceCar, *protocol.AttachCar:
	default:
		return
	}
	train := p.snapshotBefore(asked)
	if train == nil {
		p.update(func() {
			p.leftovers = append(p.leftovers, "a car that the check placed was never announced, so it could not be removed")
		})
		return
	}
	cars := slices.Clone(train.Simulation.Cars)
	known := func(trains ...protocol.Train) {
		for _, t := range trains {
			cars = slices.DeleteFunc(cars, func(car protocol.Car) bool {
				return slices.ContainsFunc(t.Simulation.Cars, func(old protocol.Car) bool { return old.ID == car.ID })
			})
		}
	}
	known(locked(p.connection, p.snapshot).Trains.Snapshots...)
	for _, m := range p.since(0)[:asked.reply.index] {
		if event, ok := m.Event.(*protocol.TrainSnapshot); ok && event.Snapshot != nil && event.Snapshot != train {
			known(*event.Snapshot)
		}
	}
	if len(cars) == 1 {
		p.update(func() { p.cars = append(p.cars, cars[0].ID) })
	}
}

func (p *player) ownCars() (cars []protocol.CarID) {
	p.update(func() { cars = slices.Clone(p.cars) })
	return cars
}

func (p *player) tryTrain(ctx context.Context) {
	var train *ownTrain
	if t := p.begin(ctx, rulePlaceCar); t != nil {
		train = t.place(ctx)
	}
	// A request that is never answered must not keep the car in the world.
	withTrain := func(name rule, what string, try func(*trial)) {
		brief, cancel := context.WithTimeout(ctx, blockedAfter)
		defer cancel()
		if t := p.begin(brief, name); t != nil && train == nil {
			t.leaveOut(what, "it needs a car of the check's own")
		} else if t != nil {
			try(t)
		}
	}
	withTrain(ruleAttachCar, "attaching a car", func(t *trial) { t.attach(ctx, train) })
	withTrain(ruleTimetable, "editing a timetable", func(t *trial) { t.editTimetable(ctx, train) })
	riding := false
	withTrain(ruleRide, "riding", func(t *trial) { riding = t.ride(ctx, train) })
	withTrain(ruleDrive, "driving", func(t *trial) { t.drive(ctx, train, riding) })
	if riding {
		p.trials[ruleRide].dismount(ctx)
	}
	withTrain(ruleRemoveCar, "removing a car", func(t *trial) { t.removeCars(ctx) })
	if t := p.begin(ctx, ruleOtherRequests); t != nil {
		t.tryOtherRequests(ctx)
	}
}

func (t *trial) place(ctx context.Context) *ownTrain {
	request, before := t.placement("placing a car"), len(t.ownCars())
	if request == nil || t.expect(ctx, "placing a car", request) == nil {
		return nil
	}
	var train *ownTrain
	var at *protocol.RailPosition
	if cars := t.ownCars(); len(cars) > before && !t.look("its snapshot", func(world *sim.World) {
		if found, _ := world.FindCar(cars[before]); found != nil {
			train, at = &ownTrain{found.ID, cars[before]}, found.Position.Snapshot()
		}
	}) {
		return nil
	}
	if !t.confirm(train != nil, "its snapshot", failure{Text: "a placed car was not announced", Expected: "a trainUnitSnapshot with the new train, before the reply", Received: "none"}) {
		return nil
	}
	if at == nil || at.DistanceToNextNode != request.Position.DistanceToNextNode || !slices.Equal(at.RailNodes, request.Position.RailNodes) {
		t.fail(failure{Text: "a car was placed elsewhere than asked", Path: "snapshot.railPosition", Expected: fmt.Sprint(&request.Position), Received: fmt.Sprint(at)})
	}
	return train
}

func (t *trial) attach(ctx context.Context, train *ownTrain) {
	var request *protocol.AttachCar
	err := errors.New("the train is gone")
	if !t.look("attaching a car", func(world *sim.World) {
		if car, _ := carToPlace(world.Data()); world.Train(train.id) != nil {
			request, err = client.AttachmentTo(world, world.Train(train.id), false, car)
		}
	}) {
		return
	} else if err != nil {
		t.leaveOut("attaching a car", err.Error())
		return
	}
	unknownType, wrongEnd := *request, *request
	unknownType.CarType, wrongEnd.AtHead, wrongEnd.FacingForward = noSuchGUID, true, false
	t.expect(ctx, "an unknown car type", &unknownType, protocol.ErrAttachUnknownCarType)
	t.expect(ctx, "a car that does not touch that end", &wrongEnd, protocol.ErrAttachBadPosition)
	if t.failure != nil || t.expect(ctx, "attaching a car", request) == nil {
		return
	}
	t.look("its snapshot", func(world *sim.World) {
		cars := 0
		if found := world.Train(train.id); found != nil {
			cars = found.NumCars()
		}
		t.confirm(cars == 2, "its snapshot", failure{
			Text: "an attached car was not announced before the reply", Path: "snapshot.simulation.cars", Expected: "2 cars", Received: counted(cars, "car"),
		})
	})
}

func (t *trial) editTimetable(ctx context.Context, train *ownTrain) {
	edit := func(operation protocol.ScheduleOperation, stops ...protocol.Stop) *protocol.EditSchedule {
		return &protocol.EditSchedule{TrainID: train.id, Operation: operation, Stops: stops}
	}
	t.expect(ctx, "an unknown operation", edit(0), protocol.ErrScheduleBadRequest)
	t.expect(ctx, "a stop with no block", edit(protocol.ReplaceTimetable, protocol.StopAt(protocol.Dest{BlockPosition: noSuchBlock}, 1)), protocol.ErrScheduleNoBlock)
	t.expect(ctx, "an empty timetable", edit(protocol.ReplaceTimetable))
	t.expect(ctx, "auto-run off", edit(protocol.SetAutoRun))
	if reply, ok := t.expect(ctx, "reading it back", &protocol.GetTimetable{TrainID: train.id}).(*protocol.TimetableReply); ok {
		if got := reply.Timetable; got.TrainID != train.id || got.AutoRun || len(got.Stops) > 0 {
			t.fail(failure{
				Text: "the timetable is not the one that was set", Path: "result", Expected: fmt.Sprintf("train %s, auto-run false, 0 stops", train.id),
				Received: fmt.Sprintf("train %s, auto-run %t, %s", got.TrainID, got.AutoRun, counted(len(got.Stops), "stop")),
			})
		}
	}
}

// announced waits for the server to settle, and confirms that an event has come since a mark.
func announced[E protocol.Message](ctx context.Context, t *trial, mark int, what string, fits func(E) bool, f failure) {
	came := func() bool {
		return slices.ContainsFunc(t.since(mark), func(m *message) bool { event, ok := m.Event.(E); return ok && fits(event) })
	}
	if came() || t.settle(ctx) {
		t.confirm(came(), what, f)
	} else {
		t.afterSilence(what)
	}
}

func (t *trial) ride(ctx context.Context, train *ownTrain) bool {
	request, mark := &protocol.Ride{Target: protocol.RidableCar(train.car)}, t.mark()
	reply, seated := t.expect(ctx, "riding", request).(*protocol.RideReply)
	if !seated {
		return false
	}
	announced(ctx, t, mark, "its ridingState", func(e *protocol.RidingState) bool {
		return e.Action == protocol.ActionRide && e.Target != nil && e.Target.Car == train.car && e.Seat == reply.Seat
	}, failure{Text: "a ride was not announced", Expected: "a ridingState with the car and the seat of the reply", Received: "none"})
	t.expect(ctx, "riding twice", request, protocol.ErrAlreadyRiding)
	return true
}

func (t *trial) dismount(ctx context.Context) {
	if mark := t.mark(); t.expect(ctx, "dismounting", &protocol.Ride{Action: protocol.ActionDismount}) != nil {
		announced(ctx, t, mark, "its ridingState", func(e *protocol.RidingState) bool { return e.Action == protocol.ActionDismount },
			failure{Text: "a dismount was not announced", Expected: "a ridingState with action 1", Received: "none"})
	}
}

func (t *trial) removeCars(ctx context.Context) {
	remove := func(what string, car protocol.CarID, wanted ...error) bool {
		request := &protocol.RemoveCar{Car: car}
		asked := t.send(request)
		if !t.settle(ctx) {
			t.afterSilence(what)
			return false
		}
		// A server may leave this request unanswered.
		return locked(t.connection, func() bool { return asked.reply == nil }) ||
			t.judgeReply(what, asked, request.NewReply(), wanted) != nil
	}
	remove("an unknown car", noSuchCar, protocol.ErrRemoveNoCar, protocol.ErrRemoveNoTrain)
	for _, car := range slices.Backward(t.ownCars()) {
		if !remove("removing a car", car) {
			return
		}
		t.confirm(t.isGone(car), "its snapshots", failure{
			Text: "a removed car is still there", Expected: "a trainUnitSnapshot without the car, or one that deletes its train", Received: "none",
		})
	}
}

// isGone goes by the events alone, so that the player can tidy up even when its replica has lost step.
func (p *player) isGone(car protocol.CarID) bool {
	var holder *protocol.GUID
	for _, m := range p.since(0) {
		event, ok := m.Event.(*protocol.TrainSnapshot)
		switch {
		case !ok:
		case !event.IsDeleted && event.Snapshot != nil && slices.ContainsFunc(event.Snapshot.Simulation.Cars, func(c protocol.Car) bool { return c.ID == car }):
			holder = &event.TrainID
		case holder != nil && event.TrainID == *holder:
			holder = nil
		}
	}
	return holder == nil
}

// removeLeftCars is the last try for those that the trial of removal did not get to.
func (p *player) removeLeftCars(ctx context.Context) {
	ctx, cancel := tidying(ctx)
	defer cancel()
	cars := slices.DeleteFunc(p.ownCars(), p.isGone)
	for _, car := range cars {
		p.send(&protocol.RemoveCar{Car: car})
	}
	if len(cars) > 0 {
		p.settle(ctx)
	}
	p.update(func() { p.cars = slices.DeleteFunc(cars, p.isGone) })
}
