package names_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

func TestNodesOfADifferenceAreNamedByID(t *testing.T) {
	dest := protocol.Dest{BlockPosition: protocol.BlockPosition{Z: 40}, IsFrontSide: true}
	places := names.PlacesOf(&protocol.RailGraph{Nodes: []protocol.RailNode{{ID: 2, Dest: dest}}})
	for _, c := range [][5]string{
		{"nodes", `["(0,0,40)#0/front","(1,1,1)#0/back"]`, `[]`, "2, (1,1,1)#0/back", "none"},
		{"speed", `1.5`, `2`, "1.5", "2"},
		{"cars", `[{"id":"1","weight":5},{"id":"2"}]`, `[{"id":"1","weight":6},{"id":"2"}]`, "[0] weight 5",
			"[0] weight 6"},
	} {
		local, server := places.Sides(reconcile.Difference{Field: c[0], Local: []byte(c[1]), Server: []byte(c[2])})
		assert.Equal(t, c[3:], []string{local, server})
	}
	assert.Equal(t, "0badf00d", names.Hash(0xbadf00d))
}
