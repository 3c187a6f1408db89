package recording

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Options changes how a file is replayed. The hooks may be nil. They may read the replica, but not feed it.
type Options struct {
	// Data takes the place of the file's own train data.
	Data *sim.TrainData
	// OrderOnly checks ids only. The replica then has no world.
	OrderOnly bool
	// GapWindow takes the place of a recording's, unless it is zero.
	GapWindow uint32

	// OnTick runs as each tick closes, while the replica's world is exactly what that tick's hash covers.
	OnTick func(reconcile.Tick, *reconcile.Replica)
	// OnRecord runs after each record, and ends the replay by returning false. The replica is nil before the first
	// snapshot, and is replaced at each join and resync.
	OnRecord func(Record, *reconcile.Replica) bool
	// OnIncident gets each incident. If it is set, the replay goes on past incidents to the end of the file.
	OnIncident func(*reconcile.Incident)
}

// Result is what a replay found.
type Result struct {
	// Header is zero for a trace.
	Header Header
	Stats  reconcile.Stats
	// Incident is the first one, or nil.
	Incident *reconcile.Incident
	// Data is the train data that was used. It is nil if only order was checked.
	Data *sim.TrainData
	// Scheme is nil if no hash scheme was recognised.
	Scheme *sim.Scheme
	// Skipped lists the tags of the events that took an id and were stepped over.
	Skipped []string
	// Routes are those of the file's checkpoint.
	Routes []reconcile.RouteState
	// Warnings say, among other things, where a damaged recording ends.
	Warnings []string
}

type player struct {
	Result
	options   Options
	shared    *reconcile.Shared
	replica   *reconcile.Replica
	early     []protocol.Message
	skipped   map[string]bool
	recording bool
	// found is set when the replica reports an incident, until the bot's own report of it has been read.
	found bool
}

// Replay checks a file up to the first incident. An error means that the file could not be used.
func Replay(source Source, options Options) (Result, error) {
	p := &player{options: options, shared: new(reconcile.Shared), skipped: map[string]bool{}}
	p.useData(options.Data)
	if err := p.play(source); err != nil {
		return Result{}, err
	}
	if p.replica != nil {
		p.Stats = p.Stats.Add(p.replica.Stats())
	}
	if scheme, known := p.shared.Scheme(); known && p.Data != nil {
		p.Scheme = &scheme
	}
	p.Skipped = slices.Sorted(maps.Keys(p.skipped))
	return p.Result, nil
}

func (p *player) play(source Source) error {
	for p.Incident == nil || p.options.OnIncident != nil {
		record, err := source.Next()
		if err != nil {
			return p.end(err)
		}
		if err := p.take(record); err != nil {
			return err
		}
		if p.options.OnRecord != nil && !p.options.OnRecord(record, p.replica) {
			break
		}
	}
	return nil
}

func (p *player) reproduced(incident *reconcile.Incident) {
	// No replay can work out what the run's other bots saw.
	if recorded := p.Header.Incident; recorded != nil && recorded.Kind == incident.Kind && recorded.FirstBadTick == incident.FirstBadTick {
		incident.Others = recorded.Others
	}
	p.found = true
	p.report(incident)
}

func (p *player) report(incident *reconcile.Incident) {
	p.Incident = cmp.Or(p.Incident, incident)
	if p.options.OnIncident != nil {
		p.options.OnIncident(incident)
	}
}

func (p *player) end(err error) error {
	cutOff, isCutOff := errors.AsType[*CutOff](err)
	switch {
	case isCutOff && (p.replica != nil || p.Header.Incident != nil):
		warning := cutOff.Error()
		if p.replica != nil {
			warning += fmt.Sprintf("; the last tick in it is %d", p.replica.Applied().Tick())
			p.replica.Abandon("the recording ends before the server's snapshot")
		}
		if p.Incident == nil && p.Header.Incident != nil {
			p.report(p.Header.Incident)
			warning += "; its incident is shown as recorded, not reproduced"
		}
		p.Warnings = append(p.Warnings, warning)
	case !errors.Is(err, io.EOF):
		return err
	case p.replica == nil && !p.recording:
		return errors.New("the trace has no rail and train snapshot to start from")
	case p.replica != nil:
		p.replica.End()
		p.replica.Abandon("the file has no later snapshot to compare with")
	}
	return nil
}

