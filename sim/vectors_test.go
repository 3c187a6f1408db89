package sim_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

func vectors[T any](t *testing.T, file, key string) (cases []T) {
	var all map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(fixture.Read(t, "traces/"+file), &all))
	require.NoError(t, json.Unmarshal(all[key], &cases))
	require.NotEmpty(t, cases)
	return cases
}

func TestMotionVectors(t *testing.T) {
	for _, c := range vectors[struct {
		Name                       string
		MotionParameters           json.RawMessage
		Cars                       []struct{ TractionForce, Weight int32 }
		Speed, AccumulatedDistance float64
		MasconLevel                int32
		Want                       struct {
			SpeedBits, AccumulatedDistanceBits string
			Distance                           int32
			Fail                               bool
		}
	}](t, "vectors.json", "motion") {
		var types []string
		var cars []protocol.Car
		for i, car := range c.Cars {
			types = append(types, fmt.Sprintf(`{"trainCarGuid":%q,"tractionForce":%d}`, guid(i), car.TractionForce))
			cars = append(cars, protocol.Car{TypeID: guid(i), Weight: car.Weight})
		}
		data, err := sim.ParseTrainData(fmt.Appendf(nil, `{"trainCars":[%s],"motionParameters":%s}`,
			strings.Join(types, ","), c.MotionParameters))
		require.NoError(t, err)
		body, err := data.Body(cars)
		require.NoError(t, err)
		motion := sim.Motion{Speed: c.Speed, Accumulated: c.AccumulatedDistance}
		distance, err := body.Step(&motion, c.MasconLevel)
		if assert.Equal(t, c.Want.Fail, err != nil, c.Name); err == nil {
			assert.Equal(t, c.Want.SpeedBits, fmt.Sprintf("0x%016x", math.Float64bits(motion.Speed)), c.Name)
			assert.Equal(t, c.Want.AccumulatedDistanceBits,
				fmt.Sprintf("0x%016x", math.Float64bits(motion.Accumulated)), c.Name)
			assert.Equal(t, c.Want.Distance, distance, c.Name)
		}
	}
}

func TestHashVectors(t *testing.T) {
	for scheme, file := range map[sim.Scheme]string{sim.Additive: "vectors.json",
		sim.FNV: "vectors-fnv-inferred.json"} {
		for i, c := range vectors[protocol.TrainFullSnapshot](t, file, "trainHashes") {
			assert.Equal(t, c.UnitsHash, sim.HashTrains(scheme, c.Snapshots), "%s trains %d", scheme, i)
		}
		for i, c := range vectors[protocol.RailGraph](t, file, "railHashes") {
			assert.Equal(t, c.GraphHash, sim.NewGraph(&c).Hash(scheme), "%s rails %d", scheme, i)
		}
	}
}

func TestPathVectors(t *testing.T) {
	for _, c := range vectors[struct {
		Name                   string
		NodeCount, Start, Goal int32
		Edges                  [][3]int32
		Path                   []int32
	}](t, "vectors.json", "paths") {
		g := graph(c.NodeCount, c.Edges...)
		path, err := g.Path(g.Node(c.Start), g.Node(c.Goal))
		require.NoError(t, err)
		assert.Equal(t, c.Path, ids(path), c.Name)
	}
}

func TestPositionVectors(t *testing.T) {
	type place struct {
		NodeIDs            []int32
		DistanceToNextNode int32
		Moved              int32
		Fail               bool
	}
	for _, c := range vectors[struct {
		place
		Name, Op         string
		LineLengths      []int32
		TrainLength, Arg int32
		Want             place
	}](t, "vectors.json", "positions") {
		g := line(c.LineLengths...)
		var moved int32
		p, err := sim.NewPosition(g, position(c.TrainLength, c.DistanceToNextNode, c.NodeIDs...))
		switch c.Op {
		case "forward":
			moved, err = p.Forward(g, c.Arg)
		case "reverse":
			err = p.Reverse(g)
		case "extend":
			p.Extend(g, g.Node(c.Arg))
		}
		if assert.Equal(t, c.Want.Fail, err != nil, c.Name); err == nil {
			assert.Equal(t, c.Want, place{NodeIDs: ids(p.Nodes), DistanceToNextNode: p.DistanceToNext, Moved: moved},
				c.Name)
		}
	}
}
