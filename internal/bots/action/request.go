package action

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/trainbot/client"
	reference "example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Request returns what an action sends, if that is one request which the world alone decides. Its train must be
// named, and a tool must be a guid. The world may be nil unless the action NeedsWorld.
func (a Action) Request(world *sim.World) (protocol.Request, error) {
	switch a.Verb {
	case Ride, Remove, SetTimetable, GetTimetable, AutoRun, Attach:
		train, err := a.Train.Find(world)
		if err != nil {
			return nil, err
		}
		return a.trainRequest(world, train)
	case Place, ConnectRails, DisconnectRails:
		from, fromErr := findNode(world, a.From)
		to, toErr := findNode(world, a.To)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return nil, err
		}
		return a.trackRequest(world, protocol.Ends(from, to))
	case Dismount:
		return &protocol.Ride{Action: protocol.ActionDismount}, nil
	case RemoveBlock:
		return &protocol.RemoveBlock{Position: a.At}, nil
	case Move:
		return &protocol.MovePlayer{Position: a.Position}, nil
	case Command:
		return &protocol.SendCommand{Text: a.Text}, nil
	default:
		return nil, fmt.Errorf("%q is not a single request, so it needs a Player", a.Verb)
	}
}

func (a Action) trainRequest(world *sim.World, train *sim.Train) (protocol.Request, error) {
	switch a.Verb {
	case GetTimetable:
		return &protocol.GetTimetable{TrainID: train.ID}, nil
	case AutoRun:
		return &protocol.EditSchedule{TrainID: train.ID, Operation: protocol.SetAutoRun, AutoRun: a.Enabled}, nil
	case SetTimetable:
		request := &protocol.EditSchedule{TrainID: train.ID, Operation: protocol.ReplaceTimetable}
		for _, s := range a.Stops {
			node, err := findNode(world, s.Node)
			if err != nil {
				return nil, err
			}
			stop := protocol.StopAt(node.Dest, int32(s.Wait))
			stop.Departure = s.Departure
			request.Stops = append(request.Stops, stop)
		}
		return request, nil
	case Attach:
		carType, err := reference.CarTypeNamed(world.Data(), a.Type)
		if err != nil {
			return nil, err
		}
		return client.AttachmentTo(world, train, a.AtHead, carType)
	}
	if a.Car < 0 || a.Car >= train.NumCars() {
		return nil, fmt.Errorf("there is no car %d; the train has %d", a.Car, train.NumCars())
	}
	if a.Verb == Remove {
		return &protocol.RemoveCar{Car: train.Car(a.Car).ID}, nil
	}
	return &protocol.Ride{Action: protocol.ActionRide, Target: protocol.RidableCar(train.Car(a.Car).ID)}, nil
}

func (a Action) trackRequest(world *sim.World, ends protocol.RailEnds) (protocol.Request, error) {
	switch a.Verb {
	case DisconnectRails:
		return &protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect}, nil
	case ConnectRails:
		tool, err := a.railTool(world.Rails())
		return &protocol.EditRail{RailEnds: ends, Mode: protocol.ModeConnect, Tool: tool}, err
	}
	carType, err := reference.CarTypeNamed(world.Data(), a.Type)
	if err != nil {
		return nil, err
	}
	return client.PlacementOn(world, ends.FromNodeID, ends.ToNodeID, int32(a.Offset*sim.UnitsPerMetre), carType)
}

// railTool falls back on the type of any rail, which is the tool that laid it.
func (a Action) railTool(rails *sim.Graph) (protocol.GUID, error) {
	if a.Tool != "" {
		return protocol.ParseGUID(a.Tool)
	}
	for node := range rails.Nodes() {
		for _, edge := range rails.Edges(node.ID) {
			if !edge.RailType.IsZero() {
				return edge.RailType, nil
			}
		}
	}
	return protocol.GUID{}, errors.New("the world has no rail to take the type from; give the step a tool")
}

func findNode(world *sim.World, id int) (*sim.Node, error) {
	node := world.Rails().Node(int32(id))
	if node == nil || int(node.ID) != id {
		return nil, fmt.Errorf("there is no node %d", id)
	}
	return node, nil
}
