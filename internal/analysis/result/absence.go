package result

import (
	"time"

	"example.com/trainbot/reconcile"
)

// Absence is one time that the server was away: from the first lost connection, or in a stall from the last tick,
// until those bots were back, but for any that stayed out into the next one. Its JSON form is part of the summary.
type Absence struct {
	From time.Time `json:"from"`
	// To is nil if some never came back. Seconds is then how long they waited.
	To      *time.Time `json:"to"`
	Seconds float64    `json:"seconds,omitempty"`
	Bots    int        `json:"bots"`
	// HungUp is why the first bot ended its connection: a stall or a protocol error. It is empty if it was cut off.
	HungUp reconcile.Kind `json:"hung_up,omitempty"`
	// Recording holds the last moments before it, for the first few absences of a run.
	Recording string `json:"recording,omitempty"`
}

// Length is how long it lasted.
func (a *Absence) Length() time.Duration { return time.Duration(a.Seconds * float64(time.Second)) }

// LastedUntil sets the length.
func (a *Absence) LastedUntil(now time.Time) {
	a.Seconds = now.Sub(a.From).Round(time.Millisecond).Seconds()
}
