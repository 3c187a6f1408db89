package action

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/core/moddata"
	reference "example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Do takes an action, and lets ticks pass until its outcome is known. There is an error unless it was Taken.
func (p *Player) Do(a Action) (Result, error) {
	p.sent, p.result = false, Result{Outcome: Unanswered} // as it stays if the script is stopped meanwhile
	if p.Log != nil {
		defer p.logged(a)()
	}
	var err error
	switch {
	case a.Verb == Rejoin:
		err = p.rejoin()
	case p.Replica == nil:
		err = ErrOffline
	case a.Supply:
		err = p.doSupplied(a)
	default:
		err = p.do(a)
	}
	p.result.Outcome = outcomeOf(err, p.sent)
	return p.result, err
}

func (p *Player) do(a Action) error {
	switch a.Verb {
	case Ride, Remove, SetTimetable, GetTimetable, AutoRun, Attach:
		return p.doToTrain(a)
	case Place, ConnectRails, DisconnectRails:
		return p.doToTrack(a)
	case Dismount:
		return p.send(&protocol.Ride{Action: protocol.ActionDismount})
	case Drive:
		return p.Bot.Drive(a.Direction)
	case Branch:
		return p.Bot.ChooseBranch(a.Branch)
	case PlaceBlock:
		return p.placeBlock(a)
	case Pier:
		return p.pier(a)
	case RemoveBlock:
		return p.send(&protocol.RemoveBlock{Position: a.At})
	case Give:
		return p.give(a)
	case Research:
		return p.research(a.Type)
	case Unlock:
		return p.unlock(a.Types)
	case Move:
		return p.send(&protocol.MovePlayer{Position: a.Position})
	case Command:
		return p.send(&protocol.SendCommand{Text: a.Text})
	case Snapshot: // the requests of a client that resyncs
		p.Bot.Send(new(protocol.GetRailSnapshot))
		return p.send(new(protocol.GetTrainSnapshots))
	default: // Disconnect
		p.Away = true
		p.Bot.Leave()
		p.until(func() bool { return p.Replica == nil })
		return nil
	}
}

func (p *Player) rejoin() error {
	if !p.Away {
		return errNotAway
	}
	p.Away = false
	p.Bot.Rejoin()
	p.until(func() bool { return p.Replica != nil })
	return nil
}

func (p *Player) doToTrain(a Action) error {
	if ridden := p.RiddenTrain(); a.Train == (Train{}) && ridden != nil {
		a.Train = TrainWithID(ridden.ID)
	}
	train, err := a.Train.Find(p.World())
	switch {
	case err != nil:
		return err
	case a.Verb == Attach:
		return p.addCar(a, func(car sim.CarType) (protocol.Request, error) {
			return client.AttachmentTo(p.World(), train, a.AtHead, car)
		})
	case a.Verb != Ride && a.Verb != Remove:
		return p.doToTimetable(a, train.ID)
	case a.Car < 0 || a.Car >= train.NumCars():
		return fmt.Errorf("there is no car %d; the train has %d", a.Car, train.NumCars())
	case a.Verb == Remove:
		return p.removeCar(train.Car(a.Car).ID)
	}
	return p.send(&protocol.Ride{Action: protocol.ActionRide, Target: protocol.RidableCar(train.Car(a.Car).ID)})
}

func (p *Player) doToTimetable(a Action, train protocol.GUID) error {
	switch a.Verb {
	case GetTimetable:
		reply, err := ask[*protocol.TimetableReply](p, &protocol.GetTimetable{TrainID: train})
		if err == nil {
			p.result.Timetable = *reply.Timetable
		}
		return err
	case AutoRun:
		request := &protocol.EditSchedule{TrainID: train, Operation: protocol.SetAutoRun, AutoRun: a.Enabled}
		reply, err := ask[*protocol.ScheduleReply](p, request)
		if err == nil && a.Enabled && !reply.AutoRun {
			return ErrStayedOff
		}
		return err
	}
	request := &protocol.EditSchedule{TrainID: train, Operation: protocol.ReplaceTimetable}
	for _, s := range a.Stops {
		node, err := p.node(s.Node)
		if err != nil {
			return err
		}
		stop := protocol.StopAt(node.Dest, int32(s.Wait))
		stop.Departure = s.Departure
		request.Stops = append(request.Stops, stop)
	}
	return p.send(request)
}

func (p *Player) addCar(a Action, requestFor func(sim.CarType) (protocol.Request, error)) error {
	car, err := reference.CarTypeNamed(p.World().Data(), a.Type)
	if err != nil {
		return err
	}
	request, err := requestFor(car)
	if err != nil {
		return err
	}
	call := p.call(request)
	_, err = call.Result()
	if err == nil {
		p.result.Train = call.Train()
	}
	return err
}

// removalTicks is how long a removal, which older builds do not answer, may take to show. It is a request's time-out.
const removalTicks = 10 * protocol.TicksPerSecond

func (p *Player) removeCar(car protocol.CarID) error {
	p.removalRefused = nil
	if err := p.Bot.RemoveCar(car); err != nil {
		return err
	}
	ended := p.Within(removalTicks, func() bool {
		train, _ := p.World().FindCar(car)
		return train == nil || p.removalRefused != nil
	})
	if !ended {
		return ErrNotRemoved
	}
	return p.removalRefused
}

func (p *Player) doToTrack(a Action) error {
	from, fromErr := p.node(a.From)
	to, toErr := p.node(a.To)
	switch err := cmp.Or(fromErr, toErr); {
	case err != nil:
		return err
	case a.Verb == Place:
		return p.addCar(a, func(car sim.CarType) (protocol.Request, error) {
			return client.PlacementOn(p.World(), from.ID, to.ID, int32(a.Offset*sim.UnitsPerMetre), car)
		})
	case a.Verb == DisconnectRails:
		return p.send(&protocol.EditRail{RailEnds: protocol.Ends(from, to), Mode: protocol.ModeDisconnect})
	}
	tool, err := p.tool(a)
	if err != nil {
		return err
	}
	return p.send(&protocol.EditRail{RailEnds: protocol.Ends(from, to), Mode: protocol.ModeConnect, Tool: tool})
}

// tool returns the one with which an action lays its track. A guid needs no master data, and nor does a ConnectRails
// without a tool: it takes the type of any rail, which is the tool that laid it.
func (p *Player) tool(a Action) (protocol.GUID, error) {
	if id, err := protocol.ParseGUID(a.Tool); err == nil {
		return id, nil
	}
	if a.Tool != "" || a.Verb == Pier {
		tool, err := p.find(cmp.Or(a.Tool, toolType), moddata.Tool)
		if err != nil {
			return protocol.GUID{}, err
		}
		return tool.GUID, nil
	}
	rails := p.World().Rails()
	for node := range rails.Nodes() {
		for _, edge := range rails.Edges(node.ID) {
			if !edge.RailType.IsZero() {
				return edge.RailType, nil
			}
		}
	}
	return protocol.GUID{}, errors.New("the world has no rail to take the type from; give the step a tool")
}

func (p *Player) node(id int) (*sim.Node, error) {
	node := p.World().Rails().Node(int32(id))
	if node == nil || int(node.ID) != id {
		return nil, fmt.Errorf("there is no node %d", id)
	}
	return node, nil
}
