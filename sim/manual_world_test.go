package sim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// The manual's example world, with the vectors of its messages and its motion.

const exampleData = `{
  "trainCars": [
    {"trainCarGuid": "10c00000-0000-4000-8000-000000000001", "name": "Loco", ` +
	`"weight": 60000, "tractionForce": 320000, "length": 12}
  ],
  "motionParameters": {"friction": 35300, "airResistance": 117, ` +
	`"maxBrakeDecelerationKmhPerSecond": 11, "masconLevelMaximum": 16777216}
}`

const exampleTick, fullLever = 100, 1 << 24

func exampleGUID(text string) protocol.GUID {
	id, err := protocol.ParseGUID(text)
	if err != nil {
		panic(err)
	}
	return id
}

func exampleRails() *protocol.RailGraph {
	rails := &protocol.RailGraph{GraphTick: exampleTick, GraphTickSequenceID: 1}
	for id := range int32(6) {
		x, heading := []int32{-20, 0, 1}[id/2], float32(1-2*(id%2))
		rails.Nodes = append(rails.Nodes, protocol.RailNode{
			ID: id, GUID: exampleGUID(fmt.Sprint("a1a2a3a4-b1b2-c1c2-d1d2-e1e2e3e4e50", id)),
			Dest:        protocol.Dest{BlockPosition: protocol.BlockPosition{X: x, Z: 7}, IsFrontSide: id%2 == 0},
			OriginPoint: protocol.Vec3{X: float32(x), Z: 7.5}, FrontControlPoint: protocol.Vec3{X: heading},
			BackControlPoint: protocol.Vec3{X: -heading},
		})
	}
	for _, e := range [][3]int32{{0, 2, 20480}, {2, 4, 1024}, {3, 1, 20480}, {5, 3, 1024}} {
		rails.Connections = append(rails.Connections, protocol.RailEdge{
			FromNodeID: e[0], ToNodeID: e[1], Distance: e[2],
			RailType: exampleGUID("7a110000-0000-4000-8000-000000000001"), IsDrawable: true,
		})
	}
	rails.GraphHash = sim.NewGraph(rails).Hash(sim.Additive)
	return rails
}

func exampleTrains() []protocol.Train {
	nodes := exampleRails().Nodes
	return []protocol.Train{{
		Simulation: protocol.Simulation{
			TrainID: exampleGUID("00112233-4455-6677-8899-aabbccddeeff"), CurrentSpeed: 10.1, AccumulatedDistance: 0.25,
			Cars: []protocol.Car{{ID: 101, IsFacingForward: true,
				TypeID: exampleGUID("10c00000-0000-4000-8000-000000000001"), Weight: 60000}},
		},
		RailPosition: &protocol.RailPosition{TrainLength: 12288, DistanceToNextNode: 700,
			RailNodes: []protocol.Dest{nodes[2].Dest, nodes[0].Dest}},
	}}
}

func exampleWorld(t *testing.T) *sim.World {
	data, err := sim.ParseTrainData([]byte(exampleData))
	require.NoError(t, err)
	world, err := sim.NewWorld(data, sim.NewGraph(exampleRails()), exampleTrains())
	require.NoError(t, err)
	return world
}

// diagnostic writes CBOR in its diagnostic notation, with each item of a long array on a line of its own.
func diagnostic(t *testing.T, item []byte, indent string) string {
	text, err := cbor.Diagnose(item)
	require.NoError(t, err)
	var parts []cbor.RawMessage
	if len(text) <= 130 || cbor.Unmarshal(item, &parts) != nil {
		return indent + text
	}
	var lines []string
	for _, part := range parts {
		lines = append(lines, diagnostic(t, part, indent+" "))
	}
	return indent + "[" + strings.Join(lines, ",\n")[len(indent)+1:] + "]"
}

func withBytes(t *testing.T, frame []byte) string {
	return fmt.Sprintf("%s\nbytes: %x\n", diagnostic(t, frame, ""), frame)
}

func handshakeVector(t *testing.T) string {
	request := &protocol.Handshake{Identity: "steam:1"}
	reply := &protocol.HandshakeReply{Accepted: &protocol.Player{ID: 1, Seat: -1}}
	return withBytes(t, protocol.CBOR.EncodeCall(request.Tag(), 1, request)) + "\n" + withBytes(t,
		protocol.CBOR.EncodeCall(request.Tag(), 1, reply))
}

func railSnapshotVector(t *testing.T) string {
	return diagnostic(t, protocol.CBOR.EncodeEvent(&protocol.RailFullSnapshot{Snapshot: *exampleRails()}), "")
}

