package recorder

import (
	"slices"

	"example.com/trainbot/recording"
)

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
