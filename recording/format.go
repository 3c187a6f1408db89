// Package recording writes and reads recordings, and reads traces as the same kind of records.
// docs/recordings.md states the formats.
package recording

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	magic = "TBREC"
	// Version is the format that this release writes, in the byte after the magic.
	Version = 1
	// MaxUnpackedBytes bounds one block of a recording, and one line of a trace.
	MaxUnpackedBytes = 256 << 20
)

// Kind says what a record holds. Its value is the byte that starts the record in a file.
type Kind byte

// The kinds of record.
const (
	KindHeader     Kind = 'H'
	KindTrainData  Kind = 'D'
	KindCheckpoint Kind = 'C'
	// KindLoad starts a new replica at a snapshot.
	KindLoad    Kind = 'L'
	KindMessage Kind = 'M'
	// KindReference is the snapshot that a halted replica was compared with, and KindAudit one for a healthy replica.
	KindReference Kind = 'R'
	KindAudit     Kind = 'A'
	// KindIncident is an incident as the bot reported it.
	KindIncident Kind = 'I'
	kindEnd      Kind = 'E'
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
	// Scheme is nil if it had not been recognised.
	Scheme *sim.Scheme `json:"scheme,omitempty"`
	// Incident is what an incident's file is about. It comes first so that even a cut-off file has it.
	Incident *reconcile.Incident `json:"incident,omitempty"`
}

// Record is one step of a recording or a trace. Kind says which field is set.
type Record struct {
	Kind       Kind
	Header     *Header
	Data       *sim.TrainData
	Checkpoint *reconcile.Checkpoint
	Snapshot   reconcile.Snapshot
	Message    protocol.Message
	Incident   *reconcile.Incident
}

func appendSized(out, body []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(body))), body...)
}

func cutSized(in []byte) (body, rest []byte, err error) {
	size, n := binary.Uvarint(in)
	if n <= 0 || size > uint64(len(in)-n) {
		return nil, nil, errors.New("a record runs past its block")
	}
	return in[n : n+int(size)], in[n+int(size):], nil
}

func (r Record) body() ([]byte, error) {
	switch r.Kind {
	case KindHeader:
		return json.Marshal(r.Header)
	case KindTrainData:
		return []byte(r.Data.Text()), nil
	case KindCheckpoint:
		return r.Checkpoint.MarshalBinary()
	case KindLoad, KindReference, KindAudit:
		return append(appendSized(nil, protocol.CBOR.EncodeEvent(r.Snapshot.Rails)), protocol.CBOR.EncodeEvent(r.Snapshot.Trains)...), nil
	case KindMessage:
		return protocol.CBOR.EncodeEvent(r.Message), nil
	case KindIncident:
		return json.Marshal(r.Incident)
	}
	return nil, nil
}

func parseRecord(kind Kind, body []byte, skips []protocol.SkipRule) (r Record, err error) {
	switch r.Kind = kind; kind {
	case KindHeader:
		r.Header = new(Header)
		if err = json.Unmarshal(body, r.Header); err == nil {
			err = r.Header.check()
		}
	case KindTrainData:
		r.Data, err = sim.ParseTrainData(body)
	case KindCheckpoint:
		r.Checkpoint = new(reconcile.Checkpoint)
		err = r.Checkpoint.UnmarshalBinary(body)
	case KindLoad, KindReference, KindAudit:
		r.Snapshot, err = parseSnapshot(body)
	case KindMessage:
		r.Message, err = parseEvent(body, skips)
	case KindIncident:
		r.Incident = new(reconcile.Incident)
		err = json.Unmarshal(body, r.Incident)
	case kindEnd:
	default:
		err = fmt.Errorf("a record of the unknown kind %q", byte(kind))
	}
	return r, err
}

func (h *Header) check() error {
	if h.Scheme != nil && *h.Scheme > sim.FNV {
		return errors.New("an unknown hash scheme")
	}
	for _, rule := range h.Skips {
		if _, err := protocol.ParseSkipRule(fmt.Sprintf("%s:%d:%d", rule.Tag, rule.TickKey, rule.SeqKey)); err != nil {
			return err
		}
	}
	return nil
}

func parseEvent(frame []byte, skips []protocol.SkipRule) (protocol.Message, error) {
	envelope, err := protocol.CBOR.Decode(frame, skips)
	if err == nil && envelope.Event == nil {
		err = errors.New("a message that is no event")
	}
	return envelope.Event, err
}

func parseSnapshot(body []byte) (snapshot reconcile.Snapshot, err error) {
	rails, trains, err := cutSized(body)
	if err != nil {
		return snapshot, err
	}
	for _, frame := range [][]byte{rails, trains} {
		half, err := parseEvent(frame, nil)
		if err != nil {
			return snapshot, err
		}
		snapshot.Take(half)
	}
	if !snapshot.Complete() {
		return snapshot, errors.New("a snapshot lacks its rails or its trains")
	}
	return snapshot, nil
}
