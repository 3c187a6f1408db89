package playback

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

const (
	firstStartTicks = 100
	// The checkpoints of a timeline may hold this many trains between them, which is about 40 MiB.
	maxKeptTrains = 128 << 10
	minStarts     = 16
	maxStarts     = 512
)

// startKeeper takes checkpoints at even steps. When it has too many, it drops every other one and doubles the step.
type startKeeper struct {
	timeline *Timeline
	every    uint32
	kept     int
}

func (k *startKeeper) offer(s *stretch, replica *reconcile.Replica, next position) {
	tick := replica.Applied().Tick()
	if last := s.starts[len(s.starts)-1].tick; tick < last || tick-last < k.every {
		return
	}
	checkpoint, err := replica.Checkpoint()
	if err != nil {
		return
	}
	s.starts = append(s.starts, start{tick, next, checkpoint})
	limit := maxStarts
	if world := replica.World(); world != nil {
		limit = min(max(maxKeptTrains/(world.NumTrains()+1), minStarts), maxStarts)
	}
	if k.kept++; k.kept > limit {
		k.thin()
	}
}

func (k *startKeeper) thin() {
	k.every, k.kept = 2*k.every, 0
	for _, s := range k.timeline.stretches {
		var kept []start
		for i := 0; i < len(s.starts); i += 2 {
			kept = append(kept, s.starts[i])
		}
		s.starts, k.kept = kept, k.kept+len(kept)-1
	}
}

// startFor returns the last start that is not after a tick.
func (s *stretch) startFor(tick uint32) start {
	after, _ := slices.BinarySearchFunc(s.starts, uint64(tick), func(s start, tick uint64) int { return cmp.Compare(uint64(s.tick), tick) })
	// The start before the tick is preferred, since the walk then sees the tick's bundle and when it came.
	return s.starts[max(after-1, 0)]
}

// bundleNote is what a walk remembers of a bundle.
type bundleNote struct {
	trains, rails uint32
	arrived       time.Time
}

// walk replays part of a stretch. It hides the server's hashes from the replica, which therefore steps on past a
// mismatch, and shows how our world went on to differ.
type walk struct {
	timeline *Timeline
	stretch  *stretch
	// onRecord, if set, runs after each event, with the position of the next record.
	onRecord func(next position)

	replica *reconcile.Replica
	bundles map[uint32]bundleNote
	// applied are the events of the current tick.
	applied []protocol.Ordered
}

// run calls visit at the end of each tick, and last for the tick at which the stretch ends, until it returns false.
func (w *walk) run(from start, visit func(tick uint32) bool) error {
	t := w.timeline
	records, err := t.file.readFrom(from.at, t.headerEnd)
	if err != nil {
		return err
	}
	goOn := true
	err = w.begin(from, records, reconcile.Options{
		Data: w.stretch.data, Shared: reconcile.SharedWithScheme(w.stretch.scheme),
		GapWindow: cmp.Or(t.options.GapWindow, t.Header.GapWindow), BufferLimit: t.Header.BufferLimit,
		OnApplied: func(event protocol.Ordered) { w.applied = append(w.applied, event) },
		OnTick: func(tick reconcile.Tick) {
			goOn = goOn && visit(tick.Number)
			w.applied = w.applied[:0]
			delete(w.bundles, tick.Number-1)
		},
	})
	for err == nil && goOn && !w.replica.Halted() && records.at.number+1 < w.stretch.end {
		var record recording.Record
		if record, err = records.Next(); err == nil && record.Kind == recording.KindMessage {
			if w.feed(record); w.onRecord != nil && goOn {
				w.onRecord(records.at.after())
			}
		}
	}
	if err != nil {
		return changedSince(err)
	}
	if goOn {
		visit(w.replica.Applied().Tick())
	}
	return nil
}

// changedSince words an error in a part of the file that has been read before.
func changedSince(err error) error {
	if _, cutOff := errors.AsType[*recording.CutOff](err); cutOff || errors.Is(err, io.EOF) {
		return errors.New("the file has changed since it was opened")
	}
	return err
}

func (w *walk) begin(from start, records *reader, options reconcile.Options) (err error) {
	record := recording.Record{Kind: recording.KindCheckpoint, Checkpoint: from.checkpoint}
	if from.checkpoint == nil {
		if record, err = records.Next(); err != nil {
			return err
		}
	}
	switch record.Kind {
	case recording.KindCheckpoint:
		w.replica, err = reconcile.Resume(record.Checkpoint, options)
	case recording.KindLoad:
		w.replica, err = reconcile.Load(record.Snapshot, options)
	default:
		err = io.EOF
	}
	if err != nil {
		return err
	}
	w.bundles = map[uint32]bundleNote{}
	for _, event := range w.replica.Pending() {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok {
			w.bundles[bundle.ServerTick] = bundleNote{trains: bundle.UnitsHash, rails: bundle.RailGraphHash}
		}
	}
	return nil
}

