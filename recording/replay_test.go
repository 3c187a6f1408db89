package recording_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

func check(content []byte) (recording.Result, error) {
	source, err := recording.Open(bytes.NewReader(content), nil)
	if err != nil {
		return recording.Result{}, err
	}
	return recording.Replay(source, recording.Options{})
}

// These files were saved by a release. They must never be regenerated: a new format gets a new folder.
func TestSavedRecordingsStillOpenAndGiveTheirIncident(t *testing.T) {
	paths, err := filepath.Glob(fixture.Path("recordings/v*/*.tbrec"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(paths), 6)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		result, err := check(content)
		require.NoError(t, err, path)
		assert.Empty(t, result.Warnings, path)
		require.NotNil(t, result.Incident, path)

		saved, err := os.ReadFile(strings.TrimSuffix(path, ".tbrec") + ".summary.json")
		require.NoError(t, err)
		var summary struct{ Incidents []reconcile.Incident }
		require.NoError(t, json.Unmarshal(saved, &summary))
		if bytes.Contains(saved, []byte(`"cause"`)) { // such a summary also marks the root of the diff
			result.Incident = &cause.Explain(result.Incident, result.Data)[0].Incident
		}
		want, _ := json.Marshal(summary.Incidents[0])
		got, _ := json.Marshal(result.Incident)
		assert.JSONEq(t, string(want), string(got), path)
	}
}

func TestACutOffOrDamagedRecordingGivesWhatIsReadable(t *testing.T) {
	whole := fixture.Read(t, "recordings/v1/speed.tbrec")
	full, err := check(whole)
	require.NoError(t, err)
	headerEnd := 10 + int(binary.BigEndian.Uint32(whole[6:]))
	for at := headerEnd; at < len(whole); at += 211 {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0x10
		for _, content := range [][]byte{whole[:at], damaged} {
			result, err := check(content)
			require.NoError(t, err)
			require.Equal(t, full.Incident.FirstBadTick, result.Incident.FirstBadTick)
			if len(result.Warnings) > 0 || len(content) < len(whole) {
				require.Contains(t, result.Warnings[0], "readable up to byte")
			}
		}
	}
	_, err = check(whole[:headerEnd-1])
	assert.ErrorContains(t, err, "cut off")
	_, err = check([]byte("TBREC\x04"))
	assert.ErrorContains(t, err, "format version 4")
}

func fileOf(version byte, frame []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append([]byte("TBREC"), version), uint32(len(frame))), frame...)
}

func TestABlockThatUnpacksTooFarIsRefused(t *testing.T) {
	encoder, err := zstd.NewWriter(nil, zstd.WithSingleSegment(true))
	require.NoError(t, err)
	frame := encoder.EncodeAll(make([]byte, 1<<20), nil)
	binary.LittleEndian.PutUint32(frame[5:], 256<<20+1) // the frame's content size
	_, err = check(fileOf(1, frame))
	assert.ErrorContains(t, err, "more than the limit")
}

func TestARecordingPrintsAsATraceWithTheSameDiff(t *testing.T) {
	for _, name := range []string{"speed", "whole-run"} {
		content := fixture.Read(t, "recordings/v1/"+name+".tbrec")
		want, err := check(content)
		require.NoError(t, err)
		source, err := recording.Open(bytes.NewReader(content), nil)
		require.NoError(t, err)
		var trace bytes.Buffer
		_, err = playback.PrintTrace(source, &trace)
		require.NoError(t, err)
		got, err := check(trace.Bytes())
		require.NoError(t, err)
		assert.Equal(t, want.Incident.Diff, got.Incident.Diff, name)
	}
}

func TestBadTracesNameTheirLine(t *testing.T) {
	lines := fixture.Lines(t, "traces/dead-ends-reversal.jsonl.gz")
	start := strings.Join(lines[:3], "\n")
	for text, cause := range map[string]string{
		"":                         "no rail and train snapshot",
		"hello":                    "neither a recording nor a trace",
		start + "\n\n{":            "line 5",
		start + "\n{}":             `no "tag"`,
		lines[1] + "\n" + lines[2]: "--train-data",
		start + "\n" + `{"tag":"va:event:railNodeCreated","payload":{"NodeId":2147483647}}`: "outside the limit",
	} {
		_, err := check([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func exercise(t *testing.T, content []byte) {
	result, err := check(content)
	if err == nil {
		_, err = json.Marshal(result.Incident)
		require.NoError(t, err, "an incident must fit in a summary")
	}
	if source, err := recording.Open(bytes.NewReader(content), nil); err == nil {
		_, _ = playback.WorldAt(source, recording.Options{}, 3)
	}
}

func FuzzTrace(f *testing.F) {
	lines := fixture.Lines(f, "traces/empty-world-rail-edits-id-reuse.jsonl.gz")
	f.Add([]byte(strings.Join(lines[:60], "\n")))
	f.Add(fixture.Read(f, "recordings/v1/tiny.jsonl"))
	f.Fuzz(exercise)
}

// FuzzRecording mutates the records inside a block, since a checksum would turn away nearly any other change.
func FuzzRecording(f *testing.F) {
	decoder, err := zstd.NewReader(nil)
	require.NoError(f, err)
	defer decoder.Close()
	recordsOf := func(file []byte) (records []byte) {
		for rest := file[6:]; len(rest) > 0; {
			end := 4 + binary.BigEndian.Uint32(rest)
			records, err = decoder.DecodeAll(rest[4:end], records)
			require.NoError(f, err)
			rest = rest[end:]
		}
		return records
	}
	old := fixture.Read(f, "recordings/v1/tiny.tbrec")
	parsed, _ := read(f, bytes.NewReader(old))
	f.Add(byte(1), recordsOf(old))
	f.Add(byte(2), recordsOf(write(f, recording.Header{}, append(parsed, randomBundles(2)...))))
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, version byte, records []byte) {
		exercise(t, fileOf(version, encoder.EncodeAll(records, nil)))
		exercise(t, append([]byte("TBREC\x01"), records...))
	})
}
