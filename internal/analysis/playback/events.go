package playback

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// lateTicks is how long after its tick an event is still looked for.
const lateTicks = 2 * bookmarkTicks

// The directions of an Event.
const (
	Received = "in"
	Sent     = "out"
	// Noted is what the bot itself noted, such as an incident.
	Noted = "note"
)

// Event is one record in words.
type Event struct {
	// Number is the record's place in the file.
	Number int `json:"number"`
	// Tick is the event's own tick if it has an id, which Seq then completes, and else the newest that had arrived.
	Moment
	Seq       *uint32   `json:"seq,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	Direction string    `json:"direction"`
	Tag       string    `json:"tag"`
	Text      string    `json:"text,omitempty"`
	Effects   []Effect  `json:"effects,omitempty"`
	// Payload has the game's field names. It is left out where Text and Effects say it all, and for full snapshots.
	Payload json.RawMessage `json:"payload,omitempty"`
	// Bytes is a hexadecimal dump of the start of a frame that does not decode.
	Bytes string `json:"bytes,omitempty"`
}

// Effect is what an event did to, or a request asked of, one train or node.
type Effect struct {
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
	Text  string         `json:"text"`
}

// Filter picks events.
type Filter struct {
	Range
	// Tag is empty for all tags.
	Tag string
	// Train, if set, keeps the events that touched that train, with only their effects on it.
	Train *protocol.GUID
	// From is the least Number, to go on where an earlier list stopped.
	From int
}

// bookmark is a record, and the newest tick that had arrived before it.
type bookmark struct {
	now    Moment
	record int
}

// bookmarksFor returns the bookmarks from the one at which to start reading. That is one early, to find the events that
// came before their tick, and the requests of the first replies.
func (t *Timeline) bookmarksFor(filter Filter) []bookmark {
	first := slices.IndexFunc(t.bookmarks, func(b bookmark) bool { return b.now.Part == filter.Part })
	if first < 0 {
		return nil
	}
	tooLate := func(b bookmark) bool {
		return b.now.Part != filter.Part || (b.now.Tick >= filter.First && b.record > filter.From)
	}
	bookmarks := t.bookmarks[first:]
	for len(bookmarks) > 2 && !tooLate(bookmarks[2]) {
		bookmarks = bookmarks[1:]
	}
	return bookmarks
}

// picks leaves out the filter's train, which takes the event's effects.
func (f Filter) picks(event *Event) bool {
	return event.Tag != "" && event.Number >= f.From && f.Has(event.Moment) && cmp.Or(f.Tag, event.Tag) == event.Tag
}

// Events gives the events that a filter picks, in the order of the file, until the function returns false.
func (t *Timeline) Events(filter Filter, do func(*Event) bool) error {
	bookmarks := t.bookmarksFor(filter)
	if len(bookmarks) == 0 {
		return nil
	}
	records, err := t.file.read(bookmarks[0].record, t.file.records)
	if err != nil {
		return err
	}
	words := describer{timeline: t, filter: filter, asked: map[int32]asked{}, seen: map[[2]uint32]int{}}
	var now Moment
	for record, err := range recording.All(records) {
		if err != nil {
			return err
		}
		event := Event{Number: records.next - 1, Time: record.Time, Tag: tagOf(&record)}
		if len(bookmarks) > 0 && bookmarks[0].record == event.Number {
			now, bookmarks = bookmarks[0].now, bookmarks[1:]
		}
		now.Tick = newestTick(now.Tick, &record)
		if now.Part != filter.Part || uint64(now.Tick) > uint64(filter.Last)+lateTicks {
			break
		}
		event.Moment, event.Seq = momentOf(&record, now)
		if !words.isRepeat(&event, &record) && words.pick(&event, &record) && !do(&event) {
			break
		}
	}
	return nil
}

func newestTick(tick uint32, record *recording.Record) uint32 {
	if bundle, ok := record.Message.(*protocol.TickDiffBundle); ok {
		return max(tick, bundle.ServerTick)
	} else if record.Kind == recording.KindLoad {
		return max(tick, record.Snapshot.Trains.ServerTick)
	}
	return tick
}

func momentOf(record *recording.Record, now Moment) (Moment, *uint32) {
	if event, ordered := record.Message.(protocol.Ordered); ordered {
		tick, seq := event.Order()
		return Moment{now.Part, tick}, &seq
	} else if record.Snapshot.Complete() {
		return Moment{now.Part, record.Snapshot.Trains.ServerTick}, &record.Snapshot.Trains.WatermarkTickSequenceID
	}
	return now, nil
}

// tagOf is empty for a record that is not listed.
func tagOf(record *recording.Record) string {
	switch record.Kind {
	case recording.KindMessage:
		return record.Message.Tag()
	case recording.KindRequest, recording.KindReply:
		return cmp.Or(record.Frame.Tag, "reply")
	case recording.KindLoad, recording.KindReference, recording.KindAudit:
		return "snapshot"
	case recording.KindIncident:
		return "incident"
	case recording.KindRefused:
		return "refused frame"
	case recording.KindDisconnect:
		return "disconnect"
	}
	return ""
}
