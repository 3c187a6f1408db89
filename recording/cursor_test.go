package recording_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

func cursorOver(trace fixture.Trace, options recording.Options) *recording.Cursor {
	options.Data = trace.Data
	join := reconcile.Snapshot{Rails: trace.Rails, Trains: trace.Trains}
	return recording.NewCursor(recording.Stream(join, trace.Events), options)
}

func trainsHash(c *recording.Cursor) uint32 {
	return c.Replica().World().TrainsHash(c.Replica().Scheme())
}

func finish(t *testing.T, c *recording.Cursor) recording.Result {
	for range c.Steps() {
	}
	result, err := c.Result()
	require.NoError(t, err)
	return result
}

// hashedBundles returns those of a trace that carry a hash which the game computed.
func hashedBundles(trace fixture.Trace) (bundles []*protocol.TickDiffBundle) {
	for _, event := range trace.Events {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.UnitsHash != protocol.DummyHash {
			bundles = append(bundles, bundle)
		}
	}
	return bundles
}

func TestSeekingReachesTheStateThatTheGameHashed(t *testing.T) {
	trace := fixture.LoadTrace(t, "train-upsert-delete")
	byTick, byID := cursorOver(trace, recording.Options{}), cursorOver(trace, recording.Options{})
	for _, bundle := range hashedBundles(trace) {
		require.True(t, byTick.SeekTick(bundle.ServerTick-1))
		require.Equal(t, bundle.UnitsHash, trainsHash(byTick))
		require.True(t, byID.Seek(buffer.NewTickUnifiedID(bundle.ServerTick-1, bundle.HashTickSequenceID-1)))
		require.Equal(t, bundle.UnitsHash, trainsHash(byID))
	}
	assert.False(t, byTick.SeekTick(1), "a cursor does not go back")
	assert.False(t, byID.Seek(0))
}

func TestAForkFromAnyStepEndsInTheSameState(t *testing.T) {
	trace := fixture.LoadTrace(t, "train-upsert-delete")
	trace.Events = trace.Events[:80]
	trace.Events[10], trace.Events[13] = trace.Events[13], trace.Events[10] // so that some events wait
	whole := cursorOver(trace, recording.Options{})
	finish(t, whole)

	c, unread := cursorOver(trace, recording.Options{}), trace.Events
	for step := range c.Steps() {
		if step.Record != nil && step.Record.Message != nil {
			unread = unread[1:]
		}
		if c.Replica() == nil {
			continue
		}
		checkpoint, err := c.Replica().Checkpoint()
		require.NoError(t, err)
		start := recording.Records(recording.Record{Kind: recording.KindCheckpoint, Checkpoint: checkpoint})
		fork := recording.NewCursor(recording.Concat(start, recording.Messages(unread)), recording.Options{})
		fork.Step()
		require.Equal(t, c.Replica().Applied(), fork.Replica().Applied())
		require.Nil(t, finish(t, fork).Incident)
		require.Equal(t, whole.Replica().Applied(), fork.Replica().Applied())
		require.Equal(t, trainsHash(whole), trainsHash(fork))
	}
}

func TestACursorGoesPastAMismatchOnlyWhenAskedAndChangesNoMessage(t *testing.T) {
	trace := fixture.LoadTrace(t, "junctions-equal-cost")
	bundles := hashedBundles(trace)
	bad, last := bundles[3], bundles[len(bundles)-1]
	bad.UnitsHash++
	sent := bad.UnitsHash

	onward := cursorOver(trace, recording.Options{IgnoreHashes: true})
	require.True(t, onward.SeekTick(last.ServerTick-1))
	assert.Equal(t, last.UnitsHash, trainsHash(onward))
	assert.Zero(t, finish(t, onward).Stats.Verified)
	assert.Equal(t, sent, bad.UnitsHash)

	checking := cursorOver(trace, recording.Options{})
	assert.False(t, checking.SeekTick(bad.ServerTick))
	incident := finish(t, checking).Incident
	require.NotNil(t, incident)
	assert.Equal(t, bad.ServerTick-1, incident.FirstBadTick)

	again := finish(t, recording.NewCursor(recording.FromEvidence(incident.Evidence), recording.Options{}))
	require.NotNil(t, again.Incident)
	assert.Equal(t, incident.Detail, again.Incident.Detail)
}

func TestWhyTheBotGotNoSnapshotIsTakenFromItsReport(t *testing.T) {
	records := stream(t, 20)
	at := slices.IndexFunc(records, func(record recording.Record) bool {
		bundle, ok := record.Message.(*protocol.TickDiffBundle)
		return ok && bundle.UnitsHash != protocol.DummyHash
	})
	records[at].Message.(*protocol.TickDiffBundle).UnitsHash++
	report := reported(reconcile.KindMismatch)
	report.Incident.DiffNote = "in any words"
	result, err := check(write(t, recording.Header{}, append(records, report)))
	require.NoError(t, err)
	assert.Equal(t, "in any words", result.Incident.DiffNote)
}
