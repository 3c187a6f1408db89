package sim_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

func TestRulesChangeTheStepOfACloneOnly(t *testing.T) {
	keepSpeed := func(t *sim.Train, arrival sim.Arrival) { t.Speed = arrival.Speed }
	for name, c := range map[string]struct {
		rules    *sim.Rules
		head     int32
		distance int32
		speed    float64
	}{
		"the game runs into the dead end": {nil, 4, 0, 0},
		"no hook is the game":             {&sim.Rules{}, 4, 0, 0},
		"Motion": {&sim.Rules{Motion: func(*sim.Train) (int32, error) { return 40, nil }}, 2,
			60, 10},
		"Arrive": {&sim.Rules{Arrive: keepSpeed}, 4, 0, 10},
		"Cross": {
			&sim.Rules{Cross: func(_ *sim.Train, next *sim.Node, _ int32) (*sim.Node, int32) { return next, 7 }},
			4, 293, 10,
		},
	} {
		w := world(t, line(5000, 300), train(10, position(1000, 100, 2, 0)))
		clone := w.TrainAt(0).Clone()
		require.NoError(t, clone.ApplyDiff(new(approach(4)), w.Rails()))
		require.NoError(t, clone.Step(w.Rails(), w.Data(), c.rules))
		assert.Equal(t, c.head, clone.Position.Nodes[0].ID, name)
		assert.Equal(t, c.distance, clone.Position.DistanceToNext, name)
		assert.Equal(t, c.speed, clone.Speed, name)
		assert.Equal(t, []int32{2, 0}, ids(w.TrainAt(0).Position.Nodes), name)
	}
}

func TestEachFieldIsComparedByItself(t *testing.T) {
	a, b := train(1, position(1000, 100, 2, 0)), train(2, position(900, 50, 4, 2))
	b.Simulation.AccumulatedDistance, b.Simulation.MasconLevel, b.Simulation.ManualBranchSelectionIndex = 0.5, 3, 1
	b.Simulation.Cars = nil
	require.Equal(t, sim.AllFields&^sim.FieldExists, sim.Compare(&a, &b))
	for field := range sim.Compare(&a, &b).All() {
		changed := protocol.Train{Simulation: a.Simulation, RailPosition: new(*a.RailPosition)}
		s, p := &changed.Simulation, changed.RailPosition
		map[string]func(){
			"speed":                func() { s.CurrentSpeed = b.Simulation.CurrentSpeed },
			"accumulated_distance": func() { s.AccumulatedDistance = 0.5 },
			"mascon":               func() { s.MasconLevel = 3 },
			"branch_index":         func() { s.ManualBranchSelectionIndex = 1 },
			"cars":                 func() { s.Cars = nil },
			"length":               func() { p.TrainLength = 900 },
			"distance_to_next":     func() { p.DistanceToNextNode = 50 },
			"nodes":                func() { p.RailNodes = b.RailPosition.RailNodes },
		}[field.Name]()
		assert.Equal(t, field.Is, sim.Compare(&a, &changed), field.Name)
		assert.Equal(t, field.Value(&b), field.Value(&changed), field.Name)
		assert.Equal(t, field.Is, sim.FieldNamed(field.Name))
	}
	assert.Equal(t, sim.FieldExists, sim.Compare(&a, nil))
	assert.Equal(t, "cars", (sim.FieldSpeed | sim.FieldCars).Name())
}

func TestAHashIsSolvedForOneTrain(t *testing.T) {
	for _, scheme := range []sim.Scheme{sim.Additive, sim.FNV} {
		ours := []protocol.Train{train(1, position(1000, 100, 2, 0)), train(2, position(900, 50, 4, 2))}
		ours[1].Simulation.TrainID = guid(7)
		for i := range ours {
			theirs := slices.Clone(ours)
			theirs[i].Simulation.MasconLevel = -12
			terms := sim.HashTerms(scheme, ours, sim.HashTrains(scheme, theirs))
			term := terms[ours[i].Simulation.TrainID]
			assert.True(t, term.Fits(&theirs[i]))
			assert.False(t, term.Fits(&ours[i]))
			has := uint32(ours[i].Simulation.MasconLevel)
			assert.Contains(t, term.Solve(&ours[i]), sim.SolvedWord{Part: sim.PartMascon, Has: has, Takes: 1<<32 - 12})
		}
	}
}

func TestAnEditThatChangesNothingGivesTheGamesHashes(t *testing.T) {
	for _, scheme := range []sim.Scheme{sim.Additive, sim.FNV} {
		w := world(t, line(5000, 300), train(10, position(1000, 100, 2, 0)))
		rules := sim.HashRules{Scheme: scheme, Edit: slices.Clone[[]sim.HashValue]}
		assert.Equal(t, w.TrainsHash(scheme), rules.Trains([]protocol.Train{w.TrainAt(0).Snapshot()}))
		assert.Equal(t, w.Rails().Hash(scheme), rules.Rails(w.Rails()))
	}
}
