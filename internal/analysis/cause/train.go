package cause

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// train is one train as the server may have it.
type train struct {
	sim.Train
	exists bool
	// failed is where the game would have thrown.
	failed error
	// travelled sums the distances that the motion asked for.
	travelled int64
	// did is what the last tick involved, and unstopped its motion if no node had stopped it.
	did       circumstances
	unstopped sim.Motion
}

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

func (t *train) load(from *protocol.Train, rails *sim.Graph, data *sim.TrainData) {
	t.exists, t.failed = true, t.Load(from, rails, data)
}

// sent returns the train's hashed state, or nil if it does not exist.
func (t *train) sent() *protocol.Train {
	if !t.exists {
		return nil
	}
	return new(t.Snapshot())
}

func (t *train) applyDiff(diff protocol.Diff, rails *sim.Graph) {
	if err := t.ApplyDiff(&diff, rails); err != nil {
		t.failed = err
	}
	t.did.addIf(reversing, diff.IsReversedThisTick)
	t.did.addIf(leverMoved, diff.MasconLevelDiff != 0)
	t.did.addIf(branchChosen, diff.ManualBranchSelectionIndexDiff != 0)
	t.did.addIf(emptyDiff, diff == protocol.Diff{TrainID: t.ID, ApproachingNodeID: protocol.NoNode})
}

var reversal = protocol.Diff{IsReversedThisTick: true, ApproachingNodeID: protocol.NoNode}

func turned(cars []protocol.Car) []protocol.Car {
	cars = slices.Clone(cars)
	slices.Reverse(cars)
	for i := range cars {
		cars[i].IsFacingForward = !cars[i].IsFacingForward
	}
	return cars
}

// lead returns how many units the nose of one position is ahead of another's. They must have a node in common.
func lead(ahead, behind *protocol.RailPosition, rails *sim.Graph) (units int64, found bool) {
	if ahead == nil || behind == nil {
		return 0, false
	}
	past := func(p *protocol.RailPosition, node int) int64 {
		sum := -int64(p.DistanceToNextNode)
		for i := range node {
			if from, to := rails.Find(p.RailNodes[i+1]), rails.Find(p.RailNodes[i]); from != nil && to != nil {
				sum += int64(rails.Distance(from, to))
			}
		}
		return sum
	}
	for i, dest := range behind.RailNodes {
		if j := slices.Index(ahead.RailNodes, dest); j >= 0 {
			return past(ahead, j) - past(behind, i), true
		}
	}
	return 0, false
}

// stepper steps trains through sim's hooks, notes what each step involves, and counts the work of a search.
type stepper struct {
	data        *sim.TrainData
	work, limit int
	room        sim.SnapshotRoom
	rules       sim.Rules
	// now is the step that is under way.
	now struct {
		train   *train
		physics *physics
		rails   *sim.Graph
		crossed int
	}
}

func newStepper(data *sim.TrainData) *stepper {
	s := &stepper{data: data}
	s.rules = sim.Rules{Motion: s.accelerate, Arrive: s.arrive, Cross: s.cross}
	return s
}

// allow gives the next part of the search some work to spend.
func (s *stepper) allow(work int) { s.limit = s.work + work }

func (s *stepper) spent() bool { return s.work > s.limit }

// step applies diffs and runs one tick, under the game's physics if p is nil.
func (s *stepper) step(t *train, rails *sim.Graph, p *physics, diffs ...protocol.Diff) {
	s.work++
	t.did = 0
	for _, diff := range diffs {
		t.applyDiff(diff, rails)
	}
	if t.failed != nil {
		return
	}
	before := t.Speed
	s.now.train, s.now.physics, s.now.rails, s.now.crossed = t, p, rails, 0
	t.failed = t.Step(rails, s.data, &s.rules)
	if before == 0 && t.Speed == 0 {
		t.did |= standing
		return
	}
	t.did |= moving
	t.did.addIf(starting, before == 0)
	t.did.addIf(stopping, t.Speed == 0)
	t.did.addIf(underPower, t.Mascon > 0)
	t.did.addIf(braking, t.Mascon < 0)
	t.did.addIf(coasting, t.Mascon == 0)
	t.did.addIf(landing, t.Speed != 0 && t.Position.DistanceToNext == 0 && t.did&held == 0)
}

func (s *stepper) accelerate(t *sim.Train) (distance int32, err error) {
	if s.now.physics == nil {
		distance, err = t.Body().Step(&t.Motion, t.Mascon)
	} else {
		s.work += t.NumCars()
		distance, err = s.now.physics.step(t, s.data)
	}
	s.now.train.travelled += int64(distance)
	s.now.train.unstopped = t.Motion
	return distance, err
}

func (s *stepper) arrive(t *sim.Train, arrival sim.Arrival) {
	did, overruns := &s.now.train.did, arrival.Left > 0 && !arrival.Docked
	did.addIf(docking, arrival.Docked)
	did.addIf(atDeadEnd, overruns && arrival.DeadEnd)
	did.addIf(held, overruns && !arrival.DeadEnd)
	if p := s.now.physics; p != nil && p.arrive != nil {
		p.arrive(t, arrival)
	}
}

func (s *stepper) cross(t *sim.Train, next *sim.Node, left int32) (*sim.Node, int32) {
	// This bounds the work of an explanation that sends a train off at an absurd speed.
	const maxNodesPerTick = 4096
	s.work += 2
	if next != t.Target {
		s.work += int(s.now.rails.Slots()) / 16 // the search for a path was a long one
	}
	s.now.crossed++
	if next == nil || s.now.crossed > maxNodesPerTick {
		s.now.train.did |= held
		return nil, 0
	}
	s.now.train.did |= passingNode
	s.now.train.did.addIf(atFork, len(s.now.rails.Edges(t.Position.Nodes[0].ID)) > 1)
	if s.now.physics != nil && s.now.physics.nodeEndsMove {
		t.Position.Extend(s.now.rails, next)
		return nil, 0
	}
	return next, left
}

// differences compares a train with one that the server sent, which is nil if it has none.
func (s *stepper) differences(t *train, sent *protocol.Train, rails *sim.Graph) sim.Fields {
	if !t.exists {
		return sim.Compare(nil, sent)
	}
	own := t.SnapshotIn(&s.room)
	f := sim.Compare(own, sent)
	if f != 0 && f&^sim.PlaceFields == 0 {
		// A list that was sent untrimmed differs as sent, yet leaves a client in the same place.
		trimmed, err := sim.NewPosition(rails, sent.RailPosition)
		loaded := protocol.Train{Simulation: sent.Simulation, RailPosition: trimmed.Snapshot()}
		if err == nil && sim.Compare(own, &loaded) == 0 {
			f = 0
		}
	}
	if t.failed != nil && sent != nil {
		f |= sim.FieldNodes
	}
	return f
}
