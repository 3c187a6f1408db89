package server

import (
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// stream is the one allocator of ids, and the players who hear what takes them.
type stream struct {
	tick, seq   uint32
	subscribers []*peer
	faults      []*fault
	// While muted, which only a fault asks for, events take no id and go nowhere.
	muted bool
}

func (s *stream) advance() { s.tick, s.seq = s.tick+1, 0 }

func (s *stream) nextID() (tick, seq uint32) {
	if !s.muted {
		s.seq++
	}
	return s.tick, s.seq
}

func (s *stream) silently(change func()) {
	s.muted = true
	change()
	s.muted = false
}

func (s *stream) broadcast(event protocol.Message) {
	if s.muted {
		return
	}
	shared := sharedEvent{event: event}
	for f := range s.dueFaults() {
		if f.follow(event); f.editFrame != nil {
			shared.edit = f.editFrame
		}
	}
	for _, p := range s.subscribers {
		if !s.withheld(p, event) {
			p.send(shared.frame(p.conn.Encoding()))
		}
	}
}

func (s *stream) join(p *peer) { p.index, s.subscribers = len(s.subscribers), append(s.subscribers, p) }

func (s *stream) leave(p *peer) {
	last := len(s.subscribers) - 1
	s.subscribers[p.index] = s.subscribers[last]
	s.subscribers[p.index].index = p.index
	s.subscribers[last] = nil
	s.subscribers = s.subscribers[:last]
}

// sharedEvent encodes an event at most once for each wire.
type sharedEvent struct {
	event  protocol.Message
	frames [2][]byte
	edit   func(protocol.Encoding, protocol.Message, []byte) []byte
}

func (e *sharedEvent) frame(encoding protocol.Encoding) []byte {
	if e.frames[encoding] == nil {
		if e.frames[encoding] = encoding.EncodeEvent(e.event); e.edit != nil {
			e.frames[encoding] = e.edit(encoding, e.event, e.frames[encoding])
		}
	}
	return e.frames[encoding]
}

// snapshots is the whole world at one watermark. All who ask at that watermark are served from one encoding.
type snapshots struct {
	tick, seq     uint32
	rails, trains sharedEvent
}

func (s *Server) currentSnapshots() *snapshots {
	if c := s.snapshots; c == nil || c.tick != s.stream.tick || c.seq != s.stream.seq {
		s.snapshots = s.newSnapshots(s.world.rails, s.world.trainSnapshots(), s.stream.seq)
	}
	return s.snapshots
}

func (s *Server) newSnapshots(rails *sim.Graph, trains []protocol.Train, seq uint32) *snapshots {
	tick, graph := s.stream.tick, rails.Snapshot()
	graph.GraphHash, graph.GraphTick, graph.GraphTickSequenceID = s.hashRails(rails), tick, seq
	return &snapshots{
		tick: tick, seq: seq,
		rails: sharedEvent{event: &protocol.RailFullSnapshot{Snapshot: graph}},
		trains: sharedEvent{event: &protocol.TrainFullSnapshot{
			Snapshots: s.stream.asSent(trains), UnitsHash: s.hashTrains(trains), ServerTick: tick, WatermarkTickSequenceID: seq,
		}},
	}
}

// serveSnapshot answers a snapshot request, and reports whether r was one. A desync brings one from every bot at once,
// so the reply is the event's body, already encoded, under a new head.
func (s *Server) serveSnapshot(r request) bool {
	_, wantsRails := r.message.(*protocol.GetRailSnapshot)
	_, wantsTrains := r.message.(*protocol.GetTrainSnapshots)
	if (!wantsRails && !wantsTrains) || r.peer.conn.Encoding() != protocol.CBOR {
		return wantsRails || wantsTrains
	}
	if wantsRails { // the first of the pair that a client asks for
		s.faultsBeforeSnapshot(r.peer)
	}
	snapshot := &s.currentSnapshots().trains
	if wantsRails {
		snapshot = &s.currentSnapshots().rails
	}
	head := func(tag string, id int32) []byte {
		frame := protocol.CBOR.EncodeCall(tag, id, new(protocol.Unknown))
		return frame[:len(frame)-1] // less its empty body
	}
	body := snapshot.frame(protocol.CBOR)[len(head(snapshot.event.Tag(), 0)):]
	r.peer.send(append(head(r.message.Tag(), r.id), body...))
	return true
}
