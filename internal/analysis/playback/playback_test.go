package playback_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

var everyTick = playback.Range{Part: 1, Last: 1<<32 - 1}

func open(t testing.TB, path string) *playback.Timeline {
	t.Helper()
	timeline, err := playback.Input{Path: path}.Open(playback.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, timeline.Close()) })
	return timeline
}

func frameAt(t *testing.T, timeline *playback.Timeline, tick uint32) *playback.Frame {
	t.Helper()
	frame, err := timeline.Frame(playback.Moment{Part: 1, Tick: tick})
	require.NoError(t, err)
	return frame
}

func eventsOf(t *testing.T, timeline *playback.Timeline, filter playback.Filter) (events []playback.Event) {
	t.Helper()
	require.NoError(t, timeline.Events(filter, func(event *playback.Event) bool {
		events = append(events, *event)
		return true
	}))
	return events
}

func trainIn(t *testing.T, frame *playback.Frame, id protocol.GUID) *playback.TrainState {
	t.Helper()
	at := slices.IndexFunc(frame.Trains, func(train playback.TrainState) bool { return train.ID == id })
	require.GreaterOrEqual(t, at, 0)
	return &frame.Trains[at]
}

// The traces' hashes were computed by the game's code, so a match shows that a seek reached the game's state.
func TestSeekingInAnyOrderGivesTheGamesState(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range fixture.TraceNames(t) {
		timeline := open(t, fixture.Path("traces/"+name+".jsonl.gz"))
		require.Empty(t, timeline.Findings, name)
		var hashed []uint32
		for _, run := range timeline.Hashes {
			for tick := run.First; tick <= run.Last; tick += run.Step {
				hashed = append(hashed, tick)
			}
		}
		require.Len(t, hashed, int(timeline.Stats.Verified), name)
		for range 10 {
			hashes := frameAt(t, timeline, hashed[random.IntN(len(hashed))]).Hashes
			require.NotNil(t, hashes.Server, name)
			require.Equal(t, hashes.Server, hashes.Ours, name)
		}
		_, err := timeline.Frame(playback.Moment{Part: 1, Tick: timeline.Ranges[0].Last + 1})
		assert.ErrorIs(t, err, playback.ErrNoState)
	}
}

func TestEveryTickOfTheSavedRecordingsHasAFrame(t *testing.T) {
	paths, err := filepath.Glob(fixture.Path("recordings/v*/*.tbrec"))
	require.NoError(t, err)
	for _, path := range paths {
		timeline := open(t, path)
		assert.Empty(t, timeline.Damage, path)
		require.NotEmpty(t, timeline.Findings, path)
		for _, r := range timeline.Ranges {
			next := r.First
			require.NoError(t, timeline.Frames(r, nil, func(frame *playback.Frame, _ func() []playback.TrackPage) bool {
				require.Equal(t, next, frame.Tick, path)
				next++
				if frame.Tick%16 == 0 {
					sought, err := timeline.Frame(frame.Moment)
					require.NoError(t, err)
					require.Equal(t, frame, sought, path)
				}
				return true
			}))
			assert.Equal(t, r.Last+1, next, path)
		}
	}
}

func TestTheServersSideComesFromItsSnapshotAndFromTheCause(t *testing.T) {
	spec := recorded.Spec(t, 5, 120, faults.Fault{Name: "speed", Tick: 61})
	incident := recorded.Run(t, spec).Incidents[0]
	id := *incident.Diff[0].Train
	for _, path := range []string{incident.Recording, spec.RecordTo} {
		timeline := open(t, path)
		require.Len(t, timeline.Findings, 1)
		assert.False(t, frameAt(t, timeline, incident.LastGoodTick).Hashes.Bad())
		assert.True(t, frameAt(t, timeline, incident.FirstBadTick).Hashes.Bad())
		assert.True(t, slices.ContainsFunc(timeline.Hashes,
			func(run playback.Hashes) bool { return run.Bad && run.First == incident.FirstBadTick }))

		compared := frameAt(t, timeline, *incident.DiffTick)
		require.Equal(t, playback.FromSnapshot, compared.Server.Source)
		ours := trainIn(t, compared, id)
		theirs, _ := compared.Server.Of(id, ours)
		speed := incident.Diff[slices.IndexFunc(incident.Diff,
			func(d reconcile.Difference) bool { return d.Field == "speed" })]
		for want, got := range map[string]playback.Number{string(speed.Local): ours.Speed,
			string(speed.Server): theirs.Speed} {
			text, _ := got.MarshalJSON()
			assert.Equal(t, want, string(text))
		}
		assert.Len(t, compared.Server.Same, len(compared.Trains)-1)

		mistakes, err := timeline.Explain(timeline.Findings[0])
		require.NoError(t, err)
		require.True(t, mistakes[0].Cause.Known())
		bad := frameAt(t, timeline, incident.FirstBadTick)
		require.Equal(t, playback.FromCause, bad.Server.Source)
		theirs, _ = bad.Server.Of(id, trainIn(t, bad, id))
		assert.NotEqual(t, trainIn(t, bad, id).Speed, theirs.Speed)
	}
}

