package client

import (
	"errors"
	"slices"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Observer is how trainbot's own metrics, recorder and behaviours follow a bot. It may change between releases.
//
// Any hook may be nil. Hooks must not block. Sent, Replied and Exchanged may run on any goroutine; the others run on
// the bot's.
type Observer struct {
	// Received sees each frame. The event is nil for a reply.
	Received func(event protocol.Message, bytes int, at time.Time)
	// Fed, Loaded and Compared see all that the replicas are given, which is enough to replay them.
	Fed      func(event protocol.Message)
	Loaded   func(snapshot reconcile.Snapshot, data *sim.TrainData)
	Compared func(snapshot reconcile.Snapshot, audit bool)
	// Tick sees each tick close, under the rules of Options.OnTick.
	Tick func(Tick)
	// Event sees each event, even one that a full queue drops.
	Event func(Event)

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
	// Dialing runs just before each call of Options.Dial.
	Dialing func(Dialing)

	// Started runs first of all, inside Start. The bot does nothing before it returns.
	Started func(*Bot)
	// Ended runs last of all, once Bot.Done is closed. Unlike the other hooks it may block, and call any method.
	Ended func()

	// MayPark says that these hooks and OnEvent may run up to wire.ParkDelay late. A bot in a shared replica that has
	// no other hook for each tick then takes its frames in batches.
	MayPark bool
}

// Observe adds an observer, after OnTick, OnEvent and the observers so far. Copies of the options do not get it.
func (o *Options) Observe(observer Observer) {
	o.observers = append(slices.Clip(o.observers), &observer)
}

// Emit gives OnEvent and the observers an event of the caller's own. Call it from a hook, or once the bot has ended.
func (o *Options) Emit(event Event) {
	if o.OnEvent != nil {
		o.OnEvent(event)
	}
	for _, observer := range o.observers {
		if observer.Event != nil {
			observer.Event(event)
		}
	}
}

// Dialing is a connection that a bot is about to open.
type Dialing struct {
	// Witness is the witness's name if the connection is to be the witness's, and otherwise empty.
	Witness string
	// Finishing is closed when the bot is asked to finish.
	Finishing <-chan struct{}
	// EndTurn lets the next bot dial, for a dial that is about to be slow on purpose.
	EndTurn func()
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

// observers hear of everything in the order in which they were added.
type observers []*Observer

func (all observers) received(event protocol.Message, bytes int, at time.Time) {
	for _, o := range all {
		if o.Received != nil {
			o.Received(event, bytes, at)
		}
	}
}

func (all observers) sent(bytes int, late time.Duration) {
	for _, o := range all {
		if o.Sent != nil {
			o.Sent(bytes, late)
		}
	}
}

func (all observers) exchanged(frame Frame) {
	for _, o := range all {
		if o.Exchanged != nil {
			o.Exchanged(frame)
		}
	}
}

// refused does nothing for an error that is no bad frame.
func (all observers) refused(data []byte, encoding protocol.Encoding, err error) {
	if !errors.Is(err, wire.ErrBadFrame) {
		return
	}
	if bad, ok := errors.AsType[*wire.FrameError](err); ok {
		data = bad.Head
	}
	for _, o := range all {
		if o.Refused != nil {
			o.Refused(Frame{At: time.Now(), Bytes: len(data), Data: data, Encoding: encoding}, err)
		}
	}
}

func (all observers) timeInputs() bool {
	return slices.ContainsFunc(all, func(o *Observer) bool { return o.InputApplied != nil })
}

func (l *link) showRequest(tag string, id int32, frame []byte) {
	l.options.observers.exchanged(Frame{
		Sent: true, Tag: tag, ID: id, At: time.Now(), Bytes: len(frame), Data: frame, Encoding: l.conn.Encoding(),
	})
}

func (l *link) showReceived(tag string, envelope protocol.Envelope, size int, arrival time.Time) {
	l.options.observers.exchanged(Frame{
		Tag: tag, ID: envelope.ID, At: arrival, Bytes: size, Data: envelope.Frame(), Encoding: l.conn.Encoding(),
	})
}
