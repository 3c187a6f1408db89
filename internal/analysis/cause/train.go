package cause

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// train is one train as the server may have it.
type train struct {
	sim.Train
	exists, failed bool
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

// absent is a train that does not exist.
func absent(id protocol.GUID) (t train) {
	t.ID = id
	return t
}

func (t *train) clone() train {
	clone := *t
	clone.Train = t.Clone()
	return clone
}

func cloneWorld(world []train) []train {
	clone := make([]train, len(world))
	for i := range world {
		clone[i] = world[i].clone()
	}
	return clone
}

func (t *train) restore(from *protocol.Train, rails *sim.Graph, data *sim.TrainData) {
	t.exists, t.failed = true, t.Load(from, rails, data) != nil
}

func (t *train) place(at *protocol.RailPosition, rails *sim.Graph, data *sim.TrainData) {
	moved := t.Snapshot()
	moved.RailPosition = at
	t.restore(&moved, rails, data)
}

// sent returns the train's hashed state, or nil if it does not exist.
func (t *train) sent() *protocol.Train {
	if !t.exists {
		return nil
	}
	return new(t.Snapshot())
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
	if t.ApplyDiff(diff, rails) != nil {
		t.failed = true
	} else if diff.IsReversedThisTick {
		t.did |= reversing
	}
}

// stepper steps trains through sim's hooks, and notes what each step involved.
type stepper struct {
	data    *sim.TrainData
	work    *int
	rules   sim.Rules
	physics *physics
	rails   *sim.Graph
	train   *train
	crossed int
}

func newStepper(data *sim.TrainData, work *int) *stepper {
	s := &stepper{data: data, work: work}
	s.rules = sim.Rules{Motion: s.accelerate, Arrive: s.arrive, Cross: s.cross}
	return s
}

// step runs one tick under some physics, or under the game's if that is nil.
func (s *stepper) step(t *train, p *physics, rails *sim.Graph) {
	if t.failed {
		return
	}
	before := t.Speed
	s.train, s.physics, s.rails, s.crossed = t, p, rails, 0
	if t.Step(rails, s.data, &s.rules) != nil {
		t.failed = true
	}
	t.noteActivity(before)
}

func (s *stepper) accelerate(t *sim.Train) (distance int32, err error) {
	if s.physics == nil {
		distance, err = t.Body().Step(&t.Motion, t.Mascon)
	} else {
		distance, err = s.physics.step(t)
	}
	s.train.travelled += int64(distance)
	return distance, err
}

func (s *stepper) arrive(t *sim.Train, arrival sim.Arrival) {
	s.train.lost += int64(arrival.Left)
	if arrival.Speed != 0 {
		s.train.did |= reachingTarget
	}
	if s.physics != nil && s.physics.arrive != nil {
		s.physics.arrive(t, arrival)
	}
}

func (s *stepper) cross(t *sim.Train, next *sim.Node, left int32) (*sim.Node, int32) {
	// maxNodesPerTick bounds the work of an explanation that sends a train off at an absurd speed.
	const maxNodesPerTick = 4096
	*s.work += 2
	if next != t.Target {
		*s.work += int(s.rails.Slots()) / 16 // the path search was a long one
	}
	s.crossed++
	switch {
	case s.crossed > maxNodesPerTick:
		s.train.failed = true
		return nil, 0
	case next == nil:
		s.train.lost += int64(left)
		return nil, 0
	case s.physics != nil && s.physics.nodeEndsMove:
		left = 0
	}
	s.train.did |= crossingNode
	return next, left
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
	case t.Mascon > 0:
		t.did |= powering
	case t.Mascon < 0:
		t.did |= braking
	default:
		t.did |= coasting
	}
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
