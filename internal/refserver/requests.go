package refserver

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"example.com/trainbot/protocol"
)

// ServeRequests answers the requests that have arrived, as the game does at the end of each tick. It reports
// whether some had to be left for the next call.
func (s *Server) ServeRequests() (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stalled {
		return false
	}
	requests, more := s.inbox.take(time.Now().Add(-s.faults.RequestDelay))
	requests, s.postponed = slices.Concat(s.postponed, requests), nil
	if s.config.Rank != nil {
		slices.SortStableFunc(requests, func(a, b request) int { return a.order() - b.order() })
	}
	for _, r := range requests {
		s.serve(r)
	}
	return more
}

func (s *Server) serveIfStepped() {
	for more := s.config.Stepped; more; {
		more = s.ServeRequests()
	}
}

// step is answered even while the world is frozen, with the tick that it stands at.
func (s *Server) step(r request, ticks uint32) {
	switch {
	case !s.config.Stepped:
		r.refuse("this server keeps its own time")
	case ticks > protocol.MaxStepTicks:
		r.refuse(fmt.Sprintf("a step may have at most %d ticks", protocol.MaxStepTicks))
	default:
		r.peer.handshakeTimer.Stop()
		for range ticks {
			s.Tick()
			s.serveIfStepped()
		}
		r.reply(&protocol.StepReply{Tick: s.CurrentTick()})
	}
}

// order goes by rank. A bot's old connection goes before its new one, whichever the server happened to read first.
func (r request) order() int {
	if r.peer.client == nil {
		return 2*r.rank + 1
	}
	return 2 * r.rank
}

func (s *Server) serve(r request) {
	handshake, isHandshake := r.message.(*protocol.Handshake)
	switch {
	case r.peer.gone:
	case r.left:
		r.peer.gone = true
		if r.peer.client != nil {
			s.world.Leave(r.peer.client)
		}
	case r.err != nil:
		r.refuse(r.err.Error())
	case isHandshake:
		r.reply(s.handshake(r.peer, handshake.Identity))
	case r.peer.client == nil:
		r.refuse("send va:initialHandshake first")
	case s.world.ServeSnapshot(r.peer.client, r.message, r.id):
	case s.world.MustWait(r.message):
		s.postponed = append(s.postponed, r)
	default:
		if reply := s.world.Serve(r.peer.client, r.message); reply != nil {
			r.reply(reply)
		}
	}
}

func (r request) reply(body protocol.Message) {
	r.peer.Send(r.peer.Encoding().EncodeCall(r.message.Tag(), r.id, body))
}

// refuse says why on the native wire. The game's has no error frame.
func (r request) refuse(why string) {
	if refusal := (&protocol.ErrorReply{Text: why}); r.peer.Encoding() == protocol.CBOR {
		r.peer.Send(protocol.CBOR.EncodeCall(refusal.Tag(), r.id, refusal))
	}
}

var identityForm = regexp.MustCompile(`^(steam:[0-9]{1,20}|device:[0-9a-f]{64})$`)

func (s *Server) handshake(p *peer, identity string) *protocol.HandshakeReply {
	switch {
	case p.client != nil:
		return &protocol.HandshakeReply{Rejection: protocol.ErrAlreadyJoined}
	case !identityForm.MatchString(identity):
		return &protocol.HandshakeReply{Rejection: protocol.ErrBadIdentity}
	case p.IsClosed():
		return &protocol.HandshakeReply{Rejection: protocol.ErrHandshakeCutOff}
	case s.world.IsConnected(identity):
		return &protocol.HandshakeReply{Rejection: protocol.ErrIdentityInUse}
	}
	p.handshakeTimer.Stop()
	p.client = s.world.Join(p, identity)
	return &protocol.HandshakeReply{Accepted: new(p.client.Player.Player)}
}
