package recording

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/fxamacker/cbor/v2"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	magic = "TBREC"
	// version is the format that this release writes, in the byte after the magic. Version 1 has no times, and does not
	// pack its bundles. Version 2 has no pairs.
	version = 3
	// maxUnpackedBytes bounds one block of a recording.
	maxUnpackedBytes = 256 << 20
)

// savedFrame is the body of a record that holds a Frame. Reason is bytes, since it may quote text that is not UTF-8.
type savedFrame struct {
	_        struct{} `cbor:",toarray"`
	Tag      string
	ID       int32
	Encoding protocol.Encoding
	Size     int
	Data     []byte
	Reason   []byte
}

var errPastBlock = errors.New("a record runs past its block")

// appendTime writes microseconds since 1970, or 0 for no time.
func appendTime(out []byte, t time.Time) []byte {
	if t.IsZero() {
		return append(out, 0)
	}
	return binary.AppendVarint(out, t.UnixMicro())
}

func cutTime(in []byte) (t time.Time, rest []byte, err error) {
	micros, n := binary.Varint(in)
	if n <= 0 {
		return t, nil, errPastBlock
	}
	if micros != 0 {
		t = time.UnixMicro(micros).UTC()
	}
	return t, in[n:], nil
}

func appendSized(out, body []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(body))), body...)
}

func cutSized(in []byte) (body, rest []byte, err error) {
	size, n := binary.Uvarint(in)
	if n <= 0 || size > uint64(len(in)-n) {
		return nil, nil, errPastBlock
	}
	return in[n : n+int(size)], in[n+int(size):], nil
}

// complete reports whether the record has the fields that its kind needs.
func (r *Record) complete() bool {
	switch r.Kind {
	case KindHeader:
		return r.Header != nil
	case KindTrainData:
		return r.Data != nil
	case KindCheckpoint:
		return r.Checkpoint != nil
	case KindLoad, KindReference, KindAudit:
		return r.Snapshot.Complete()
	case KindMessage:
		return r.Message != nil
	case KindPairs:
		return len(r.Pairs) > 0
	case KindIncident:
		return r.Incident != nil
	case KindRequest, KindReply, KindRefused:
		return r.Frame != nil
	}
	return r.Kind == KindDisconnect || r.Kind == kindEnd
}

func (r *Record) body() ([]byte, error) {
	if !r.complete() {
		return nil, fmt.Errorf("a record of kind %q is of no known kind or lacks its content", byte(r.Kind))
	}
	switch r.Kind {
	case KindHeader:
		return json.Marshal(r.Header)
	case KindTrainData:
		return []byte(r.Data.Text()), nil
	case KindCheckpoint:
		return r.Checkpoint.MarshalBinary()
	case KindLoad, KindReference, KindAudit:
		rails := appendSized(nil, protocol.CBOR.EncodeEvent(r.Snapshot.Rails))
		return append(rails, protocol.CBOR.EncodeEvent(r.Snapshot.Trains)...), nil
	case KindMessage:
		return protocol.CBOR.EncodeEvent(r.Message), nil
	case KindPairs:
		return encodePairs(r.Pairs)
	case KindIncident:
		return json.Marshal(r.Incident)
	case KindRequest, KindReply, KindRefused:
		f := r.Frame
		return cbor.Marshal(savedFrame{struct{}{}, f.Tag, f.ID, f.Encoding, f.Size, f.Data, []byte(r.Reason)})
	case KindDisconnect:
		return []byte(r.Reason), nil
	}
	return nil, nil
}

func parseRecord(kind Kind, body []byte, skips []protocol.SkipRule) (r Record, err error) {
	r.Kind = kind
	switch kind {
	case KindHeader:
		r.Header = new(Header)
		err = r.Header.parse(body)
	case KindTrainData:
		r.Data, err = sim.ParseTrainData(body)
	case KindCheckpoint:
		r.Checkpoint = new(reconcile.Checkpoint)
		err = r.Checkpoint.UnmarshalBinary(body)
	case KindLoad, KindReference, KindAudit:
		r.Snapshot, err = parseSnapshot(body)
	case KindMessage:
		r.Message, err = parseEvent(body, skips)
	case KindPairs:
		r.Pairs, err = parsePairs(body, skips)
	case KindIncident:
		r.Incident = new(reconcile.Incident)
		err = json.Unmarshal(body, r.Incident)
	case KindRequest, KindReply, KindRefused:
		var saved savedFrame
		err = cbor.Unmarshal(body, &saved)
		if err == nil && saved.Encoding > protocol.MessagePack {
			err = errors.New("a frame in an unknown encoding")
		}
		r.Frame, r.Reason = &Frame{saved.Tag, saved.ID, saved.Size, saved.Data, saved.Encoding}, string(saved.Reason)
	case KindDisconnect:
		r.Reason = string(body)
	case kindEnd:
	default:
		err = fmt.Errorf("a record of the unknown kind %q", byte(kind))
	}
	return r, err
}

func (h *Header) parse(body []byte) error {
	if err := json.Unmarshal(body, h); err != nil {
		return err
	}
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
	return savedSnapshot{Rails: rails, Trains: trains}.parse(snapshot)
}
