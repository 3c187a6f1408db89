package cause

import (
	"errors"
	"math"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// start is the state that some evidence begins with, and the events that came after it.
type start struct {
	id     buffer.TickUnifiedID
	scheme sim.Scheme
	// rails is nil if only order was checked.
	rails  *sim.Graph
	trains []train
	// sent is the trains of the snapshot that it begins with. It is nil if it begins later than one.
	sent []protocol.Train
	// arrivals is in the order in which the events came.
	arrivals []protocol.Ordered
	// seats have no id, so each is kept under the event that it followed.
	seats map[protocol.Ordered][]*protocol.RidingState

	// These are common to all the evidence of an incident.
	*stepper
	graphsSent map[*protocol.RailFullSnapshot]*sim.Graph
}

func readStart(incident *reconcile.Incident, data *sim.TrainData) (*start, error) {
	evidence := incident.Evidence
	s := &start{stepper: newStepper(data), graphsSent: map[*protocol.RailFullSnapshot]*sim.Graph{}}
	switch {
	case evidence == nil || (evidence.Checkpoint == nil && evidence.Join == nil):
		return nil, errors.New("there is no evidence to search")
	case evidence.Checkpoint == nil:
		s = s.at(*evidence.Join, evidence.Messages)
		// The scheme is the one under which either of the snapshot's own hashes fits.
		own, want := s.contentHashes(*evidence.Join, sim.FNV), sentHashes(*evidence.Join)
		if own.trains == want.trains || own.rails == want.rails {
			s.scheme = sim.FNV
		}
		return s, nil
	case evidence.Checkpoint.Data() == nil:
		data = nil
	}
	replica, err := reconcile.Resume(evidence.Checkpoint, reconcile.Options{Data: data})
	if err != nil {
		return nil, err
	}
	s.id, s.scheme = replica.Applied(), replica.Scheme()
	s.arrivals, s.seats = append(replica.Pending(), ordered(evidence.Messages)...), seatsOf(evidence.Messages)
	if world := replica.World(); world != nil {
		s.takeWorld(world, s.id.Tick() == incident.SnapshotTick)
	}
	return s, nil
}

func (s *start) takeWorld(world *sim.World, atSnapshot bool) {
	s.rails = world.Rails().Freeze()
	if atSnapshot {
		s.sent = []protocol.Train{}
	}
	for t := range world.Trains() {
		s.trains = append(s.trains, train{Train: t.Clone(), exists: true})
		if atSnapshot {
			s.sent = append(s.sent, t.Snapshot())
		}
	}
}

// at returns another start of the same incident, at a snapshot.
func (s *start) at(snapshot reconcile.Snapshot, messages []protocol.Message) *start {
	other := &start{
		id: snapshot.Watermark(), scheme: s.scheme, arrivals: ordered(messages), seats: seatsOf(messages),
		sent: append([]protocol.Train{}, snapshot.Trains.Snapshots...), stepper: s.stepper, graphsSent: s.graphsSent,
	}
	if s.data == nil {
		return other
	}
	other.rails = s.graphOf(snapshot)
	for i := range other.sent {
		if !other.sent[i].Simulation.TrainID.IsZero() {
			var t train
			t.load(&other.sent[i], other.rails, s.data)
			other.trains = append(other.trains, t)
		}
	}
	return other
}

func (s *start) graphOf(snapshot reconcile.Snapshot) *sim.Graph {
	if s.graphsSent[snapshot.Rails] == nil {
		s.graphsSent[snapshot.Rails] = sim.NewGraph(&snapshot.Rails.Snapshot).Freeze()
	}
	return s.graphsSent[snapshot.Rails]
}

func sentHashes(snapshot reconcile.Snapshot) hashes {
	return hashes{snapshot.Trains.UnitsHash, snapshot.Rails.Snapshot.GraphHash}
}

func (s *start) contentHashes(snapshot reconcile.Snapshot, scheme sim.Scheme) hashes {
	return hashes{sim.HashTrains(scheme, snapshot.Trains.Snapshots), s.graphOf(snapshot).Hash(scheme)}
}

// fitsItself reports whether a snapshot's content gives its own hashes.
func (s *start) fitsItself(snapshot reconcile.Snapshot) bool {
	return s.contentHashes(snapshot, s.scheme) == sentHashes(snapshot)
}

func ordered(messages []protocol.Message) (events []protocol.Ordered) {
	for _, message := range messages {
		if event, ok := message.(protocol.Ordered); ok {
			events = append(events, event)
		}
	}
	return events
}

// seatsOf keeps under nil those that came before any event.
func seatsOf(messages []protocol.Message) map[protocol.Ordered][]*protocol.RidingState {
	seats := map[protocol.Ordered][]*protocol.RidingState{}
	var last protocol.Ordered
	for _, message := range messages {
		switch event := message.(type) {
		case protocol.Ordered:
			last = event
		case *protocol.RidingState:
			seats[last] = append(seats[last], event)
		}
	}
	return seats
}

// byID orders the arrivals as a replica does, up to the first id that is missing.
func (s *start) byID() (entries []entry) {
	var b buffer.TrainUnitFutureMessageBuffer[protocol.Ordered]
	b.Limit = math.MaxInt
	b.SkipTo(s.id)
	for _, event := range s.arrivals {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick > 0 {
			_ = b.EnqueueHash(hashID(bundle), event) // the buffer has no limit
		}
		_ = b.EnqueueEvent(idOf(event), event)
		for {
			next := b.Applied() + 1
			if event, found := b.Flush(next); found {
				entries = append(entries, entry{id: next, event: event})
			} else if event, found := b.Hash(next); found {
				entries = append(entries, entry{id: next, event: event, isHash: true})
				b.AdvanceTick()
			} else {
				break
			}
		}
	}
	return entries
}
