// Package action is what a player can do in the game, as plain data: each action has its request, its outcome and its
// form in a scenario. Scenarios, random play and hunts all act through it.
package action

import (
	"fmt"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Verb is a kind of action, by a scenario's word for it.
type Verb string

// The verbs, each with its form in a scenario. A field is given as KEY, or as KEY: EXAMPLE if it must be there.
var (
	Ride            = keyed("ride", "train: 0", "car")
	Dismount        = keyed("dismount")
	Drive           = bare("drive", "direction")
	Branch          = bare("branch", "branch")
	SetTimetable    = keyed("timetable", "train", "stops: [10, 1]")
	GetTimetable    = keyed("get_timetable", "train")
	AutoRun         = keyed("auto_run", "train", "enabled")
	Place           = keyed("place", "type: Loco", "from: 0", "to: 2", "offset", "supply")
	Attach          = keyed("attach", "train", "type: Wagon", "end", "supply")
	Remove          = keyed("remove", "train: 0", "car")
	ConnectRails    = keyed("connect_rails", "from: 0", "to: 2", "tool", "supply")
	DisconnectRails = keyed("disconnect_rails", "from: 0", "to: 2")
	PlaceBlock      = keyed("place_block", "type: Station", "at: [0, 0, 0]", "facing", "supply")
	RemoveBlock     = bare("remove_block", "at")
	Pier            = keyed("pier", "from: 0", "at: [0, 0, 0]", "facing", "type", "tool", "supply")
	Give            = keyed("give", "item", "cost_of", "count")
	Research        = bare("research", "type")
	Unlock          = bare("unlock", "types")
	Move            = bare("move", "position")
	Command         = bare("command", "text")
	Snapshot        = keyed("snapshot")
	Disconnect      = keyed("disconnect")
	Rejoin          = keyed("rejoin")
)

// Action is one thing that a player does. Its verb's form says which fields it has.
type Action struct {
	Verb  Verb
	Train Train
	// Car counts from the train's head.
	Car int
	// From and To are the ids of nodes, and Offset is the metres past From.
	From, To int
	Offset   float64
	// These are each a name, a guid or a type in the server's data. Type is of a car, a block or a research.
	Type, Tool, Item, CostOf string
	Types                    []string
	Count                    int

	// Supply has the player give itself what it turns out to lack, and fuel a locomotive that it adds.
	Supply bool

	AtHead, Enabled bool
	Direction       client.Direction
	Branch          client.Branch
	Stops           []Stop
	At              protocol.BlockPosition
	Facing          protocol.Facing
	Position        protocol.Vec3
	Text            string
}

// Stop is an entry of a timetable, at the station of a node. Wait is in ticks.
type Stop struct {
	Node, Wait int
	Departure  protocol.Departure
}

// StopAt returns a stop with the usual wait.
func StopAt(node int) Stop { return Stop{node, protocol.TicksPerSecond, protocol.DepartAfterWait} }

// Train names a train. The zero value is the one that the player rides, which a scenario has no words for in a Ride
// or a Remove.
type Train struct {
	byIndex, byID bool
	index         int
	id            protocol.GUID
}

// TrainAt names a train by its place among the world's trains.
func TrainAt(index int) Train { return Train{byIndex: true, index: index} }

// TrainWithID names a train by its id.
func TrainWithID(id protocol.GUID) Train { return Train{byID: true, id: id} }

// Find returns the train, if it is named by its place or its id.
func (t Train) Find(world *sim.World) (*sim.Train, error) {
	switch {
	case t.byIndex && (t.index < 0 || t.index >= world.NumTrains()):
		return nil, fmt.Errorf("there is no train %d; the world has %d", t.index, world.NumTrains())
	case t.byIndex:
		return world.TrainAt(t.index), nil
	case !t.byID:
		return nil, errNoTrain
	case world.Train(t.id) == nil:
		return nil, fmt.Errorf("there is no train %s", t.id)
	}
	return world.Train(t.id), nil
}

// AtCar returns a Ride or a Remove of a car, if the world has it.
func AtCar(verb Verb, world *sim.World, car protocol.CarID) (a Action, found bool) {
	train, index := world.FindCar(car)
	if train == nil {
		return a, false
	}
	return Action{Verb: verb, Train: TrainWithID(train.ID), Car: index}, true
}

// NeedsMod reports whether the action takes ids from the server's master data.
func (a Action) NeedsMod() bool {
	switch a.Verb {
	case PlaceBlock, Pier, Give, Research, Unlock:
		return true
	default:
		_, err := protocol.ParseGUID(a.Tool)
		return a.Supply || (a.Tool != "" && err != nil)
	}
}
