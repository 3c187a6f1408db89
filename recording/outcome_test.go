package recording_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// stream is the start of a trace as a bot would record it, with the bundles at some indexes left out.
func stream(t *testing.T, bundles int, without ...int) []recording.Record {
	trace := fixture.LoadTrace(t, "junctions-equal-cost")
	records := []recording.Record{
		{Kind: recording.KindTrainData, Data: trace.Data},
		{Kind: recording.KindLoad, Snapshot: reconcile.Snapshot{Rails: trace.Rails, Trains: trace.Trains}},
	}
	for i, event := range trace.Events[:bundles] {
		if !slices.Contains(without, i) {
			records = append(records, recording.Record{Kind: recording.KindMessage, Message: event})
		}
	}
	return records
}

func reported(kind reconcile.Kind) recording.Record {
	return recording.Record{Kind: recording.KindIncident, Incident: &reconcile.Incident{Kind: kind, FirstBadTick: 9}}
}

func TestAReplayGivesTheSchemeAndTheHeadersSkipRules(t *testing.T) {
	header := recording.Header{Skips: []protocol.SkipRule{{Tag: "va:event:gear", TickKey: 2, SeqKey: 1}}}
	result, err := check(write(t, header, stream(t, 20)))
	require.NoError(t, err)
	assert.NotNil(t, result.Scheme)
	assert.Equal(t, header.Skips, result.Header.Skips)

	header.Skips[0].TickKey = -1
	_, err = check(write(t, header, stream(t, 20)))
	assert.Error(t, err)
}

func TestADesyncIsReportedOnlyIfItRecursAndAStallAsRecorded(t *testing.T) {
	for kind, asRecorded := range map[reconcile.Kind]bool{
		reconcile.KindMismatch: false, reconcile.KindGap: false, reconcile.KindUnverified: false,
		reconcile.KindStall: true, reconcile.KindProtocol: true,
	} {
		result, err := check(write(t, recording.Header{}, append(stream(t, 20), reported(kind))))
		require.NoError(t, err)
		assert.Equal(t, asRecorded, result.Incident != nil, kind)
		if !asRecorded {
			assert.Contains(t, result.Warnings, "the recorded "+string(kind)+" at tick 9 did not recur")
		}
	}
}

func TestAnOpenHoleIsAGapWhereTheBotSaidSoOrTheFileEnds(t *testing.T) {
	holed := stream(t, 10, 8)
	for name, records := range map[string][]recording.Record{"said": append(slices.Clone(holed),
		reported(reconcile.KindGap)), "ends": holed} {
		result, err := check(write(t, recording.Header{}, records))
		require.NoError(t, err)
		require.NotNil(t, result.Incident, name)
		assert.Equal(t, reconcile.KindGap, result.Incident.Kind, name)
		assert.NotContains(t, result.Warnings, "the recorded gap at tick 9 did not recur", name)
	}
}

func TestWhatOtherBotsSawIsTakenOverOnlyForTheRecordedIncident(t *testing.T) {
	found, err := check(write(t, recording.Header{}, stream(t, 10, 8)))
	require.NoError(t, err)
	for kind, taken := range map[reconcile.Kind]bool{reconcile.KindGap: true, reconcile.KindMismatch: false} {
		header := recording.Header{Incident: &reconcile.Incident{Kind: kind, FirstBadTick: found.Incident.FirstBadTick,
			Others: &reconcile.Others{Verified: true}}}
		source, err := recording.Open(bytes.NewReader(write(t, header, stream(t, 10, 8))), nil)
		require.NoError(t, err)
		result, err := recording.Replay(source, recording.Options{})
		require.NoError(t, err)
		assert.Equal(t, taken, result.Incident.Others != nil, kind)
	}
}

func TestEventsOfATraceThatComeBeforeItsSnapshotAreApplied(t *testing.T) {
	lines := fixture.Lines(t, "traces/junctions-equal-cost.jsonl.gz")
	result, err := check([]byte(strings.Join(slices.Concat(lines[:1], lines[3:6], lines[1:3], lines[6:23]), "\n")))
	require.NoError(t, err)
	assert.Nil(t, result.Incident)
	assert.EqualValues(t, 20, result.Stats.Ticks)
}
