package playback

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

const (
	// maxFindings bounds the incidents that are listed, and maxExplained those that keep the evidence for a cause.
	maxFindings  = 1000
	maxExplained = 50
	maxMarks     = 20_000
	// lateAfter is the pause between two bundles that is worth a mark: five ticks.
	lateAfter     = 250 * time.Millisecond
	bookmarkTicks = 100
)

// indexer fills in a Timeline during the one replay of the whole file.
type indexer struct {
	*Timeline
	reader  *reader
	starts  startKeeper
	replica *reconcile.Replica
	// now is the newest tick that has arrived, and closed the last that a replica has closed.
	now    Moment
	closed uint32
	// These wait for the record that caused them, since that may begin a new part.
	verified  []uint32
	found     []*reconcile.Incident
	closing   uint32
	anyClosed bool

	lastBundle   time.Time
	disconnected bool
	seat         *protocol.CarID
	end          error
}

// Next keeps the error that ends the file. Whatever it is, the replay takes it for damage and keeps what came before.
func (x *indexer) Next() (recording.Record, error) {
	record, err := x.reader.Next()
	if errors.Is(err, io.EOF) {
		err = cmp.Or(x.file.copyEnd, err)
	}
	if err == nil || errors.Is(err, io.EOF) {
		return record, err
	}
	x.end = err
	if _, cutOff := errors.AsType[*recording.CutOff](err); !cutOff && x.replica != nil {
		err = &recording.CutOff{Cause: err}
	}
	return record, err
}

func (t *Timeline) index() error {
	source, err := t.file.readAll()
	if err != nil {
		return err
	}
	ahead := startReadAhead(source)
	defer ahead.stop()
	x := &indexer{Timeline: t, reader: &reader{source: ahead, at: position{number: -1}}, now: Moment{Part: 1}}
	x.starts = startKeeper{timeline: t, every: firstStartTicks}
	options := t.options.ForReplay()
	options.OnTick, options.OnRecord = x.onTick, x.onRecord
	options.OnIncident = func(incident *reconcile.Incident) { x.found = append(x.found, incident) }
	if t.Result, err = recording.Replay(x, options); err != nil {
		return err
	}
	x.endStretch(x.reader.at.number)
	x.fileFindings()
	for _, finding := range t.Findings {
		finding.data = t.Data
	}
	if err := x.followHalted(); err != nil {
		return err
	}
	x.noteDamage()
	return nil
}

func (x *indexer) noteDamage() {
	if x.end == nil {
		return
	}
	if _, cutOff := errors.AsType[*recording.CutOff](x.end); cutOff {
		x.Damage = x.end.Error()
	} else {
		x.Damage = "the rest of the file cannot be read: " + x.end.Error()
	}
	if n := len(x.Ranges); n > 0 {
		x.Damage += fmt.Sprintf("; the last tick in it is %d", x.Ranges[n-1].Last)
	}
	// The replay's last warning is about the same damage.
	if x.Warnings = x.Warnings[:len(x.Warnings)-1]; x.Incident != nil && x.Incident == x.Header.Incident {
		x.Damage += "; its incident is shown as recorded, not reproduced"
	}
}

func (x *indexer) onTick(tick reconcile.Tick, _ *reconcile.Replica) {
	if x.closing, x.anyClosed = tick.Number, true; tick.Verified {
		x.verified = append(x.verified, tick.Number)
	}
}

func (x *indexer) onRecord(record recording.Record, replica *reconcile.Replica) bool {
	if x.headerEnd == 0 && record.Kind != recording.KindHeader {
		x.headerEnd = record.Offset
	}
	if replica != x.replica {
		x.beginStretch(record, replica)
	}
	for _, tick := range x.verified {
		x.Hashes = appendHash(x.Hashes, Moment{x.now.Part, tick}, false)
	}
	if x.verified = x.verified[:0]; x.anyClosed {
		x.stretches[len(x.stretches)-1].open, x.closed, x.anyClosed = x.closing+1, x.closing, false
	}
	x.fileFindings()
	if n := len(x.bookmarks); n == 0 || x.bookmarks[n-1].now.Part != x.now.Part || x.now.Tick-x.bookmarks[n-1].now.Tick >= bookmarkTicks {
		x.bookmarks = append(x.bookmarks, bookmark{x.now, x.reader.at})
	}
	if x.note(record); replica != nil && replica.World() != nil {
		x.MostTrains = max(x.MostTrains, replica.World().NumTrains())
	}
	if replica != nil && !replica.Halted() {
		x.starts.offer(x.stretches[len(x.stretches)-1], replica, x.reader.at.after())
	}
	return true
}

