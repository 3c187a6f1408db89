package hunt

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/reconcile"
)

func TestUnknownCausesAreToldApartByTheirSteps(t *testing.T) {
	unknown := result.Incident{Cause: &cause.Cause{Kind: cause.Unknown}}
	unknown.Kind, unknown.Diff = reconcile.KindMismatch, []reconcile.Difference{{Field: "speed"}}
	by := func(verbs ...action.Verb) *trigger { return &trigger{incident: unknown, verbs: verbs} }
	assert.True(t, by("drive", "remove").sameBug(by("remove")))
	assert.False(t, by("drive", "remove").sameBug(by("timetable")))
}

func TestAGuessKeepsWhatItsStepsNeed(t *testing.T) {
	placed := trainRef{placedBy, 2}
	r := &repro{bad: 9}
	for i, m := range []move{
		{kind: walk}, {kind: placeBeside}, {kind: ride, train: placed},
		{kind: snapshot}, {kind: driveForward, train: placed},
	} {
		m.id, m.Tick, m.Action = i+1, i+1, kinds[m.kind].act
		r.steps = append(r.steps, step{move: m})
	}
	var kept []kind
	for _, m := range r.withPreparation([]int{4}).moves {
		kept = append(kept, m.kind)
	}
	assert.Equal(t, []kind{placeBeside, ride, driveForward}, kept)
}

func TestAStepCanGoAlthoughALaterOneWasPlacedByIt(t *testing.T) {
	place := func(id int, offset float64, train trainRef) step {
		taken := action.Step{Tick: id, Action: action.Action{Verb: action.Place, Offset: offset}}
		return step{move: move{Step: taken, id: id, aimed: true, train: train}}
	}
	r := &repro{bad: 3, steps: []step{place(1, 10, trainRef{}), place(2, 25, trainRef{placedBy, 1})}}
	assert.True(t, slices.ContainsFunc(reworked(r), func(p plan) bool {
		return len(p.moves) == 1 && !p.moves[0].aimed && p.moves[0].Offset == 25
	}))
}

func TestAServerThatFailsToStartGetsMoreTries(t *testing.T) {
	for failures, wantErr := range map[int32]bool{startTries - 1: false, startTries: true} {
		var tries atomic.Int32
		taken := false
		err := (&hunter{Config: Config{Jobs: 1}}).each(t.Context(), 1, func(context.Context, int) (*attempt, error) {
			if tries.Add(1) <= failures {
				return nil, errors.New("the port is taken")
			}
			return new(attempt), nil
		}, func(int, *attempt) bool { taken = true; return true })
		assert.Equal(t, wantErr, err != nil)
		assert.Equal(t, !wantErr, taken)
	}
}
