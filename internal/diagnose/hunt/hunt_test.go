package hunt

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/run"
	"example.com/trainbot/internal/server"
)

func TestProf(t *testing.T) {
	r, err := Run(t.Context(), Config{Seed: 1, Duration: 20 * time.Second, OutDir: t.TempDir(), Progress: func(observe.Result) {}, Warning: func(s string) { t.Log(s) },
		Spec: func(s *script.Scenario) (run.Spec, error) {
			return run.Spec{Scenario: s, Target: run.Target{Server: server.Config{Seed: 1, World: s.World}}}, nil
		}})
	require.NoError(t, err)
	t.Log(r.Stats.Ticks, r.Hunt.Explored.Episodes)
}
