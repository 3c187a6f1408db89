package cause

import (
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// slip is what is counted of one train going wrong. It holds no state, so a run can keep it.
type slip struct {
	// steps are those in which it may have gone wrong. There is always one.
	steps   []step
	differs sim.Fields
	// between are the ticks of the last step before the two states that showed it, and of the last step within.
	between [2]uint32
	// part is the thing that diffs set which has come out otherwise, if any.
	part string
	// lastBits is set if nothing differs that rounding could not explain.
	lastBits bool

	// workedOut is set if the server's state is simulated, and was not seen.
	workedOut bool
	// settled is the kind, if the event that gives it leaves no doubt of that.
	settled Kind
	// changed is set if one change between two steps gives it, and round if that is to a value which a step does not
	// give by itself. spread is set if no one event gives it.
	changed, round, spread bool
	// inStep is set if one step with a round speed of its own gives it.
	inStep bool
}

func (w slip) train() protocol.GUID { return w.steps[0].train }

func (w *slip) did() (all circumstances) {
	for _, s := range w.steps {
		all |= s.did
	}
	return all
}

// mayBe reports whether two slips can be the same one, seen between other snapshots.
func (w *slip) mayBe(other slip) bool {
	a, b := w.between, other.between
	return w.train() == other.train() && (a == b || (a[0] < b[1] && b[0] < a[1]) || w.at(b) || other.at(a))
}

// at reports whether a slip came between two steps, within some ticks.
func (w *slip) at(ticks [2]uint32) bool {
	return w.between[0] == w.between[1] && ticks[0] <= w.between[0] && w.between[0] <= ticks[1]
}

// goesWith reports whether two slips can be cases of one bug.
func (w *slip) goesWith(other *slip) bool {
	if w.settled != "" || other.settled != "" {
		return w.settled == other.settled && w.part == other.part
	}
	return family(w.differs.Root()) == family(other.differs.Root())
}

// family is the fields that one bug with some root may show in.
func family(root sim.Fields) sim.Fields {
	if root&sim.MotionFields != 0 {
		return sim.MotionFields
	}
	return root
}

// trial is a slip with its states: from one state, the server and the game come to different ones.
type trial struct {
	slip
	stretch  *stretch
	index    int
	from, to int
	// A state is nil where the train does not exist.
	before, game, server *protocol.Train
	// right are the train's other steps in the stretch, if it was worked out.
	right []step
}

// wrongTrials has one for each train that differs from the reference. One that the game cannot simulate has no values
// to compare.
func (s *stretch) wrongTrials() (all []trial) {
	for _, i := range s.differingTrains() {
		if s.atEnd[i].failed == nil {
			all = append(all, s.wrongTrial(i))
		}
	}
	// With only one train to blame, the first bad hash is its doing.
	if len(all) == 1 && s.failure() == nil && all[0].from == s.good && s.bad > s.good && !s.railsDiffer {
		all[0].steps = s.stepsBetween(all[0].index, s.good, s.bad)
	}
	return all
}

func (s *stretch) wrongTrial(index int) trial {
	// A snapshot event erases all that went before it.
	from := s.good
	for at := s.replacedAt(index, from); at >= 0; at = s.replacedAt(index, from) {
		from = at + 1
	}
	return s.newTrial(index, from, s.end, s.reference.trains[index])
}

func (s *stretch) newTrial(index, from, to int, server *protocol.Train) trial {
	game := s.follow(new(hypothesis), index, to)
	t := trial{
		stretch: s, index: index, from: from, to: to,
		before: s.follow(new(hypothesis), index, from).sent(), game: game.sent(), server: server,
	}
	t.differs, t.steps = s.differences(game, server, s.graphs[to]), s.stepsBetween(index, from, to)
	if !game.exists {
		t.steps[len(t.steps)-1].did &= requests
	}
	t.between = [2]uint32{s.lastStepped(from), s.lastStepped(to)}
	t.lastBits, t.part = inLastBits(t.game, server), t.missedPart()
	return t
}

// stepsBetween returns a train's steps. If it made none, it makes one up that stands for the moment.
func (s *stretch) stepsBetween(index, from, to int) (steps []step) {
	moment := step{train: s.ids[index], point: from, tick: s.tickAt(from)}
	for _, one := range s.steps[index] {
		if from <= one.point && one.point < to {
			steps = append(steps, one)
		} else if one.point < from || moment.did == 0 {
			moment = one
			moment.point, moment.tick, moment.did = from, s.tickAt(from), one.did&^events
		}
	}
	if len(steps) == 0 {
		steps = []step{moment}
	}
	steps[len(steps)-1].did |= s.requestsBefore(index, to)
	return steps
}

// rightSteps are the steps that a hash or the reference has borne out, before any snapshot event erased what they did.
func (s *stretch) rightSteps() (right []step) {
	hashed := make([]bool, s.end+1)
	for _, c := range s.checks[:s.firstBad] {
		hashed[c.point] = true
	}
	borneOut := make([]bool, s.end+1)
	for i, steps := range s.steps {
		borneOut[s.end] = hashed[s.end] || (s.reference != nil && s.differing[i] == 0)
		for point := s.end - 1; point >= 0; point-- {
			borneOut[point] = hashed[point] || (borneOut[point+1] && !s.justReplaced(i, point+1))
		}
		right = append(right, filter(steps, func(one step) bool { return borneOut[one.point+1] })...)
	}
	return right
}

// ticks returns the first and the last tick in which it may have gone wrong.
func (t *trial) ticks() (first, last uint32) {
	return min(t.stretch.tickAt(t.from), t.steps[0].tick), t.steps[len(t.steps)-1].tick
}

func inLastBits(a, b *protocol.Train) bool {
	const fewUlps, fewUnits = 64, 1e-9
	return a != nil && sim.Compare(a, b)&^(sim.FieldSpeed|sim.FieldAccumulated) == 0 &&
		ulps(a.Simulation.CurrentSpeed, b.Simulation.CurrentSpeed) <= fewUlps &&
		math.Abs(a.Simulation.AccumulatedDistance-b.Simulation.AccumulatedDistance) < fewUnits
}

// The things that a diff sets, beside the lever and the branch index, as a rule has them.
const reversalPart, dockingPart, nodePart = "reversal", "docking", "node"

func (t *trial) missedPart() string {
	// If a train has turned or stopped on both sides, the diff was right, whatever else the step has done.
	switch {
	case t.game == nil || t.server == nil:
	case t.missesTurn(), t.differs.Root()&sim.PlaceFields != 0 && count(t.steps, step.reverses) > 1:
		return reversalPart
	case t.did()&docking != 0 && (t.goesOn() || t.docksOnOldFlag()):
		return dockingPart
	case t.missesNode():
		return nodePart
	}
	return ""
}

// goesOn reports whether the server's train has rolled on beyond the game's.
func (t *trial) goesOn() bool {
	ahead, found := lead(t.server.RailPosition, t.game.RailPosition, t.stretch.graphs[t.to])
	return t.differs&^sim.MotionFields == 0 && (t.differs&sim.FieldSpeed != 0 || ahead > 0 || !found)
}

// docksOnOldFlag reports whether clients dock the train in a tick whose diff does not say so. The game flags that very
// tick, so they have kept a flag that was sent by mistake.
func (t *trial) docksOnOldFlag() bool {
	return slices.ContainsFunc(t.steps, func(one step) bool {
		return one.did&docking != 0 && !t.stretch.diffAt(one.point, t.index).IsNowDockingSpeedZero
	})
}

// missesTurn reports whether the same cars are on both sides, and only one side has turned them round, or has turned
// them in another way.
func (t *trial) missesTurn() bool {
	game, server := t.game.Simulation.Cars, t.server.Simulation.Cars
	if t.differs.Root() != sim.FieldCars || t.differs&sim.FieldLength != 0 {
		return false
	}
	if t.did()&reversing == 0 {
		return slices.Equal(turned(game), server) && t.differs&sim.FieldNodes != 0
	}
	return all(game, func(car protocol.Car) bool {
		same := func(other protocol.Car) bool { return other.ID == car.ID && other.Weight == car.Weight }
		return slices.ContainsFunc(server, same)
	})
}

// missesNode reports whether the server took the train, at the game's speed, to nodes that no diff led clients to.
func (t *trial) missesNode() bool {
	game, server := nodesOf(t.game), nodesOf(t.server)
	if t.differs&^sim.PlaceFields != 0 || t.differs&sim.FieldNodes == 0 || len(game) == 0 || len(server) == 0 {
		return false
	}
	parted := !slices.Contains(game, server[0]) && !slices.Contains(server, game[0])
	return t.did()&held != 0 || (t.did()&atFork != 0 && parted)
}

func nodesOf(t *protocol.Train) []protocol.Dest {
	if t.RailPosition == nil {
		return nil
	}
	return t.RailPosition.RailNodes
}

// shortest returns the trial with the fewest steps, of those that differ in a field if any does.
func shortest(trials []trial, field sim.Fields) *trial {
	length := func(t trial) int {
		if t.differs&field == 0 {
			return math.MaxInt32
		}
		return max(1, len(t.stretch.stepPoints(t.from, t.to)))
	}
	return new(slices.MinFunc(trials, func(a, b trial) int { return length(a) - length(b) }))
}

func slipsOf(trials []trial) (slips []slip) {
	for _, t := range trials {
		slips = append(slips, t.slip)
	}
	return slips
}

func trainsOf[T interface{ train() protocol.GUID }](slips []T) (ids []protocol.GUID) {
	for _, w := range slips {
		ids = append(ids, w.train())
	}
	return distinct(ids)
}
