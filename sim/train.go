package sim

import (
	"errors"

	"example.com/trainbot/protocol"
)

const maxExtensions = 1_000_000

// Train is one train. Only its World may change one that belongs to a World; to try something out, take a Clone.
type Train struct {
	ID protocol.GUID
	Motion
	// Mascon is the lever: power above 0, brake below.
	Mascon      int32
	BranchIndex int32
	// DockPending stops the train when it reaches Target. Neither of the two is hashed.
	DockPending bool

	// The cars are shared with the message that brought them, so a reversal only flips this flag.
	flipped bool
	// leverEffect is worked out when Mascon or the cars change.
	leverEffect float64
	body        Body
	Target      *Node
	// Position is where the train lies.
	Position Position
	cars     []protocol.Car
}

// Body returns what the motion step knows of the cars. Do not change it.
func (t *Train) Body() *Body { return &t.body }

// NumCars returns the number of cars.
func (t *Train) NumCars() int { return len(t.cars) }

// Car returns the i-th car, counted from the head.
func (t *Train) Car(i int) protocol.Car {
	if !t.flipped {
		return t.cars[i]
	}
	car := t.cars[len(t.cars)-1-i]
	car.IsFacingForward = !car.IsFacingForward
	return car
}

// Cars returns a copy of the cars, head first.
func (t *Train) Cars() []protocol.Car { return t.appendCars(make([]protocol.Car, 0, len(t.cars))) }

func (t *Train) appendCars(cars []protocol.Car) []protocol.Car {
	for i := range t.cars {
		cars = append(cars, t.Car(i))
	}
	return cars
}

// Snapshot returns the train's hashed state, as a server would send it.
func (t *Train) Snapshot() protocol.Train {
	return protocol.Train{RailPosition: t.Position.Snapshot(), Simulation: t.simulation(t.Cars())}
}

// SnapshotRoom is memory for SnapshotIn.
type SnapshotRoom struct {
	train    protocol.Train
	position protocol.RailPosition
	cars     []protocol.Car
}

// SnapshotIn is Snapshot without allocating. The result is valid until room is used again.
func (t *Train) SnapshotIn(room *SnapshotRoom) *protocol.Train {
	room.cars = t.appendCars(room.cars[:0])
	room.train = protocol.Train{Simulation: t.simulation(room.cars)}
	if t.Position.Exists() {
		room.position = t.Position.snapshot(room.position.RailNodes[:0])
		room.train.RailPosition = &room.position
	}
	return &room.train
}

func (t *Train) simulation(cars []protocol.Car) protocol.Simulation {
	return protocol.Simulation{
		TrainID: t.ID, CurrentSpeed: t.Speed, AccumulatedDistance: t.Accumulated, MasconLevel: t.Mascon,
		Cars: cars, ManualBranchSelectionIndex: t.BranchIndex,
	}
}

// Clone returns a train that belongs to no World, and that its owner may change and step.
func (t *Train) Clone() Train {
	clone := *t
	clone.Position = t.Position.Clone()
	return clone
}

// Load gives the train the state of a snapshot. As in the game, DockPending stays.
func (t *Train) Load(snapshot *protocol.Train, g *Graph, data *TrainData) (err error) {
	t.setSimulation(&snapshot.Simulation, data)
	t.Target = nil
	t.Position, err = NewPosition(g, snapshot.RailPosition)
	if t.Position.Exists() {
		t.Target = t.Position.Nodes[0]
	}
	return err
}

func (t *Train) setSimulation(s *protocol.Simulation, data *TrainData) {
	t.ID, t.Motion = s.TrainID, Motion{s.CurrentSpeed, s.AccumulatedDistance}
	t.Mascon, t.BranchIndex = s.MasconLevel, s.ManualBranchSelectionIndex
	t.SetCars(s.Cars, data)
}

// SetCars keeps the slice, which lists the cars head first.
func (t *Train) SetCars(cars []protocol.Car, data *TrainData) {
	t.cars, t.flipped = cars, false
	// An unknown car type fails only at the next step, which finds the body empty.
	t.body, _ = data.Body(cars)
	t.SetMascon(t.Mascon)
}

// SetMascon moves the lever.
func (t *Train) SetMascon(mascon int32) {
	t.Mascon = mascon
	if t.body.constants != nil {
		t.leverEffect = t.body.leverEffect(mascon)
	}
}