func TestEventsAreFilteredByTagTrainAndTicks(t *testing.T) {
	spec := recorded.Spec(t, 5, 900)
	spec.Behaviours = []behaviour.Behaviour{new(behaviour.RandomPlay).Behaviour}
	recorded.Run(t, spec)
	timeline := open(t, spec.RecordTo)
	all := eventsOf(t, timeline, playback.Filter{Range: everyTick})
	numbers := func(events []playback.Event, keep func(playback.Event) bool) (kept []int) {
		for _, event := range events {
			if keep == nil || keep(event) {
				kept = append(kept, event.Number)
			}
		}
		require.NotEmpty(t, kept)
		return kept
	}
	check := func(filter playback.Filter, keep func(playback.Event) bool) {
		assert.Equal(t, numbers(all, keep), numbers(eventsOf(t, timeline, filter), nil), "%+v", filter)
	}
	for tag, count := range timeline.Tags {
		assert.Len(t, eventsOf(t, timeline, playback.Filter{Range: everyTick, Tag: tag}), count, tag)
	}
	for first := uint32(0); first < 850; first += 67 {
		check(playback.Filter{Range: playback.Range{Part: 1, First: first, Last: first + 40}},
			func(e playback.Event) bool { return first <= e.Tick && e.Tick <= first+40 })
	}
	check(playback.Filter{Range: everyTick, From: 700}, func(e playback.Event) bool { return e.Number >= 700 })

	drive := all[slices.IndexFunc(all, func(e playback.Event) bool { return e.Tag == new(protocol.RidingInput).Tag() })]
	assert.Equal(t, playback.Sent, drive.Direction)
	require.Len(t, drive.Effects, 1, "an input names no train, but the seat does")
	train := *drive.Effects[0].Train
	check(playback.Filter{Range: everyTick, Train: &train}, func(e playback.Event) bool {
		return slices.ContainsFunc(e.Effects,
			func(effect playback.Effect) bool { return effect.Train != nil && *effect.Train == train })
	})
	for _, event := range all {
		assert.Empty(t, event.Bytes, "%s decodes", event.Tag)
		assert.False(t, event.Time.IsZero(), event.Tag)
	}
}

func TestAServerThatCountsItsTicksAgainBeginsANewPart(t *testing.T) {
	spec := recorded.Spec(t, 3, 60)
	recorded.Run(t, spec)
	records := recorded.Read(t, spec.RecordTo)
	lost := recording.Record{Kind: recording.KindDisconnect, Reason: "EOF"}
	timeline := open(t, recorded.Write(t, slices.Concat(records, []recording.Record{lost}, records[1:])))
	assert.Equal(t, []playback.Range{{Part: 1, Last: 60}, {Part: 2, Last: 60}}, timeline.Ranges)
	assert.Contains(t, timeline.Marks, playback.Mark{Moment: playback.Moment{Part: 1, Tick: 60},
		Kind: playback.MarkDisconnect, Text: "the connection ended: EOF"})
	assert.Equal(t, playback.MarkReconnect,
		timeline.Marks[slices.IndexFunc(timeline.Marks, func(m playback.Mark) bool { return m.Part == 2 })].Kind)
	second, err := timeline.Frame(playback.Moment{Part: 2, Tick: 30})
	require.NoError(t, err)
	assert.Equal(t, frameAt(t, timeline, 30).Trains, second.Trains)
}

