package playback

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// ErrNoState is the error for a tick that the file has no state for.
var ErrNoState = errors.New("the file has no state at that tick")

// walk goes through a stretch tick by tick, also past a mismatch, to show how our world went on to differ.
type walk struct {
	timeline *Timeline
	stretch  *stretch
	records  *reader
	cursor   *recording.Cursor
	replica  *reconcile.Replica
	ended    bool

	// arrived is when each of the latest bundles was read.
	arrived map[uint32]time.Time
	// applied are the events of the current tick, and hash the bundle that ends it, if that came.
	applied []protocol.Ordered
	hash    *protocol.TickDiffBundle
}

// newWalk stands at the end of the first tick that a start reaches.
func (t *Timeline) newWalk(s *stretch, from start) (*walk, error) {
	records, err := t.file.read(from.record, s.end)
	if err != nil {
		return nil, err
	}
	// After its start, a walk takes only messages: a snapshot to compare with would move the replica.
	source := recording.SourceFunc(func() (recording.Record, error) {
		for {
			isStart := from.saved == nil && records.next == from.record
			if record, err := records.Next(); err != nil || isStart || record.Kind == recording.KindMessage {
				return record, err
			}
		}
	})
	w := &walk{timeline: t, stretch: s, records: records, arrived: map[uint32]time.Time{}}
	w.cursor = t.cursorAt(s, from, source, recording.Options{IgnoreHashes: true})
	return w, w.next()
}

// next moves to the end of the next tick, or to where the stretch ends. From there it returns ErrNoState.
func (w *walk) next() error {
	if w.ended {
		return ErrNoState
	}
	w.applied, w.hash = w.applied[:0], nil
	for step := range w.cursor.Steps() {
		w.replica = w.cursor.Replica()
		switch {
		case step.Hash != nil:
			w.hash = step.Hash
			delete(w.arrived, w.tick()-2)
			return nil
		case step.Event != nil:
			w.applied = append(w.applied, step.Event)
		default:
			w.noteArrival(step.Record)
		}
		if w.replica != nil && w.replica.Halted() {
			break
		}
	}
	w.ended, w.replica = true, w.cursor.Replica()
	_, err := w.cursor.Result()
	if w.replica == nil {
		return cmp.Or(err, errChanged)
	}
	return err
}

func (w *walk) noteArrival(record *recording.Record) {
	bundle, ok := record.Message.(*protocol.TickDiffBundle)
	if ok && w.replica != nil && bundle.ServerTick > w.tick() && w.arrived[bundle.ServerTick].IsZero() {
		w.arrived[bundle.ServerTick] = record.Time
	}
}

func (w *walk) tick() uint32 { return w.replica.Applied().Tick() }

// walkTo returns a walk that stands at a moment. It moves w there if that is quicker than a new start. w may be nil.
func (t *Timeline) walkTo(at Moment, w *walk) (_ *walk, err error) {
	isAhead := w != nil && w.stretch.Has(at) && w.tick() <= at.Tick
	if !isAhead || uint64(w.tick())+1 < w.stretch.startFor(at.Tick).tick {
		i := slices.IndexFunc(t.stretches, func(s *stretch) bool { return s.Has(at) })
		if i < 0 {
			return w, ErrNoState
		}
		w, err = t.newWalk(t.stretches[i], t.stretches[i].startFor(at.Tick))
	}
	for err == nil && w.tick() < at.Tick {
		err = w.next()
	}
	if err != nil && !errors.Is(err, ErrNoState) {
		return nil, err
	}
	return w, err
}

// readAt moves the timeline's own walk, which waits between calls so that playing need not start again each time.
func readAt[T any](t *Timeline, at Moment, read func(*walk) (T, error)) (value T, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.walk, err = t.walkTo(at, t.walk)
	if err != nil {
		return value, err
	}
	return read(t.walk)
}

// HashPair is the two hashes of a world, as text.
type HashPair struct {
	Trains string `json:"trains"`
	Rails  string `json:"rails"`
}

// HashCheck compares the hashes of one tick. Both are nil if there is no world, or the server sent no hash.
type HashCheck struct {
	Ours   *HashPair `json:"ours,omitempty"`
	Server *HashPair `json:"server,omitempty"`
}

// Bad reports whether both sides have hashes, and they differ.
func (c HashCheck) Bad() bool { return c.Ours != nil && c.Server != nil && *c.Ours != *c.Server }

func (w *walk) hashes() HashCheck {
	world, scheme := w.replica.World(), w.replica.Scheme()
	if world == nil || w.hash == nil || !hasRealHash(w.hash) {
		return HashCheck{}
	}
	return HashCheck{
		Ours:   &HashPair{names.Hash(world.TrainsHash(scheme)), names.Hash(world.Rails().Hash(scheme))},
		Server: &HashPair{names.Hash(w.hash.UnitsHash), names.Hash(w.hash.RailGraphHash)},
	}
}

func hasRealHash(bundle *protocol.TickDiffBundle) bool {
	return bundle.UnitsHash != protocol.DummyHash || bundle.RailGraphHash != protocol.DummyHash
}
