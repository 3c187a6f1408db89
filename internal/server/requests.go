package server

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/protocol"
)

// ServeRequests answers the requests that have arrived, as the game does at the end of each tick. It reports
// whether some had to be left for the next call.
func (s *Server) ServeRequests() (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stalledFor != nil {
		return false
	}
	requests, more := s.inbox.take(time.Now().Add(-s.requestDelay))
	requests, s.postponed = slices.Concat(s.postponed, requests), nil
	if s.config.Rank != nil {
		// A bot's old connection goes before its new one, whichever the server happened to read first.
		joins := func(r request) int { return int(bit(r.peer.player == nil)) }
		slices.SortStableFunc(requests, func(a, b request) int { return cmp.Or(a.rank-b.rank, joins(a)-joins(b)) })
	}
	for _, r := range requests {
		s.serve(r)
	}
	return more
}

func bit(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func (s *Server) serve(r request) {
	handshake, isHandshake := r.message.(*protocol.Handshake)
	switch {
	case r.peer.gone:
	case r.left:
		if r.peer.gone = true; r.peer.player != nil {
			s.stream.leave(r.peer)
			s.players.disconnect(r.peer.player)
		}
	case r.err != nil:
		r.refuse(r.err.Error())
	case isHandshake:
		r.reply(s.handshake(r.peer, handshake.Identity))
	case r.peer.player == nil:
		r.refuse("send va:initialHandshake first")
	case s.serveSnapshot(r):
	case s.world.wouldHideFault(r.message):
		s.postponed = append(s.postponed, r)
	default:
		if reply := s.actWithFaults(r.peer, r.message); reply != nil {
			r.reply(reply)
		}
	}
}

func (r request) reply(body protocol.Message) {
	r.peer.send(r.peer.conn.Encoding().EncodeCall(r.message.Tag(), r.id, body))
}

// refuse says why on the native wire. The game's has no error frame.
func (r request) refuse(why string) {
	if refusal := (&protocol.ErrorReply{Text: why}); r.peer.conn.Encoding() == protocol.CBOR {
		r.peer.send(protocol.CBOR.EncodeCall(refusal.Tag(), r.id, refusal))
	}
}

var identityForm = regexp.MustCompile(`^(steam:[0-9]{1,20}|device:[0-9a-f]{64})$`)

func (s *Server) handshake(p *peer, identity string) *protocol.HandshakeReply {
	known := s.players.byIdentity[identity]
	switch {
	case p.player != nil:
		return &protocol.HandshakeReply{Rejection: protocol.ErrAlreadyJoined}
	case !identityForm.MatchString(identity):
		return &protocol.HandshakeReply{Rejection: protocol.ErrBadIdentity}
	case p.isClosed():
		return &protocol.HandshakeReply{Rejection: protocol.ErrHandshakeCutOff}
	case known != nil && known.connected:
		return &protocol.HandshakeReply{Rejection: protocol.ErrIdentityInUse}
	}
	p.handshakeTimer.Stop()
	p.player = s.players.connect(identity, s.world)
	encoding, snapshots := p.conn.Encoding(), s.joinSnapshots(p)
	if encoding == protocol.CBOR {
		p.send(encoding.EncodeEvent(&protocol.TrainData{Text: s.world.data.Text()}))
	}
	p.send(snapshots.rails.frame(encoding))
	p.send(snapshots.trains.frame(encoding))
	s.stream.join(p)
	return &protocol.HandshakeReply{Accepted: new(p.player.Player)}
}

// act carries out a joined player's request, and returns its reply if it has one.
func (s *Server) act(p *peer, message protocol.Request) protocol.Message {
	w := s.world
	switch m := message.(type) {
	case *protocol.Ride:
		return s.players.ride(p.player, m, w)
	case *protocol.RidingInput:
		s.players.input(p.player, m, w)
	case *protocol.EditSchedule:
		return w.editSchedule(m)
	case *protocol.GetTimetable:
		return w.timetable(m.TrainID)
	case *protocol.PlaceCar:
		reason := w.placeCar(m)
		return &protocol.PlaceReply{OK: reason == 0, Reason: reason}
	case *protocol.AttachCar:
		reason := w.attachCar(m)
		return &protocol.AttachReply{OK: reason == 0, Reason: reason}
	case *protocol.RemoveCar:
		if w.byCar[m.Car] == nil {
			return &protocol.RemoveCarReply{Reason: protocol.ErrRemoveNoCar}
		}
		s.players.evict(m.Car, w)
		w.removeCar(m.Car)
		return &protocol.RemoveCarReply{OK: true}
	case *protocol.EditRail:
		reason := w.editRail(m)
		p.denyRailEdit(reason)
		return &protocol.RailEditReply{OK: reason == 0, Reason: reason, Mode: m.Mode}
	case *protocol.ConnectByDest:
		p.denyRailEdit(w.connectRails(w.rails.Find(m.From), w.rails.Find(m.To), m.Tool))
	case *protocol.MovePlayer:
		p.player.Position = m.Position
	case *protocol.SendCommand:
		w.command(m.Text)
		w.economy.command(m.Text, len(s.players.byIdentity))
	case *protocol.PlaceBlocks:
		w.placeBlocks(p, m.Placements)
	case *protocol.ConnectWithPier:
		return w.connectWithPier(p, m)
	case *protocol.RemoveBlock:
		reason := w.removeBlock(m.Position)
		return &protocol.RemoveBlockReply{OK: reason == 0, Reason: reason}
	case *protocol.CompleteResearch:
		return w.economy.research(p.player.ID, m.Research)
	default:
		return w.answerQuery(p.player.ID, message)
	}
	return nil
}

func (p *peer) denyRailEdit(reason protocol.RailEditError) {
	if reason == 0 {
		return
	}
	id := "denied.railEdit."
	_, words, _ := strings.Cut(reason.Error(), ": ")
	for word := range strings.FieldsSeq(words) {
		id += strings.ToUpper(word[:1]) + word[1:]
	}
	p.deny(id)
}

func (p *peer) deny(id string) {
	const denied = 1
	p.send(p.conn.Encoding().EncodeEvent(&protocol.Notification{Category: denied, MessageID: id}))
}
