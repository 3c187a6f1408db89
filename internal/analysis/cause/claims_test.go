package cause_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

// These tests hold a cause to saying no more than was shown.

func TestCasesThatShareAnEventNameNoRuleOfAllDiffs(t *testing.T) {
	// The diff of a docking has 0 for the lever's change, which is then also the server's new lever.
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for _, diff := range bundle.Diffs {
				if diff.IsNowDockingSpeedZero {
					b.ByID[diff.TrainID].Mascon = 0
				}
			}
		}
	})
	for _, i := range b.soak(t, 8, 12) {
		assert.Equal(t, "diff/mascon", i.Cause.Rule)
		assert.NotContains(t, i.Cause.Text+i.Cause.Guess, "puts the new value")
	}
}

func TestAGuessGoesWhenALaterDesyncRefutesIt(t *testing.T) {
	share := int32(2)
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			if t != b.Trains[0] {
				return t.Body.Step(&t.Motion, t.Mascon)
			}
			return t.Body.Step(&t.Motion, t.Mascon/share)
		}
	})
	first := cause.Find(b.desync(t, 0), b.Data)
	require.NotEmpty(t, first.Guess)
	share = 4
	assert.Empty(t, first.CountedAs(cause.Find(b.desync(t, 0), b.Data, first)).Guess)
}

func TestOneSlipAtAnEventThatNeverWentRightIsNoSilentChange(t *testing.T) {
	b := newBuggy(t, reversalMovesFraction)
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.NotEqual(t, cause.SilentChange, found.Kind, found)
	assert.NotContains(t, found.Text, "no event said so")
}

func TestARequestThatFailsEachTimeIsCountedOnceEachTime(t *testing.T) {
	stop := func(b *buggy, t *world.Train) {
		seat := &protocol.RidingState{Action: protocol.ActionRide, Target: protocol.RidableCar(t.Cars[0].ID)}
		b.messages, t.Speed = append(b.messages, seat), 0
	}
	incidents := newBuggy(t, inTicks(stop, 21, 70, 103, 178)).soak(t, 4, 12)
	require.Len(t, incidents, 1)
	assert.Contains(t, incidents[0].Cause.When, "4 of 4 steps just after a player boarded")
}

func TestALongRunKeepsItsEarlyCasesInTheCircumstances(t *testing.T) {
	b := newBuggy(t, dragIf(func(*world.Train) bool { return true }))
	incidents := b.soak(t, 60, 40)
	require.Len(t, incidents, 1)
	assert.NotContains(t, incidents[0].Cause.When, "m/s or more")
}

func TestAWrongStepAtTheStartIsNoStaleSnapshot(t *testing.T) {
	b := newBuggy(t, afterStep(func(t *world.Train, _ float64) float64 {
		if t.Speed < 1 {
			return t.Speed + 0.1*math.Sqrt(t.Speed)
		}
		return t.Speed
	}))
	b.tick()
	incident := b.desync(t, 0)
	for range 20 {
		b.tick()
	}
	incident.Evidence.Pairs = b.pairs(6)
	found := cause.Find(incident, b.Data)
	assert.Equal(t, cause.Unknown, found.Kind, found)
	assert.Contains(t, found.Next, "either the snapshot of tick 1 was wrong")
}