// ApplyDiff carries out the train's part of a bundle.
func (t *Train) ApplyDiff(diff *protocol.Diff, g *Graph) error {
	if diff.IsReversedThisTick {
		if err := t.Position.Reverse(g); err != nil {
			return err
		}
		t.Target, t.flipped = t.Position.Nodes[0], !t.flipped
	}
	t.SetMascon(t.Mascon + diff.MasconLevelDiff)
	t.BranchIndex += diff.ManualBranchSelectionIndexDiff
	if diff.ApproachingNodeID != protocol.NoNode {
		t.Target = g.Node(diff.ApproachingNodeID)
	}
	if diff.IsNowDockingSpeedZero {
		t.DockPending = true
	}
	return nil
}

// Step runs one tick, under the game's rules if rules is nil.
func (t *Train) Step(g *Graph, data *TrainData, rules *Rules) error {
	work := budget(MaxWorkPerTick)
	_, err := t.step(g, data, rules, &work)
	return err
}

// step reports whether the train tried to move.
func (t *Train) step(g *Graph, data *TrainData, rules *Rules, work *budget) (moved bool, err error) {
	var distance int32
	switch {
	case t.body.constants == nil:
		_, err = data.Body(t.cars)
	case rules != nil && rules.Motion != nil:
		distance, err = rules.Motion(t)
	default:
		distance, err = t.body.step(&t.Motion, t.Mascon, t.leverEffect)
	}
	if err != nil {
		return false, err
	}
	// On most ticks the train stands, or stays within one edge, and nothing but this distance changes.
	p := &t.Position
	short := distance >= 0 && (distance < p.DistanceToNext || (distance == 0 && !t.DockPending))
	if short && p.isTrim(g, p.DistanceToNext-distance) {
		p.DistanceToNext -= distance
		return distance > 0, nil
	}
	if rules == nil {
		rules = &gameRules
	}
	return distance != 0, t.move(distance, g, rules, work)
}

// gameRules has no hook, and is only read.
var gameRules Rules

// move follows the path to Target and never passes it. What is left of the distance at a stop is lost.
func (t *Train) move(distance int32, g *Graph, rules *Rules, work *budget) error {
	p := &t.Position
	if !p.Exists() {
		return errors.New("the train has no position: none of its nodes is in the rail graph")
	}
	var stuckAt *Node
	for range maxExtensions {
		if err := work.spend(len(p.Nodes)); err != nil {
			return err
		}
		moved, err := p.Forward(g, distance)
		if err != nil {
			return err
		}
		distance -= moved
		if t.Target == nil || t.stopsAtTarget(distance, g, rules) || distance == 0 {
			return nil
		}
		// A train that backs into the end of its nodes is extended and trimmed again, until the game gives up.
		if distance < 0 && moved == 0 {
			if stuckAt == p.Nodes[0] {
				break
			}
			stuckAt = p.Nodes[0]
		}
		next, err := g.nextHop(p.Nodes[0], t.Target, work)
		if err == nil && rules.Cross != nil {
			next, distance = rules.Cross(t, next, distance)
		}
		if next == nil {
			return err
		}
		p.Extend(g, next)
	}
	return errors.New("the train crossed a million nodes in one tick")
}

// AtTarget reports whether the nose is on Target.
func (t *Train) AtTarget() bool {
	p := &t.Position
	return t.Target != nil && p.Exists() && p.DistanceToNext == 0 && p.Nodes[0].GUID == t.Target.GUID
}

func (t *Train) stopsAtTarget(distance int32, g *Graph, rules *Rules) bool {
	if !t.AtTarget() {
		return false
	}
	arrival := Arrival{Motion: t.Motion, Left: distance, Docked: t.DockPending}
	arrival.DeadEnd = g.IsDeadEnd(t.Position.Nodes[0])
	if arrival.Docked {
		t.Motion, t.DockPending = Motion{}, false
	} else if distance > 0 && arrival.DeadEnd {
		t.Speed = 0
	}
	if rules.Arrive != nil {
		rules.Arrive(t, arrival)
	}
	return arrival.Docked || distance > 0
}

// Rules changes parts of a train's step, to simulate a server that does not follow the game. Any hook may be nil. A
// World steps without rules.
type Rules struct {
	// Motion takes the place of the motion step. It sets the train's Motion, and returns the units to move.
	Motion func(t *Train) (int32, error)
	// Arrive runs when the nose is on the train's Target, after the game has stopped the train if it does so there. It
	// may set the train's Motion.
	Arrive func(t *Train, arrival Arrival)
	// Cross runs when the nose is on a node with some units left to go. next is the node that the game heads for, or
	// nil if it finds no path. Cross returns the node to head for, or nil to halt, and the units to go on with.
	Cross func(t *Train, next *Node, left int32) (*Node, int32)
}

// Arrival is how a train came to its Target.
type Arrival struct {
	// Motion is the train's before any stop, and Left the units that it could not move.
	Motion
	Left    int32
	Docked  bool
	DeadEnd bool
}