func (p *player) take(record Record) error {
	switch record.Kind {
	case KindHeader:
		if p.Header, p.recording = *record.Header, true; p.Header.Scheme != nil {
			p.shared = reconcile.SharedWithScheme(*p.Header.Scheme)
		}
	case KindTrainData:
		p.useData(record.Data)
	case KindCheckpoint:
		return p.resume(record.Checkpoint)
	case KindLoad:
		return p.load(record.Snapshot)
	case KindMessage:
		return p.receive(record.Message)
	case KindIncident:
		p.reconsider(record.Incident)
	case KindReference:
		if p.replica != nil && p.Data != nil {
			p.replica.Explain(record.Snapshot)
		}
	case KindAudit:
		if p.replica != nil {
			p.replica.Audit(record.Snapshot)
		}
	}
	return nil
}

func (p *player) useData(data *sim.TrainData) {
	if data = cmp.Or(p.options.Data, data); data != nil && data != p.Data && !p.options.OrderOnly {
		p.Data, p.Warnings = data, append(p.Warnings, data.Warnings()...)
	}
}

func (p *player) replicaOptions() reconcile.Options {
	options := reconcile.Options{
		Data: p.Data, Shared: p.shared,
		GapWindow: cmp.Or(p.options.GapWindow, p.Header.GapWindow), BufferLimit: p.Header.BufferLimit,
		OnIncident: p.reproduced,
	}
	if onTick := p.options.OnTick; onTick != nil {
		options.OnTick = func(tick reconcile.Tick) { onTick(tick, p.replica) }
	}
	return options
}

func (p *player) resume(checkpoint *reconcile.Checkpoint) (err error) {
	p.useData(checkpoint.Data())
	p.Routes = checkpoint.Routes()
	p.replica, err = reconcile.Resume(checkpoint, p.replicaOptions())
	return err
}

func (p *player) load(snapshot reconcile.Snapshot) error {
	if p.Data == nil && !p.options.OrderOnly && !p.recording {
		return errors.New(`the trace does not start with {"master": ...}; pass --train-data, or --verify order`)
	}
	if old := p.replica; old != nil {
		if !p.recording {
			// In a trace, a later snapshot is the reference for what has gone wrong before it.
			if old.End(); old.Unexplained() && p.Data != nil {
				old.Explain(snapshot)
				return nil
			}
			for _, event := range old.Pending() {
				p.early = append(p.early, event)
			}
		}
		old.Abandon("the connection ended before a snapshot came")
		p.Stats = p.Stats.Add(old.Stats())
	}
	var err error
	if p.replica, err = reconcile.Load(snapshot, p.replicaOptions()); err != nil {
		incident, ok := errors.AsType[*reconcile.Incident](err)
		if !ok {
			return err
		}
		p.reproduced(incident)
		return nil
	}
	for _, event := range p.early {
		p.replica.Receive(event)
	}
	p.early = nil
	return nil
}

func (p *player) receive(event protocol.Message) error {
	if _, skipped := event.(*protocol.Skipped); skipped {
		p.skipped[event.Tag()] = true
	}
	if p.replica != nil {
		p.replica.Receive(event)
	} else if p.early = append(p.early, event); len(p.early) > buffer.DefaultLimit {
		return fmt.Errorf("more than the limit of %d events before the first snapshots", buffer.DefaultLimit)
	}
	return nil
}

// reconsider is called where the bot reported an incident. A desync has to be reproduced. Stalls, outages and refused
// frames cannot be replayed, so they are reported as recorded.
func (p *player) reconsider(recorded *reconcile.Incident) {
	if p.replica != nil {
		if recorded.Kind == reconcile.KindGap {
			p.replica.End()
		}
		p.replica.Abandon(cmp.Or(strings.TrimPrefix(recorded.DiffNote, "no diff: "), "the recording has no later snapshot"))
	}
	switch {
	case !recorded.Kind.IsDesync() && recorded.Kind != reconcile.KindUnverified:
		p.report(recorded)
	case !p.found:
		p.Warnings = append(p.Warnings, fmt.Sprintf("the recorded %s at tick %d did not recur", recorded.Kind, recorded.FirstBadTick))
	}
	p.found = false
}
