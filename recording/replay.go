package recording

import (
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Options changes how records are replayed. The hooks may be nil. They may read the replica, but not feed it.
type Options struct {
	// Data takes the place of the file's own train data.
	Data *sim.TrainData
	// OrderOnly checks ids only. The replica then has no world.
	OrderOnly bool
	// GapWindow takes the place of a recording's, unless it is zero.
	GapWindow uint32
	// Scheme takes the place of the hash scheme that the header names, or that the first snapshot fits.
	Scheme *sim.Scheme
	// IgnoreHashes goes on past a mismatch, to show how the world went on to differ. Nothing is then verified.
	IgnoreHashes bool

	// OnTick runs as each tick closes, while the replica's world is exactly what that tick's hash covers.
	OnTick func(reconcile.Tick, *reconcile.Replica)
	// OnRecord runs after each record of a Replay, and ends it by returning false. The replica is nil before the
	// first snapshot, and is replaced at each join and resync.
	OnRecord func(Record, *reconcile.Replica) bool
	// OnIncident gets each incident. If it is set, Replay goes on past incidents to the end of the file.
	OnIncident func(*reconcile.Incident)
}

// Result is what a replay found.
type Result struct {
	// Header is zero for a trace.
	Header Header
	Stats  reconcile.Stats
	// Incident is the first desync, or else the first of any kind, or nil.
	Incident *reconcile.Incident
	// Data is the train data that was used. It is nil if only order was checked.
	Data *sim.TrainData
	// Scheme is nil if no hash scheme was recognised.
	Scheme *sim.Scheme
	// Skipped lists the tags of the events that took an id and were stepped over.
	Skipped []string
	// Routes are those of the file's checkpoint.
	Routes []reconcile.RouteState
	// Warnings say, among other things, where a damaged recording ends.
	Warnings []string
}

// Replay checks a file up to the first desync. An error means that the file could not be used.
func Replay(source Source, options Options) (Result, error) {
	c := NewCursor(source, options)
	goesOn := func() bool {
		found := c.result.Incident
		return found == nil || options.OnIncident != nil || !found.Kind.IsDesync() && c.replica != nil
	}
	for goesOn() && c.read() {
		c.applyAll()
		if options.OnRecord != nil && !options.OnRecord(c.record, c.replica) {
			break
		}
	}
	c.seekPairs()
	return c.Result()
}
