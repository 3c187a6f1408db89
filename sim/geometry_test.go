package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

func TestUnitDirectionsAreScaledAndOffsetsAreNot(t *testing.T) {
	// The middle of a Bézier curve lies 3/8 of each handle from the middle of its chord, which is 70.71 m here.
	for control, handle := range map[float32]float32{1: 70.71 / 4, 8: 8, 0: 0} {
		from := &sim.Node{FrontControlPoint: protocol.Vec3{X: control}}
		to := &sim.Node{OriginPoint: protocol.Vec3{X: 50, Z: 50}, BackControlPoint: protocol.Vec3{Z: -control}}
		middle := sim.Spot{From: from, To: to, Offset: 1, Length: 2}.Point()
		assert.InDelta(t, 25+handle*3/8, middle.X, 0.01)
		assert.InDelta(t, 25-handle*3/8, middle.Z, 0.01)
	}
}
