package reconcile

import (
	"fmt"
	"strings"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Kind is the class of an incident.
type Kind string

// The kinds of incident. A replica finds the first four; the others belong to a connection.
const (
	KindMismatch   Kind = "mismatch"
	KindGap        Kind = "gap"
	KindSimulation Kind = "simulation"
	KindUnverified Kind = "unverified"
	KindProtocol   Kind = "protocol"
	KindStall      Kind = "stall"
	KindOutage     Kind = "outage"
)

// IsDesync reports whether the kind means that client and server disagreed.
func (k Kind) IsDesync() bool { return k == KindMismatch || k == KindGap || k == KindSimulation }

// Incident is something that went wrong for one bot. Its JSON form is part of the summary.
type Incident struct {
	Kind   Kind   `json:"kind"`
	Detail string `json:"detail"`
	// Symptom is zero in an incident that was read from a file. A replay finds it again.
	Symptom Symptom `json:"-"`
	// Refused is set for a protocol incident whose frame did not decode. A replay decodes the frame again.
	Refused *protocol.DecodeError `json:"-"`
	// Hint suggests what to try.
	Hint string `json:"hint,omitempty"`

	// SnapshotTick is where the replica started. The three ticks are zero if the bot never joined.
	SnapshotTick uint32 `json:"snapshot_tick"`
	LastGoodTick uint32 `json:"last_good_tick"`
	// FirstBadTick is the tick that the differing hash covers, or that of the first id that did not come.
	FirstBadTick uint32 `json:"first_bad_tick"`

	// DiffTick is where the states were compared. It is nil if they could not be.
	DiffTick *uint32      `json:"diff_tick,omitempty"`
	Diff     []Difference `json:"diff"`
	// DiffOmitted counts the differences past the limit.
	DiffOmitted int `json:"diff_omitted,omitempty"`
	// DiffNote says why Diff is empty.
	DiffNote string `json:"diff_note,omitempty"`
	// Events are those between the last good and the first bad tick that touched something in Diff.
	Events []Touch `json:"events,omitempty"`
	// Replaced lists the trains that were replaced or deleted since the last good tick, which can hide a difference.
	Replaced []protocol.GUID `json:"replaced,omitempty"`
	// Bogies says where the first few diverged trains are on each side.
	Bogies []TrainPlaces `json:"bogies,omitempty"`
	// UnknownTags are the events of unknown meaning that came near a gap.
	UnknownTags []string `json:"unknown_tags,omitempty"`

	// Audit is set if the stream verified, but a fresh snapshot differed from it.
	Audit bool `json:"audit,omitempty"`
	// Absence is set in a recording of the moments before a lost connection, which alone is no incident of the run.
	Absence bool `json:"absence,omitempty"`
	// UnknownHash is set if no known scheme fits the server's hashes.
	UnknownHash bool `json:"unknown_hash,omitempty"`

	// Others is what the other bots of a run saw. A replica leaves it nil.
	Others *Others `json:"others,omitempty"`

	// Evidence reproduces the incident. It is nil if the bot never joined.
	Evidence *Evidence `json:"-"`
}

func (i *Incident) Error() string {
	if i.Kind == KindOutage {
		return fmt.Sprintf("%s: %s", i.Kind, i.Detail)
	}
	return fmt.Sprintf("%s at tick %d: %s", i.Kind, i.FirstBadTick, i.Detail)
}

// Others is what the other bots of a run saw at the time of an incident, which one bot's evidence cannot show.
type Others struct {
	// Verified is set if a replica that started from an earlier snapshot verified the first bad tick.
	Verified bool `json:"verified,omitempty"`
	// SnapshotRight is set if the bot's snapshot is known not to be at fault: a replica that started earlier failed at
	// the same hash, or the difference from that snapshot has been explained.
	SnapshotRight bool `json:"snapshot_right,omitempty"`
	// Received lists the events, among those that the bot was missing, which another bot received.
	Received []Touch `json:"received,omitempty"`
	// AlsoMissed is set if another bot was missing the same id.
	AlsoMissed bool `json:"also_missed,omitempty"`
	// Watermark is set if the missing id was the watermark of another bot's snapshot.
	Watermark bool `json:"watermark,omitempty"`
	// Snapshot is set if the bot's snapshot differs from an older replica that verified the first bad tick.
	Snapshot *SnapshotFault `json:"snapshot,omitempty"`
}

// SnapshotFault says how a snapshot was wrong. Its fields are those of a cause.
type SnapshotFault struct {
	Kind   string          `json:"kind"`
	Tick   uint32          `json:"tick"`
	Trains []protocol.GUID `json:"trains,omitempty"`
	Node   *int32          `json:"node,omitempty"`
	Field  string          `json:"field,omitempty"`
	Text   string          `json:"text"`
	// Rules are the lasting mistakes that could be behind it, the likeliest first.
	Rules []string `json:"rules,omitempty"`
}

// TrainPlaces is one train's cars as the bot and as the server have them.
type TrainPlaces struct {
	Train  protocol.GUID `json:"train"`
	Local  []CarView     `json:"local"`
	Server []CarView     `json:"server"`
}

// Evidence is what a replica started from and was fed. Feeding it to a new one gives the same incident.
type Evidence struct {
	// Exactly one of Checkpoint and Join is set.
	Checkpoint *Checkpoint
	Join       *Snapshot
	Messages   []protocol.Message
	// Reference is the snapshot that the replica was compared with, if any.
	Reference *Snapshot
	// Data is the replica's train data. It is nil if only order was checked.
	Data *sim.TrainData
	// Pairs were fetched after the incident, and are in the order of their ticks. A replica leaves them empty.
	Pairs []Pair
}

// Report describes a problem that the replica cannot see for itself, such as a stall, with its ticks and evidence.
func (r *Replica) Report(kind Kind, detail string) *Incident {
	firstBad := r.Applied().Tick()
	if kind == KindStall || kind == KindProtocol {
		firstBad = r.at.NewestBundle + 1
	}
	incident := r.newIncident(kind, firstBad, detail)
	incident.Evidence = r.evidence(nil)
	return incident
}

func (r *Replica) newIncident(kind Kind, firstBad uint32, detail string) *Incident {
	return &Incident{
		Kind: kind, Detail: detail, Diff: []Difference{},
		SnapshotTick: r.at.SnapshotTick, LastGoodTick: r.at.LastGood, FirstBadTick: firstBad,
	}
}

func (r *Replica) emit(incident *Incident) {
	if r.options.OnIncident != nil {
		r.options.OnIncident(incident)
	}
}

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
