package recording

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Cursor feeds the records of a source to a replica, one step at a time. It only moves forward: to come back to a
// place, give a new cursor its replica's checkpoint as a record. It is not safe for concurrent use.
type Cursor struct {
	source  Source
	options Options
	result  Result
	record  Record
	// stop is why it goes no further, which is io.EOF unless the source could not be used.
	stop error

	shared  *reconcile.Shared
	replica *reconcile.Replica
	// early are the events that wait for a snapshot.
	early     []protocol.Message
	skipped   map[string]bool
	hasHeader bool
	// reproduced is set when the replica reports an incident, until the bot's own report of it has been read.
	reproduced bool
	// latest is the last incident that was reported.
	latest *reconcile.Incident
	// refused is why the last refused frame does not decode.
	refused *protocol.DecodeError
}

// Step is one move of a cursor: it read a Record, or its replica applied an Event or reached the Hash of a tick.
type Step struct {
	// Record is valid until the next step. If it is a message, the steps that follow apply it.
	Record *Record
	reconcile.Step
}

// NewCursor stands before the first record of a source.
func NewCursor(source Source, options Options) *Cursor {
	c := &Cursor{source: source, options: options, shared: new(reconcile.Shared), skipped: map[string]bool{}}
	c.useScheme(nil)
	c.stop = c.useData(nil)
	return c
}

// Replica is nil before the first snapshot, and is replaced at each join and resync. The caller may read it, and may
// give it a snapshot to Audit or Explain, but not feed it.
func (c *Cursor) Replica() *reconcile.Replica { return c.replica }

// Step makes one move, and reports false at the end of the source. It goes on past incidents.
func (c *Cursor) Step() (Step, bool) {
	if c.replica != nil && c.stop == nil {
		if step, ok := c.replica.Step(); ok {
			return Step{Step: step}, true
		}
	}
	if !c.read() {
		return Step{}, false
	}
	return Step{Record: &c.record}, true
}

// Feed applies a record that does not come from the source, such as one that has just arrived. The source may be nil.
func (c *Cursor) Feed(record Record) error {
	c.record = record
	err := c.take(&c.record)
	c.applyAll()
	return err
}

func (c *Cursor) applyAll() {
	for more := c.replica != nil; more; {
		_, more = c.replica.Step()
	}
}

// Steps yields each move. After a break, the cursor can go on from where it stands.
func (c *Cursor) Steps() iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for {
			step, ok := c.Step()
			if !ok || !yield(step) {
				return
			}
		}
	}
}

// Seek moves on until the last id applied is this one, and reports false if the source ends first.
func (c *Cursor) Seek(id buffer.TickUnifiedID) bool {
	for c.replica == nil || c.replica.Applied() != id {
		if _, ok := c.Step(); !ok {
			return false
		}
	}
	return true
}

// SeekTick moves on to the end of a tick, and reports false if the source has no state there. A tick also ends where
// the replica halts or the source does.
func (c *Cursor) SeekTick(tick uint32) bool {
	inTick := func() bool { return c.replica != nil && c.replica.Applied().Tick() == tick }
	for step := range c.Steps() {
		if inTick() && (step.Hash != nil || c.replica.Halted()) {
			return true
		}
	}
	return inTick()
}

// Result returns what has been found so far. An error means that the source could not be used.
func (c *Cursor) Result() (Result, error) {
	if c.stop != nil && !errors.Is(c.stop, io.EOF) {
		return Result{}, c.stop
	}
	result := c.result
	if c.replica != nil {
		result.Stats = result.Stats.Add(c.replica.Stats())
	}
	if scheme, known := c.shared.Scheme(); known && result.Data != nil {
		result.Scheme = &scheme
	}
	result.Skipped = slices.Sorted(maps.Keys(c.skipped))
	return result, nil
}

// read takes the next record, and reports whether there was one.
func (c *Cursor) read() bool {
	if c.stop != nil {
		return false
	}
	var err error
	if c.record, err = c.source.Next(); err != nil {
		c.stop = cmp.Or(c.end(err), io.EOF)
	} else {
		c.stop = c.take(&c.record)
	}
	return c.stop == nil
}

