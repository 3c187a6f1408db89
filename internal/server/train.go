package server

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// train is the server's own train.
//
// WHY_NEW_IMPLEMENTATION: the server decides where a train goes and the replica follows a target. One loop for both
// would agree with itself whatever it did.
type train struct {
	id protocol.GUID
	sim.Motion
	mascon, branch int32
	cars           []protocol.Car
	body           sim.Body
	position       sim.Position

	schedule
	// votes and branchInput are the riders' input for the coming tick.
	votes, branchInput int32
	// masconError is added to the next diff, but not to the lever.
	masconError int32
	// editsHeldUntil keeps changes away from a train that a fault is meant to show on.
	editsHeldUntil uint32
}

func (t *train) snapshot() protocol.Train {
	return protocol.Train{RailPosition: t.position.Snapshot(), Simulation: protocol.Simulation{
		TrainID: t.id, CurrentSpeed: t.Speed, AccumulatedDistance: t.Accumulated, MasconLevel: t.mascon,
		Cars: t.cars, ManualBranchSelectionIndex: t.branch,
	}}
}

func (t *train) carIndex(id protocol.CarID) int {
	return slices.IndexFunc(t.cars, func(car protocol.Car) bool { return car.ID == id })
}

func (t *train) head() *sim.Node { return t.position.Nodes[0] }

// trainMove is what one train did in one tick.
type trainMove struct {
	diff protocol.Diff
	// crossed is the head node at the start, and then each node that the train was extended to.
	crossed []*sim.Node
	// needsSnapshot is set if no diff can take a client to the same state.
	needsSnapshot bool
}

// moveTrains runs one tick. It returns the diffs, and the trains that need a snapshot after them.
func (w *world) moveTrains() (diffs []protocol.Diff, needsSnapshot []*train) {
	diffs = make([]protocol.Diff, 0, len(w.trains))
	var j trainMove
	for _, t := range w.trains {
		quiet := protocol.Diff{TrainID: t.id, ApproachingNodeID: protocol.NoNode}
		j = trainMove{diff: quiet, crossed: j.crossed[:0]}
		mascon, branch := t.mascon, t.branch
		w.update(t, &j)
		j.diff.MasconLevelDiff, j.diff.ManualBranchSelectionIndexDiff = t.mascon-mascon+t.masconError, t.branch-branch
		t.votes, t.branchInput, t.masconError = 0, 0, 0
		if j.needsSnapshot || !w.clientFollows(j.crossed) {
			// A docking flag that the client does not reach would outlive the snapshot, and stop it later.
			j.diff.IsNowDockingSpeedZero = false
			needsSnapshot = append(needsSnapshot, t)
		}
		if j.diff != quiet {
			diffs = append(diffs, j.diff)
		}
	}
	return diffs, needsSnapshot
}

func (w *world) update(t *train, j *trainMove) {
	var steps bool
	if t.auto {
		steps = w.driveBySchedule(t, j)
	} else {
		steps = w.driveByHand(t, j)
	}
	if !steps {
		return
	}
	// Above this speed the power is constant, so the force falls.
	const constantPowerSpeed = 10
	if t.mascon > 0 && t.Speed > constantPowerSpeed {
		t.mascon = int32(float64(t.mascon) * (constantPowerSpeed / t.Speed))
	}
	if t.mascon > 0 && t.body.Power() <= 0 {
		t.mascon = 0
	}
	distance, err := w.step(t)
	if err == nil {
		err = w.move(t, distance, j)
	}
	if err != nil {
		t.Motion, j.needsSnapshot = sim.Motion{}, true
	}
}

func (w *world) driveByHand(t *train, j *trainMove) bool {
	if t.docked {
		t.docked, t.mascon = false, 0
		return false
	}
	if t.votes < 0 && t.Speed == 0 && w.reverse(t, j) {
		t.votes = -t.votes
	}
	t.mascon = max(-1, min(t.votes, 1)) * w.data.MasconMax()
	t.branch += t.branchInput
	return true
}

func (w *world) reverse(t *train, j *trainMove) bool {
	turned := t.position.Clone()
	if turned.Reverse(w.rails) != nil {
		return false
	}
	cars := slices.Clone(t.cars)
	slices.Reverse(cars)
	for i := range cars {
		cars[i].IsFacingForward = !cars[i].IsFacingForward
	}
	t.position, t.cars, j.diff.IsReversedThisTick = turned, cars, true
	return true
}

func (w *world) move(t *train, distance int32, j *trainMove) error {
	const maxNodesPerTick = 4096
	j.crossed = append(j.crossed, t.head())
	for len(j.crossed) < maxNodesPerTick {
		moved, err := t.position.Forward(w.rails, distance)
		if err != nil {
			return err
		}
		distance -= moved
		t.remaining -= int64(moved)
		if t.auto && t.position.DistanceToNext == 0 && t.head() == t.stop {
			t.Motion, t.docked, t.waited = sim.Motion{}, true, 0
			j.diff.IsNowDockingSpeedZero, j.diff.ApproachingNodeID = true, t.head().ID
			return nil
		}
		if distance == 0 {
			return nil
		}
		next := w.nextNode(t, j)
		if next == nil {
			return nil
		}
		t.position.Extend(w.rails, next)
		j.crossed, j.diff.ApproachingNodeID = append(j.crossed, next), next.ID
	}
	j.needsSnapshot = true
	return nil
}

func (w *world) nextNode(t *train, j *trainMove) *sim.Node {
	if t.auto {
		path := w.pathFrom(&t.position, t.stop)
		if len(path) < 2 {
			t.auto, t.mascon, t.Accumulated, j.needsSnapshot = false, 0, 0, true
			return nil
		}
		t.remaining = w.rails.Length(path)
		return path[1]
	}
	branches := w.leftToRight(t.head())
	switch count := int32(len(branches)); count {
	case 0:
		w.stopAtDeadEnd(t)
		return nil
	case 1:
		return branches[0]
	default:
		// The previous branch adds 1 and lies to the left; index 0 is the leftmost, and the choice wraps round.
		chosen := branches[(-t.branch%count+count)%count]
		t.branch = 0
		return chosen
	}
}

func (w *world) leftToRight(from *sim.Node) []*sim.Node {
	var branches []*sim.Node
	for _, edge := range w.rails.Edges(from.ID) {
		branches = append(branches, w.rails.Node(edge.ToNodeID))
	}
	bearing := func(to *sim.Node) float64 {
		hx, hz := float64(from.FrontControlPoint.X), float64(from.FrontControlPoint.Z)
		dx, dz := float64(to.OriginPoint.X-from.OriginPoint.X), float64(to.OriginPoint.Z-from.OriginPoint.Z)
		return math.Round(1e6 * math.Atan2(hz*dx-hx*dz, hx*dx+hz*dz))
	}
	slices.SortStableFunc(branches, func(a, b *sim.Node) int { return int(bearing(a) - bearing(b)) })
	return branches
}

// clientFollows reports whether a client, told only the last node, would cross the same ones.
func (w *world) clientFollows(crossed []*sim.Node) bool {
	for i := 0; i < len(crossed)-1; i++ {
		if path, _ := w.rails.Path(crossed[i], crossed[len(crossed)-1]); len(path) < 2 || path[1] != crossed[i+1] {
			return false
		}
	}
	return true
}
