package cause

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// maxNodesPerTick bounds the work of an explanation that sends a train off at an absurd speed.
const maxNodesPerTick = 4096

// train is one train as the server may have it.
//
// WHY_NEW_IMPLEMENTATION: sim.Train is the game's train and cannot be wrong. This one can be changed in any field, and
// can stop by other rules. Under the game's rules it uses sim's motion and positions, and a test holds the two equal.
type train struct {
	id             protocol.GUID
	exists, failed bool
	sim.Motion
	mascon, branch int32
	cars           []protocol.Car
	body           sim.Body
	unknownCar     bool
	position       sim.Position
	target         *sim.Node
	dockPending    bool

	// travelled sums the distances that the motion asked for, and lost the part of them that a stop took away.
	travelled, lost int64
	// did is what the last step involved.
	did activity
}

// activity is a set of things that a step can involve. A rule of the server's can differ for any of them.
type activity uint16

const (
	powering activity = 1 << iota
	braking
	coasting
	starting
	stopping
	crossingNode
	reachingTarget
	reversing
	activities = iota
)

func copyTrain(from *sim.Train, data *sim.TrainData) train {
	t := train{
		id: from.ID, exists: true, Motion: from.Motion, mascon: from.Mascon, branch: from.BranchIndex,
		position: from.Position.Clone(), target: from.Target, dockPending: from.DockPending,
	}
	t.setCars(from.Cars(), data)
	return t
}

func (t *train) clone() train {
	clone := *t
	clone.position = t.position.Clone()
	return clone
}

func cloneWorld(world []train) []train {
	clone := make([]train, len(world))
	for i := range world {
		clone[i] = world[i].clone()
	}
	return clone
}

func (t *train) setCars(cars []protocol.Car, data *sim.TrainData) {
	var err error
	t.body, err = data.Body(cars)
	t.cars, t.unknownCar = cars, err != nil
}

func (t *train) restore(from *protocol.Train, rails *sim.Graph, data *sim.TrainData) {
	s := &from.Simulation
	t.id, t.exists, t.dockPending = s.TrainID, true, t.exists && t.dockPending
	t.Speed, t.Accumulated, t.mascon, t.branch = s.CurrentSpeed, s.AccumulatedDistance, s.MasconLevel, s.ManualBranchSelectionIndex
	t.setCars(s.Cars, data)
	t.place(from.RailPosition, rails)
}

func (t *train) place(at *protocol.RailPosition, rails *sim.Graph) {
	var err error
	t.position, err = sim.NewPosition(rails, at)
	if t.failed, t.target = err != nil, nil; t.position.Exists() {
		t.target = t.position.Nodes[0]
	}
}

// wireForm is room for a train as a server would send it.
type wireForm struct {
	train    protocol.Train
	position protocol.RailPosition
}

// sent returns the train's hashed state, which is valid until room is used again.
func (t *train) sent(room *wireForm) *protocol.Train {
	room.train = protocol.Train{Simulation: protocol.Simulation{
		TrainID: t.id, CurrentSpeed: t.Speed, AccumulatedDistance: t.Accumulated, MasconLevel: t.mascon,
		Cars: t.cars, ManualBranchSelectionIndex: t.branch,
	}}
	if t.exists && t.position.Exists() {
		p := &room.position
		p.TrainLength, p.DistanceToNextNode, p.RailNodes = t.position.Length, t.position.DistanceToNext, p.RailNodes[:0]
		for _, node := range t.position.Nodes {
			p.RailNodes = append(p.RailNodes, node.Dest)
		}
		room.train.RailPosition = p
	}
	return &room.train
}

func turned(cars []protocol.Car) []protocol.Car {
	cars = reversed(cars)
	for i := range cars {
		cars[i].IsFacingForward = !cars[i].IsFacingForward
	}
	return cars
}

