package cause

import (
	"encoding/json"
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// trial is one train going wrong between two points: from one state, the server and the game come to different ones.
type trial struct {
	stretch  *stretch
	index    int
	train    protocol.GUID
	from, to int
	// A state is nil where the train does not exist.
	before, game, server *protocol.Train
	differs              sim.Fields
	// steps are those in which it may have gone wrong. There is always one.
	steps []step
}

// wrongTrials has one for each train that differs from the reference.
func (s *stretch) wrongTrials() (all []trial) {
	for _, i := range s.differingTrains() {
		all = append(all, s.wrongTrial(i))
	}
	// With only one train to blame, the first bad hash is its doing.
	if len(all) == 1 && all[0].from == s.good && s.bad > s.good && !s.railsDiffer {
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
	return trial{
		stretch: s, index: index, train: s.ids[index], from: from, to: to,
		before: s.follow(new(hypothesis), index, from).sent(), game: game.sent(), server: server,
		differs: s.differences(game, server, s.graphs[to]), steps: s.stepsBetween(index, from, to),
	}
}

// stepsBetween returns a train's steps. If it made none, it makes one up that stands for the moment.
func (s *stretch) stepsBetween(index, from, to int) (steps []step) {
	for _, one := range s.steps[index] {
		if from <= one.point && one.point < to {
			steps = append(steps, one)
		}
	}
	if len(steps) == 0 {
		moment := step{train: s.ids[index], point: from, tick: s.tickAt(from)}
		for _, near := range s.steps[index] {
			if near.point < from || moment.did == 0 {
				moment.did, moment.cars, moment.speed = near.did&^events, near.cars, near.speed
			}
		}
		moment.did.addIf(afterEvent, s.justReplaced(index, from))
		steps = append(steps, moment)
	}
	return steps
}

// rightSteps are the steps that a hash has verified, and those of the trains that agree with the reference.
func (s *stretch) rightSteps() (right []step) {
	for i, steps := range s.steps {
		agrees := s.reference != nil && s.differing[i] == 0 && s.replacedAt(i, s.good) < 0
		for _, one := range steps {
			if one.point < s.good || agrees {
				right = append(right, one)
			}
		}
	}
	return right
}

// ticks returns the first and the last tick in which it may have gone wrong.
func (t *trial) ticks() (first, last uint32) {
	return min(t.stretch.tickAt(t.from), t.steps[0].tick), t.steps[len(t.steps)-1].tick
}

// inLastBits reports whether nothing differs that rounding could not explain.
func (t *trial) inLastBits() bool {
	const fewUlps, fewUnits = 64, 1e-9
	if t.game == nil || t.differs&^(sim.FieldSpeed|sim.FieldAccumulated) != 0 {
		return false
	}
	game, server := &t.game.Simulation, &t.server.Simulation
	return ulps(game.CurrentSpeed, server.CurrentSpeed) <= fewUlps &&
		math.Abs(game.AccumulatedDistance-server.AccumulatedDistance) < fewUnits
}

// Example is the shortest stretch that is known to go wrong, with exact values. It makes a unit test of a server.
type Example struct {
	// Server and Game are from after the step of Tick, and before the next step.
	Tick  uint32        `json:"tick"`
	Train protocol.GUID `json:"train"`
	// Before is the train ahead of the first step, and is null if it did not exist.
	Before State `json:"before"`
	// Diff has one entry for each step, in order. It is empty if the train changed between two steps.
	Diff []StepDiff `json:"diff"`
	// Server and Game have the fields in which the two sides differ afterwards.
	Server State `json:"server"`
	Game   State `json:"game"`
}

// State is some fields of a train, under the names and in the forms that they have in an incident's diff.
type State map[string]json.RawMessage

// StepDiff is what a bundle said of a train.
type StepDiff struct {
	Tick            uint32 `json:"tick"`
	Mascon          int32  `json:"mascon,omitempty"`
	BranchIndex     int32  `json:"branch_index,omitempty"`
	Reversed        bool   `json:"reversed,omitempty"`
	Docking         bool   `json:"docking,omitempty"`
	ApproachingNode *int32 `json:"approaching_node,omitempty"`
}

// example is nil for a trial that is too long to learn from, or in which the train is replaced.
func (t *trial) example() *Example {
	const mostSteps = 12
	s := t.stretch
	points := s.stepPoints(t.from, t.to)
	if at := s.replacedAt(t.index, t.from); len(points) > mostSteps || (at >= 0 && at < t.to) {
		return nil
	}
	e := &Example{
		Tick: s.lastStepped(t.to), Train: t.train, Diff: []StepDiff{},
		Server: stateOf(t.server, t.differs), Game: stateOf(t.game, t.differs),
	}
	if t.before != nil {
		e.Before = stateOf(t.before, sim.AllFields&^sim.FieldExists)
	}
	for _, point := range points {
		d := s.diffAt(point, t.index)
		diff := StepDiff{
			Tick: s.tickAt(point), Mascon: d.MasconLevelDiff, BranchIndex: d.ManualBranchSelectionIndexDiff,
			Reversed: d.IsReversedThisTick, Docking: d.IsNowDockingSpeedZero,
		}
		if d.ApproachingNodeID != protocol.NoNode {
			diff.ApproachingNode = &d.ApproachingNodeID
		}
		e.Diff = append(e.Diff, diff)
	}
	return e
}

func stateOf(t *protocol.Train, fields sim.Fields) State {
	state := State{}
	for field := range fields.All() {
		state[field.Name] = field.JSON(t)
	}
	return state
}

// shortest returns the trial with the fewest steps. One that ends in a snapshot goes before one that was worked out.
func shortest(trials []trial) *trial {
	length := func(t trial) int {
		steps := 2 * max(1, len(t.stretch.stepPoints(t.from, t.to)))
		if t.to < t.stretch.end {
			steps++
		}
		return steps
	}
	return new(slices.MinFunc(trials, func(a, b trial) int { return length(a) - length(b) }))
}
