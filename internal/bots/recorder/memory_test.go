package recorder

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

func TestNotesKeepTheLatestAndTheLastRequestForASeat(t *testing.T) {
	for size, kept := range map[int]int{1: maxNotes, maxNoteBytes: maxNotesBytes / maxNoteBytes} {
		var ns notes
		ns.add(note{kind: recording.KindRequest, tag: rideTag, id: -1})
		ns.add(note{kind: recording.KindReply, tag: rideTag, id: -2})
		for i := range 100 {
			ns.add(note{at: int64(i), kind: recording.KindRequest, id: int32(i), data: make([]byte, size)})
		}
		all := ns.since(time.UnixMicro(0))
		require.Len(t, all, 1+kept)
		assert.EqualValues(t, -1, all[0].id)
		assert.EqualValues(t, 100-kept, all[1].id)
		assert.Len(t, ns.since(time.UnixMicro(98)), 3)
	}
}

func TestArrivalTimesAreKnownForTheLatestEvents(t *testing.T) {
	var a arrivals
	at := func(i uint32) time.Time { return time.UnixMicro(1_700_000_000_000_000 + int64(i)*50_000) }
	bundle := func(i uint32) protocol.Message { return &protocol.TickDiffBundle{ServerTick: 7, DiffTickSequenceID: i} }
	const count = 3 * keptBundles
	for i := range uint32(count) {
		a.note(bundle(i), at(i))
	}
	for i := uint32(count - keptBundles); i < count; i++ {
		require.Equal(t, at(i), a.of(bundle(i)))
	}
	assert.Zero(t, a.of(bundle(count-keptBundles-1)))
}

func TestADiscardedFileMakesRoomForAnother(t *testing.T) {
	s := store{dir: t.TempDir()}
	for range 2 * MaxIncidentFiles {
		path, err := s.save([]byte("x"))
		require.NoError(t, err)
		s.discard(path)
		require.NoFileExists(t, path)
	}
	assert.Zero(t, s.bytes)
}

func TestAWholeRunWarnsOnlyIfItIsIncomplete(t *testing.T) {
	for _, fallsBehind := range []bool{false, true} {
		var warnings []string
		path := filepath.Join(t.TempDir(), "run.tbrec")
		l, err := createWholeRun(path, recording.Header{}, func(text string) { warnings = append(warnings, text) })
		require.NoError(t, err)
		l.mu.Lock()
		l.ended = fallsBehind
		l.mu.Unlock()
		assert.Equal(t, fallsBehind, l.close() != nil)
		assert.Equal(t, fallsBehind, len(warnings) > 0, warnings)
		_, err = os.Stat(path)
		assert.NoError(t, err)
	}
}
