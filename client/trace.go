package client

import (
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Trace is a set of hooks, any of which may be nil. They must not block. Sent and Replied may run on any goroutine;
// the others run on the bot's.
type Trace struct {
	// Received sees each frame. The event is nil for a reply.
	Received func(event protocol.Message, bytes int, at time.Time)
	// Sent sees each request, and how long after it was due it had been written.
	Sent func(bytes int, late time.Duration)
	// Replied sees the end of each request that has a reply, timed from when it was due.
	Replied func(tag string, took time.Duration, err error)
	// InputApplied sees how long a change of direction took to show in the train's lever. Setting it costs one
	// timetable request for each change, which tells the bot's own effect from that of others and of auto-run.
	InputApplied func(took time.Duration)

	// Incident sees each incident, whatever becomes of its event.
	Incident func(Incident)

	// Loaded, Fed and Compared see all that the replicas are given, which is enough to replay them.
	Loaded   func(snapshot reconcile.Snapshot, data *sim.TrainData)
	Fed      func(event protocol.Message)
	Compared func(snapshot reconcile.Snapshot, audit bool)
}
