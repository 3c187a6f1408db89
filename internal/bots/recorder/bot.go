package recorder

import (
	"bytes"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const (
	maxRefusedBytes = 1 << 20
	// maxWholeRunBytes is the largest request or reply whose content goes into the recording of a whole run.
	maxWholeRunBytes = 16 << 10
)

var (
	// bulkTags come many times a second, and say nothing about trains.
	bulkTags     = []string{new(protocol.RequestBlockState).Tag(), new(protocol.MovePlayer).Tag()}
	handshakeTag = new(protocol.Handshake).Tag()
)

// Bot is what the recorder knows of one bot. Only that bot's goroutine may use it.
type Bot struct {
	recorder *Recorder
	name     string
	data     *sim.TrainData
	// whole is nil unless all of this bot is recorded.
	whole *wholeRun
	notes notes
	// refused is the frame that has just ended a connection or a join.
	refused  *recording.Record
	arrivals arrivals
}

// Attach adds the recorder's hooks to a bot.
func (r *Recorder) Attach(index int, options *client.Options) *Bot {
	b := &Bot{recorder: r, name: options.Name}
	if index == 0 && r.whole != nil {
		b.whole = r.whole
		options.Observe(client.Observer{
			Fed: b.recordFed, Event: b.recordIncident, Loaded: b.recordLoaded, Compared: b.recordCompared,
		})
	} else if r.store.dir == "" {
		return b
	}
	options.Observe(client.Observer{
		Loaded:   func(_ reconcile.Snapshot, data *sim.TrainData) { b.data = data },
		Received: b.received, Exchanged: b.exchanged, Refused: b.refuse, Event: b.onEvent,
	})
	return b
}

func (b *Bot) recordFed(event protocol.Message) {
	at := b.arrivals.last()
	if _, ordered := event.(protocol.Ordered); ordered {
		at = b.arrivals.of(event) // after a resync, events that were waiting are fed again
	}
	b.whole.add(recording.Record{Kind: recording.KindMessage, Time: at, Message: event})
}

func (b *Bot) recordIncident(event client.Event) {
	if i, ok := event.(client.Incident); ok {
		bare := *i.Incident // the run goes on to add to it, while this waits to be written
		bare.Evidence = nil
		b.whole.add(recording.Record{Kind: recording.KindIncident, Time: time.Now(), Incident: &bare})
	}
}

func (b *Bot) recordLoaded(snapshot reconcile.Snapshot, data *sim.TrainData) {
	if data != b.data && data != nil {
		b.whole.add(recording.Record{Kind: recording.KindTrainData, Data: data})
	}
	b.whole.add(recording.Record{Kind: recording.KindLoad, Time: time.Now(), Snapshot: snapshot})
}

func (b *Bot) recordCompared(snapshot reconcile.Snapshot, audit bool) {
	kind := recording.KindReference
	if audit {
		kind = recording.KindAudit
	}
	b.whole.add(recording.Record{Kind: kind, Time: time.Now(), Snapshot: snapshot})
}

func (b *Bot) received(event protocol.Message, _ int, at time.Time) {
	b.arrivals.note(event, at)
	if _, isNotification := event.(*protocol.Notification); isNotification {
		frame := protocol.CBOR.EncodeEvent(event)
		b.keep(note{kind: recording.KindMessage, at: at.UnixMicro(), tag: event.Tag(), data: frame})
	}
}

func (b *Bot) exchanged(frame client.Frame) {
	if frame.Data == nil || slices.Contains(bulkTags, frame.Tag) {
		return
	}
	n := note{
		kind: recording.KindReply, at: frame.At.UnixMicro(),
		tag: frame.Tag, id: frame.ID, size: int32(frame.Bytes), encoding: frame.Encoding,
	}
	if frame.Sent {
		n.kind = recording.KindRequest
	}
	// A handshake holds the player's identity, which is all that it takes to join as that player.
	if frame.Tag != handshakeTag && frame.Bytes <= maxWholeRunBytes {
		n.data = frame.Data
	}
	b.keep(n)
}

func (b *Bot) keep(n note) {
	b.notes.add(n)
	if b.whole != nil {
		b.whole.add(n.record())
	}
}

func (b *Bot) refuse(frame client.Frame, reason error) {
	start := bytes.Clone(frame.Data[:min(len(frame.Data), maxRefusedBytes)])
	kept := &recording.Frame{Size: frame.Bytes, Data: start, Encoding: frame.Encoding}
	b.refused = &recording.Record{Kind: recording.KindRefused, Time: frame.At, Reason: reason.Error(), Frame: kept}
	if b.whole != nil {
		b.whole.add(*b.refused)
	}
}

func (b *Bot) onEvent(event client.Event) {
	switch e := event.(type) {
	case client.Disconnected:
		n := note{kind: recording.KindDisconnect, at: time.Now().UnixMicro()}
		b.refused = nil
		if e.Err != nil {
			n.data = []byte(e.Err.Error())
		}
		b.keep(n)
	case client.Joined:
		b.refused = nil
	}
}

// Session records all of a real client's connection in a new file. Give it each record with Add, and then Close it.
// With an error there is no such file, but the Bot still saves incidents.
func (r *Recorder) Session(name, path string) (*Bot, error) {
	whole, err := createWholeRun(path, r.config.Header(name), r.config.Warn)
	return &Bot{recorder: r, name: name, whole: whole}, err
}

// Add takes the next record of a Session.
func (b *Bot) Add(record recording.Record) {
	if b.whole != nil {
		b.whole.add(record)
	}
	switch f := record.Frame; {
	case record.Kind == recording.KindTrainData:
		b.data = record.Data
	case record.Kind == recording.KindMessage:
		b.arrivals.note(record.Message, record.Time)
	case record.Kind == recording.KindRefused:
		b.refused = &record
	case f != nil && !slices.Contains(bulkTags, f.Tag):
		b.notes.add(note{
			kind: record.Kind, at: record.Time.UnixMicro(),
			tag: f.Tag, id: f.ID, size: int32(f.Size), data: f.Data, encoding: f.Encoding,
		})
	}
}

// Close ends a Session. An error means that its file is incomplete.
func (b *Bot) Close() error {
	if b.whole == nil {
		return nil
	}
	return b.whole.close()
}
