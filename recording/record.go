// Package recording reads, replays and writes recordings, and reads traces as the same kind of records.
//
// Open gives the records of a file, a Cursor feeds them step by step to the replica that a live bot uses, Replay does
// so in one call, and NewWriter makes a new file. Memory use does not grow with the length of a file.
// docs/spec/files.md states the formats.
package recording

import (
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Kind says what a record holds. Its value is the byte that starts the record in a file.
type Kind byte

// The kinds of record, and the fields of Record that each one sets.
const (
	// KindHeader comes first in a recording, and sets Header. A trace has none.
	KindHeader Kind = 'H'
	// KindTrainData sets Data.
	KindTrainData Kind = 'D'
	// KindCheckpoint starts a new replica at Checkpoint.
	KindCheckpoint Kind = 'C'
	// KindLoad starts a new replica at Snapshot.
	KindLoad Kind = 'L'
	// KindMessage is an event from the server, in Message.
	KindMessage Kind = 'M'
	// KindReference is the Snapshot that a halted replica was compared with.
	KindReference Kind = 'R'
	// KindAudit is a Snapshot that a healthy replica was compared with.
	KindAudit Kind = 'A'
	// KindPairs has the Pairs that the witness fetched after the last incident.
	KindPairs Kind = 'W'
	// KindIncident is an Incident as the bot reported it.
	KindIncident Kind = 'I'
	// KindRequest is a Frame that the bot sent, and KindReply one that answered it.
	KindRequest Kind = 'Q'
	KindReply   Kind = 'P'
	// KindRefused is a Frame that the bot could not accept, and the Reason.
	KindRefused Kind = 'X'
	// KindDisconnect is the end of a connection. Reason is empty if the bot chose to leave.
	KindDisconnect Kind = 'Z'

	// kindBundle is how a file holds a KindMessage that is a bundle.
	kindBundle Kind = 'B'
	kindEnd    Kind = 'E'
)

// Header says how the recorded bot was set up.
type Header struct {
	Trainbot    string              `json:"trainbot"`
	Time        time.Time           `json:"time"`
	URL         string              `json:"url"`
	Bot         string              `json:"bot"`
	GapWindow   uint32              `json:"gap_window"`
	BufferLimit int                 `json:"buffer_limit,omitempty"`
	Skips       []protocol.SkipRule `json:"skips,omitempty"`
	// Client is set if the session is that of a game's client, which was tapped or captured.
	Client bool `json:"client,omitempty"`
	// Tapped is set if the client was not one of the run's own bots.
	Tapped bool `json:"tapped,omitempty"`
	// Scheme is nil if it had not been recognised.
	Scheme *sim.Scheme `json:"scheme,omitempty"`
	// Incident is what an incident's file is about. It comes first so that even a cut-off file has it.
	Incident *reconcile.Incident `json:"incident,omitempty"`
}

// Record is one step of a recording or a trace. Kind says which fields are set.
type Record struct {
	Kind Kind
	// Time is when the bot received or sent it, to the microsecond. It is zero if that is not known, as in traces and
	// in recordings of version 1.
	Time time.Time
	// Offset is the byte of a recording at which the record's block starts. Open sets it, and a Writer ignores it.
	Offset int64

	Header     *Header
	Data       *sim.TrainData
	Checkpoint *reconcile.Checkpoint
	Snapshot   reconcile.Snapshot
	Pairs      []reconcile.Pair
	Message    protocol.Message
	Incident   *reconcile.Incident
	Frame      *Frame
	Reason     string
}

// Frame is a frame as it was on the wire.
type Frame struct {
	// Tag and ID are those of the request, also in its reply. A refused frame has neither.
	Tag string
	ID  int32
	// Size is the frame's length. Data is shorter, or empty, if not all of it was kept.
	Size     int
	Data     []byte
	Encoding protocol.Encoding
}

// AsksForSnapshot reports whether the frame is a request for a snapshot or half of one, or its reply.
func (f *Frame) AsksForSnapshot() bool {
	const olderGame = "va:trainResync"
	return f.Tag == new(protocol.GetRailSnapshot).Tag() || f.Tag == new(protocol.GetTrainSnapshots).Tag() ||
		f.Tag == olderGame
}
