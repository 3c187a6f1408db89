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

// Options changes how a file is replayed.
type Options struct {
	// Data takes the place of the file's own train data.
	Data      *sim.TrainData
	OrderOnly bool
	// GapWindow takes the place of a recording's, unless it is zero.
	GapWindow uint32
}

// Result is what a replay found.
type Result struct {
	Header   Header
	Stats    reconcile.Stats
	Incident *reconcile.Incident
	// Data is the train data that was used. It is nil if only order was checked.
	Data     *sim.TrainData
	Scheme   *sim.Scheme
	Skipped  []string
	Routes   []reconcile.RouteState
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
	onTick    func(reconcile.Tick)
}

func newPlayer(options Options) *player {
	p := &player{options: options, shared: new(reconcile.Shared), skipped: map[string]bool{}}
	p.useData(options.Data)
	return p
}

// Replay checks a file up to the first incident. An error means that the file could not be used.
func Replay(source Source, options Options) (Result, error) {
	p := newPlayer(options)
	if err := p.play(source, func() bool { return p.Incident != nil }); err != nil {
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

func (p *player) play(source Source, enough func() bool) error {
	for !enough() {
		record, err := source.Next()
		if err != nil {
			return p.end(err)
		}
		if err := p.take(record); err != nil {
			return err
		}
	}
	return nil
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
			p.Incident = p.Header.Incident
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
	return reconcile.Options{
		Data: p.Data, Shared: p.shared, OnTick: p.onTick,
		GapWindow: cmp.Or(p.options.GapWindow, p.Header.GapWindow), BufferLimit: p.Header.BufferLimit,
		OnIncident: func(incident *reconcile.Incident) { p.Incident = cmp.Or(p.Incident, incident) },
	}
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
		p.Incident, _ = errors.AsType[*reconcile.Incident](err)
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

// reconsider is called where the bot reported an incident. A desync has to be reproduced; what befell the
// connection can only be passed on.
func (p *player) reconsider(recorded *reconcile.Incident) {
	if p.replica != nil {
		if recorded.Kind == reconcile.KindGap {
			p.replica.End()
		}
		p.replica.Abandon(cmp.Or(strings.TrimPrefix(recorded.DiffNote, "no diff: "), "the recording has no later snapshot"))
	}
	switch {
	case p.Incident != nil:
	case recorded.Kind.IsDesync() || recorded.Kind == reconcile.KindUnverified:
		p.Warnings = append(p.Warnings, fmt.Sprintf("the recorded %s at tick %d did not recur", recorded.Kind, recorded.FirstBadTick))
	default:
		p.Incident = recorded
	}
}
