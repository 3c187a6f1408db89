package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheUnchangedFormulaIsTheRealStep(t *testing.T) {
	s, err := New(Config{World: WorldConfig{Trains: 8}})
	require.NoError(t, err)
	m := newFormula(s.world.data)
	for range 2000 {
		s.Tick()
		for _, train := range s.world.trains {
			want := train.Motion
			wantDistance, err := train.body.Step(&want, train.mascon)
			if got, distance := m.step(s.world.data, train); err != nil || got != want || distance != wantDistance {
				t.Fatalf("tick %d: got %v and %d, want %v and %d (%v)", s.stream.tick, got, distance, want, wantDistance, err)
			}
		}
	}
}
