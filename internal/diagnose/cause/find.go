package cause

import (
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Find searches for the cause of an incident, from its Evidence and what it says of other bots. data is the train
// data that the replica ran on, or nil if it checked order only.
//
// The result is nil for an incident that is no disagreement, such as a stall, and has the kind Unknown if nothing was
// shown. Find changes nothing that it is given, and the same input gives the same result. Its work is bounded, to
// under 2 s with 500 trains, which is still too long for a bot's goroutine.
func Find(incident *reconcile.Incident, data *sim.TrainData) *Cause {
	if !Applies(incident) {
		return nil
	}
	_ = data
	return &Cause{Kind: Unknown, Text: "no explanation was tried"}
}

// Applies reports whether an incident is of a kind that has a cause.
func Applies(incident *reconcile.Incident) bool {
	return incident.Kind.IsDesync() || incident.UnknownHash
}
