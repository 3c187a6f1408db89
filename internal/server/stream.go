package server

import (
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// stream is the one allocator of ids, and the players who hear what takes them.
type stream struct {
	tick, seq uint32
	audience  []*peer
}

func (s *stream) advance() { s.tick, s.seq = s.tick+1, 0 }

func (s *stream) nextID() (tick, seq uint32) {
	s.seq++
	return s.tick, s.seq
}

func (s *stream) broadcast(event protocol.Message) {
	shared := sharedEvent{event: event}
	for _, p := range s.audience {
		p.send(shared.frame(p.conn.Encoding()))
	}
}

func (s *stream) join(p *peer) { p.seat, s.audience = len(s.audience), append(s.audience, p) }

func (s *stream) leave(p *peer) {
	last := len(s.audience) - 1
	s.audience[p.seat] = s.audience[last]
	s.audience[p.seat].seat = p.seat
	s.audience[last] = nil
	s.audience = s.audience[:last]
}

// sharedEvent encodes an event at most once for each wire.
type sharedEvent struct {
	event  protocol.Message
	frames [2][]byte
}

func (e *sharedEvent) frame(encoding protocol.Encoding) []byte {
	if e.frames[encoding] == nil {
		e.frames[encoding] = encoding.EncodeEvent(e.event)
	}
	return e.frames[encoding]
}

// snapshotCache serves all who join at one watermark from one encoding.
type snapshotCache struct {
	tick, seq     uint32
	rails, trains sharedEvent
}

func (s *Server) currentSnapshots() *snapshotCache {
	c, tick, seq := &s.snapshots, s.stream.tick, s.stream.seq
	if c.rails.event == nil || c.tick != tick || c.seq != seq {
		graph := s.world.rails.Snapshot()
		graph.GraphHash, graph.GraphTick, graph.GraphTickSequenceID = s.world.rails.Hash(s.config.Scheme), tick, seq
		*c = snapshotCache{
			tick: tick, seq: seq,
			rails:  sharedEvent{event: &protocol.RailFullSnapshot{Snapshot: graph}},
			trains: sharedEvent{event: s.trainsSnapshot(s.world.trainSnapshots())},
		}
	}
	return c
}

// serveSnapshot answers a snapshot request, and reports whether r was one. A desync brings one from every bot at once,
// so the reply is the event's body, already encoded, under a new head.
func (s *Server) serveSnapshot(r request) bool {
	var snapshot *sharedEvent
	switch r.message.(type) {
	case *protocol.GetRailSnapshot:
		snapshot = &s.currentSnapshots().rails
	case *protocol.GetTrainSnapshots:
		snapshot = &s.currentSnapshots().trains
	default:
		return false
	}
	if r.peer.conn.Encoding() == protocol.CBOR {
		head := func(tag string, id int32) []byte {
			frame := protocol.CBOR.EncodeCall(tag, id, new(protocol.Unknown))
			return frame[:len(frame)-1] // less its empty body
		}
		body := snapshot.frame(protocol.CBOR)[len(head(snapshot.event.Tag(), 0)):]
		r.peer.send(append(head(r.message.Tag(), r.id), body...))
	}
	return true
}

func (s *Server) trainsSnapshot(trains []protocol.Train) *protocol.TrainFullSnapshot {
	return &protocol.TrainFullSnapshot{
		Snapshots: trains, UnitsHash: sim.HashTrains(s.config.Scheme, trains), ServerTick: s.stream.tick, WatermarkTickSequenceID: s.stream.seq,
	}
}
