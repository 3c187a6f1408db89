package world

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryPresetMayBeAsLargeAsTheLimit(t *testing.T) {
	for _, preset := range Presets {
		layout, err := Config{Preset: preset, Nodes: MaxPresetNodes}.layout(rand.New(rand.NewPCG(1, 0)))
		require.NoError(t, err)
		assert.NoError(t, layout.check(), preset)
	}
}