func (c *Cursor) end(err error) error {
	cutOff, isCutOff := errors.AsType[*CutOff](err)
	switch {
	case isCutOff && (c.replica != nil || c.result.Header.Incident != nil):
		c.endEarly(cutOff)
	case !errors.Is(err, io.EOF):
		return err
	case c.replica == nil && !c.hasHeader:
		return errors.New("the trace has no rail and train snapshot to start from")
	case c.replica != nil:
		if about := c.result.Header.Incident; about == nil || !about.Absence { // a late id may have been on its way
			c.replica.End()
		}
		c.replica.Abandon("the file has no later snapshot to compare with")
	}
	return nil
}

func (c *Cursor) endEarly(cutOff *CutOff) {
	warning := cutOff.Error()
	if c.replica != nil {
		warning += fmt.Sprintf("; the last tick in it is %d", c.replica.Applied().Tick())
		c.replica.Abandon("the recording ends before the server's snapshot")
	}
	if recorded := c.result.Header.Incident; recorded != nil && c.result.Incident == nil {
		c.report(recorded)
		warning += "; its incident is shown as recorded, not reproduced"
	}
	c.warn(warning)
}

func (c *Cursor) warn(warnings ...string) { c.result.Warnings = append(c.result.Warnings, warnings...) }

func (c *Cursor) take(record *Record) error {
	switch record.Kind {
	case KindHeader:
		c.result.Header, c.hasHeader = *record.Header, true
		c.useScheme(record.Header.Scheme)
	case KindTrainData:
		return c.useData(record.Data)
	case KindCheckpoint:
		return c.resume(record.Checkpoint)
	case KindLoad:
		return c.load(record.Snapshot)
	case KindMessage:
		return c.queue(record.Message)
	case KindRequest:
		c.takeRequest(record.Frame)
	case KindRefused:
		_, err := record.Frame.Encoding.Decode(record.Frame.Data, c.result.Header.Skips)
		c.refused, _ = errors.AsType[*protocol.DecodeError](err)
	case KindIncident:
		c.reconsider(record.Incident)
	case KindReference:
		c.explain(record.Snapshot)
	case KindPairs:
		c.takePairs(record.Pairs)
	case KindAudit:
		if c.replica != nil {
			c.replica.Audit(record.Snapshot)
		}
	}
	return nil
}

// explain passes over a snapshot from before the fault, since a capture may have a later one.
func (c *Cursor) explain(reference reconcile.Snapshot) {
	if c.replica != nil && c.result.Data != nil && reference.Watermark() >= c.replica.Applied() {
		c.replica.Explain(reference)
	}
}

// takeRequest knows by a request for a snapshot that the client has given up on whatever is still missing.
func (c *Cursor) takeRequest(frame *Frame) {
	if c.replica != nil && frame.AsksForSnapshot() {
		c.replica.End()
	}
}

func (c *Cursor) useScheme(recorded *sim.Scheme) {
	if scheme := cmp.Or(c.options.Scheme, recorded); scheme != nil {
		c.shared = reconcile.SharedWithScheme(*scheme)
	}
}

func (c *Cursor) useData(recorded *sim.TrainData) error {
	data := cmp.Or(c.options.Data, recorded)
	if data != nil && data != c.result.Data && !c.options.OrderOnly {
		c.result.Data = data
		c.warn(data.Warnings()...)
	}
	return c.result.Data.Unmodelled()
}

func (c *Cursor) replicaOptions() reconcile.Options {
	options := reconcile.Options{
		Data:         c.result.Data,
		Shared:       c.shared,
		GapWindow:    cmp.Or(c.options.GapWindow, c.result.Header.GapWindow),
		BufferLimit:  c.result.Header.BufferLimit,
		IgnoreHashes: c.options.IgnoreHashes,
		OnIncident:   c.reportReproduced,
	}
	if onTick := c.options.OnTick; onTick != nil {
		options.OnTick = func(tick reconcile.Tick) { onTick(tick, c.replica) }
	}
	return options
}

func (c *Cursor) resume(checkpoint *reconcile.Checkpoint) (err error) {
	if err := c.useData(checkpoint.Data()); err != nil {
		return err
	}
	c.result.Routes = checkpoint.Routes()
	c.replica, err = reconcile.Resume(checkpoint, c.replicaOptions())
	return err
}

