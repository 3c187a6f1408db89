package cause

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// The search steps trains one by one, through sim's hooks. Unchanged, they have to give the game's hashes.
func TestTheUnchangedModelGivesTheHashesOfEveryTrace(t *testing.T) {
	for _, name := range fixture.TraceNames(t) {
		t.Run(name, func(t *testing.T) {
			trace := fixture.LoadTrace(t, name)
			incident := &reconcile.Incident{Evidence: &reconcile.Evidence{Join: &reconcile.Snapshot{Rails: trace.Rails, Trains: trace.Trains}, Messages: trace.Events}}
			start, err := readStart(incident, trace.Data)
			require.NoError(t, err)
			s := newSearch(newTimeline(start, start.byID(), nil), incident, trace.Data)
			require.Greater(t, len(s.checks), 100)
			assert.True(t, s.agrees())
			assert.True(t, s.reproduces(&hypothesis{physics: new(gamePhysics(trace.Data))}, true))
			assert.Equal(t, s.rails[s.end].Hash(s.scheme), s.hashRails(&s.game, s.rails[s.end]))
		})
	}
}

func TestSingleEventsBecomeARuleOnlyWhenTheyRecur(t *testing.T) {
	var earlier []*Cause
	weigh := func(car protocol.CarID) string {
		c := joinRepeats(&Cause{Kind: SilentChange, patterns: weightPatterns([]protocol.Car{{ID: car}}, []protocol.Car{{ID: car, Weight: 1}})}, slices.Clone(earlier))
		earlier = append(earlier, c)
		return c.Rule
	}
	assert.Equal(t, []string{"", "", "", "silent weights of car 1"}, []string{weigh(1), weigh(2), weigh(1), weigh(1)})
	assert.True(t, earlier[3].Same(earlier[0]))
	assert.False(t, earlier[3].Same(earlier[1]))
}

// A server whose diffs are all late would explain the same hashes, if its first late diff were simply left out.
func TestOneWrongDiffAtAHashIsNoLastingMistake(t *testing.T) {
	const wrongTick, lastTick = 12345788, 12345800
	trace := fixture.LoadTrace(t, "braking-rolling-multi-car")
	evidence := &reconcile.Evidence{Join: &reconcile.Snapshot{Rails: trace.Rails, Trains: trace.Trains}}
	for _, event := range trace.Events {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick > lastTick {
			break
		} else if ok && bundle.ServerTick == wrongTick {
			wrong := *bundle
			wrong.Diffs = slices.Clone(wrong.Diffs)
			wrong.Diffs[0].MasconLevelDiff += 4096
			event = &wrong
		}
		evidence.Messages = append(evidence.Messages, event)
	}
	c := Find(&reconcile.Incident{Kind: reconcile.KindMismatch, Evidence: evidence}, trace.Data)
	assert.Contains(t, c.Text, "in tick 12345788 was wrong: it should have had MasconLevelDiff 0 and not 4096")
	assert.Empty(t, c.Rule)
}
