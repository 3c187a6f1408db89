package recorder

import (
	"slices"
	"sync"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// What one bot keeps of its requests and replies, for the file of an incident.
const (
	maxNotes     = 32
	maxNoteBytes = 512
	// maxNotesBytes bounds the frames and texts of all the notes together.
	maxNotesBytes = 2048
)

// note is a record beside the tick stream. It is a third of the size of a recording.Record.
type note struct {
	at   int64 // microseconds since 1970
	tag  string
	data []byte // a frame, a notification as a frame of the native wire, or why a connection ended
	id   int32
	size int32

	kind     recording.Kind
	encoding protocol.Encoding
}

func (n *note) record() recording.Record {
	record := recording.Record{Kind: n.kind, Time: time.UnixMicro(n.at)}
	switch n.kind {
	case recording.KindDisconnect:
		record.Reason = string(n.data)
	case recording.KindMessage:
		record.Message = &protocol.Unknown{Name: n.tag}
		if envelope, err := protocol.CBOR.Decode(n.data, nil); err == nil {
			record.Message = envelope.Event
		}
	default:
		record.Frame = &recording.Frame{Tag: n.tag, ID: n.id, Size: int(n.size), Data: n.data, Encoding: n.encoding}
	}
	return record
}

// notes are a bot's latest. It is safe for concurrent use, since requests are sent from any goroutine.
type notes struct {
	mu    sync.Mutex
	list  []note
	bytes int
	// ride is the last request for a seat, once it has left the list. It tells which train the bot's inputs are for.
	ride *note
}

var rideTag = new(protocol.Ride).Tag()

func (ns *notes) add(n note) {
	if len(n.data) > maxNoteBytes && n.kind != recording.KindDisconnect {
		n.data = nil
	}
	n.data = slices.Clone(n.data[:min(len(n.data), maxNoteBytes)]) // a frame may have far more room than it needs
	ns.mu.Lock()
	defer ns.mu.Unlock()
	dropped := 0
	ns.bytes += len(n.data)
	for ; len(ns.list)-dropped >= maxNotes || ns.bytes > maxNotesBytes; dropped++ {
		old := &ns.list[dropped]
		ns.bytes -= len(old.data)
		if isRide(old) {
			ns.ride = new(*old)
		}
	}
	ns.list = append(slices.Delete(ns.list, 0, dropped), n)
}

func isRide(n *note) bool { return n.kind == recording.KindRequest && n.tag == rideTag }

// since returns the notes from a time on, after the last request for a seat before that.
func (ns *notes) since(from time.Time) []note {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	ride, first := ns.ride, 0
	for ; first < len(ns.list) && time.UnixMicro(ns.list[first].at).Before(from); first++ {
		if isRide(&ns.list[first]) {
			ride = &ns.list[first]
		}
	}
	if ride != nil {
		return append([]note{*ride}, ns.list[first:]...)
	}
	return slices.Clone(ns.list[first:])
}
