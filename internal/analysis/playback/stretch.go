package playback

import (
	"sort"

	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const (
	firstStartTicks = 100
	// The saved states of a timeline may hold this many trains between them, which is about 40 MiB.
	maxKeptTrains = 128 << 10
	minStarts     = 16
	maxStarts     = 512
)

// stretch is the life of one replica, from a snapshot or checkpoint up to the next.
type stretch struct {
	Range
	data   *sim.TrainData
	scheme sim.Scheme
	// starts are in order. end is the number of the record after its last.
	starts []start
	end    int
	// halted is set if the replica met an incident that it could not go on from, after closing the ticks before open.
	halted bool
	open   uint32
}

// start is a place from which a stretch can be replayed.
type start struct {
	// tick is the first that it serves.
	tick   uint64
	record int
	// saved is the state before that record. If it is nil, the record is a snapshot or a checkpoint.
	saved *reconcile.Checkpoint
}

// cursorAt replays a stretch, given the records from one of its starts on.
func (t *Timeline) cursorAt(s *stretch, at start, rest recording.Source, options recording.Options) *recording.Cursor {
	options.Data, options.OrderOnly = s.data, s.data == nil
	options.Scheme, options.GapWindow = &s.scheme, t.Options.GapWindow
	first := []recording.Record{{Kind: recording.KindHeader, Header: &t.Header}}
	if at.saved != nil {
		first = append(first, recording.Record{Kind: recording.KindCheckpoint, Checkpoint: at.saved})
	}
	return recording.NewCursor(recording.Concat(recording.Records(first...), rest), options)
}

func (s *stretch) startFor(tick uint32) start {
	after := sort.Search(len(s.starts), func(i int) bool { return s.starts[i].tick > uint64(tick) })
	return s.starts[max(after-1, 0)]
}

// keepStart saves a replica at even steps. When there are too many, it drops every other one and doubles the step.
func (x *indexer) keepStart(s *stretch, replica *reconcile.Replica, nextRecord int) {
	// A frame says when its bundle and the one before it came, so a walk has to read both.
	tick := uint64(replica.NewestTick()) + 2
	if tick < s.starts[len(s.starts)-1].tick+x.startTicks {
		return
	}
	saved, err := replica.Checkpoint()
	if err != nil {
		return
	}
	s.starts = append(s.starts, start{tick, nextRecord, saved})
	x.keptStarts++
	if x.keptStarts <= min(max(maxKeptTrains/(x.MostTrains+1), minStarts), maxStarts) {
		return
	}
	x.startTicks, x.keptStarts = 2*x.startTicks, 0
	for _, s := range x.stretches {
		var kept []start
		for i := 0; i < len(s.starts); i += 2 {
			kept = append(kept, s.starts[i])
		}
		s.starts = kept
		x.keptStarts += len(kept) - 1
	}
}