func (x *indexer) fileFindings() {
	for _, incident := range x.found {
		if len(x.Findings) >= maxExplained {
			incident.Evidence = nil
		}
		if len(x.Findings) < maxFindings {
			x.Findings = append(x.Findings, &Finding{Moment: Moment{x.now.Part, incident.FirstBadTick}, Incident: incident})
		}
	}
	x.found = x.found[:0]
}

func (x *indexer) endStretch(end int) {
	if x.replica != nil {
		s := x.stretches[len(x.stretches)-1]
		s.Last, s.end, s.halted = x.replica.Applied().Tick(), end, x.replica.Halted()
	}
}

func (x *indexer) beginStretch(record recording.Record, replica *reconcile.Replica) {
	x.fileFindings() // these are the old replica's
	old := x.replica
	x.endStretch(x.reader.at.number)
	if x.replica = replica; replica == nil {
		return
	}
	first := record.Snapshot.Watermark
	if record.Kind == recording.KindCheckpoint {
		first = record.Checkpoint.Applied
	}
	tick := first().Tick()
	if old != nil && uint64(tick)+1 < uint64(old.Applied().Tick()) && tick < x.closed {
		x.now = Moment{Part: x.now.Part + 1}
	}
	x.now.Tick, x.lastBundle = max(x.now.Tick, tick, replica.NewestTick()), time.Time{}
	s := &stretch{Range: Range{x.now.Part, tick, tick}, scheme: replica.Scheme(), starts: []start{{tick: tick, at: x.reader.at}}}
	if x.stretches = append(x.stretches, s); replica.World() != nil {
		s.data = replica.World().Data()
		for train := range replica.World().Trains() {
			x.trains[train.ID] = true
		}
	}
	// Only a trace has events that come before their snapshot, and so are not in the file after it.
	if checkpoint, err := replica.Checkpoint(); x.file.isTrace && err == nil && (replica.Waiting() || replica.Applied() != first()) {
		s.First = replica.Applied().Tick()
		s.starts[0] = start{s.First, x.reader.at.after(), checkpoint}
	}
	switch at := (Moment{s.Part, tick}); {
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

func (x *indexer) note(record recording.Record) {
	if tag := tagOf(&record); tag != "" && (len(x.Tags) < maxTags || x.Tags[tag] > 0) {
		x.Tags[tag]++
	}
	switch record.Kind {
	case recording.KindLoad, recording.KindReference, recording.KindAudit:
		x.noteSnapshot(record)
	case recording.KindMessage:
		x.noteEvent(record)
	case recording.KindRequest, recording.KindReply:
		x.noteCall(record)
	case recording.KindDisconnect:
		x.disconnected = true
		x.mark(x.now, MarkDisconnect, describeDisconnect(record.Reason))
	}
}

func (x *indexer) noteSnapshot(record recording.Record) {
	watermark := record.Snapshot.Watermark()
	at := Moment{x.now.Part, watermark.Tick()}
	if _, known := x.snapshots[at]; !known {
		x.snapshots[at] = snapshotAt{watermark, x.reader.at}
	}
	for i := range record.Snapshot.Trains.Snapshots {
		x.trains[record.Snapshot.Trains.Snapshots[i].Simulation.TrainID] = true
	}
	if n := len(x.stretches); record.Kind != recording.KindLoad || (n > 0 && x.stretches[n-1].starts[0].at.number < x.reader.at.number) {
		x.mark(at, MarkSnapshot, "a snapshot from the server, to compare with")
	}
}

func (x *indexer) noteEvent(record recording.Record) {
	switch event := record.Message.(type) {
	case *protocol.TrainSnapshot:
		x.trains[event.Subject()] = true
	case *protocol.TickDiffBundle:
		if event.ServerTick <= x.now.Tick {
			return
		}
		x.now.Tick = event.ServerTick
		if pause := record.Time.Sub(x.lastBundle); !x.lastBundle.IsZero() && pause >= lateAfter {
			x.mark(x.now, MarkLate, fmt.Sprintf("this bundle was read %s after the one before", pause.Round(time.Millisecond)))
		}
		x.lastBundle = record.Time
		x.noteDocking(event)
	}
}

// noteDocking learns of stations, which the rail graph does not mark.
func (x *indexer) noteDocking(bundle *protocol.TickDiffBundle) {
	for i := range bundle.Diffs {
		if diff := &bundle.Diffs[i]; diff.IsNowDockingSpeedZero && x.replica != nil && x.replica.World() != nil {
			if node := x.replica.World().Rails().Node(diff.ApproachingNodeID); node != nil {
				x.stations[node.Dest.BlockPosition] = true
			}
		}
	}
}

// noteCall learns of stations from timetables, and finds the train of a request that names only a car, or nothing.
func (x *indexer) noteCall(record recording.Record) {
	var car *protocol.CarID
	switch message, _ := decodeCall(&record); call := message.(type) {
	case *protocol.TimetableReply:
		if call.Timetable != nil {
			for _, stop := range call.Timetable.Stops {
				x.stations[stop.Station] = true
			}
		}
		return
	case *protocol.Ride:
		if call.Target != nil {
			x.seat = &call.Target.Car
		}
		car = x.seat
	case *protocol.RidingInput:
		car = x.seat
	case *protocol.RemoveCar:
		car = &call.Car
	default:
		return
	}
	var id protocol.GUID
	if car != nil && x.replica != nil && x.replica.World() != nil {
		if train, _ := x.replica.World().FindCar(*car); train != nil {
			id = train.ID
		}
	}
	if n := len(x.subjects); n == 0 || x.subjects[n-1].train != id {
		x.subjects = append(x.subjects, subject{x.reader.at.number, id})
	}
}

// followHalted finds out how far each replica that halted can be stepped on, and then lists the ticks with a state.
func (x *indexer) followHalted() error {
	for i, s := range x.stretches {
		if s.halted {
			limit := ^uint32(0)
			if i+1 < len(x.stretches) && x.stretches[i+1].Part == s.Part {
				limit = max(s.Last, x.stretches[i+1].First)
			}
			if err := x.stepOn(s, limit); err != nil {
				return err
			}
		}
		x.Ranges = appendRange(x.Ranges, s.Range)
	}
	slices.SortStableFunc(x.Hashes, func(a, b Hashes) int { return cmp.Or(a.Part-b.Part, cmp.Compare(a.First, b.First)) })
	return nil
}

func (x *indexer) stepOn(s *stretch, limit uint32) error {
	var hashes []Hashes
	w := &walk{timeline: x.Timeline, stretch: s}
	w.onRecord = func(next position) { x.starts.offer(s, w.replica, next) }
	err := w.run(s.starts[len(s.starts)-1], func(tick uint32) bool {
		if s.Last = max(s.Last, tick); tick >= s.open {
			if check := w.hashes(); check.Server != nil {
				hashes = appendHash(hashes, Moment{s.Part, tick}, check.Bad())
			}
		}
		return tick < limit
	})
	x.Hashes = append(x.Hashes, hashes...)
	return err
}

func appendHash(runs []Hashes, at Moment, bad bool) []Hashes {
	if n := len(runs); n > 0 {
		run := &runs[n-1]
		if step := at.Tick - run.Last; run.Part == at.Part && run.Bad == bad && at.Tick > run.Last && (run.First == run.Last || run.Step == step) {
			run.Last, run.Step = at.Tick, step
			return runs
		}
	}
	return append(runs, Hashes{Range{at.Part, at.Tick, at.Tick}, 1, bad})
}