func (c *Cursor) load(snapshot reconcile.Snapshot) error {
	if c.result.Data == nil && !c.options.OrderOnly && !c.hasHeader {
		return errors.New(`the trace does not start with {"master": ...}; pass --train-data, or --verify order`)
	}
	if old := c.replica; old != nil {
		if !c.hasHeader && c.explainsTrace(snapshot) {
			return nil
		}
		old.Abandon("the connection ended before a snapshot came")
		c.result.Stats = c.result.Stats.Add(old.Stats())
	}
	var err error
	c.replica, err = reconcile.Load(snapshot, c.replicaOptions())
	if incident, ok := errors.AsType[*reconcile.Incident](err); ok {
		c.reportReproduced(incident)
		return nil
	} else if err != nil {
		return err
	}
	for _, event := range c.early {
		c.replica.Queue(event)
	}
	c.early = nil
	return nil
}

// explainsTrace takes a later snapshot of a trace as the reference for what has gone wrong before it, and reports
// whether anything had. Otherwise it keeps the waiting events for the replica that starts at that snapshot.
func (c *Cursor) explainsTrace(snapshot reconcile.Snapshot) bool {
	c.replica.End()
	if c.replica.Unexplained() && c.result.Data != nil {
		c.replica.Explain(snapshot)
		return true
	}
	for _, event := range c.replica.Pending() {
		c.early = append(c.early, event)
	}
	return false
}

func (c *Cursor) queue(event protocol.Message) error {
	if _, skipped := event.(*protocol.Skipped); skipped {
		c.skipped[event.Tag()] = true
	}
	if c.replica != nil {
		wasWhole := c.replica.Discontinuity() == nil
		c.replica.Queue(event)
		if err := c.replica.Discontinuity(); err != nil && wasWhole {
			c.reportReproduced(c.replica.Report(reconcile.KindProtocol, err.Error()))
		}
		return nil
	}
	if len(c.early) == buffer.DefaultLimit {
		return fmt.Errorf("more than the limit of %d events before the first snapshots", buffer.DefaultLimit)
	}
	c.early = append(c.early, event)
	return nil
}

// reconsider is called where the bot reported an incident. A desync has to be reproduced. Stalls, outages and refused
// frames cannot be replayed, so they are reported as recorded.
func (c *Cursor) reconsider(recorded *reconcile.Incident) {
	if recorded.Kind == reconcile.KindProtocol {
		recorded.Refused = c.refused
	}
	if c.replica != nil {
		if recorded.Kind == reconcile.KindGap {
			c.replica.End()
		}
		c.replica.Abandon("the recording has no later snapshot")
	}
	switch {
	case recorded.Kind == reconcile.KindProtocol && c.replica != nil && c.replica.Discontinuity() != nil:
	case !recorded.Kind.IsDesync() && recorded.Kind != reconcile.KindUnverified:
		c.report(recorded)
	case !c.reproduced:
		c.warn(fmt.Sprintf("the recorded %s at tick %d did not recur", recorded.Kind, recorded.FirstBadTick))
	}
	c.reproduced = false
}

// reportReproduced adds what only the bot could know: what the run's other bots saw, and why it got no snapshot.
func (c *Cursor) reportReproduced(incident *reconcile.Incident) {
	recorded := c.result.Header.Incident
	if recorded != nil && recorded.Kind == incident.Kind && recorded.FirstBadTick == incident.FirstBadTick {
		incident.Others = recorded.Others
	}
	if c.record.Kind == KindIncident && incident.Kind != reconcile.KindGap {
		incident.DiffNote = cmp.Or(c.record.Incident.DiffNote, incident.DiffNote)
	}
	c.reproduced = true
	c.report(incident)
}

func (c *Cursor) report(incident *reconcile.Incident) {
	if first := c.result.Incident; first == nil || !first.Kind.IsDesync() && incident.Kind.IsDesync() {
		c.result.Incident = incident
	}
	c.latest = incident
	if c.options.OnIncident != nil {
		c.options.OnIncident(incident)
	}
}
