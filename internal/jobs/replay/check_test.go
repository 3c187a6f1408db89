package replay_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

func replayed(t *testing.T, path string) *result.Result {
	var check replay.Check
	require.NoError(t, check.Add(playback.Input{Path: path, Name: filepath.Base(path)}))
	return new(check.Result())
}

func TestAReplayAgreesWithItsRun(t *testing.T) {
	spec := recorded.Spec(t, 2, 200, faults.Fault{Name: "speed", Tick: 150})
	live := recorded.Run(t, spec)
	is := func(want verdict.Verdict, r *result.Result, why string) {
		t.Helper()
		assert.Equal(t, want, verdict.Decide(r).Verdict, why)
	}
	records := recorded.Read(t, spec.RecordTo)
	early := func(i reconcile.Incident) []recording.Record {
		return append(slices.Clone(records[:60]), recording.Record{Kind: recording.KindIncident, Incident: &i})
	}

	healthy := recorded.Write(t, records[:60])
	is(verdict.Pass, replayed(t, healthy), "the ticks before the desync")
	var cut bytes.Buffer
	w := recording.NewWriter(&cut, *records[0].Header)
	for _, record := range records[1:60] {
		w.Add(record)
	}
	require.NoError(t, w.Flush())
	is(verdict.Inconclusive, replayed(t, recorded.File(t, "cut.tbrec", cut.Bytes())), "the same ticks, cut off")

	stalled := append(early(reconcile.Incident{Kind: reconcile.KindStall}), records[60:]...)
	is(verdict.Desync, replayed(t, recorded.Write(t, stalled)), "a desync after a stall")
	absence := early(reconcile.Incident{Kind: reconcile.KindOutage, Absence: true})
	is(verdict.Pass, replayed(t, recorded.Write(t, absence)), "a lost connection")

	for want, run := range map[verdict.Verdict]result.Result{
		verdict.Broken:       {},
		verdict.Inconclusive: {},
		verdict.Failed:       {Scenarios: []result.Scenario{{Failures: []result.Failure{{}}}}},
	} {
		r := replayed(t, healthy)
		replay.AgreeWithRun(r, &report.Summary{Verdict: want, Result: run})
		is(want, r, "what no recording shows")
	}
	r := replayed(t, live.Incidents[0].Recording)
	live.Incidents[0].Expected = true
	replay.AgreeWithRun(r, &report.Summary{Verdict: verdict.Pass, Result: live})
	is(verdict.Pass, r, "an expected desync")
}

func TestAnIncidentInTwoFilesIsListedOnce(t *testing.T) {
	spec := recorded.Spec(t, 1, 200, faults.Fault{Name: "speed", Tick: 150})
	live := recorded.Run(t, spec)
	var check replay.Check
	for _, path := range []string{live.Incidents[0].Recording, spec.RecordTo} {
		require.NoError(t, check.Add(playback.Input{Path: path, Name: filepath.Base(path)}))
	}
	assert.Len(t, check.Result().Incidents, 1)
}
