package playback

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const (
	maxMarks = 20_000
	maxTags  = 500
	// lateAfter is the pause between two bundles that is worth a mark: five ticks.
	lateAfter     = 250 * time.Millisecond
	bookmarkTicks = 100
)

// indexer fills in a Timeline during the one replay of the whole file.
type indexer struct {
	*Timeline
	source  recording.Source
	cursor  *recording.Cursor
	replica *reconcile.Replica
	stretch *stretch
	// now is the newest tick that has arrived, and closed the last that a replica has closed.
	now    Moment
	closed uint32

	startTicks uint64
	keptStarts int

	lastBundle   time.Time
	disconnected bool
	end          error

	ownSeat seat
	seats   map[int32]seat
	placing []placing

	// blame takes each record once it has been applied, and last is the one that waits for that.
	blame session.Blame
	last  recording.Record
}

func (t *Timeline) index(input Input) error {
	source, err := recording.Open(from(t.file.disk, 0), nil)
	if err != nil {
		return err
	}
	source, stop := readAhead(source)
	defer stop()
	x := &indexer{Timeline: t, source: source, now: Moment{Part: 1}, startTicks: firstStartTicks}
	x.seats = map[int32]seat{}
	options := t.Options.ForReplay()
	options.OnIncident = x.noteIncident
	x.cursor = recording.NewCursor(x, options)
	for step := range x.cursor.Steps() {
		if step.Record != nil {
			x.noteRecord(step.Record)
		} else if step.Hash != nil && !x.replica.Halted() {
			x.noteClosed(step)
		}
		if world := x.world(); world != nil {
			t.MostTrains = max(t.MostTrains, world.NumTrains())
		}
	}
	t.Result, err = x.cursor.Result()
	if err != nil {
		return err
	}
	x.endStretch(t.file.records)
	if err := x.followHalted(); err != nil {
		return err
	}
	x.noteDamage()
	x.noteClient(input)
	return nil
}

// noteClient needs all that the client sent, which an incident's file does not have.
func (x *indexer) noteClient(input Input) {
	missed := input.Connection != nil && input.Connection.MissedRequests
	if !x.Header.Client || x.Header.Incident != nil || x.Damage != "" || missed {
		return
	}
	for _, act := range x.blame.Findings(x.Header.Bot, "") {
		x.Client = append(x.Client, act.String())
		if act.Did != session.Left {
			x.mark(Moment{x.now.Part, act.Tick}, MarkClient, act.String())
		}
	}
}

// Next keeps the error that ends the file. Whatever it is, the replay takes it for damage and keeps what came before.
func (x *indexer) Next() (recording.Record, error) {
	x.blame.Note(x.last, x.replica)
	record, err := x.source.Next()
	x.last = record
	if err == nil {
		x.file.count(&record)
		if x.file.isTrace && record.Kind == recording.KindHeader { // a replay knows a trace by its having none
			return x.Next()
		}
		return record, nil
	}
	if errors.Is(err, io.EOF) {
		err = x.file.copyEnd
	}
	x.end = err
	if _, cutOff := errors.AsType[*recording.CutOff](err); err != nil && !cutOff && x.replica != nil {
		err = &recording.CutOff{Cause: err}
	}
	return record, cmp.Or(err, io.EOF)
}

// number is that of the record that was read last.
func (x *indexer) number() int { return x.file.records - 1 }

// world is nil before the first snapshot, and if only order is checked.
func (x *indexer) world() *sim.World {
	if x.replica == nil {
		return nil
	}
	return x.replica.World()
}

func (x *indexer) noteDamage() {
	if x.end == nil {
		return
	}
	x.Damage = x.end.Error()
	if _, cutOff := errors.AsType[*recording.CutOff](x.end); !cutOff {
		x.Damage = "the rest of the file cannot be read: " + x.Damage
	}
	if n := len(x.Ranges); n > 0 {
		x.Damage += fmt.Sprintf("; the last tick in it is %d", x.Ranges[n-1].Last)
	}
	if x.Incident != nil && x.Incident == x.Header.Incident {
		x.Damage += "; its incident is shown as recorded, not reproduced"
	}
	x.Warnings = x.Warnings[:len(x.Warnings)-1] // the replay's last warning is about the same damage
}

func (x *indexer) noteClosed(step recording.Step) {
	x.closed = step.ID.Tick()
	x.stretch.open = x.closed + 1
	if step.Verified {
		x.Hashes = appendHash(x.Hashes, Moment{x.now.Part, x.closed}, false)
	}
	x.keepStart(x.stretch, x.replica, x.file.records)
}

func (x *indexer) noteRecord(record *recording.Record) {
	if x.cursor.Replica() != x.replica {
		x.beginStretch(record)
	}
	n := len(x.bookmarks)
	if n == 0 || x.bookmarks[n-1].now.Part != x.now.Part || x.now.Tick-x.bookmarks[n-1].now.Tick >= bookmarkTicks {
		x.bookmarks = append(x.bookmarks, bookmark{x.now, x.number()})
	}
	if tag := tagOf(record); tag != "" && (len(x.Tags) < maxTags || x.Tags[tag] > 0) {
		x.Tags[tag]++
	}
	switch record.Kind {
	case recording.KindHeader:
		x.Header = *record.Header
	case recording.KindLoad, recording.KindReference, recording.KindAudit:
		x.noteSnapshot(record)
	case recording.KindMessage:
		x.noteEvent(record)
	case recording.KindRequest, recording.KindReply:
		x.noteCall(record)
	case recording.KindDisconnect:
		x.disconnected = true
		x.mark(x.now, MarkDisconnect, x.describeDisconnect(record.Reason))
	}
}