func TestALateBundleIsMarked(t *testing.T) {
	spec := recorded.Spec(t, 1, 20)
	recorded.Run(t, spec)
	records, at := recorded.Read(t, spec.RecordTo), time.Unix(1e9, 0)
	for i, record := range records {
		if bundle, ok := record.Message.(*protocol.TickDiffBundle); ok {
			at = at.Add(50 * time.Millisecond)
			if bundle.ServerTick == 10 {
				at = at.Add(time.Second)
			}
			records[i].Time = at
		}
	}
	timeline := open(t, recorded.Write(t, records))
	late := slices.DeleteFunc(timeline.Marks, func(m playback.Mark) bool { return m.Kind != playback.MarkLate })
	require.Len(t, late, 1)
	assert.EqualValues(t, 10, late[0].Tick)
	assert.Equal(t, new(1050.0), frameAt(t, timeline, 10).SinceLast)
}

func TestADamagedFileShowsWhatItHasAndSaysWhereItEnds(t *testing.T) {
	spec := recorded.Spec(t, 20, 1000)
	recorded.Run(t, spec)
	whole, err := os.ReadFile(recorded.Write(t, recorded.Read(t, spec.RecordTo)))
	require.NoError(t, err)
	flipped := bytes.Clone(whole)
	flipped[len(whole)-20] ^= 1
	trace := fixture.Lines(t, "traces/dead-ends-reversal.jsonl.gz")[:300]
	packed := fixture.Read(t, "traces/fifty-trains.jsonl.gz")
	for says, content := range map[string][]byte{
		"cut off there":  whole[:len(whole)-20],
		"damaged there":  flipped,
		"line 301":       []byte(strings.Join(trace, "\n") + "\n{\"tag"),
		"unexpected EOF": packed[:len(packed)*9/10],
	} {
		timeline := open(t, recorded.File(t, "damaged", content))
		assert.Contains(t, timeline.Damage, says)
		assert.Empty(t, timeline.Warnings)
		last := timeline.Ranges[0].Last
		assert.Regexp(t, `the last tick in it is \d+$`, timeline.Damage)
		assert.NotEmpty(t, frameAt(t, timeline, last).Trains)
		assert.NotEmpty(t,
			eventsOf(t, timeline, playback.Filter{Range: playback.Range{Part: 1, First: last, Last: last}}))
	}
}

func TestAnIncidentsFileThatIsCutAmongItsMessagesKeepsTheEarlierOnes(t *testing.T) {
	path := recorded.Run(t, recorded.Spec(t, 3, 100, faults.Fault{Name: "speed", Tick: 81})).Incidents[0].Recording
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	var lastBlock int64
	for _, record := range recorded.Read(t, path) {
		if record.Message != nil {
			lastBlock = record.Offset
		}
	}
	timeline := open(t, recorded.File(t, "cut.tbrec", whole[:lastBlock+10]))
	assert.Contains(t, timeline.Damage, "cut off there")
	assert.Greater(t, timeline.Ranges[0].Last, uint32(50))
}

func TestAFileCutAnywhereOpensOrSaysWhyNot(t *testing.T) {
	for _, name := range []string{"recordings/v1/whole-run.tbrec", "recordings/v1/tiny.tbrec",
		"recordings/v1/tiny.jsonl"} {
		whole, dir := fixture.Read(t, name), t.TempDir()
		for size := 0; size < len(whole); size += len(whole) / 40 {
			path := filepath.Join(dir, "cut")
			require.NoError(t, os.WriteFile(path, whole[:size], 0o600))
			timeline, err := playback.Input{Path: path}.Open(playback.Options{})
			if err != nil {
				require.Regexp(t, "empty|cut off|line \\d|snapshot", err.Error())
				continue
			}
			var table strings.Builder
			require.NoError(t, timeline.PrintTable(&table, timeline.TableTicks(), nil))
			require.NoError(t, timeline.Close())
			require.True(t, timeline.Damage != "" || strings.HasSuffix(name, ".jsonl"), "%s cut at %d", name, size)
		}
	}
}

