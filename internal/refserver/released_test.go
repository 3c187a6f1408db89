package refserver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/sim"
)

// Users' scenarios and tests rely on the world of a seed. These hashes are those of 6d2a5e7, and never change.
func TestASeedStillGivesItsReleasedWorld(t *testing.T) {
	for _, c := range []struct {
		config refserver.Config
		want   string
	}{
		{refserver.Config{Seed: 1, World: world.Config{Trains: 10}}, "bde207f7 94eaf319"},
		{
			refserver.Config{Seed: 7, World: world.Config{Trains: 3, Nodes: 200}, Scheme: sim.FNV},
			"12ff4835 337370bf",
		},
		{refserver.Config{Seed: 2, World: world.Config{Preset: "line", Trains: 6}}, "bce212f6 91f4f88d"},
		{refserver.Config{Seed: 3, World: world.Config{Preset: "loop", Trains: 4}}, "ba52de63 142ad9ea"},
	} {
		s, err := refserver.New(c.config)
		require.NoError(t, err)
		for range 3000 { // long enough for trains to dock and leave, and for sidings to come and go
			s.Tick()
		}
		_, trains, rails := s.State()
		assert.Equal(t, c.want, fmt.Sprintf("%08x %08x", trains, rails), "%+v", c.config.World)
		require.NoError(t, s.Close())
	}
}
