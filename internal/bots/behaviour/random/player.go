// Package random makes a bot act at random, from a seed: it rides and drives, edits timetables, and builds. It
// takes back what it builds, so that a world neither grows nor falls apart over a long run.
package random

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	maxRest    = 80
	maxOwnCars = 4
)

type player struct {
	*action.Player
	random *rand.Rand
	run    *Play

	// driven is the train that the player has taken off auto-run, to be handed back.
	driven *action.Train
	// cars are those that it has put on the track. clearing is set from when there are maxOwnCars until none is left.
	cars     []protocol.CarID
	clearing bool
	// undo takes back its one change to the track, which was between edited.
	undo   *action.Action
	edited protocol.RailEnds
	// canConnect is set once the server has laid a track for it. Until then it lifts none, since it might not be able
	// to put it back.
	canConnect bool
}

func (p *player) play(*action.Player) {
	for {
		p.Sleep(1 + p.random.IntN(maxRest))
		switch choice := p.random.IntN(20); {
		case p.World() == nil:
		case choice < 9:
			p.drive()
		case choice < 11:
			p.editTimetable()
		case choice < 15:
			p.placeOrRemoveCar()
		case choice < 19:
			p.editRails()
		default:
			to := protocol.Vec3{X: 100 * p.random.Float32(), Z: 100 * p.random.Float32()}
			p.try(action.Action{Verb: action.Move, Position: to})
		}
	}
}

// Do also counts the outcome.
func (p *player) Do(a action.Action) (action.Result, error) {
	result, err := p.Player.Do(a)
	p.run.count(a.Verb, result.Outcome)
	return result, err
}

// try reports whether an action was taken. One that is refused or lost is only one random action fewer.
func (p *player) try(a action.Action) bool {
	_, err := p.Do(a)
	return err == nil
}

func oneOf[T any](p *player, choices ...T) T { return choices[p.random.IntN(len(choices))] }

func (p *player) anyTrain() *sim.Train {
	if p.World().NumTrains() == 0 {
		return nil
	}
	return p.World().TrainAt(p.random.IntN(p.World().NumTrains()))
}

// anyEdge returns false if it happens on a slot with none.
func (p *player) anyEdge() (sim.Edge, bool) {
	rails := p.World().Rails()
	edges := rails.Edges(p.random.Int32N(max(rails.Slots(), 1)))
	if len(edges) == 0 {
		return sim.Edge{}, false
	}
	edge := oneOf(p, edges...)
	return edge, rails.Node(edge.FromNodeID) != nil && rails.Node(edge.ToNodeID) != nil
}

func (p *player) drive() {
	switch choice := p.random.IntN(10); {
	case p.Bot.Player().Riding == nil:
		p.board()
	case choice < 4:
		p.try(action.Action{Verb: action.Drive, Direction: client.Forward})
	case choice < 6:
		p.try(action.Action{Verb: action.Drive, Direction: client.Backward})
	case choice < 7:
		p.try(action.Action{Verb: action.Drive, Direction: client.Neutral})
	case choice < 8:
		p.try(action.Action{Verb: action.Branch, Branch: oneOf(p, client.NextBranch, client.PreviousBranch)})
	default:
		p.try(action.Action{Verb: action.Dismount})
		p.handBack()
	}
}

func (p *player) handBack() {
	if p.driven != nil {
		p.try(action.Action{Verb: action.AutoRun, Train: *p.driven, Enabled: true})
		p.driven = nil
	}
}

func (p *player) board() {
	train := p.anyTrain()
	if p.driven != nil || train == nil || train.NumCars() == 0 {
		p.handBack()
		return
	}
	ride := action.Action{Verb: action.Ride, Train: action.TrainWithID(train.ID), Car: p.random.IntN(train.NumCars())}
	// Half of the riders are passengers, so that most trains stay on their timetable.
	if p.try(ride) && p.random.IntN(2) == 0 {
		p.driven = &ride.Train
		p.try(action.Action{Verb: action.AutoRun, Train: ride.Train})
	}
}