func reversed[T any](list []T) []T {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

func (t *train) applyDiff(diff *protocol.Diff, rails *sim.Graph) {
	if diff.IsReversedThisTick {
		if t.position.Reverse(rails) != nil {
			t.failed = true
			return
		}
		t.target, t.cars, t.did = t.position.Nodes[0], turned(t.cars), t.did|reversing
	}
	t.mascon += diff.MasconLevelDiff
	t.branch += diff.ManualBranchSelectionIndexDiff
	if diff.ApproachingNodeID != protocol.NoNode {
		t.target = rails.Node(diff.ApproachingNodeID)
	}
	t.dockPending = t.dockPending || diff.IsNowDockingSpeedZero
}

// step runs one tick under some physics, or under the game's if that is nil.
func (t *train) step(p *physics, rails *sim.Graph, routes *routes) {
	if t.failed = t.failed || t.unknownCar || !t.position.Exists(); t.failed {
		return
	}
	before, stops := t.Speed, gameStops
	var distance int32
	var ok bool
	if p == nil {
		var err error
		distance, err = t.body.Step(&t.Motion, t.mascon)
		ok = err == nil
	} else {
		distance, ok = p.step(t)
		stops = p.stops
	}
	t.travelled += int64(distance)
	t.failed = !ok || !t.move(distance, stops, rails, routes)
	t.noteActivity(before)
}

func (t *train) noteActivity(speedBefore float64) {
	switch {
	case speedBefore == 0 && t.Speed == 0:
		return
	case speedBefore == 0:
		t.did |= starting
	case t.Speed == 0:
		t.did |= stopping
	}
	switch {
	case t.mascon > 0:
		t.did |= powering
	case t.mascon < 0:
		t.did |= braking
	default:
		t.did |= coasting
	}
}

// stopRule is how a server treats a train that reaches a node.
type stopRule uint8

const (
	gameStops stopRule = iota
	deadEndKeepsSpeed
	deadEndClearsFraction
	deadEndStopsOnLanding
	dockKeepsSpeed
	dockKeepsFraction
	nodeEndsMove
)

func (t *train) move(distance int32, rule stopRule, rails *sim.Graph, routes *routes) bool {
	p := &t.position
	for crossed := range maxNodesPerTick {
		moved, err := p.Forward(rails, distance)
		if err != nil {
			return false
		}
		distance -= moved
		if t.target == nil || t.stopsAtTarget(distance, rule, rails) || distance == 0 || (rule == nodeEndsMove && crossed > 0) {
			t.lost += int64(distance)
			return true
		}
		next, ok := routes.next(rails, p.Nodes[0], t.target)
		if next == nil {
			t.lost += int64(distance)
			return ok
		}
		if t.did |= crossingNode; rule == nodeEndsMove {
			distance = 0
		}
		p.Extend(rails, next)
	}
	return false
}

func (t *train) stopsAtTarget(distance int32, rule stopRule, rails *sim.Graph) bool {
	if !t.atTarget() {
		return false
	}
	if t.Speed != 0 {
		t.did |= reachingTarget
	}
	if t.dockPending {
		if t.dockPending = false; rule != dockKeepsSpeed {
			t.Speed = 0
		}
		if rule != dockKeepsFraction {
			t.Accumulated = 0
		}
		return true
	}
	if (distance > 0 || rule == deadEndStopsOnLanding) && rule != deadEndKeepsSpeed && rails.IsDeadEnd(t.position.Nodes[0]) {
		if t.Speed = 0; rule == deadEndClearsFraction {
			t.Accumulated = 0
		}
	}
	return distance > 0
}

// routes remembers path searches, since thousands of explanations cross the same nodes.
type routes struct {
	known map[route]*sim.Node
	// work grows by the size of the graph for each search that was long.
	work *int
}

type route struct {
	rails    *sim.Graph
	from, to *sim.Node
}

func (r *routes) next(rails *sim.Graph, from, to *sim.Node) (next *sim.Node, ok bool) {
	*r.work += 2
	if next, found := r.known[route{rails, from, to}]; found {
		return next, true
	}
	path, err := rails.Path(from, to)
	if len(path) != 2 {
		*r.work += int(rails.Slots())
	}
	if len(path) >= 2 {
		next = path[1]
	}
	if err == nil {
		r.known[route{rails, from, to}] = next
	}
	return next, err == nil
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

func (t *train) atTarget() bool {
	return t.target != nil && t.position.Exists() && t.position.DistanceToNext == 0 && t.position.Nodes[0].GUID == t.target.GUID
}
