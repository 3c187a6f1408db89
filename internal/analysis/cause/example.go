package cause

import (
	"encoding/json"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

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
		Tick: s.lastStepped(t.to), Train: t.train(), Diff: []StepDiff{},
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
