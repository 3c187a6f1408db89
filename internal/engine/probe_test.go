package engine_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

func planted(t *testing.T, texts ...string) (all []faults.Fault) {
	for _, text := range texts {
		fault, err := faults.Parse(text)
		require.NoError(t, err)
		all = append(all, fault)
	}
	return all
}

func TestPairsAreTheServersOwnStepsAndReplayToTheSameCause(t *testing.T) {
	for wire, leastPairs := range map[string]int{"ws": 30, "tcp": 4} {
		spec := recorded.Spec(t, 4, 120, planted(t, "speed@30")...)
		spec.Target.Wire = wire
		live := recorded.Run(t, spec)
		require.Len(t, live.Incidents, 1)
		assert.Equal(t, result.Bots{Started: 1, Joined: 1}, live.Bots)
		assert.LessOrEqual(t, live.Requests.Answered, int64(2), "only the bot's own resync counts")

		for _, path := range []string{live.Incidents[0].Recording, spec.RecordTo} {
			replayed, err := recording.Replay(recording.Records(recorded.Read(t, path)...), recording.Options{})
			require.NoError(t, err)
			again := incident.Explain(incident.Report{Incident: replayed.Incident})[0].Cause
			assert.Equal(t, live.Incidents[0].Cause.String(), again.String())
			assert.Equal(t, live.Incidents[0].Cause.When, again.When)

			pairs := replayed.Incident.Evidence.Pairs
			assert.GreaterOrEqual(t, len(pairs), leastPairs, wire)
			for _, pair := range pairs {
				stream := recording.Stream(pair.From, pair.Messages)
				step := recording.NewCursor(stream, recording.Options{Data: live.Data})
				require.True(t, step.Seek(pair.To.Watermark()))
				assert.Equal(t, pair.To.Trains.UnitsHash, step.Replica().World().TrainsHash(*live.Scheme))
			}
		}
	}
}

func TestABugThatRepeatsIsOneIncidentAndIsProbedLessOften(t *testing.T) {
	spec := recorded.Spec(t, 2, 760, planted(t,
		"speed@20", "speed@140", "speed@260", "speed@380", "speed@500", "speed@620")...)
	live := recorded.Run(t, spec)
	require.Len(t, live.Incidents, 1)
	assert.Equal(t, 6, live.Incidents[0].Count)
	others := func(r recording.Record) bool { return r.Kind != recording.KindPairs }
	assert.Len(t, slices.DeleteFunc(recorded.Read(t, spec.RecordTo), others), 3, "the 1st, 2nd and 4th")
}

func TestAKnownBugHidesNoOther(t *testing.T) {
	spec := recorded.Spec(t, 2, 200, planted(t, "speed@20", "mascon@120")...)
	spec.Known = result.KnownRules{"silent_change/speed"}
	live := recorded.Run(t, spec)
	require.Len(t, live.Incidents, 2)
	assert.Equal(t, verdict.Decision{Verdict: verdict.Desync, Rule: verdict.Incident, Index: 1}, verdict.Decide(&live))
}

func TestTimeLostToAKnownBugIsNotHeldAgainstTheServer(t *testing.T) {
	spec := recorded.Spec(t, 2, 100, planted(t, "skip-id@20")...)
	spec.Known = result.KnownRules{"ids"}
	live := recorded.Run(t, spec)
	assert.Equal(t, verdict.Pass, verdict.Decide(&live).Verdict)
	assert.Equal(t, 1.0, live.Coverage.Share())

	spec = recorded.Spec(t, 2, 100, planted(t, "hashes-swapped")...)
	spec.Known = result.KnownRules{"encoding"}
	live = recorded.Run(t, spec)
	assert.Equal(t, verdict.Broken, verdict.Decide(&live).Verdict, "no hash ever matched")
}

func TestASoakOfTheGameLooksPastItsKnownBug(t *testing.T) {
	stream := streams.Load(t, "cut")
	synctest.Test(t, func(t *testing.T) {
		server := stream.Serve(t, 1, protocol.TicksPerSecond)
		summary := report.New("soak", recorded.Run(t, engine.Spec{
			Target: engine.Target{URL: streams.URL}, Shape: engine.Ramp(0, 1, 0),
			Bot:   client.Options{TrainData: stream.Data, Ticks: 300, Dial: server.Dial},
			Known: result.KnownRules{stream.Rule, "game/other-route"},
		}))
		assert.Equal(t, verdict.Pass, summary.Verdict, summary.Reason)
		assert.Regexp(t, stream.Rule+` +1 +auto-run`, summary.Text())
		assert.Contains(t, summary.Text(), "--known game/other-route was never met")
		assert.NotContains(t, summary.Text(), stream.Rule+" was never met")
	})
}
