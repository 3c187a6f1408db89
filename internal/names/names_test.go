package names_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/names"
	"example.com/trainbot/protocol"
)

func TestNodesOfADifferenceAreNamedByID(t *testing.T) {
	dest := protocol.Dest{BlockPosition: protocol.BlockPosition{Z: 40}, IsFrontSide: true}
	places := names.PlacesOf(&protocol.RailGraph{Nodes: []protocol.RailNode{{ID: 2, Dest: dest}}})
	assert.Equal(t, "2, (1,1,1)#0/back", places.Value("nodes", []byte(`["(0,0,40)#0/front","(1,1,1)#0/back"]`)))
	assert.Equal(t, "[]", places.Value("nodes", []byte(`[]`)))
	assert.Equal(t, "1.5", names.PlacesOf(nil).Value("speed", []byte(`1.5`)))
	assert.Equal(t, "0badf00d", names.Hash(0xbadf00d))
}
