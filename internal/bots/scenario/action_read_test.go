package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
)

func TestEveryVerbIsReadAsItWasWritten(t *testing.T) {
	train, cell := action.TrainAt(2), protocol.BlockPosition{X: 1, Y: -2, Z: 3}
	stops := []action.Stop{
		action.StopAt(4),
		{Node: 5, Wait: 1, Departure: protocol.DepartAfterWait},
		{Node: 6, Wait: protocol.TicksPerSecond, Departure: protocol.DepartWhenFull},
		{Node: 7, Wait: protocol.TicksPerSecond, Departure: protocol.DepartWhenEmpty},
	}
	verbs := map[action.Verb]bool{}
	for _, a := range []action.Action{
		{Verb: action.Ride, Train: train, Car: 1},
		{Verb: action.Dismount},
		{Verb: action.Drive, Direction: client.Backward},
		{Verb: action.Branch, Branch: client.PreviousBranch},
		{Verb: action.Branch, Branch: client.NextBranch},
		{Verb: action.SetTimetable, Train: train, Stops: stops},
		{Verb: action.SetTimetable},
		{Verb: action.GetTimetable},
		{Verb: action.AutoRun, Train: action.TrainWithID(protocol.GUID{1, 2})},
		{Verb: action.AutoRun, Enabled: true},
		{Verb: action.Place, Type: "Fast, red: #1", From: 2, To: 4, Offset: 1.0 / 1024},
		{Verb: action.Attach, Train: train, Type: "Null", AtHead: true},
		{Verb: action.Remove, Train: train, Car: 3},
		{Verb: action.ConnectRails, From: 1, To: 9, Tool: protocol.GUID{3}.String()},
		{Verb: action.DisconnectRails, From: 1, To: 9},
		{Verb: action.PlaceBlock, Type: "駅", At: cell, Facing: protocol.West},
		{Verb: action.RemoveBlock, At: cell},
		{Verb: action.Pier, From: 3, At: cell, Facing: 5, Type: "Pier", Tool: "rail"},
		{Verb: action.Give, Item: "Steel", Count: 3},
		{Verb: action.Give, CostOf: "Station", Count: 1},
		{Verb: action.Research, Type: "Railways"},
		{Verb: action.Unlock, Types: []string{"Loco", "Big pier"}},
		{Verb: action.Move, Position: protocol.Vec3{X: 0.1, Y: -3e22, Z: 7}},
		{Verb: action.Command, Text: "say \"hi\"\n- rejoin"},
		{Verb: action.Snapshot},
		{Verb: action.Disconnect},
		{Verb: action.Rejoin},
	} {
		step := parseYAML("step", []byte(a.String()))
		back := newCompiler("step", nil).action(action.Verb(step.keys[0].text), step.items[0])
		assert.Equal(t, a, back.Action)
		verbs[a.Verb] = true
	}
	require.Len(t, verbs, len(action.Forms))
}
