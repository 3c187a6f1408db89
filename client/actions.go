package client

import (
	"context"

	"example.com/trainbot/protocol"
)

// Send writes any request and returns without waiting for its reply, so OnTick may call it. The methods that take a
// context are Send followed by a wait.
//
// A tag that has failed three times in the bot's group, and has never had a readable reply, is not sent any more: the
// call fails with ErrUnsupported, and one Warning says why.
func (b *Bot) Send(request protocol.Request) *Call {
	l := b.link.Load()
	if l == nil {
		return failedCall(ErrNotJoined)
	}
	if b.support().of(request.Tag()).leftAlone() {
		return failedCall(ErrUnsupported)
	}
	if move, ok := request.(*protocol.MovePlayer); ok {
		b.driver.moved(move.Position)
	}
	return l.send(request, func(call *Call) {
		b.support().noteResult(call)
		if ride, ok := request.(*protocol.Ride); ok {
			b.driver.rideEnded(b, ride, call)
		}
	})
}

func ask[Reply protocol.Message](ctx context.Context, b *Bot, request protocol.Request) (reply Reply, err error) {
	call := b.Send(request)
	err = call.wait(ctx)
	if err == nil {
		reply = call.reply.(Reply)
	}
	return reply, err
}

// Ride takes the lowest free seat of a car. A refusal is a protocol.RideError.
func (b *Bot) Ride(ctx context.Context, car protocol.CarID) (seat int32, err error) {
	request := &protocol.Ride{Action: protocol.ActionRide, Target: protocol.RidableCar(car)}
	reply, err := ask[*protocol.RideReply](ctx, b, request)
	if err != nil {
		return -1, err
	}
	return reply.Seat, nil
}

// Dismount leaves the seat. A refusal is a protocol.RideError.
func (b *Bot) Dismount(ctx context.Context) error {
	return b.Send(&protocol.Ride{Action: protocol.ActionDismount}).wait(ctx)
}

// SetTimetable replaces a train's stops. A refusal is a protocol.ScheduleError.
func (b *Bot) SetTimetable(ctx context.Context, train protocol.GUID, stops []protocol.Stop) error {
	return b.Send(&protocol.EditSchedule{TrainID: train, Operation: protocol.ReplaceTimetable, Stops: stops}).wait(ctx)
}

// Timetable fetches a train's stops. For an unknown train it returns protocol.ErrScheduleNoTrain.
func (b *Bot) Timetable(ctx context.Context, train protocol.GUID) (protocol.Timetable, error) {
	reply, err := ask[*protocol.TimetableReply](ctx, b, &protocol.GetTimetable{TrainID: train})
	if err != nil {
		return protocol.Timetable{}, err
	}
	return *reply.Timetable, nil
}

// SetAutoRun switches a train's auto-run, and returns the state that it ends up in: a train with no way to its stop
// stays off, with no error.
func (b *Bot) SetAutoRun(ctx context.Context, train protocol.GUID, on bool) (bool, error) {
	request := &protocol.EditSchedule{TrainID: train, Operation: protocol.SetAutoRun, AutoRun: on}
	reply, err := ask[*protocol.ScheduleReply](ctx, b, request)
	return err == nil && reply.AutoRun, err
}

// PlaceCar puts a new train of one car on the track, and returns its id. See PlacementOn. A refusal is a
// protocol.PlaceError.
func (b *Bot) PlaceCar(ctx context.Context, placement *protocol.PlaceCar) (protocol.GUID, error) {
	call := b.Send(placement)
	if err := call.wait(ctx); err != nil {
		return protocol.GUID{}, err
	}
	return call.Train(), nil
}

// AttachCar couples a new car to a train. See AttachmentTo. A refusal is a protocol.AttachError.
func (b *Bot) AttachCar(ctx context.Context, attachment *protocol.AttachCar) error {
	return b.Send(attachment).wait(ctx)
}

// RemoveCar takes a car off the track. Older builds do not answer, so it does not wait: a success shows in the world,
// and a refusal as a Refused or a Notified event.
func (b *Bot) RemoveCar(car protocol.CarID) error { return b.Send(&protocol.RemoveCar{Car: car}).err }

// ConnectRails lays a track. The game needs the guid of an unlocked connect tool. A refusal is a
// protocol.RailEditError.
func (b *Bot) ConnectRails(ctx context.Context, ends protocol.RailEnds, tool protocol.GUID) error {
	return b.Send(&protocol.EditRail{RailEnds: ends, Mode: protocol.ModeConnect, Tool: tool}).wait(ctx)
}

// ConnectDests lays a track between two nodes named by place. The game does not answer: a refusal is a Notified event.
func (b *Bot) ConnectDests(from, to protocol.Dest, tool protocol.GUID) error {
	return b.Send(&protocol.ConnectByDest{From: from, To: to, Tool: tool}).err
}

// DisconnectRails lifts a track. A refusal is a protocol.RailEditError.
func (b *Bot) DisconnectRails(ctx context.Context, ends protocol.RailEnds) error {
	return b.Send(&protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect}).wait(ctx)
}

// Move sets the player's position.
func (b *Bot) Move(position protocol.Vec3) error {
	return b.Send(&protocol.MovePlayer{Position: position}).err
}

// Command runs a console command, such as "trainAutoRun on". The game does not answer.
func (b *Bot) Command(text string) error { return b.Send(&protocol.SendCommand{Text: text}).err }