func (w *walk) feed(record recording.Record) {
	if bundle, ok := record.Message.(*protocol.TickDiffBundle); ok {
		if _, seen := w.bundles[bundle.ServerTick]; !seen && bundle.ServerTick > w.replica.Applied().Tick() {
			w.bundles[bundle.ServerTick] = bundleNote{bundle.UnitsHash, bundle.RailGraphHash, record.Time}
		}
		bundle.UnitsHash, bundle.RailGraphHash = protocol.DummyHash, protocol.DummyHash
	}
	w.replica.Receive(record.Message)
}

// HashPair is the two hashes of a world, as text.
type HashPair struct {
	Trains string `json:"trains"`
	Rails  string `json:"rails"`
}

// HashCheck compares the hashes of one tick. Ours is nil if there is no world, and Server if the server sent none.
type HashCheck struct {
	Ours   *HashPair `json:"ours,omitempty"`
	Server *HashPair `json:"server,omitempty"`
}

// Bad reports whether both sides have hashes, and they differ.
func (c HashCheck) Bad() bool { return c.Ours != nil && c.Server != nil && *c.Ours != *c.Server }

// hashes hashes our world only if the server hashed this tick.
func (w *walk) hashes() HashCheck {
	world, scheme := w.replica.World(), w.replica.Scheme()
	next, known := w.bundles[w.replica.Applied().Tick()+1]
	if world == nil || !known || (next.trains == protocol.DummyHash && next.rails == protocol.DummyHash) {
		return HashCheck{}
	}
	return HashCheck{
		Ours:   &HashPair{names.Hash(world.TrainsHash(scheme)), names.Hash(world.Rails().Hash(scheme))},
		Server: &HashPair{names.Hash(next.trains), names.Hash(next.rails)},
	}
}

// visit runs a walk over the ticks of a range that have a state, until the function returns false.
func (t *Timeline) visit(r Range, do func(w *walk, tick uint32) bool) error {
	goOn, next := true, uint64(r.First)
	for _, s := range t.stretches {
		if !goOn || s.Part != r.Part || s.First > r.Last || uint64(s.Last) < next || next > uint64(r.Last) {
			continue
		}
		w := &walk{timeline: t, stretch: s}
		err := w.run(s.startFor(uint32(next)), func(tick uint32) bool {
			if uint64(tick) >= next {
				goOn, next = do(w, tick), uint64(tick)+1
			}
			return goOn && tick < min(s.Last, r.Last)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// cursor is a walk that waits at a tick, so that playing and stepping forward need not start again from a checkpoint.
type cursor struct {
	next func() (*walk, bool)
	stop func()
	walk *walk
	err  error
}

func (t *Timeline) dropCursor() {
	if t.cursor != nil {
		t.cursor.stop()
		t.cursor = nil
	}
}

// ErrNoState is the error for a tick that the file has no state for.
var ErrNoState = errors.New("the file has no state at that tick")

// seek returns a walk that stands at a moment. The caller holds t.mu for as long as it reads the walk.
func (t *Timeline) seek(at Moment) (*walk, error) {
	found := slices.IndexFunc(t.stretches, func(s *stretch) bool { return s.Has(at) })
	if found < 0 {
		return nil, ErrNoState
	}
	s := t.stretches[found]
	if c := t.cursor; c == nil || c.walk.stretch != s || c.walk.tick() > at.Tick || c.walk.tick() < s.startFor(at.Tick).tick {
		t.dropCursor()
		c = new(cursor)
		c.next, c.stop = iter.Pull(func(yield func(*walk) bool) {
			w := &walk{timeline: t, stretch: s}
			c.err = w.run(s.startFor(at.Tick), func(uint32) bool { return yield(w) })
		})
		t.cursor = c
	}
	c := t.cursor
	for c.walk == nil || c.walk.tick() < at.Tick {
		var more bool
		if c.walk, more = c.next(); !more {
			t.dropCursor()
			return nil, cmp.Or(c.err, ErrNoState)
		}
	}
	return c.walk, nil
}

func (w *walk) tick() uint32 { return w.replica.Applied().Tick() }
