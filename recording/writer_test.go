package recording_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

func write(t testing.TB, header recording.Header, records []recording.Record) []byte {
	var file bytes.Buffer
	w := recording.NewWriter(&file, header)
	for _, record := range records {
		w.Add(record)
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

// read returns the records after the header, and the error that ended them.
func read(t testing.TB, in io.Reader) (records []recording.Record, end error) {
	source, err := recording.Open(in, nil)
	require.NoError(t, err)
	for {
		record, err := source.Next()
		if err != nil {
			return records, err
		}
		record.Offset = 0
		if record.Kind != recording.KindHeader {
			records = append(records, record)
		}
	}
}

func TestRecordsComeBackAsTheyWereWritten(t *testing.T) {
	at := time.UnixMicro(1_700_000_000_123_456).UTC()
	want := []recording.Record{
		{Kind: recording.KindRequest, Time: at,
			Frame: &recording.Frame{Tag: "va:ask", ID: 7, Size: 2, Data: []byte{1, 2}, Encoding: protocol.MessagePack}},
		{Kind: recording.KindReply, Time: at.Add(time.Microsecond),
			Frame: &recording.Frame{Tag: "va:ask", ID: 7, Size: 1 << 20}},
		{Kind: recording.KindRefused, Reason: "not \xff text", Frame: &recording.Frame{Size: 9, Data: []byte{0xff}}},
		{Kind: recording.KindMessage, Time: at, Message: &protocol.Notification{Category: 1, MessageID: "no"}},
		{Kind: recording.KindIncident, Incident: &reconcile.Incident{Kind: reconcile.KindStall, FirstBadTick: 3}},
		{Kind: recording.KindDisconnect, Reason: "EOF"},
	}
	got, end := read(t, bytes.NewReader(write(t, recording.Header{}, want)))
	assert.Equal(t, io.EOF, end)
	assert.Equal(t, want, got)
}

func randomBundles(count int) (records []recording.Record) {
	random := rand.New(rand.NewPCG(1, 1))
	number := func() int32 {
		return []int32{0, -1, 1, 63, 64, -65, math.MinInt32, math.MaxInt32, random.Int32()}[random.IntN(9)]
	}
	for tick := range uint32(count) {
		bundle := &protocol.TickDiffBundle{ServerTick: tick, UnitsHash: random.Uint32(), BeltTransportHash: new(tick),
			FluidNetworkHash: new(tick), Diffs: []protocol.Diff{}}
		for range random.IntN(100) {
			bundle.Diffs = append(bundle.Diffs, protocol.Diff{
				TrainID: protocol.GUID{byte(random.IntN(200))}, MasconLevelDiff: number(), ApproachingNodeID: number(),
				ManualBranchSelectionIndexDiff: number(),
				IsNowDockingSpeedZero:          random.IntN(2) == 0, IsReversedThisTick: random.IntN(2) == 0,
			})
		}
		records = append(records, recording.Record{Kind: recording.KindMessage, Message: bundle})
	}
	return records
}

func TestAnyBundleComesBackExactlyAcrossBlocks(t *testing.T) {
	want := randomBundles(400)
	file := write(t, recording.Header{}, want)
	require.Greater(t, len(file), 128<<10)
	got, _ := read(t, bytes.NewReader(file))
	assert.Equal(t, want, got)
}

func TestAVersion1RecordingWrittenAgainGivesTheSameResult(t *testing.T) {
	for _, name := range []string{"speed", "whole-run", "audit"} {
		old := fixture.Read(t, "recordings/v1/"+name+".tbrec")
		want, err := check(old)
		require.NoError(t, err)
		records, _ := read(t, bytes.NewReader(old))
		got, err := check(write(t, want.Header, records))
		require.NoError(t, err)
		assert.Equal(t, want.Stats, got.Stats, name)
		assert.Equal(t, want.Incident.Diff, got.Incident.Diff, name)
	}
}

func TestAReadErrorIsNotCalledACutOff(t *testing.T) {
	failure := errors.New("input/output error")
	for _, name := range []string{"recordings/v1/speed.tbrec", "recordings/v1/tiny.jsonl",
		"traces/fifty-trains.jsonl.gz"} {
		content := fixture.Read(t, name)
		for _, size := range []int{0, 3, len(content) / 2, len(content) * 9 / 10} {
			source, err := recording.Open(io.MultiReader(bytes.NewReader(content[:size]), iotest.ErrReader(failure)),
				nil)
			if err == nil {
				_, err = recording.Replay(source, recording.Options{OnIncident: func(*reconcile.Incident) {}})
			}
			require.ErrorIs(t, err, failure, "%s at %d", name, size)
			assert.NotContains(t, err.Error(), "cut off")
		}
	}
}

type fullDisk struct{ room, failures int }

var errFull = errors.New("no space left on device")

func (d *fullDisk) Write(p []byte) (int, error) {
	d.room -= len(p)
	if d.room < 0 {
		d.failures++
		return 0, errFull
	}
	return len(p), nil
}

func TestAWriterStopsAtItsFirstFailure(t *testing.T) {
	for _, room := range []int{0, 10, 1000} {
		disk := &fullDisk{room: room}
		w := recording.NewWriter(disk, recording.Header{})
		for _, record := range randomBundles(200) {
			w.Add(record)
		}
		assert.ErrorIs(t, w.Flush(), errFull)
		assert.ErrorIs(t, w.Close(), errFull)
		assert.Equal(t, 1, disk.failures)
	}
	w := recording.NewWriter(io.Discard, recording.Header{})
	w.Add(recording.Record{Kind: recording.KindLoad})
	assert.ErrorContains(t, w.Close(), "lacks its content")
}
