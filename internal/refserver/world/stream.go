package world

import "example.com/trainbot/protocol"

// Link is the way to one client.
type Link interface {
	Encoding() protocol.Encoding
	// Send queues a frame, and never blocks.
	Send(frame []byte)
	IsClosed() bool
	// Backlog is nil if all frames have been written. Otherwise it signals when that may have changed.
	Backlog() <-chan struct{}
}

// Client is one connection of a player who has joined.
type Client struct {
	Link
	Player *Player
}

// Stream is the one allocator of ids, and the players who hear what takes them.
type Stream struct {
	Tick, Seq   uint32
	Subscribers []*Client
	hooks       []*Hooks
	// While muted, events take no id and go nowhere.
	muted bool
}

// NextID takes the next id.
func (s *Stream) NextID() (tick, seq uint32) {
	if !s.muted {
		s.Seq++
	}
	return s.Tick, s.Seq
}

// Silently makes a change that no client hears of.
func (s *Stream) Silently(change func()) {
	s.muted = true
	change()
	s.muted = false
}

func (s *Stream) broadcast(event protocol.Message) {
	if s.muted {
		return
	}
	shared := sharedEvent{event: event}
	for h := range s.dueHooks() {
		if h.OnBroadcast != nil {
			h.OnBroadcast(event)
		}
		if h.EditFrame != nil {
			shared.edit = h.EditFrame
		}
	}
	for _, p := range s.Subscribers {
		if !s.anyHook(func(h *Hooks) bool { return h.Withholds != nil && h.Withholds(p, event) }) {
			p.Send(shared.frame(p.Encoding()))
		}
	}
}

// sharedEvent encodes an event at most once for each wire.
type sharedEvent struct {
	event  protocol.Message
	frames [2][]byte
	edit   func(protocol.Encoding, protocol.Message, []byte) []byte
}

func (e *sharedEvent) frame(encoding protocol.Encoding) []byte {
	if e.frames[encoding] == nil {
		e.frames[encoding] = encoding.EncodeEvent(e.event)
		if e.edit != nil {
			e.frames[encoding] = e.edit(encoding, e.event, e.frames[encoding])
		}
	}
	return e.frames[encoding]
}
