package reconcile

import (
	"fmt"
	"strings"

	"example.com/trainbot/buffer"
)

// Symptom is what a replica saw of a mismatch or a gap, as data. An incident's Detail says the same in words.
type Symptom struct {
	Trains, Rails HashPair
	// InSnapshot is set if the hashes are those of a snapshot's content and those that came with it.
	InSnapshot bool
	// Missing is the id that never came.
	Missing buffer.TickUnifiedID
}

// HashPair is one hash as the bot works it out, and as the server sent it.
type HashPair struct{ Local, Server uint32 }

// Differs reports whether the two sides disagree.
func (p HashPair) Differs() bool { return p.Local != p.Server }

func (s Symptom) hashesDiffer() bool { return s.Trains.Differs() || s.Rails.Differs() }

// describeMismatch names the hashes that differ.
func (r *Replica) describeMismatch(s Symptom) string {
	var parts []string
	if s.Trains.Differs() {
		parts = append(parts, fmt.Sprintf("train hash %08x, server's %08x", s.Trains.Local, s.Trains.Server))
	}
	if s.Rails.Differs() {
		parts = append(parts, fmt.Sprintf("rail hash %08x, server's %08x", s.Rails.Local, s.Rails.Server))
	}
	hashes := strings.Join(parts, "; ")
	if s.InSnapshot {
		return "a snapshot does not fit its own " + r.scheme.String() + " hashes: " + hashes
	}
	return hashes
}

func (r *Replica) haltOnMismatch(tick uint32, s Symptom) {
	r.halt(KindMismatch, tick, r.describeMismatch(s))
	r.fault.incident.Symptom = s
}
