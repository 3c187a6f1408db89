package client

import (
	"errors"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Trace is a set of hooks, any of which may be nil. They must not block. Sent, Replied and Exchanged may run on any
// goroutine; the others run on the bot's.
type Trace struct {
	// Received sees each frame. The event is nil for a reply.
	Received func(event protocol.Message, bytes int, at time.Time)
	// Sent sees each request, and how long after it was due it had been written.
	Sent func(bytes int, late time.Duration)
	// Replied sees the end of each request that has a reply, timed from when it was due.
	Replied func(tag string, took time.Duration, err error)
	// Exchanged sees each request as it is written and each reply as it is read, and so the handshake and the events
	// that come in answer to it. With the events of Received, that is every frame of the bot's own connection.
	Exchanged func(Frame)
	// Refused sees a frame that ends a connection or a join, before the incident. Data is valid only during the call.
	// Of a frame that the wire itself refused, it is the start, from the frame's header on.
	Refused func(frame Frame, reason error)
	// InputApplied sees how long a change of direction took to show in the train's lever. Setting it costs one
	// timetable request for each change, which tells the bot's own effect from that of others and of auto-run.
	InputApplied func(took time.Duration)

	// Closed sees each tick close. Unlike Options.OnTick it is not shown the world.
	Closed func(reconcile.Tick)
	// Held is called with true when the client itself starts to hold the bot up, and with false when it stops: in the
	// queue for dials or for large messages, or while it uses the witness. Such times may overlap.
	Held func(held bool)

	// Ended runs last of all, once Bot.Done is closed. Unlike the other hooks it may block, and call any method.
	Ended func()

	// Incident sees each incident, whatever becomes of its event.
	Incident func(Incident)

	// Loaded, Fed and Compared see all that the replicas are given, which is enough to replay them.
	Loaded   func(snapshot reconcile.Snapshot, data *sim.TrainData)
	Fed      func(event protocol.Message)
	Compared func(snapshot reconcile.Snapshot, audit bool)
}

// Frame is one frame of a request, or of what answers it.
type Frame struct {
	// Sent is set for a request.
	Sent bool
	// Tag and ID are the request's, also in its reply. An event has its own tag, and the ID 0.
	Tag string
	ID  int32
	// At is when the frame was written or read, and Bytes is its length.
	At    time.Time
	Bytes int
	// Data is the frame as on the wire, in that wire's Encoding, and nil for an event. It may be kept but not changed.
	Data     []byte
	Encoding protocol.Encoding
}

// traceRefused does nothing for an error that is no bad frame.
func (s *session) traceRefused(data []byte, err error) {
	if refused := s.bot.options.Trace.Refused; refused != nil && errors.Is(err, wire.ErrBadFrame) {
		if bad, ok := errors.AsType[*wire.FrameError](err); ok {
			data = bad.Head
		}
		refused(Frame{At: time.Now(), Bytes: len(data), Data: data, Encoding: s.encoding}, err)
	}
}

func (l *link) traceRequest(tag string, id int32, frame []byte) {
	if exchanged := l.options.Trace.Exchanged; exchanged != nil {
		exchanged(Frame{Sent: true, Tag: tag, ID: id, At: time.Now(), Bytes: len(frame), Data: frame, Encoding: l.conn.Encoding()})
	}
}

func (l *link) traceReceived(tag string, envelope protocol.Envelope, size int, arrival time.Time) {
	if exchanged := l.options.Trace.Exchanged; exchanged != nil {
		exchanged(Frame{Tag: tag, ID: envelope.ID, At: arrival, Bytes: size, Data: envelope.Frame(), Encoding: l.conn.Encoding()})
	}
}
