package world

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Train is the server's own train.
//
// WHY_NEW_IMPLEMENTATION: the server decides where a train goes and the replica follows a target. One loop for both
// would agree with itself whatever it did.
type Train struct {
	ID protocol.GUID
	sim.Motion
	Mascon, Branch int32
	Cars           []protocol.Car
	Body           sim.Body
	Position       sim.Position

	schedule
	// votes and BranchInput are the riders' input for the coming tick.
	votes, BranchInput int32
	// editsHeldUntil keeps changes away from a train until that tick.
	editsHeldUntil uint32
	untold         untold
}

// untold is what a command has done to a train, and clients are to learn only from the next diff.
type untold struct {
	mascon   int32
	reversed bool
}

// Snapshot returns the train as clients get it.
func (t *Train) Snapshot() protocol.Train {
	return protocol.Train{RailPosition: t.Position.Snapshot(), Simulation: protocol.Simulation{
		TrainID: t.ID, CurrentSpeed: t.Speed, AccumulatedDistance: t.Accumulated, MasconLevel: t.Mascon,
		Cars: t.Cars, ManualBranchSelectionIndex: t.Branch,
	}}
}

// CarIndex returns the place of a car from the head, or -1.
func (t *Train) CarIndex(id protocol.CarID) int {
	return slices.IndexFunc(t.Cars, func(car protocol.Car) bool { return car.ID == id })
}

// Head returns the node that the train is approaching.
func (t *Train) Head() *sim.Node { return t.Position.Nodes[0] }

// trainMove is what one train did in one tick.
type trainMove struct {
	diff protocol.Diff
	// crossed is the head node at the start, and then each node that the train was extended to.
	crossed []*sim.Node
	// needsSnapshot is set if no diff can take a client to the same state.
	needsSnapshot bool
	// mayTurn is set in the one tick in which the game lets a train on auto-run turn round.
	mayTurn bool
}

// moveTrains runs one tick. It returns the diffs, and the trains that need a snapshot after them.
func (w *World) moveTrains() (diffs []protocol.Diff, needsSnapshot []*Train) {
	diffs = make([]protocol.Diff, 0, len(w.Trains))
	var move trainMove
	for _, t := range w.Trains {
		quiet := protocol.Diff{TrainID: t.ID, ApproachingNodeID: protocol.NoNode}
		move = trainMove{diff: quiet, crossed: move.crossed[:0]}
		mascon, branch := t.Mascon, t.Branch
		w.update(t, &move)
		move.diff.MasconLevelDiff = t.Mascon - mascon + t.untold.mascon
		move.diff.IsReversedThisTick = move.diff.IsReversedThisTick != t.untold.reversed
		move.diff.ManualBranchSelectionIndexDiff = t.Branch - branch
		t.votes, t.BranchInput, t.untold = 0, 0, untold{}
		if move.needsSnapshot || (!w.clientFollows(move.crossed) && !w.desyncs(OtherRoute, t)) {
			// A docking flag that the client does not reach would outlive the snapshot, and stop it later.
			move.diff.IsNowDockingSpeedZero = false
			needsSnapshot = append(needsSnapshot, t)
		}
		if move.diff != quiet {
			diffs = append(diffs, move.diff)
		}
	}
	return diffs, needsSnapshot
}

func (w *World) update(t *Train, move *trainMove) {
	var steps bool
	if t.Auto {
		steps = w.driveBySchedule(t, move)
	} else {
		steps = w.driveByHand(t, move)
	}
	if !steps {
		return
	}
	// Above this speed the power is constant, so the force falls.
	const constantPowerSpeed = 10
	if t.Mascon > 0 && t.Speed > constantPowerSpeed {
		t.Mascon = int32(float64(t.Mascon) * (constantPowerSpeed / t.Speed))
	}
	if t.Mascon > 0 {
		t.Mascon = w.fuelledLever(t)
	}
	distance, err := w.step(t)
	if err == nil {
		err = w.move(t, distance, move)
	}
	if err != nil {
		t.Motion, move.needsSnapshot = sim.Motion{}, true
	}
}

// fuelledLever scales the lever down to the share of the traction that has fuel.
func (w *World) fuelledLever(t *Train) int32 {
	if t.Body.Power() <= 0 {
		return 0
	}
	if len(w.unfuelled) == 0 {
		return t.Mascon
	}
	var fuelled, all int64
	for _, car := range t.Cars {
		carType, _ := w.Data.CarType(car.TypeID)
		all += int64(carType.Traction)
		if !w.unfuelled[car.ID] {
			fuelled += int64(carType.Traction)
		}
	}
	return int32(int64(t.Mascon) * fuelled / all)
}

