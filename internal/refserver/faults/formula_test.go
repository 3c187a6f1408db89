package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/sim"
)

func TestTheUnchangedFormulaIsTheRealStep(t *testing.T) {
	w, err := world.New(world.Config{Trains: 8}, 0, sim.Additive)
	require.NoError(t, err)
	m := newFormula(w.Data)
	for range 2000 {
		w.Tick()
		for _, each := range w.Trains {
			want := each.Motion
			wantDistance, err := each.Body.Step(&want, each.Mascon)
			if got, distance := m.step(w.Data, each); err != nil || got != want || distance != wantDistance {
				t.Fatalf("tick %d: got %v and %d, want %v and %d (%v)",
					w.Stream.Tick, got, distance, want, wantDistance, err)
			}
		}
	}
}
