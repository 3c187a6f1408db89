package check

import (
	"context"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// These name nothing in any likely world.
var (
	noSuchGUID  = protocol.GUID([]byte("no such guid ..."))
	noSuchBlock = protocol.BlockPosition{X: -987654, Y: 9876, Z: -987654}
)

const (
	noSuchCar  protocol.CarID = 0x7E57_0000_0000_0001
	noSuchNode int32          = protocol.MaxNodeID
)

// refusalsOf has, for each rule, the requests that should change nothing.
var refusalsOf = map[rule]func(context.Context, *trial){
	ruleQueries: func(ctx context.Context, t *trial) {
		for _, query := range protocol.JoinQueries() {
			t.expect(ctx, query.Tag(), query)
		}
	},
	rulePlaceCar: refusePlacements,
	ruleAttachCar: func(ctx context.Context, t *trial) {
		if place := t.placement("an unknown train"); place != nil {
			t.expect(ctx, "an unknown train", &protocol.AttachCar{TrainID: noSuchGUID, Position: place.Position, CarType: place.CarType}, protocol.ErrAttachNoTrain)
		}
	},
	ruleRide: func(ctx context.Context, t *trial) {
		t.expect(ctx, "dismounting on foot", &protocol.Ride{Action: protocol.ActionDismount}, protocol.ErrNotRiding)
		t.expect(ctx, "an unknown car", &protocol.Ride{Target: protocol.RidableCar(noSuchCar)}, protocol.ErrCarNotFound)
	},
	ruleTimetable: func(ctx context.Context, t *trial) {
		t.expect(ctx, "reading an unknown train's", &protocol.GetTimetable{TrainID: noSuchGUID}, protocol.ErrScheduleNoTrain)
		t.expect(ctx, "editing an unknown train's", &protocol.EditSchedule{TrainID: noSuchGUID, Operation: protocol.SetAutoRun}, protocol.ErrScheduleNoTrain)
	},
	ruleRailEdit: func(ctx context.Context, t *trial) {
		nowhere := protocol.RailEnds{FromNodeID: noSuchNode, FromGUID: noSuchGUID, ToNodeID: noSuchNode - 2, ToGUID: noSuchGUID}
		t.expect(ctx, "an unknown node", &protocol.EditRail{RailEnds: nowhere, Mode: protocol.ModeDisconnect}, protocol.ErrRailBadNode)
	},
	ruleBlocks: func(ctx context.Context, t *trial) {
		t.expect(ctx, "removing no block", &protocol.RemoveBlock{Position: noSuchBlock}, protocol.ErrBlockOther)
		pier := protocol.Placement{Position: noSuchBlock, Block: 1, RailDirection: new(protocol.North.Vector())}
		t.expect(ctx, "a pier from an unknown node", &protocol.ConnectWithPier{FromNodeID: noSuchNode, FromGUID: noSuchGUID, Pier: pier, Tool: noSuchGUID}, protocol.ErrRefused)
		t.expect(ctx, "unknown research", &protocol.CompleteResearch{Research: noSuchGUID}, protocol.ErrRefused)
	},
}

func refusePlacements(ctx context.Context, t *trial) {
	good := t.placement("placing a car")
	if good == nil {
		return
	}
	refuse := func(what string, spoil func(*protocol.PlaceCar), wanted ...error) {
		request := *good
		request.Position.RailNodes = slices.Clone(good.Position.RailNodes)
		spoil(&request)
		t.expect(ctx, what, &request, wanted...)
	}
	refuse("an unknown car type", func(r *protocol.PlaceCar) { r.CarType = noSuchGUID }, protocol.ErrPlaceUnknownCarType)
	refuse("an unknown rail", func(r *protocol.PlaceCar) { r.Position.RailNodes[0].BlockPosition = noSuchBlock }, protocol.ErrPlaceNoRail)
	refuse("a wrong length", func(r *protocol.PlaceCar) { r.Position.TrainLength-- }, protocol.ErrPlaceBadPosition)
	refuse("a single node", func(r *protocol.PlaceCar) { r.Position.RailNodes = r.Position.RailNodes[:1] }, protocol.ErrPlaceBadRequest, protocol.ErrPlaceBadPosition)
}

// tryOtherRequests sends those that have no reply and no effect that a client could see, and one that is malformed.
func (t *trial) tryOtherRequests(ctx context.Context) {
	var at protocol.Vec3
	var welcome protocol.HandshakeReply
	if reply := locked(t.connection, func() *message { return t.handshake().reply }); reply != nil && reply.DecodeReply(&welcome) == nil && welcome.Accepted != nil {
		at = welcome.Accepted.Position
	}
	calls := []*call{t.send(&protocol.MovePlayer{Position: at}), t.send(&protocol.RequestBlockState{Position: noSuchBlock}), t.send(&protocol.SendCommand{Text: "trainbotCheck"})}
	malformed := t.sendAs(new(protocol.GetTimetable), &protocol.SendCommand{Text: "not a guid"})
	if !t.settle(ctx) {
		t.afterSilence("requests that have no reply")
		return
	}
	for _, asked := range calls {
		if reply := locked(t.connection, func() *message { return asked.reply }); reply == nil {
			t.right = append(t.right, asked.request.Tag()+" taken")
		} else if unknown, _ := t.visit.decodeReply(asked, &protocol.Unread{}); unknown != nil {
			t.leaveOut(asked.request.Tag(), describeResult(unknown))
		} else {
			t.fail(failure{Text: "the server answered " + asked.request.Tag(), Expected: "no reply", Received: "a reply"})
		}
	}
	if locked(t.connection, func() bool { return malformed.reply != nil }) {
		t.right = append(t.right, "a malformed request answered")
	} else {
		t.right = append(t.right, "a malformed request ignored")
	}
}

// afterSilence is for requests with no reply, after which the server could not be shown to have read on.
func (t *trial) afterSilence(what string) {
	if err := locked(t.connection, func() error { return t.ended }); err != nil && locked(t.connection, t.lost) && len(t.untried) == 0 {
		t.leaveOut(what, describeEnd(err))
	} else {
		t.leaveOut(what, "the server answered no request after it")
	}
}

// carToPlace is the shortest type that can pull, or else the shortest.
func carToPlace(data *sim.TrainData) (best sim.CarType, found bool) {
	for _, car := range data.CarTypes() {
		pulls, bestPulls := car.Traction > 0, best.Traction > 0
		if car.Units() > 0 && (!found || (pulls && !bestPulls) || (pulls == bestPulls && car.Length < best.Length)) {
			best, found = car, true
		}
	}
	return best, found
}