func TestParseTicks(t *testing.T) {
	for text, want := range map[string][2]uint32{"5": {5, 5}, "5:9": {5, 9}, "5 - 9": {5, 9}, "5..9": {5, 9},
		":9": {0, 9}, "5:": {5, 1<<32 - 1}} {
		got, err := playback.ParseTicks(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, [2]uint32{got.First, got.Last}, text)
	}
	for text, cause := range map[string]string{":": "not a range", "a:b": "not a range", "9:5": "ends before",
		"4294967296": "largest tick"} {
		_, err := playback.ParseTicks(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestAGapIsNoBadHash(t *testing.T) {
	lines := fixture.Lines(t, "traces/train-upsert-delete.jsonl.gz")
	missing := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, `"`+new(protocol.TrainSnapshot).Tag()+`"`)
	})
	holed := strings.Join(slices.Delete(lines, missing, missing+1), "\n")
	timeline := open(t, recorded.File(t, "gap.jsonl", []byte(holed)))
	require.Equal(t, reconcile.KindGap, timeline.Incident.Kind)
	assert.Nil(t, frameAt(t, timeline, timeline.Ranges[0].Last).Hashes.Server)
	assert.False(t, slices.ContainsFunc(timeline.Hashes, func(run playback.Hashes) bool { return run.Bad }))
}

func TestAFrameIsTheSameHoweverItIsReached(t *testing.T) {
	spec := recorded.Spec(t, 2, 320)
	recorded.Run(t, spec)
	timeline := open(t, spec.RecordTo)
	var frames []*playback.Frame
	require.NoError(t, timeline.Frames(everyTick, nil, func(frame *playback.Frame, _ func() []playback.TrackPage) bool {
		frames = append(frames, frame)
		return true
	}))
	require.Len(t, frames, 321)
	for _, frame := range slices.Backward(frames[2:]) {
		require.NotNil(t, frame.SinceLast, "tick %d", frame.Tick)
		require.Equal(t, frame, frameAt(t, timeline, frame.Tick))
	}
}

func TestAFileThatIsShortenedWhileOpenSaysSo(t *testing.T) {
	path := recorded.File(t, "open.tbrec", fixture.Read(t, "recordings/v1/whole-run.tbrec"))
	timeline := open(t, path)
	require.NoError(t, os.Truncate(path, 600))
	_, err := timeline.Frame(playback.Moment{Part: 1, Tick: 30})
	assert.ErrorContains(t, err, "changed since")
}

func TestAResyncListsNoEventTwice(t *testing.T) {
	records := recorded.Read(t, fixture.Path("recordings/v2/whole-run.tbrec"))
	load := records[slices.IndexFunc(records, func(r recording.Record) bool { return r.Kind == recording.KindLoad })]
	at := slices.IndexFunc(records, func(r recording.Record) bool { return r.Kind == recording.KindMessage })
	event := records[at]
	count := func(added ...recording.Record) int {
		timeline := open(t, recorded.Write(t, slices.Concat(records[:at+1], added)))
		return len(eventsOf(t, timeline, playback.Filter{Range: everyTick, Tag: event.Message.Tag()}))
	}
	assert.Equal(t, 1, count(load, event), "it was given to a new replica")
	assert.Equal(t, 2, count(event), "the server sent it twice")
}

func TestAGuessThatTheRunConfirmedIsNoGuess(t *testing.T) {
	spec := recorded.Spec(t, 1, 200, faults.Fault{Name: "hash-lags", Tick: 20})
	live := recorded.Run(t, spec).Incidents[0]
	require.Empty(t, live.Cause.Guess)
	first := func(run ...result.Incident) *cause.Cause {
		timeline := open(t, spec.RecordTo)
		timeline.Options.Run = run
		mistakes, err := timeline.Explain(timeline.Findings[0])
		require.NoError(t, err)
		return mistakes[0].Cause
	}
	require.NotEmpty(t, first().Guess, "one incident alone does not show it")
	confirmed := first(live)
	assert.Empty(t, confirmed.Guess)
	assert.Equal(t, live.Cause.Text, confirmed.Text)

	live.FirstBadTick, live.Ticks = 900, []uint32{900}
	assert.NotEmpty(t, first(live).Guess, "the run did not count this desync among that bug's")
}