func (w *World) driveByHand(t *Train, move *trainMove) bool {
	if t.Docked {
		t.Docked, t.Mascon = false, 0
		return false
	}
	if t.votes < 0 && t.Speed == 0 && w.Reverse(t) {
		move.diff.IsReversedThisTick = true
		t.votes = -t.votes
	}
	t.Mascon = max(-1, min(t.votes, 1)) * w.Data.MasconMax()
	t.Branch += t.BranchInput
	return true
}

// Reverse turns a train round, and reports whether it could.
func (w *World) Reverse(t *Train) bool {
	turned := t.Position.Clone()
	if turned.Reverse(w.Rails) != nil {
		return false
	}
	cars := slices.Clone(t.Cars)
	slices.Reverse(cars)
	for i := range cars {
		cars[i].IsFacingForward = !cars[i].IsFacingForward
	}
	t.Position, t.Cars = turned, cars
	return true
}

func (w *World) move(t *Train, distance int32, move *trainMove) error {
	const maxNodesPerTick = 4096
	move.crossed = append(move.crossed, t.Head())
	for len(move.crossed) < maxNodesPerTick {
		moved, err := t.Position.Forward(w.Rails, distance)
		if err != nil {
			return err
		}
		distance -= moved
		t.Remaining -= int64(moved)
		if t.Auto && t.Position.DistanceToNext == 0 && t.Head() == t.Stop {
			t.Motion, t.Docked, t.waited = sim.Motion{}, w.dock(t), 0
			move.diff.IsNowDockingSpeedZero, move.diff.ApproachingNodeID = true, t.Head().ID
			return nil
		}
		if distance == 0 {
			return nil
		}
		if move.mayTurn && moved == 0 && w.turnToLeave(t) {
			move.mayTurn, move.diff.IsReversedThisTick, move.crossed[0] = false, true, t.Head()
			continue
		}
		move.mayTurn = false
		next := w.nextNode(t, move)
		if next == nil {
			return nil
		}
		t.Position.Extend(w.Rails, next)
		move.crossed, move.diff.ApproachingNodeID = append(move.crossed, next), next.ID
	}
	move.needsSnapshot = true
	return nil
}

func (w *World) nextNode(t *Train, move *trainMove) *sim.Node {
	if t.Auto {
		path := w.pathFrom(&t.Position, t.Stop)
		if len(path) < 2 {
			w.giveUp(t, move, AutoRunGaveUp)
			return nil
		}
		t.Remaining = w.Rails.Length(path)
		return path[1]
	}
	branches := w.leftToRight(t.Head())
	switch count := int32(len(branches)); count {
	case 0:
		if !w.Stream.anyHook(func(h *Hooks) bool { return h.KeepsSpeed != nil && h.KeepsSpeed(t) }) {
			t.Speed = 0
		}
		return nil
	case 1:
		return branches[0]
	default:
		// The previous branch adds 1 and lies to the left; index 0 is the leftmost, and the choice wraps round.
		chosen := (-t.Branch%count + count) % count
		if w.gameRules {
			chosen = max(0, min(straightest(t.Head(), branches)-t.Branch, count-1))
		}
		t.Branch = 0
		return branches[chosen]
	}
}

func (w *World) leftToRight(from *sim.Node) []*sim.Node {
	var branches []*sim.Node
	for _, edge := range w.Rails.Edges(from.ID) {
		branches = append(branches, w.Rails.Node(edge.ToNodeID))
	}
	slices.SortStableFunc(branches, func(a, b *sim.Node) int { return int(bearing(from, a) - bearing(from, b)) })
	return branches
}

// straightest returns the index of the first branch that turns least.
func straightest(from *sim.Node, branches []*sim.Node) int32 {
	least := slices.MinFunc(branches, func(a, b *sim.Node) int {
		return int(math.Abs(bearing(from, a)) - math.Abs(bearing(from, b)))
	})
	return int32(slices.Index(branches, least))
}

// bearing is how far to the right of straight on a node lies, in microradians.
func bearing(from, to *sim.Node) float64 {
	hx, hz := float64(from.FrontControlPoint.X), float64(from.FrontControlPoint.Z)
	dx, dz := float64(to.OriginPoint.X-from.OriginPoint.X), float64(to.OriginPoint.Z-from.OriginPoint.Z)
	return math.Round(1e6 * math.Atan2(float64(hz*dx)-float64(hx*dz), float64(hx*dx)+float64(hz*dz)))
}

// clientFollows reports whether a client, told only the last node, would cross the same ones.
func (w *World) clientFollows(crossed []*sim.Node) bool {
	for i := 0; i < len(crossed)-1; i++ {
		if path, _ := w.Rails.Path(crossed[i], crossed[len(crossed)-1]); len(path) < 2 || path[1] != crossed[i+1] {
			return false
		}
	}
	return true
}
