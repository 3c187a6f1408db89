package sim

import (
	"errors"

	"example.com/trainbot/protocol"
)

const maxExtensions = 1_000_000

// Train is one train of a World. Read it; only its World may change it.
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
func (t *Train) Cars() []protocol.Car {
	cars := make([]protocol.Car, len(t.cars))
	for i := range cars {
		cars[i] = t.Car(i)
	}
	return cars
}

// Snapshot returns the train's hashed state, as a server would send it.
func (t *Train) Snapshot() protocol.Train {
	return protocol.Train{RailPosition: t.Position.Snapshot(), Simulation: protocol.Simulation{
		TrainID: t.ID, CurrentSpeed: t.Speed, AccumulatedDistance: t.Accumulated, MasconLevel: t.Mascon,
		Cars: t.Cars(), ManualBranchSelectionIndex: t.BranchIndex,
	}}
}

func (t *Train) setSimulation(s *protocol.Simulation, data *TrainData) {
	t.ID, t.Motion = s.TrainID, Motion{s.CurrentSpeed, s.AccumulatedDistance}
	t.BranchIndex, t.cars, t.flipped = s.ManualBranchSelectionIndex, s.Cars, false
	// An unknown car type fails only at the next step, which finds the body empty.
	t.body, _ = data.Body(t.cars)
	t.setMascon(s.MasconLevel)
}

func (t *Train) setMascon(mascon int32) {
	if t.Mascon = mascon; t.body.data != nil {
		t.leverEffect = t.body.leverEffect(mascon)
	}
}

func (t *Train) restore(snapshot *protocol.Train, g *Graph, data *TrainData) (err error) {
	t.setSimulation(&snapshot.Simulation, data)
	t.Target = nil
	if t.Position, err = NewPosition(g, snapshot.RailPosition); t.Position.Exists() {
		t.Target = t.Position.Nodes[0]
	}
	return err
}

func (t *Train) applyDiff(diff *protocol.Diff, g *Graph) error {
	if diff.IsReversedThisTick {
		if err := t.Position.Reverse(g); err != nil {
			return err
		}
		t.Target, t.flipped = t.Position.Nodes[0], !t.flipped
	}
	t.setMascon(t.Mascon + diff.MasconLevelDiff)
	t.BranchIndex += diff.ManualBranchSelectionIndexDiff
	if diff.ApproachingNodeID != protocol.NoNode {
		t.Target = g.Node(diff.ApproachingNodeID)
	}
	if diff.IsNowDockingSpeedZero {
		t.DockPending = true
	}
	return nil
}

// step runs one tick, and reports whether the train tried to move.
func (t *Train) step(g *Graph, data *TrainData, work *budget) (bool, error) {
	if t.body.data == nil {
		_, err := data.Body(t.cars)
		return false, err
	}
	distance, err := t.body.step(&t.Motion, t.Mascon, t.leverEffect)
	if err != nil {
		return false, err
	}
	// On most ticks the train stands, or stays within one edge, and nothing but this distance changes.
	p := &t.Position
	if short := distance >= 0 && (distance < p.DistanceToNext || (distance == 0 && !t.DockPending)); short && p.isTrim(g, p.DistanceToNext-distance) {
		p.DistanceToNext -= distance
		return distance > 0, nil
	}
	return distance != 0, t.move(distance, g, work)
}

// move follows the path to Target and never passes it. What is left of the distance at a stop is lost.
func (t *Train) move(distance int32, g *Graph, work *budget) error {
	p := &t.Position
	if !p.Exists() {
		return errors.New("the train has no position: none of its nodes is in the rail graph")
	}
	for range maxExtensions {
		if err := work.spend(len(p.Nodes)); err != nil {
			return err
		}
		moved, err := p.Forward(g, distance)
		if err != nil {
			return err
		}
		if distance -= moved; t.Target == nil || t.stopsAtTarget(distance, g) || distance == 0 {
			return nil
		}
		next, err := g.nextHop(p.Nodes[0], t.Target, work)
		if next == nil {
			return err
		}
		p.Extend(g, next)
	}
	return errors.New("the train crossed a million nodes in one tick")
}

func (t *Train) stopsAtTarget(distance int32, g *Graph) bool {
	head := t.Position.Nodes[0]
	if t.Position.DistanceToNext != 0 || head.GUID != t.Target.GUID {
		return false
	}
	if t.DockPending {
		t.Motion, t.DockPending = Motion{}, false
		return true
	}
	if distance > 0 && g.IsDeadEnd(head) {
		t.Speed = 0
	}
	return distance > 0
}