func trainSnapshotVector(t *testing.T) string {
	return diagnostic(t, protocol.CBOR.EncodeEvent(&protocol.TrainFullSnapshot{
		Snapshots: exampleTrains(), ServerTick: exampleTick, UnitsHash: sim.HashTrains(sim.Additive, exampleTrains()),
		WatermarkTickSequenceID: 1,
	}), "")
}

func exampleDiffs() []protocol.Diff {
	diffs := []protocol.Diff{
		{MasconLevelDiff: fullLever, ApproachingNodeID: protocol.NoNode},
		{ApproachingNodeID: 4},
		{MasconLevelDiff: -fullLever * 3 / 2, ApproachingNodeID: protocol.NoNode},
		{IsNowDockingSpeedZero: true, ApproachingNodeID: 4},
		{MasconLevelDiff: fullLever * 3 / 2, IsReversedThisTick: true, ApproachingNodeID: protocol.NoNode},
	}
	for i := range diffs {
		diffs[i].TrainID = exampleTrains()[0].Simulation.TrainID
	}
	return diffs
}

func bundleVector(t *testing.T) string {
	return diagnostic(t, protocol.CBOR.EncodeEvent(&protocol.TickDiffBundle{
		ServerTick: exampleTick + 1, HashTickSequenceID: 2, DiffTickSequenceID: 1,
		UnitsHash: exampleWorld(t).TrainsHash(sim.Additive), RailGraphHash: exampleRails().GraphHash,
		Diffs: exampleDiffs()[:1],
	}), "")
}

func stepsVector(t *testing.T) string {
	var out strings.Builder
	show := func(name string, value float64) float64 {
		fmt.Fprintf(&out, "  %-28s%-24v%016x\n", name, value, math.Float64bits(value))
		return value
	}
	data, train := exampleWorld(t).Data(), exampleTrains()[0].Simulation
	body, err := data.Body(train.Cars)
	require.NoError(t, err)
	friction, air := data.Constants().Friction, data.Constants().Air
	weight := float64(train.Cars[0].Weight)
	out.WriteString("before the step\n")
	show("friction", friction)
	show("air", air)
	show("brake", data.Brake())
	show("traction / weight", body.Power())
	show("speed", train.CurrentSpeed)
	show("accumulated", train.AccumulatedDistance)
	for _, lever := range []int32{fullLever, 0, -fullLever / 2} {
		fmt.Fprintf(&out, "mascon %d\n", lever)
		speed, share := train.CurrentSpeed, float64(lever)/fullLever
		if lever > 0 {
			speed += float64(float64(body.Power()*share) * 0.05)
		} else {
			speed -= float64(float64(data.Brake()*-share) * 0.05)
		}
		show("speed after the lever", speed)
		resistance := show("resistance",
			(float64(float64(friction*weight)*9.80665)+float64(float64(air*speed)*speed))/weight)
		speed = show("speed", speed-float64(resistance*0.05))
		units, fraction := math.Modf(show("travelled", train.AccumulatedDistance+float64(float64(speed*0.05)*1024)))
		show("accumulated", fraction)
		fmt.Fprintf(&out, "  %-28s%v\n", "units", units)

		motion := sim.Motion{Speed: train.CurrentSpeed, Accumulated: train.AccumulatedDistance}
		moved, err := body.Step(&motion, lever)
		require.NoError(t, err)
		require.Equal(t, []float64{speed, fraction, units}, []float64{motion.Speed, motion.Accumulated, float64(moved)})
	}
	return out.String()
}

func ticksVector(t *testing.T) string {
	const row = "%-6v%-35v%-21v%-21v%-10v%-11v%v\n"
	world := exampleWorld(t)
	state := func(tick int, diff string) string {
		train := world.TrainAt(0)
		nodes := strings.ReplaceAll(fmt.Sprint(ids(train.Position.Nodes)), " ", ", ")
		return fmt.Sprintf(row, tick, diff, train.Speed, train.Accumulated, train.Position.DistanceToNext, nodes,
			fmt.Sprintf("%08x", world.TrainsHash(sim.Additive)))
	}
	text := fmt.Sprintf(row, "tick", "diff, after the train's id", "speed", "accumulated", "distance", "nodes",
		"hash") + state(exampleTick, "")
	for i, d := range exampleDiffs() {
		_, err := world.Tick([]protocol.Diff{d})
		require.NoError(t, err)
		text += state(exampleTick+1+i, fmt.Sprintf("%d, %t, %d, %t, 0", d.MasconLevelDiff, d.IsNowDockingSpeedZero,
			d.ApproachingNodeID, d.IsReversedThisTick))
	}
	return text
}