// editTimetable starts a train's timetable at another stop.
func (p *player) editTimetable() {
	train := p.anyTrain()
	if train == nil {
		return
	}
	edit := action.Action{Verb: action.SetTimetable, Train: action.TrainWithID(train.ID)}
	result, err := p.Do(action.Action{Verb: action.GetTimetable, Train: edit.Train})
	stops := result.Timetable.Stops
	if err != nil || len(stops) == 0 {
		return
	}
	first := p.random.IntN(len(stops))
	for _, stop := range slices.Concat(stops[first:], stops[:first]) {
		node := p.World().Rails().FindStop(stop)
		if node == nil {
			return
		}
		edit.Stops = append(edit.Stops,
			action.Stop{Node: int(node.ID), Wait: int(stop.WaitTicks), Departure: stop.Departure})
	}
	p.try(edit)
}

func (p *player) placeOrRemoveCar() {
	world := p.World()
	p.cars = slices.DeleteFunc(p.cars, func(car protocol.CarID) bool {
		train, _ := world.FindCar(car)
		return train == nil
	})
	p.clearing = len(p.cars) >= maxOwnCars || (p.clearing && len(p.cars) > 0)
	if len(world.Data().CarTypes()) == 0 {
		return
	}
	carType := oneOf(p, world.Data().CarTypes()...).ID.String()
	switch {
	case p.clearing || (len(p.cars) > 0 && p.random.IntN(4) == 0):
		removal, _ := action.AtCar(action.Remove, world, oneOf(p, p.cars...))
		p.try(removal)
	case len(p.cars) > 0:
		train, _ := world.FindCar(p.cars[0])
		p.addCar(action.Action{
			Verb: action.Attach, Train: action.TrainWithID(train.ID), Type: carType, AtHead: oneOf(p, true, false),
		})
	default:
		if edge, found := p.anyEdge(); found {
			offset := float64(p.random.Int32N(max(edge.Distance, 1))) / sim.UnitsPerMetre
			p.addCar(action.Action{
				Verb: action.Place, Type: carType, From: int(edge.FromNodeID), To: int(edge.ToNodeID), Offset: offset,
			})
		}
	}
}

func (p *player) addCar(a action.Action) {
	a.Supply = true
	result, err := p.Do(a)
	if err != nil || p.World().Train(result.Train) == nil {
		return
	}
	for _, car := range p.World().Train(result.Train).Cars() {
		if !slices.Contains(p.cars, car.ID) {
			p.cars = append(p.cars, car.ID)
		}
	}
}

func (p *player) editRails() {
	if p.undo != nil {
		p.undoEdit()
		return
	}
	edge, found := p.anyEdge()
	if !found {
		return
	}
	rails := p.World().Rails()
	from, to := rails.Node(edge.FromNodeID), rails.Node(edge.ToNodeID)
	verb, undoVerb := action.DisconnectRails, action.ConnectRails
	if !p.canConnect || p.random.IntN(3) > 0 {
		// A new track skips one node, which makes a fork and a merge.
		onward := rails.Edges(to.ID)
		if len(onward) == 0 {
			return
		}
		to = rails.Node(oneOf(p, onward...).ToNodeID)
		if to == nil || rails.Distance(from, to) >= 0 {
			return
		}
		verb, undoVerb = undoVerb, verb
	}
	p.edited = protocol.Ends(from, to)
	edit := action.Action{Verb: verb, From: int(from.ID), To: int(to.ID), Supply: true}
	edit.Tool = cmp.Or(p.run.RailTool, edge.RailType).String()
	_, err := p.Do(edit)
	// With the reply lost, the edit may have been made, and undoing one that was not is harmless.
	if !errors.As(err, new(protocol.RailEditError)) {
		edit.Verb = undoVerb
		p.undo, p.canConnect = &edit, p.canConnect || err == nil
	}
}

// undoEdit gives up once a node has gone, since another may get its id.
func (p *player) undoEdit() {
	rails := p.World().Rails()
	from, to := rails.Node(p.edited.FromNodeID), rails.Node(p.edited.ToNodeID)
	if from == nil || to == nil || protocol.Ends(from, to) != p.edited {
		p.undo = nil
		return
	}
	if _, err := p.Do(*p.undo); err == nil || errors.Is(err, protocol.ErrRailBadNode) {
		p.undo = nil
	}
}
