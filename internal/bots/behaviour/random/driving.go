package random

import (
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
)

// driving is the train that the player has taken off auto-run, to be handed back.
type driving struct{ taken *protocol.GUID }

func setAutoRun(train protocol.GUID, on bool) *protocol.EditSchedule {
	return &protocol.EditSchedule{TrainID: train, Operation: protocol.SetAutoRun, AutoRun: on}
}

func (p *Player) drive() {
	if p.bot.Player().Riding == nil {
		p.board()
		return
	}
	// An input that is lost with its connection is only one random action fewer.
	switch choice := p.random.IntN(10); {
	case choice < 4:
		_ = p.bot.Drive(client.Forward)
	case choice < 6:
		_ = p.bot.Drive(client.Backward)
	case choice < 7:
		_ = p.bot.Drive(client.Neutral)
	case choice < 8:
		_ = p.bot.ChooseBranch([]client.Branch{client.NextBranch, client.PreviousBranch}[p.random.IntN(2)])
	default:
		p.send(&protocol.Ride{Action: protocol.ActionDismount}, func(*client.Call, error) { p.handBack() })
	}
}

func (p *Player) handBack() bool {
	taken := p.driving.taken
	if p.driving.taken = nil; taken != nil {
		p.send(setAutoRun(*taken, true), nil)
	}
	return taken != nil
}

func (p *Player) board() {
	train := p.anyTrain()
	if p.handBack() || train == nil || train.NumCars() == 0 {
		return
	}
	id, car := train.ID, train.Car(p.random.IntN(train.NumCars())).ID
	p.send(&protocol.Ride{Action: protocol.ActionRide, Target: protocol.RidableCar(car)}, func(_ *client.Call, err error) {
		// Half of the riders are passengers, so that most trains stay on their timetable.
		if err == nil && p.random.IntN(2) == 0 {
			p.driving.taken = &id
			p.send(setAutoRun(id, false), nil)
		}
	})
}

// editTimetable starts a train's timetable at another stop.
func (p *Player) editTimetable() {
	train := p.anyTrain()
	if train == nil {
		return
	}
	p.send(&protocol.GetTimetable{TrainID: train.ID}, func(call *client.Call, err error) {
		if err != nil {
			return
		}
		reply, _ := call.Result()
		timetable := reply.(*protocol.TimetableReply).Timetable
		if len(timetable.Stops) == 0 {
			return
		}
		first := p.random.IntN(len(timetable.Stops))
		stops := slices.Concat(timetable.Stops[first:], timetable.Stops[:first])
		p.send(&protocol.EditSchedule{TrainID: timetable.TrainID, Operation: protocol.ReplaceTimetable, Stops: stops}, nil)
	})
}
