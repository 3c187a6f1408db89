package playback

import (
	"cmp"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// serverSide prefers a snapshot, which the server sent, to a cause, which is our own account of what it did.
func (w *walk) serverSide(at Moment, only *protocol.GUID) (*ServerSide, error) {
	// The snapshot that a replica started from has nothing to add.
	if sent, known := w.timeline.snapshots[at]; known && at.Tick != w.stretch.First {
		return w.fromSnapshot(sent, only)
	}
	var trains []protocol.Train
	for _, finding := range w.timeline.Findings {
		found := finding.mistakes.Load()
		if found == nil || !w.stretch.Has(finding.Moment) {
			continue
		}
		for _, mistake := range *found {
			for _, state := range cmp.Or(mistake.Cause, new(cause.Cause)).Server {
				if state.Tick == at.Tick {
					trains = append(trains, state.Trains...)
				}
			}
		}
	}
	return w.fromCause(trains, only)
}

func (w *walk) load(snapshot reconcile.Snapshot) (*reconcile.Replica, error) {
	shared := reconcile.SharedWithScheme(w.stretch.scheme)
	return reconcile.Load(snapshot, reconcile.Options{Data: w.stretch.data, Shared: shared})
}

func (w *walk) fromSnapshot(number int, only *protocol.GUID) (*ServerSide, error) {
	records, err := w.timeline.file.read(number, number+1)
	if err != nil {
		return nil, err
	}
	record, err := records.Next()
	if err != nil || !record.Snapshot.Complete() {
		return nil, cmp.Or(err, errChanged)
	}
	watermark := record.Snapshot.Watermark()
	if w.replica.Applied() < watermark {
		return nil, nil //nolint:nilnil // our world has not come as far, so the two cannot be compared
	}
	server, err := w.load(record.Snapshot)
	if err != nil {
		return nil, err
	}
	// A snapshot is taken within a tick, and a frame shows its end.
	for _, event := range w.applied {
		if buffer.NewTickUnifiedID(event.Order()) > watermark {
			server.Receive(event)
		}
	}
	var ids []protocol.GUID
	for train := range trainsOf(server.World(), only) {
		ids = append(ids, train.ID)
	}
	for train := range trainsOf(w.replica.World(), only) {
		if server.World().Train(train.ID) == nil {
			ids = append(ids, train.ID)
		}
	}
	return w.compare(FromSnapshot, server, ids), nil
}

func (w *walk) fromCause(trains []protocol.Train, only *protocol.GUID) (*ServerSide, error) {
	var ids []protocol.GUID
	snapshot := reconcile.Snapshot{Rails: new(protocol.RailFullSnapshot), Trains: new(protocol.TrainFullSnapshot)}
	for _, train := range trains {
		if id := train.Simulation.TrainID; (only == nil || id == *only) && !slices.Contains(ids, id) {
			ids = append(ids, id)
			if train.RailPosition != nil {
				snapshot.Trains.Snapshots = append(snapshot.Trains.Snapshots, train)
			}
		}
	}
	if len(ids) == 0 {
		return nil, nil //nolint:nilnil // no cause says anything of these trains
	}
	snapshot.Rails.Snapshot = w.replica.World().Rails().Snapshot()
	server, err := w.load(snapshot)
	if err != nil {
		return nil, err
	}
	return w.compare(FromCause, server, ids), nil
}

func (w *walk) compare(source string, server *reconcile.Replica, ids []protocol.GUID) *ServerSide {
	side := &ServerSide{Source: source, Trains: []TrainState{}, Same: []protocol.GUID{}, Absent: []protocol.GUID{}}
	for _, id := range ids {
		ours, theirs := w.replica.World().Train(id), server.World().Train(id)
		if theirs == nil {
			side.Absent = append(side.Absent, id)
			continue
		}
		state := hashedState(server, theirs)
		if ours != nil {
			state.differs = sim.Compare(new(ours.Snapshot()), new(theirs.Snapshot()))
		}
		if ours != nil && state.differs == 0 {
			side.Same = append(side.Same, id)
		} else {
			side.Trains = append(side.Trains, state)
		}
	}
	return side
}

// Of returns the server's state of a train, given ours, which may be nil. It reports false if that is not known, and
// gives nil if the server has no such train.
func (s *ServerSide) Of(id protocol.GUID, ours *TrainState) (state *TrainState, known bool) {
	if s == nil {
		return nil, false
	}
	if i := slices.IndexFunc(s.Trains, func(t TrainState) bool { return t.ID == id }); i >= 0 {
		return &s.Trains[i], true
	}
	if slices.Contains(s.Same, id) {
		return ours, true
	}
	return nil, slices.Contains(s.Absent, id)
}