func (x *indexer) endStretch(end int) {
	if x.replica != nil {
		x.stretch.Last, x.stretch.end, x.stretch.halted = x.replica.Applied().Tick(), end, x.replica.Halted()
	}
}

func (x *indexer) beginStretch(record *recording.Record) {
	x.endStretch(x.number())
	old := x.replica
	x.replica = x.cursor.Replica()
	if x.replica == nil {
		return
	}
	tick := x.replica.Applied().Tick()
	if old != nil && uint64(tick)+1 < uint64(old.Applied().Tick()) && tick < x.closed {
		x.now = Moment{Part: x.now.Part + 1}
	}
	x.now.Tick, x.lastBundle = max(x.now.Tick, tick, x.replica.NewestTick()), time.Time{}

	first := start{tick: uint64(tick), record: x.number()}
	if x.replica.Waiting() { // events that came before their snapshot are not in the file after it
		first.saved, _ = x.replica.Checkpoint() // a replica that waits has not halted
		first.record++
	}
	x.stretch = &stretch{Range: Range{x.now.Part, tick, tick}, scheme: x.replica.Scheme(), starts: []start{first}}
	x.stretches = append(x.stretches, x.stretch)
	if world := x.world(); world != nil {
		x.stretch.data = world.Data()
		for train := range world.Trains() {
			x.trains[train.ID] = true
		}
	}

	switch at := (Moment{x.now.Part, tick}); {
	case record.Kind == recording.KindCheckpoint:
	case old == nil:
		x.mark(at, MarkSnapshot, "the snapshot of the join")
	case x.disconnected:
		x.mark(at, MarkReconnect, "joined again, from a new snapshot")
	default:
		x.mark(at, MarkReconnect, "started again from a new snapshot")
	}
	x.disconnected = false
}

func (x *indexer) mark(at Moment, kind, text string) {
	if len(x.Marks) < maxMarks {
		x.Marks = append(x.Marks, Mark{at, kind, text})
	}
}

func (x *indexer) noteSnapshot(record *recording.Record) {
	at := Moment{x.now.Part, record.Snapshot.Watermark().Tick()}
	if _, known := x.snapshots[at]; !known {
		x.snapshots[at] = x.number()
	}
	for i := range record.Snapshot.Trains.Snapshots {
		x.trains[record.Snapshot.Trains.Snapshots[i].Simulation.TrainID] = true
	}
	if record.Kind != recording.KindLoad || (x.stretch != nil && x.stretch.starts[0].record < x.number()) {
		x.mark(at, MarkSnapshot, "a snapshot from the server, to compare with")
	}
}

func (x *indexer) noteEvent(record *recording.Record) {
	switch event := record.Message.(type) {
	case *protocol.TrainSnapshot:
		if event.Snapshot != nil && !x.trains[event.Subject()] {
			x.noteNewTrain(event.Snapshot)
		}
		x.trains[event.Subject()] = true
	case *protocol.RidingState:
		x.noteRider(event)
	case *protocol.TickDiffBundle:
		if event.ServerTick <= x.now.Tick {
			return
		}
		x.now.Tick = event.ServerTick
		if pause := record.Time.Sub(x.lastBundle); !x.lastBundle.IsZero() && pause >= lateAfter {
			text := fmt.Sprintf("this bundle was read %s after the one before", pause.Round(time.Millisecond))
			x.mark(x.now, MarkLate, text)
		}
		x.lastBundle = record.Time
		x.noteDocking(event)
	}
}

// noteDocking learns of stations, which the rail graph does not mark.
func (x *indexer) noteDocking(bundle *protocol.TickDiffBundle) {
	for i := range bundle.Diffs {
		if diff := &bundle.Diffs[i]; diff.IsNowDockingSpeedZero && x.world() != nil {
			if node := x.world().Rails().Node(diff.ApproachingNodeID); node != nil {
				x.stations[node.Dest.BlockPosition] = true
			}
		}
	}
}

// followHalted finds out how far each replica that halted can be stepped on, and then lists the ticks with a state.
func (x *indexer) followHalted() error {
	for i, s := range x.stretches {
		if s.halted {
			limit := uint32(math.MaxUint32)
			if i+1 < len(x.stretches) && x.stretches[i+1].Part == s.Part {
				limit = max(s.Last, x.stretches[i+1].First)
			}
			if err := x.stepOn(s, limit); err != nil {
				return err
			}
		}
		x.Ranges = appendRange(x.Ranges, s.Range)
	}
	slices.SortStableFunc(x.Hashes, func(a, b Hashes) int {
		return cmp.Or(a.Part-b.Part, cmp.Compare(a.First, b.First))
	})
	return nil
}

func (x *indexer) stepOn(s *stretch, limit uint32) error {
	var hashes []Hashes
	w, err := x.newWalk(s, s.starts[len(s.starts)-1])
	for ; err == nil; err = w.next() {
		s.Last = max(s.Last, w.tick())
		if check := w.hashes(); check.Server != nil && w.tick() >= s.open {
			hashes = appendHash(hashes, Moment{s.Part, w.tick()}, check.Bad())
		}
		if w.ended || w.tick() >= limit {
			break
		}
		x.keepStart(s, w.replica, w.records.next)
	}
	x.Hashes = append(x.Hashes, hashes...)
	return err
}

func appendHash(runs []Hashes, at Moment, bad bool) []Hashes {
	if n := len(runs); n > 0 {
		run := &runs[n-1]
		step := at.Tick - run.Last
		if run.Part == at.Part && run.Bad == bad && at.Tick > run.Last && (run.First == run.Last || run.Step == step) {
			run.Last, run.Step = at.Tick, step
			return runs
		}
	}
	return append(runs, Hashes{Range{at.Part, at.Tick, at.Tick}, 1, bad})
}
